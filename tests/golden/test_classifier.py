import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import LutClassifier, Model
from fanin.errors import FitError, InputError
from fanin.golden.ntuple.costs import handshake_luts
from fanin.golden.ntuple.teacher import Teacher


def quick(**options):
    return LutClassifier(effort="low", **options)


@parametrize_with_checks([quick()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("tuple_size", "image"), [(4, None), (6, (8, 8))])
def test_it_learns_digits_within_its_budget(tuple_size, image):
    X, y = load_digits(return_X_y=True)
    fitted = quick(luts=600, tuple_size=tuple_size, image=image).fit(X[::2], y[::2])
    assert fitted.score(X[1::2], y[1::2]) > 0.92
    levels = Model.from_estimator(fitted).design.plan.levels()
    assert 500 < sum(len(nets) for _, nets in levels) <= 600


def test_units_and_outliers_do_not_matter():
    X, y = load_wine(return_X_y=True)
    X = X * np.logspace(-9, 9, 13) - 5 * np.logspace(-9, 9, 13)
    X[::60] *= 1e6
    assert cross_val_score(quick(), X, y, cv=3).mean() > 0.88


def test_the_seed_and_the_values_decide_the_network():
    X, y = load_digits(n_class=3, return_X_y=True)
    first, same, other = (
        quick(luts=100, random_state=seed).fit(rows, y).network_
        for seed, rows in [(0, X), (0, np.asfortranarray(X).astype(np.uint8)), (1, X)]
    )
    assert np.array_equal(first.thresholds, same.thresholds)
    assert np.array_equal(first.tables, same.tables)
    assert not np.array_equal(first.tables, other.tables)


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 7], ["été", "à"]])
def test_one_feature_and_labels_as_given(labels):
    X, y = np.arange(20.0)[:, None], np.repeat(labels, 10)
    fitted = quick().fit(X, y)
    assert fitted.votes(X).shape == (20, 2)
    assert fitted.predict([[-1], [4], [15], [1e9]]).tolist() == np.repeat(labels, 2).tolist()


def test_a_class_of_one_row():
    X, y = np.array([[0.0], [1], [2], [3], [50]]), [0, 0, 1, 1, 2]
    assert quick().fit(X, y).predict(X).tolist() == y


def test_a_constant_column_is_never_compared():
    X = np.column_stack([np.full(40, 3.5), np.arange(40) % 2])
    fitted = quick().fit(X, X[:, 1].astype(int))
    assert fitted.network_.features.tolist() == [1]
    assert fitted.score(X, X[:, 1]) == 1


@pytest.mark.parametrize(
    ("options", "X", "y", "error", "message"),
    [
        ({}, [[0], [1]], [1, 1], InputError, "2 classes or more, not 1 class"),
        ({}, [[1], [1]], [0, 1], InputError, "Every feature is constant"),
        ({"luts": 3}, [[0], [1]], [0, 1], FitError, r"needs \d+ LUTs or more, not 3"),
        ({"luts": 0}, [[0], [1]], [0, 1], InputError, "luts must be .*, not 0"),
        ({"luts": 10**7}, [[0], [1]], [0, 1], InputError, "luts must be .*, not 10000000"),
        ({"tuple_size": 7}, [[0], [1]], [0, 1], InputError, "2 to 6, not 7"),
        ({"effort": "max"}, [[0], [1]], [0, 1], InputError, "low, normal or high, not 'max'"),
        ({"class_weight": {2: 1}}, [[0], [1]], [0, 1], InputError, "names 2, and the labels"),
        ({"class_weight": {1: -1}}, [[0], [1]], [0, 1], InputError, "0 or more, not -1"),
        ({"class_weight": "even"}, [[0], [1]], [0, 1], InputError, "balanced, or a weight"),
        ({"image": (2, 2)}, [[0], [1]], [0, 1], InputError, "4 pixels, but the rows have 1"),
    ],
)
def test_what_cannot_be_trained_is_named(options, X, y, error, message):
    with pytest.raises(error, match=message):
        LutClassifier(**options).fit(X, y)


@pytest.mark.parametrize(("bits", "relevant"), [(2, 2), (4, 4), (6, 3)])
def test_parity_in_which_no_input_helps_alone(bits, relevant):
    X = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    y = X[:, :relevant].sum(axis=1) % 2
    assert LutClassifier().fit(X, y).score(X, y) == 1


def test_a_sparse_column_with_an_outlier():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(3000) < 0.03, rng.uniform(1, 20, 3000), 0)
    amount[0] = 10_000
    assert quick().fit(amount[:, None], amount > 0).score(amount[:, None], amount > 0) > 0.998


@pytest.mark.parametrize("weights", ["balanced", {1: 30}, {"1": 30.0, "0": 1}])
def test_class_weights_keep_a_rare_class(weights):
    rng = np.random.default_rng(0)
    y = (rng.random(20_000) < 0.03).astype(int)
    X = rng.normal(size=(20_000, 2)) + y[:, None]
    plain, weighted = (quick(luts=60, class_weight=w).fit(X, y) for w in (None, weights))
    assert plain.predict(X[y == 1]).mean() < 0.15
    assert balanced_accuracy_score(y, weighted.predict(X)) > 0.73


@pytest.mark.long
@pytest.mark.parametrize(("luts", "tuple_size"), [(150, 4), (150, 6), (420, 4), (420, 6)])
def test_the_budget_is_nearly_all_spent(luts, tuple_size):
    X, y = make_classification(3000, 12, n_informative=8, n_classes=4, random_state=0)
    fitted = quick(luts=luts, tuple_size=tuple_size).fit(X, y)
    tables = sum(len(nets) for _, nets in Model.from_estimator(fitted).design.plan.levels())
    assert 0.9 * luts <= tables + handshake_luts(4) <= luts


def test_the_model_does_not_depend_on_the_number_of_cores(monkeypatch):
    X, y = load_wine(return_X_y=True)
    networks = []
    for cores in (1, 3):
        monkeypatch.setattr("os.process_cpu_count", lambda cores=cores: cores)
        networks.append(LutClassifier(luts=60).fit(X, y).network_)
    assert np.array_equal(networks[0].tables, networks[1].tables)


def test_a_teacher_that_misleads_is_not_used(monkeypatch):
    monkeypatch.setattr(
        Teacher, "label", lambda self, X: np.tile(np.float32([1, 0, 0]), (len(X), 1))
    )
    X, y = load_wine(return_X_y=True)
    assert LutClassifier(luts=60).fit(X, y).score(X, y) > 0.95


@pytest.mark.long
def test_a_small_budget_is_not_spent_on_comparisons_alone():
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    fitted = LutClassifier(luts=115, tuple_size=6, image=(8, 8)).fit(X[:1400], y[:1400])
    assert fitted.network_.wiring.shape[1] == 3
    assert fitted.score(X[1400:], y[1400:]) > 0.9
