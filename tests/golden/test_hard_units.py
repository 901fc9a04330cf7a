import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import DiscreteClassifier, Model, UpstartClassifier
from fanin.errors import FitError, InputError
from fanin.golden.hard import perceptron
from fanin.golden.hard.bisection import Bisection, Layer, Layers, train
from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.hard.perceptron import Perceptron
from fanin.golden.hard.upstart import MAX_HIDDEN, Daughter, grow, output_unit
from fanin.golden.threshold.builder import TRUE, Builder
from fanin.golden.threshold.sums import binary_sum, wide_gate, winner


def cube(bits):
    return np.array(list(itertools.product((0, 1), repeat=bits)), np.uint8)


@parametrize_with_checks([UpstartClassifier(), DiscreteClassifier(epochs=10, iterations=1)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def by_hand(**changes):
    # The unit is x0 >= 1 and not x1 >= 5. Class 0 scores 1; class 1 scores 2·unit + (x1 >= 5).
    parts = {
        "features": [0, 1],
        "thresholds": [1.0, 5.0],
        "starts": [0, 2, 2, 4],
        "sources": [0, 1, 2, 1],
        "weights": [2, -1, 2, 1],
        "biases": [-2, 1, 0],
    }
    return HardNetwork(**{k: np.array(v) for k, v in (parts | changes).items()}, classes=2)


def test_a_network_worked_by_hand():
    rows = np.array([[1, 0], [0.9, 0], [1, 5]])
    assert by_hand().scores(rows).tolist() == [[1, 2], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sources": [0, 2, 2, 1]}, "Sum 0 must read different signals, from the first 2"),
        ({"sources": [0, 0, 2, 1]}, "Sum 0 must read different signals"),
        ({"weights": [2**62, -1, 2, 1]}, "add up to 2.52 or more"),
        ({"biases": [-2, -1, 0]}, "not -1 to -1"),
        ({"starts": [0, 3, 2, 4]}, "do not divide"),
    ],
)
def test_a_network_that_breaks_a_rule_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        by_hand(**changes)


TERMS = st.lists(st.tuples(st.integers(0, 21), st.integers(-9, 9)), min_size=8, max_size=24)


def sums_of(terms):
    """Literals 0 and 1 are the constants, and each input is followed by its complement."""
    bits = np.column_stack([np.zeros(2**10, int), cube(10)])
    return sum(weight * (bits[:, literal >> 1] ^ literal & 1) for literal, weight in terms)


@given(TERMS, st.integers(3, 8), st.floats(0, 1))
def test_a_wide_gate_keeps_its_function_in_bounded_gates(terms, fan_in, share):
    builder, sums = Builder(10), sums_of(terms)
    threshold = round(sums.min() + share * (np.ptp(sums) + 1))
    gates = builder.finish([wide_gate(builder, terms, threshold, fan_in)])
    assert (gates.evaluate(cube(10))[:, 0] == (sums >= threshold)).all()
    assert gates.cost.largest_fan_in <= fan_in


@given(st.lists(TERMS, min_size=2, max_size=5), st.integers(3, 7))
def test_bounded_gates_add_and_find_the_first_largest(scores, fan_in):
    scores = [[*terms, (TRUE, -int(sums_of(terms).min()))] for terms in scores]
    builder, wanted = Builder(10), np.column_stack([sums_of(terms) for terms in scores])
    words = [binary_sum(builder, terms, 8, fan_in) for terms in scores]
    gates = builder.finish([*itertools.chain(*words), *winner(builder, words, fan_in)])
    *totals, index = np.split(gates.evaluate(cube(10)), 8 * np.arange(1, len(scores) + 1), axis=1)
    assert (np.array(totals) @ 2 ** np.arange(8) == wanted.T).all()
    assert (index @ 2 ** np.arange(index.shape[1]) == wanted.argmax(axis=1)).all()
    assert gates.cost.largest_fan_in <= fan_in


def test_the_best_change_to_a_weight_is_that_of_a_plain_search():
    rng = np.random.default_rng(0)
    bits, targets = rng.integers(2, size=(60, 5), dtype=np.uint8), rng.random(60) < 0.5
    weights = np.array([2, 0, -1, 0, 4])
    loss = np.rint(1000 * perceptron._LOGISTIC).astype(int)
    losses = np.array([loss[::-1], loss])

    def cost(at, weight, bias):
        changed = np.where(np.arange(5) == at, weight, weights)
        places = perceptron._REACH + bits @ changed + bias
        return losses[targets.astype(int), places].sum() + 300 * np.count_nonzero(changed)

    found, *change = perceptron._best_change(
        bits, targets, losses, 300, weights, bits @ weights, -2, -1
    )
    every = itertools.product(range(5), perceptron.WEIGHTS, range(-12, 12))
    assert found == cost(*change) == min(itertools.starmap(cost, every))


@pytest.mark.parametrize(
    ("targets", "daughters"),
    [
        # D₀ is on for rows 0 to 2. D⁺ is not shown the correctly on, nor D⁻ the correctly off.
        (
            [1, 1, 0, 1, 1, 0],
            [(True, {2: 0, 3: 1, 4: 1, 5: 0}), (False, {0: 0, 1: 0, 2: 1, 3: 0, 4: 0})],
        ),
        (
            [1, 0, 0, 1, 0, 0],
            [(False, {0: 0, 1: 1, 2: 1, 3: 0}), (True, {1: 0, 2: 0, 3: 1, 4: 0, 5: 0})],
        ),
        ([1, 1, 0, 1, 0, 0], [(True, {2: 0, 3: 1, 4: 0, 5: 0}), (False, {0: 0, 1: 0, 2: 1, 3: 0})]),
    ],
)
def test_daughters_are_trained_as_table_1_says_the_commoner_error_first(targets, daughters):
    lessons = []

    def learn(bits, wanted):
        lessons.append(dict(zip(bits.argmax(axis=1).tolist(), wanted.tolist(), strict=True)))
        return Perceptron(wanted @ bits if lessons[1:] else np.array([1, 1, 1, 0, 0, 0]), -1)

    hidden = grow(np.eye(6, dtype=int), np.array(targets, bool), learn, most=9)
    assert [(d.excites, lesson) for d, lesson in zip(hidden, lessons, strict=True)][1:] == daughters


def test_the_last_daughter_that_fires_decides():
    sorts = [True, False, False, True, True, False]
    unit = output_unit([Daughter(None, excites) for excites in sorts], 0)
    assert unit == Sum(dict(enumerate([1, -1, -1, 3, 3, -7])), -1)
    for fired in cube(6):
        wanted = [False, *np.compress(fired, sorts)][-1]
        assert (fired @ list(unit.weights.values()) + unit.bias >= 0) == wanted
    longest = output_unit([Daughter(None, at % 2 == 0) for at in range(MAX_HIDDEN)], 0)
    assert longest.most - longest.least < 2**52


@pytest.mark.parametrize("dichotomies", ["pairs", "tree"])
@pytest.mark.parametrize("labels", ["parity", "random"])
def test_with_no_pruning_upstart_learns_any_table(labels, dichotomies):
    X = cube(6)
    y = X.sum(axis=1) % 2 if labels == "parity" else np.random.default_rng(0).integers(4, size=64)
    fitted = UpstartClassifier(pruning=0, hidden=64, dichotomies=dichotomies).fit(X, y)
    assert fitted.score(X, y) == 1


def test_growth_on_noise_ends_at_the_cap():
    rng = np.random.default_rng(0)
    fitted = UpstartClassifier(pruning=0, hidden=5).fit(rng.random((600, 3)), rng.random(600) < 0.5)
    assert fitted.network_.units == 5 + 1


def random_layers(rng, *sizes):
    shapes = [(size, width + 1) for width, size in itertools.pairwise(sizes)]
    return Layers(tuple(Layer(rng.uniform(-3, 3, s), np.ones(s, bool)) for s in shapes), 0.2, 0.8)


def test_bisection_goes_half_way_to_the_far_side_of_the_contour():
    # Only the bias may move. E is symmetric about 0, so from 2 the contour is met at −2.
    layer = Layer(np.array([[0, 2.0]]), np.array([[False, True]]))
    bisection = Bisection()
    bisection.iterate(Layers((layer,)), np.ones((1, 1)), np.array([[0.5]]))
    assert layer.weights[0] == pytest.approx([0, 0], abs=1e-9)
    assert bisection.signs == 37 + 1


def test_the_pseudo_gradient_worked_by_hand():
    layers = (Layer(np.array([w]), np.ones((1, 2), bool)) for w in ([1.0, -2], [5.0, -4]))
    # Both net inputs are 0, so s = 1/2 and s' = 1/4, and the hidden unit gives 0.8.
    hidden, output = Layers(tuple(layers), 0.2, 0.8).downhill(np.array([[2.0]]), np.array([[1.0]]))
    assert output[0] == pytest.approx([0.8 / 8, 1 / 8])
    assert hidden[0] == pytest.approx([2 * 5 / 32, 5 / 32])


def test_bisection_never_raises_the_error_of_a_deep_network():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3))
    targets = np.where(X[:, :2] > 0, 0.8, 0.2)
    errors = train(random_layers(rng, 3, 4, 3, 2), X, targets, Bisection(), None, iterations=5)[1]
    assert (np.diff(errors) <= 1e-12).all()
    assert errors[-1] < errors[0] / 2


def test_only_an_iteration_that_fails_falls_back():
    calls = []
    network = Layers((Layer(np.array([[0, 2.0]]), np.array([[False, True]])),))
    rows = np.ones((2, 1)), np.array([[0.0], [1.0]])
    train(
        network, *rows, Bisection(), lambda n: calls.append(n) or n, iterations=3, least_fall=0.01
    )
    assert len(calls) == 2


@pytest.mark.parametrize("seed", range(2))
def test_discrete_learns_xor_from_its_four_rows(seed):
    X, y = cube(2), [0, 1, 1, 0]
    assert DiscreteClassifier(random_state=seed).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kind", [UpstartClassifier, DiscreteClassifier])
@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_the_defaults_generalise(kind, load):
    X, unseen, y, truth = train_test_split(*load(return_X_y=True), random_state=0)
    assert kind().fit(X, y).score(unseen, truth) > 0.88


@pytest.mark.parametrize("estimator", [UpstartClassifier(), DiscreteClassifier(epochs=20)])
def test_a_budget_is_met_and_mostly_used(estimator):
    X, y = load_digits(return_X_y=True)
    design = Model.from_estimator(estimator.set_params(luts=250).fit(X[:600], y[:600])).design
    assert 150 < sum(len(nets) for _, nets in design.plan.levels()) <= 250


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        (UpstartClassifier(pruning=-1), InputError, "from 0 up, not -1"),
        (UpstartClassifier(hidden=(4, 4)), InputError, r"from 1 to 64, not \(4, 4\)"),
        (UpstartClassifier(dichotomies="all"), InputError, "pairs or tree, not 'all'"),
        (UpstartClassifier(luts=3), FitError, "handshake alone takes 6 of the 3 LUTs"),
        (UpstartClassifier(levels=0), InputError, "levels must be .* from 1 to 255, not 0"),
        (DiscreteClassifier(hidden=(4, 0)), InputError, "from 1 to 512, not 0"),
        (DiscreteClassifier(hidden=(2,) * 5), InputError, "layers must be .* 1 to 4, not 5"),
        (UpstartClassifier(room=None), InputError, "room must be a whole number .* not None"),
        (DiscreteClassifier(learning_rate=np.nan), InputError, "up to 1, not nan"),
        (DiscreteClassifier(fan_in=2), InputError, "at least 3 and at most 2,048, not 2"),
    ],
)
def test_what_cannot_be_built_is_named(estimator, error, message):
    with pytest.raises(error, match=message):
        estimator.fit([[0], [1], [2]], [0, 1, 2])
