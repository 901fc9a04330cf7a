from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_iris, make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import (
    CodingLayerClassifier,
    MlpClassifier,
    MlpRegressor,
    TreePerceptronClassifier,
    TreeSharedClassifier,
    progress,
)
from fanin.errors import InputError
from fanin.golden.mlp import kernels, tree
from fanin.golden.mlp.network import ACTIVATIONS

CLASSIFIERS = MlpClassifier, TreePerceptronClassifier, TreeSharedClassifier, CodingLayerClassifier
IRIS = load_iris(return_X_y=True)
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
RNG = np.random.default_rng(0)
X, VALUES = RNG.normal(size=(12, 5)), RNG.normal(size=12)
LABELS = np.arange(12) % 3
PLAIN = {"solver": "sgd", "epochs": 1, "standardise": False, "initial_range": 0.7}


@parametrize_with_checks([kind(epochs=30, penalty=0.5) for kind in (*CLASSIFIERS, MlpRegressor)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def networks(estimator, X, y):
    return [estimator.network_ for _ in estimator.stages(X, y, every=1)]


def parameters(network):
    return [*network.weights, *network.biases]


def slopes(loss, network):
    """By central differences, in the shape of ``parameters``."""
    found = [np.zeros_like(array) for array in parameters(network)]
    for array, slope in zip(parameters(network), found, strict=True):
        for at in np.ndindex(array.shape):
            middle = array[at]
            for sign in (1, -1):
                array[at] = middle + sign * 1e-6
                slope[at] += sign * loss(network) / 2e-6
            array[at] = middle
    return found


def assert_moved(before, after, steps):
    for old, new, step in zip(parameters(before), parameters(after), steps, strict=True):
        np.testing.assert_allclose(new - old, step, atol=2e-8)


def row_losses(name, scores, y):
    on = y[:, None] == np.arange(scores.shape[1])
    if name == "squared":
        return ((special.expit(scores) - on) ** 2).sum(axis=1) / 2
    return -special.log_softmax(scores, axis=1)[on]


@pytest.mark.parametrize("loss", ["cross-entropy", "squared"])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_a_step_follows_the_gradient(activation, loss):
    options = {"hidden": (4, 3), "activation": activation, "loss": loss, "batch_size": 12}
    estimator = MlpClassifier(
        learning_rate=0.5, penalty=0.6, class_weight={0: 4}, **options, **PLAIN
    )
    before, after = networks(estimator, X, LABELS)

    def total(network):
        rows = np.where(LABELS == 0, 2, 0.5) @ row_losses(loss, network.scores(X), LABELS)
        return (rows + 0.3 * sum((weights**2).sum() for weights in network.weights)) / 12

    assert_moved(before, after, [-0.5 * slope for slope in slopes(total, before)])


def test_a_regressors_step_follows_the_gradient():
    estimator = MlpRegressor(hidden=3, learning_rate=1, batch_size=12, **PLAIN)
    before, after = networks(estimator, X, VALUES)
    found = slopes(lambda network: ((network.scores(X)[:, 0] - VALUES) ** 2).mean() / 2, before)
    assert_moved(before, after, [-slope for slope in found])


def test_a_shared_unit_takes_credit_only_from_its_own_output():
    estimator = TreeSharedClassifier(
        hidden=2, loss="squared", learning_rate=1, batch_size=12, credit_scale=16, **PLAIN
    )
    before, after = networks(estimator, X, LABELS)
    steps = [np.zeros_like(array) for array in parameters(before)]
    for output in range(3):

        def own(network, output=output):
            on = special.expit(network.scores(X)[:, output])
            return ((on - (output == LABELS)) ** 2).mean() / 2

        mine = 16 * (np.arange(6) // 2 == output)
        for step, slope, scale in zip(steps, slopes(own, before), [mine, 1, mine, 1], strict=True):
            step -= scale * slope
    assert_moved(before, after, steps)


def descend(start, sizes, X, targets, *, rate, decay=0.0, seed=0, **changes):
    """The parameters after one epoch, with the rows in order."""
    rules = kernels.Rules(
        kernels.LOGISTIC, kernels.LOGISTIC, True, False, 1, False, 1.0, 0.0, False
    )
    rules, state = rules._replace(**changes), np.zeros((3, len(start)))
    state[0] = start
    rows = kernels.Rows(np.array(X, float), np.array(targets, float), np.ones(len(X)))
    rates, rng = np.full((1, -(-len(X) // rules.batch)), rate), np.random.default_rng(seed)
    kernels.descend(
        state, np.array(sizes), rows, np.arange(len(X))[None], rates, decay, 0, rules, rng
    )
    return state[0]


def test_a_step_worked_by_hand():
    # Both units give ½. The output's credit is ½ · ¼, and the hidden unit's is that times 2 · ¼.
    start = [0, 0, 2, -1]
    assert descend(start, [1, 1, 1], [[3]], [0], rate=1.0).tolist() == [
        3 / 16,
        1 / 16,
        33 / 16,
        -7 / 8,
    ]
    scaled = descend(start, [1, 1, 1], [[3]], [0], rate=1.0, credit_scale=8.0)
    assert scaled.tolist() == [3 / 2, 1 / 2, 33 / 16, -7 / 8]
    entropy = descend(start, [1, 1, 1], [[3]], [0], rate=1.0, squared=False)
    assert entropy.tolist() == [3 / 4, 1 / 4, 9 / 4, -1 / 2]


def test_noise_moves_a_saturated_output():
    def moved(**noise):
        return descend([0, -50], [1, 1], [[0]], [0], rate=1.0, **noise)[1] + 50

    steps = [moved(derivative_noise=0.2, seed=seed) for seed in range(200)]
    assert moved() == 0
    assert 0 <= min(steps) < 0.01 < 0.19 < max(steps) <= 0.2


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("adam", [False, True])
@pytest.mark.parametrize(("batch", "decay"), [(1, 0.0), (1, 0.1), (5, 0.1), (11, 0.0)])
def test_the_kernel_equals_its_statement_in_numpy(batch, decay, adam, fixed):
    def snap(values, step, high):
        return np.minimum(np.floor(values / step + 0.5) * step, high - step) if fixed else values

    start = snap(np.random.default_rng(1).uniform(-1, 1, 39), 2**-12, 8)
    flat, means, squares, rate = start, 0, 0, 0.003
    for age, first in enumerate(range(0, 12, batch), 1):
        x, on = X[first : first + batch], np.eye(3)[LABELS[first : first + batch]]
        w1, b1, w2, b2 = np.split(flat, [20, 24, 36])
        hidden = snap(special.expit(x @ w1.reshape(4, 5).T + b1), 2**-8, 1)
        output = snap(special.expit(hidden @ w2.reshape(3, 4).T + b2), 2**-8, 1)
        d2 = (output - on) * output * (1 - output) / len(x)
        d1 = d2 @ w2.reshape(3, 4) * hidden * (1 - hidden)
        parts = (d1.T @ x).ravel() + decay * w1, d1.sum(0), (d2.T @ hidden).ravel() + decay * w2
        step = np.concatenate([*parts, d2.sum(0)])
        if adam:
            means, squares = 0.9 * means + 0.1 * step, 0.999 * squares + 0.001 * step**2
            step = means / (1 - 0.9**age) * (1 - 0.999**age) ** 0.5 / (squares**0.5 + 1e-8)
        flat = snap(flat - rate * np.where(np.arange(39) < 24, 3, 1) * step, 2**-12, 8)
    rules = {"batch": batch, "adam": adam, "fixed": fixed, "credit_scale": 3.0}
    found = descend(start, [5, 4, 3], X, LABELS, rate=rate, decay=decay, **rules)
    assert (found != start).any()
    np.testing.assert_allclose(found, flat, atol=1e-12, rtol=0)


@pytest.mark.parametrize("name", kernels.HIDDEN_FUNCTIONS)
def test_the_kernels_activations_are_the_networks(name):
    sums = np.append(np.linspace(-60, 60, 1001), [1e300, -1e300])[None]
    found = sums.copy()
    kernels._activate(found, kernels.HIDDEN_FUNCTIONS[name], False)
    np.testing.assert_allclose(found, ACTIVATIONS[name](sums), atol=1e-13, rtol=0)


def test_fixed_point_loses_small_steps():
    estimator = MlpClassifier(learning_rate=1e-5, precision="fixed", **PLAIN)
    before, after = networks(estimator, X, LABELS)
    for old, new in zip(parameters(before), parameters(after), strict=True):
        assert (old == new).all()
        assert not (new * 2**12 % 1).any()
    before, after = networks(estimator.set_params(precision="float64"), X, LABELS)
    assert (before.weights[0] != after.weights[0]).all()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_it_learns_digits_and_ignores_constant_columns(kind):
    X, y = load_digits(return_X_y=True)
    estimator = kind(effort="low").fit(X[::2], y[::2])
    assert estimator.score(X[1::2], y[1::2]) > 0.92
    assert (estimator.network_.weights[0].any(axis=1) == (np.ptp(X[::2], axis=0) > 0)).all()
    assert (estimator.sample_[1] == X[::2].max(axis=0)).all()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_two_classes_have_two_scores(kind):
    labels = np.array(["no", "yes"])[XOR[1]]
    estimator = kind().fit(XOR[0].repeat(10, axis=0), labels.repeat(10))
    assert estimator.predict(XOR[0]).tolist() == labels.tolist()
    assert estimator.network_.sizes[-1] == 2
    assert not estimator.votes(XOR[0])[:, 0].any()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_default_sizes_fit_a_small_device(kind):
    for rows, features, classes in (16_000, 16, 26), (2000, 784, 10), (16_000, 4, 2):
        X, y = RNG.integers(4, size=(rows, features)), np.arange(rows) % classes
        weights = kind(epochs=1, penalty=0).fit(X, y).network_.weights
        assert sum(map(np.count_nonzero, weights)) <= 8000


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_make_no_difference(scale):
    X, y = load_diabetes(return_X_y=True)
    estimator = MlpRegressor(epochs=20, penalty=5)
    usual = estimator.fit(X, y).predict(X)
    assert estimator.score(X, y) > 0.45
    moved = scale * (X + 100)
    np.testing.assert_allclose(estimator.fit(moved, y * scale).predict(moved) / scale, usual, 1e-6)


def test_a_feature_that_an_outlier_squeezes_is_named():
    rows = np.random.default_rng(0).normal(size=(500, 3))
    rows[50:, 2] = 0
    with progress.collect_notes() as notes:
        MlpRegressor(**PLAIN | {"standardise": True}).fit(rows, rows[:, 0])
        assert not notes
        rows[3, 1] = -999
        MlpRegressor(**PLAIN | {"standardise": True}).fit(rows, rows[:, 0])
    assert "in 1 feature, the first being feature 2." in notes[0]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_defaults_learn_exclusive_or(kind):
    assert kind().fit(*XOR).score(*XOR) == 1


def test_a_constant_target_is_given_back():
    assert (MlpRegressor(epochs=2).fit(X, np.full(12, 7.5)).predict(X) == 7.5).all()


def test_the_penalty_follows_the_noise():
    noisy = make_classification(200, 20, flip_y=0.4, random_state=0)
    assert MlpClassifier(effort="low").fit(*noisy).penalty_ > 1
    rows = np.linspace(0, 6, 200)[:, None]
    assert MlpRegressor(effort="low").fit(rows, np.sin(rows[:, 0])).penalty_ < 0.5


def test_pauses_do_not_change_the_model():
    estimator = MlpClassifier(epochs=7, derivative_noise=0.1)
    whole = clone(estimator).fit(*IRIS).votes(IRIS[0])
    assert list(estimator.stages(*IRIS, every=3)) == [0, 3, 6, 7]
    assert (estimator.votes(IRIS[0]) == whole).all()
    assert (estimator.set_params(random_state=1).fit(*IRIS).votes(IRIS[0]) != whole).all()


def test_subnetworks_share_nothing_whatever_the_threads(monkeypatch):
    estimator = TreePerceptronClassifier(effort="low").fit(*IRIS)
    owners = np.repeat(np.eye(3), estimator.hidden_, axis=0)
    assert ((estimator.network_.weights[1] != 0) == owners).all()
    wrong = (estimator.votes(IRIS[0]) > 0) != np.eye(3)[IRIS[1]]
    assert estimator.errors_ == pytest.approx(wrong.mean(axis=0))
    monkeypatch.setattr("fanin.tools.process.workers", lambda: 1)
    assert (clone(estimator).fit(*IRIS).votes(IRIS[0]) == estimator.votes(IRIS[0])).all()


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_only_a_subnetwork_that_fails_is_retrained_and_grows(solver):
    # The middle class needs two units, and the outer ones need one.
    rows, y = np.linspace(-1, 1, 30)[:, None], np.arange(30) // 10
    options = {"hidden": 1, "sessions": 5, "penalty": 0, "learning_rate": 0.3, "solver": solver}
    estimator = TreePerceptronClassifier(max_hidden=8, **options).fit(rows, y)
    assert estimator.hidden_[[0, 2]].tolist() == estimator.sessions_[[0, 2]].tolist() == [1, 1]
    assert estimator.hidden_[1] == 2 ** (estimator.sessions_[1] - 1) > 1
    assert not estimator.errors_.any()
    stuck = replace(estimator, max_hidden=1).fit(rows, y)
    assert stuck.sessions_.tolist() == [1, 5, 1]
    assert stuck.errors_[1] > 0.3
    assert replace(stuck, tolerance=0.5).fit(rows, y).sessions_.tolist() == [1, 1, 1]


def test_the_critical_ratio():
    assert tree.critical_ratio(0.25, 26) == 6.5
    assert tree.critical_ratio(0.25, 26, parallel=13) == 0.5
    with pytest.raises(InputError, match="parallel must be a whole number from 1 to 26, not 27"):
        tree.critical_ratio(0.25, 26, parallel=27)


def test_the_coding_layer_comes_first():
    estimator = CodingLayerClassifier(coding=1, hidden=9, epochs=1).fit(*IRIS)
    assert estimator.network_.sizes == (4, 1, 9, 3)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MlpClassifier(hidden=0), "hidden must be a whole number from 1 .* not 0"),
        (MlpClassifier(hidden=()), "hidden must give each layer's units"),
        (MlpClassifier(hidden=(4, 2.5)), "hidden must be a whole number .* not 2.5"),
        (MlpClassifier(hidden=(10**6, 10**6)), "the limit is 2,000,000 weights"),
        (MlpClassifier(hidden=(2,) * 8), "1 to 8 layers, not 9"),
        (MlpClassifier(hidden=280_000, batch_size=300), "holds more than 50,000,000 values"),
        (MlpClassifier(activation="step"), "no activation 'step'"),
        (MlpClassifier(loss="hinge"), "no loss 'hinge'"),
        (MlpClassifier(learning_rate=0), "learning_rate must be a number above 0"),
        (MlpClassifier(credit_scale=float("nan")), "credit_scale must be a number .* not nan"),
        (MlpClassifier(epochs=0), "epochs must be a whole number from 1"),
        (MlpRegressor(solver="sgd", learning_rate=100), "diverged .* rate of 100"),
        (TreeSharedClassifier(hidden=(2, 2)), r"one number for this kind, not \(2, 2\)"),
        (TreePerceptronClassifier(hidden=8, max_hidden=4), "at least hidden, 8, not 4"),
        (TreePerceptronClassifier(tolerance=2), "tolerance must be a number from 0 to 1, not 2"),
        (CodingLayerClassifier(coding=-1), "coding must be a whole number"),
    ],
)
def test_bad_options_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(IRIS[0].repeat(2, axis=0), IRIS[1].repeat(2))
