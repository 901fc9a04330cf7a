from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special
from sklearn.datasets import load_iris

from fanin import MlpClassifier, MlpRegressor, TreePerceptronClassifier
from fanin.errors import FitError, InputError
from fanin.golden.mlp.diagnostics import (
    condition_number,
    history,
    representation_rank,
    system_matrix,
)
from fanin.golden.mlp.exact import hidden_bound, learn_exactly
from fanin.golden.mlp.network import Perceptron

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
IRIS = load_iris(return_X_y=True)


def network(weights, biases, activation):
    features = len(weights[0])
    weights, biases = (tuple(np.array(each, float) for each in part) for part in (weights, biases))
    return Perceptron(np.zeros(features), np.ones(features), weights, biases, activation)


def test_a_system_matrix_worked_by_hand():
    # On x = 3 both units give ½, so both slopes are ¼.
    chain = network([[[1]], [[2]]], [[-3], [-1]], "logistic")
    assert system_matrix(chain, [[3]]).ravel().tolist() == [1 / 2, 1, 3 / 2, 1 / 2]
    assert system_matrix(chain, [[3]], logistic=True).ravel().tolist() == [
        1 / 8,
        1 / 4,
        3 / 8,
        1 / 8,
    ]
    # The columns (2, 1) and (−2, 1) have singular values √8 and √2.
    assert condition_number(network([[[5]]], [[0]], "tanh"), [[2], [-2]]) == pytest.approx(2)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_a_step_of_training_is_the_matrix_times_the_errors(activation, classes):
    X, y = IRIS[0][::10], IRIS[1][::10] % classes
    options = {"solver": "sgd", "loss": "squared", "batch_size": 15, "learning_rate": 15}
    estimator = MlpClassifier(hidden=(3, 2), activation=activation, epochs=1, **options)
    before, after = (estimator.network_ for _ in estimator.stages(X, y))
    live = slice(classes == 2, None)

    def flat(network):
        *hidden, last = map(
            np.column_stack, zip((w.T for w in network.weights), network.biases, strict=True)
        )
        return np.concatenate([layer.ravel() for layer in (last[live], *hidden[::-1])])

    errors = (np.eye(classes)[y] - special.expit(before.scores(X)))[:, live].ravel()
    step = system_matrix(before, X, logistic=True) @ errors
    assert np.abs(step).max() > 0.01
    np.testing.assert_allclose(flat(after) - flat(before), step, atol=1e-12)


def test_a_tree_has_no_rows_for_its_missing_weights():
    tree = TreePerceptronClassifier(hidden=2, sessions=1, epochs=1).fit(*IRIS).network_
    assert system_matrix(tree, IRIS[0][:5]).shape == (3 * (2 * 5 + 3), 5 * 3)


def test_rank_counts_independent_units():
    rows = np.linspace(-1, 1, 9)[:, None]
    mirrored = network([[[1, -1, 2]], [[1], [1], [1]]], [[0.5, -0.5, 0], [0]], "tanh")
    assert representation_rank(mirrored, rows) == 2
    nearly = replace(mirrored, biases=(np.array([0.5, -0.5001, 0]), np.zeros(1)))
    assert representation_rank(nearly, rows) == 3
    assert representation_rank(nearly, rows, tolerance=1e-3) == 2


def test_runs_on_xor_that_converge_are_the_better_conditioned():
    options = {"activation": "logistic", "loss": "squared", "solver": "sgd", "standardise": False}
    estimator = MlpClassifier(hidden=2, learning_rate=2, epochs=4000, **options)
    runs = [history(replace(estimator, random_state=s), *XOR, every=2000) for s in range(30)]
    assert runs[0].epochs.tolist() == [0, 2000, 4000]
    assert runs[0].errors[0] == pytest.approx(0.5, abs=0.1)
    converged = np.array([run.errors[-1] < 0.05 for run in runs])
    conditions = np.array([run.condition_numbers[-1] for run in runs])
    assert 0 < converged.sum() < 30
    assert conditions[converged].max() < conditions[~converged].min()
    assert not hasattr(estimator, "network_")


def test_a_regressor_has_a_history():
    found = history(MlpRegressor(hidden=3, epochs=2000, penalty=0), *XOR, every=1000)
    assert found.errors[-1] < 1e-3 < found.errors[0]
    assert found.ranks[-1] == 3


def test_the_bound_worked_by_hand():
    assert hidden_bound(XOR[0]) == 1
    assert hidden_bound(XOR[0], direct=False) == 3
    assert hidden_bound([[0, 0, 7], [1, 2, 7], [2, 4, 7], [3, 6, 7], [3, 6, 7]]) == 2
    assert hidden_bound([[0, 0], [0, 1], [1, 0]]) == hidden_bound([[4]]) == 0


@given(
    arrays(np.int64, st.tuples(st.integers(1, 40), st.integers(1, 6)), elements=st.integers(-3, 3)),
    st.booleans(),
)
def test_that_many_units_learn_any_targets(rows, direct):
    patterns, index = np.unique(rows, axis=0, return_inverse=True)
    targets = np.eye(len(patterns))[index]
    exact = learn_exactly(rows, targets, direct=direct)
    assert exact.hidden == hidden_bound(rows, direct=direct)
    assert direct or not exact.direct_weights.any()
    np.testing.assert_allclose(exact.predict(rows), targets, atol=1e-8)


def test_iris_is_learnt_exactly():
    exact = learn_exactly(*IRIS)
    assert exact.hidden == 149 - 5
    np.testing.assert_allclose(exact.predict(IRIS[0]), IRIS[1], atol=1e-8)


def test_what_cannot_be_done_is_named():
    with pytest.raises(InputError, match="Rows 0 and 2 are equal, but their targets differ"):
        learn_exactly([[1], [2], [1]], [0, 0, 1])
    with pytest.raises(InputError, match="2,000 distinct rows, not 2,001"):
        learn_exactly(np.arange(2001)[:, None], np.zeros(2001))
    with pytest.raises(FitError, match="too close together"):
        learn_exactly([[0], [1e-300], [1]], [0, 1, 0])
    line = network([[[5]]], [[0]], "tanh")
    with pytest.raises(InputError, match="has 1 features, not 2"):
        system_matrix(line, XOR[0])
    with pytest.raises(InputError, match="no hidden layer"):
        representation_rank(line, [[1]])
    with pytest.raises(InputError, match="would be 80,003 × 450"):
        system_matrix(
            MlpClassifier(hidden=10_000, epochs=1, penalty=0).fit(*IRIS).network_, IRIS[0]
        )
    with pytest.raises(InputError, match="not of a TreePerceptronClassifier"):
        history(TreePerceptronClassifier(), *XOR)
