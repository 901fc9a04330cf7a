import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import BoxClassifier, Model
from fanin.errors import FitError, InputError
from fanin.golden.boxes import classifier
from fanin.golden.boxes.network import BoxNetwork


@parametrize_with_checks([BoxClassifier()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_a_network_worked_by_hand():
    # Class 0 is 1 <= x0 < 3, class 2 is x1 >= 5, and class 1 is the rest.
    parts = [0, 0, 1], [1.0, 3.0, 5.0], [0, 2, 3], [0, 1, 2], [True, False, True], [0, 2]
    network = BoxNetwork(*map(np.array, parts), classes=3, default=1)
    rows = np.array([[1, 0], [3, 0], [0.9, 5], [2, 6]])
    assert network.scores(rows).tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1]]


def test_faces_out_of_order_are_refused_even_if_their_steps_overflow():
    parts = [0], [1.0], [0, 2**63 - 1, -2, 1], [0], [True], [0, 0, 0]
    with pytest.raises(InputError, match="do not divide among the boxes"):
        BoxNetwork(*map(np.array, parts), classes=2, default=1)


@given(arrays(int, (30, 2), elements=st.integers(0, 10**9)), st.integers(0, 99))
def test_consistent_rows_are_all_learned(numbers, seed):
    X = np.unique(np.vstack([numbers, [[0, 1], [1, 0]]]), axis=0) / 7
    y = np.random.default_rng(seed).permutation(np.arange(len(X)) % 3)
    assert BoxClassifier().fit(X, y).score(X, y) == 1


def test_rows_closer_than_8_bits_or_float32_can_tell_are_told_apart():
    X = np.append(np.linspace(0, 1, 200), [0.5 + 1e-12, 0.5 + 2e-12])[:, None]
    y = np.append(np.zeros(200), [1, 0])
    assert BoxClassifier().fit(X, y).score(X, y) == 1


def test_parity_is_learned_though_no_cut_helps_alone():
    X = np.indices([2] * 5).reshape(5, -1).T
    fitted = BoxClassifier().fit(X, X.sum(axis=1) % 2)
    assert (fitted.score(X, X.sum(axis=1) % 2), len(fitted.network_.owners)) == (1, 16)


def test_equal_rows_with_different_labels_go_to_the_majority():
    fitted = BoxClassifier().fit([[0.5], [0.5], [0.5], [1.5]], ["b", "a", "b", "a"])
    assert fitted.predict([[0.5], [1.5]]).tolist() == ["b", "a"]


def test_pruning_drops_the_boxes_of_stray_rows():
    X = np.arange(400.0)[:, None]
    truth = X[:, 0] >= 200
    y = truth ^ (np.arange(400) % 50 == 25)
    assert len(BoxClassifier().fit(X, y).network_.owners) == 9
    pruned = BoxClassifier(pruning=2).fit(X, y)
    assert (len(pruned.network_.owners), pruned.score(X, truth)) == (1, 1)


def test_a_budget_prunes_until_the_gates_fit():
    fitted = BoxClassifier(luts=150).fit(*load_digits(return_X_y=True))
    assert fitted.pruning_ > 0
    assert 120 < Model.from_estimator(fitted).design.theory.counted.size < 150


@pytest.mark.parametrize(
    ("options", "X", "error", "message"),
    [
        ({"pruning": -1}, [[0], [1]], InputError, "from 0 up, not -1"),
        ({"fan_in": 2}, [[0], [1]], InputError, "at least 3 and at most 2,048, not 2"),
        ({"luts": 3}, [[0], [1]], FitError, "Not even one box fits in 3 LUTs"),
        ({}, [[1], [1]], InputError, "Every feature is constant"),
    ],
)
def test_what_cannot_be_built_is_named(options, X, error, message):
    with pytest.raises(error, match=message):
        BoxClassifier(**options).fit(X, [0, 1])


def test_too_many_boxes_are_refused(monkeypatch):
    monkeypatch.setattr(classifier, "MAX_BOXES", 10)
    with pytest.raises(FitError, match="need 20 boxes, and the limit is 10"):
        BoxClassifier().fit(np.arange(20)[:, None], np.arange(20) % 2)


def test_rows_that_53_bits_cannot_tell_apart_are_refused_unless_pruning_is_allowed():
    X, y = [[1e-25], [1e-19], [0.5], [1]], [0, 1, 1, 1]
    with pytest.raises(InputError, match="apart by 1e-19 and 1e-25"):
        BoxClassifier().fit(X, y)
    assert BoxClassifier(pruning=0.1).fit(X, y).score(X, y) == 0.75
