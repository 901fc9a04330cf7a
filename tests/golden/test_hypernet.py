"""The HyperNet in float64: its sums, its gradient, its four rules and its estimator."""

import itertools
import math

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin.errors import FitError, InputError
from fanin.golden.hypernet import rules
from fanin.golden.hypernet.classifier import RULES, HyperNetClassifier
from fanin.golden.hypernet.network import HyperNet, Layer, randomised, wired
from fanin.golden.hypernet.task import Task
from fanin.golden.ram.room import ICE40_SHAPES, USUAL, BlockRam

ENCODER = Task(np.eye(8), np.eye(8))
SMALL_DEVICE = BlockRam("small device", 28, ICE40_SHAPES)


def blank(rng, features, hidden, output, rho):
    layers = wired(rng, np.arange(features), *hidden), wired(rng, np.arange(hidden[0]), *output)
    return HyperNet(np.zeros(features), np.ones(features), *layers, rho)


def encoder(rng, rho):
    return blank(rng, 8, (3, 1, 8), (8, 1, 3), rho)


def solves(networks, epochs):
    return any(
        ((network.forward(ENCODER.z)[1] > 0) == ENCODER.targets).all()
        for network in itertools.islice(networks, epochs)
    )


def test_a_network_worked_by_hand():
    # At z = (¼, ½) the sites are accessed with 3/8, 1/8, 3/8 and 1/8, which gives 3 and −1.
    hidden = Layer(np.array([[[0, 1], [1, 0]]]), np.array([[[1.0, 2, 3, 10], [0, 0, -8, 0]]]))
    output = Layer(np.zeros((2, 1, 1), int), np.array([[[0.0, 1]], [[4, 4]]]))
    network = HyperNet(np.array([10.0, 0]), np.array([4.0, 2]), hidden, output, rho=0.5)
    assert network.scores(np.array([[11, 1]]))[0] == pytest.approx([2 / (1 + math.exp(-2)), 8])
    assert (
        network.scores(np.array([[-1e308, 1e308]])) == network.scores(np.array([[10, 2]]))
    ).all()


@pytest.mark.parametrize("tuple_size", [1, 3, 6])
def test_the_kernel_sums_sites_by_their_access_probabilities(tuple_size):
    rng = np.random.default_rng(tuple_size)
    layer = randomised(blank(rng, 7, (3, 2, tuple_size), (2, 1, 1), 1.0), rng).hidden
    z = rng.random((7, 300))
    bits = np.arange(1 << tuple_size)[:, None] >> np.arange(tuple_size) & 1
    read = z[layer.inputs][:, :, None]
    access = np.where(bits[:, :, None], read, 1 - read).prod(axis=3)
    assert layer.activations(z) == pytest.approx(np.einsum("uim,uimr->ur", layer.sites, access) / 2)


@pytest.mark.parametrize(
    ("hidden", "output", "decay"),
    [((3, 1, 5), (4, 1, 3), 0), ((4, 3, 2), (2, 3, 3), 0.7), ((1, 2, 1), (2, 1, 1), 0)],
)
def test_reverse_accumulation_equals_finite_differences(hidden, output, decay):
    rng = np.random.default_rng(0)
    network = randomised(blank(rng, 5, hidden, output, 0.35), rng)
    # Inputs of exactly 0 and 1 would trip a gradient that divides P by z.
    z = rng.uniform(-0.2, 1.2, (5, 300)).clip(0, 1)
    task, sites, step = Task(z, rng.random((output[0], 300)), decay), network.sites, 1e-5
    differences = [
        task.error(network.with_sites(sites + move)) - task.error(network.with_sites(sites - move))
        for move in step * np.eye(len(sites))
    ]
    gradient = task.gradient(network)
    assert abs(gradient).min() > 1e-8
    assert gradient == pytest.approx(np.array(differences) / (2 * step), rel=1e-5, abs=1e-11)


def test_wiring_reads_every_source_evenly_and_none_twice_in_a_subunit():
    rng, sources = np.random.default_rng(0), np.arange(0, 20, 2)
    assert all(set(unit.ravel()) == set(sources) for unit in wired(rng, sources, 4, 4, 3).inputs)
    assert all(len(set(each)) == 3 for each in wired(rng, sources, 4, 9, 3).inputs.reshape(-1, 3))
    assert (np.bincount(wired(rng, sources, 5, 2, 2).inputs.ravel())[sources] == 2).all()


@pytest.mark.parametrize("start", [2.0**-9, 1.0, 2.0**9])
@pytest.mark.parametrize(("sufficient", "step"), [(0, 8), (1 / 3, 4), (0.7, 2)])
def test_armijo_takes_the_largest_power_of_two_that_falls_enough(start, sufficient, step):
    found = rules.armijo(lambda distance: (distance - 5) ** 2, 25, -10, start, sufficient)
    assert found == (step, (step - 5) ** 2)


def test_armijo_gives_up_where_nothing_falls():
    assert rules.armijo(lambda distance: 1.0, 1, -1, 1, 0.3) is None
    assert rules.armijo(lambda distance: 1 - distance, 1, 0, 1, 0.3) is None


def test_polak_ribiere_by_hand():
    assert rules.polak_ribiere(np.array([1.0, 3]), np.array([2.0, 0])) == 2
    assert rules.polak_ribiere(np.array([1.0, 0]), np.array([2.0, 0])) == 0


def test_every_search_lowers_the_error_and_conjugate_directions_lower_it_more():
    rng, (X, y) = np.random.default_rng(0), load_iris(return_X_y=True)
    task = Task((X / 8).T.copy(), np.eye(3)[y].T)
    start, ends = randomised(blank(rng, 4, (4, 2, 2), (3, 2, 2), 1.0), rng), []
    for conjugate in False, True:
        networks = itertools.islice(rules.line_searches(start, task, conjugate=conjugate), 60)
        errors = [task.error(network) for network in networks]
        assert (np.diff(errors) < 0).all()
        ends.append(errors[-1])
    assert ends[1] < 0.7 * ends[0]


def test_one_step_of_reward_penalty_by_hand():
    task, seen = Task(np.array([[0.25]]), np.ones((1, 1))), set()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        start = blank(rng, 1, (1, 1, 1), (1, 1, 1), 1.0)
        after = next(rules.reward_penalty(start, task, rate=8, penalty=0.5, rng=rng))
        assert not start.sites.any()
        assert after.hidden.sites.ravel().tolist() in ([3, 1], [-3, -1], [1.5, 0.5], [-1.5, -0.5])
        seen.add(tuple(after.output.sites.ravel()))
    assert seen == {(2, 2), (-1, -1)}


def test_with_one_draw_hidden_units_only_change_sides_together():
    rng = np.random.default_rng(0)
    learning = rules.reward_penalty(
        encoder(rng, 0.35), ENCODER, rate=2, penalty=0.7, rng=rng, one_draw=True
    )
    codes = np.array([n.forward(ENCODER.z)[0] > 0.5 for n in itertools.islice(learning, 50)])
    changed = (codes != codes[0]).sum(axis=1)
    assert set(changed.ravel()) == {0, 3}


def test_each_rule_solves_the_encoder():
    rng = np.random.default_rng(3)
    reinforced = rules.reward_penalty(encoder(rng, 0.35), ENCODER, rate=2, penalty=0.7, rng=rng)
    assert solves(reinforced, 1000)
    start = randomised(encoder(rng, 0.21), rng)
    assert not solves([start], 1)
    assert solves(rules.gradient_descent(start, ENCODER, rate=4), 1000)
    assert solves(rules.line_searches(start, ENCODER, conjugate=False), 100)
    assert solves(rules.line_searches(start, ENCODER, conjugate=True), 100)


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_learns_iris_at_its_usual_rate(rule):
    X, y = load_iris(return_X_y=True)
    fitted = HyperNetClassifier(rule=rule, epochs=40).fit(X[::2], y[::2])
    assert fitted.score(X[1::2], y[1::2]) > 0.85


@parametrize_with_checks([HyperNetClassifier(hidden=4, epochs=20)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_whole_columns_keep_a_scale_of_one_and_constant_ones_are_not_read():
    X = np.array([[0, 3, 7, -0.5, 0], [16, 258, 7, 2.25, 1], [4, 9, 7, 1, 1]])
    fitted = HyperNetClassifier(hidden=2, epochs=1).fit(X, [0, 1, 1])
    assert [(q.width, q.offset) for q in fitted.quantisers_] == [
        (5, 0), (8, 3), (1, 7), (10, -0.5), (1, 0)
    ]  # fmt: skip
    assert fitted.network_.span == pytest.approx([16, 256, 1, 2.75, 1], rel=1e-5)
    assert set(fitted.network_.hidden.inputs.ravel()) == {0, 1, 3, 4}


@pytest.mark.parametrize("stray", [-1e6, 99])
def test_a_stray_value_does_not_hide_its_feature(stray):
    X = np.random.default_rng(0).random((200, 3))
    y = X[:, 0] > 0.5
    X[0, 0], y[0] = stray, stray > 0
    fitted = HyperNetClassifier(epochs=30).fit(X[::2], y[::2])
    assert fitted.score(X[1::2], y[1::2]) > 0.95
    assert fitted.predict(X[:1]) == y[0]


def test_a_whole_number_that_saturates_has_the_same_z_from_its_code():
    X = np.array([[0.0], [1], [2], [3], [99]])
    fitted = HyperNetClassifier(epochs=1).fit(X[:4], [0, 0, 1, 1])
    z = np.minimum(fitted.quantisers_[0].codes(X) / fitted.network_.span, 1)
    assert (z[-2:].tolist(), fitted.network_.z(X)[0, -2:].tolist()) == ([3 / 4, 1], [3 / 4, 1])


def test_the_hidden_layer_shrinks_to_suit_a_device():
    X, y = np.random.default_rng(0).random((40, 64)), np.arange(40)
    units = [
        HyperNetClassifier(epochs=1, ram=[ram]).fit(X, y).network_.hidden.units
        for ram in (USUAL, SMALL_DEVICE)
    ]
    assert units == [32, 24]


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"tuple_size": 40}, FitError, r"34 subunits of 40 inputs have 37,383,395,344,384 sites"),
        ({"tuple_size": 24, "hidden": 1}, FitError, r"512 MiB.*2,097,152 sites.*--tuple-size 19"),
        (
            {"tuple_size": 8, "hidden": 16, "ram": [SMALL_DEVICE]},
            FitError,
            r"17,408 sites.*216,872 bits in 55 block RAMs.*has 114,688 bits in 28.*--tuple-size 6",
        ),
        ({"hidden": (8, 8)}, InputError, "one hidden layer"),
        ({"hidden": 0}, InputError, "hidden must be a whole number from 1"),
        ({"epochs": 0}, InputError, "epochs must be"),
        ({"rule": "adam"}, InputError, "no rule 'adam'"),
        ({"learning_rate": 0.1}, InputError, "searches for its own step"),
        ({"rule": "gradient", "learning_rate": 1e12}, InputError, r"diverged at a rate of 1e\+12"),
        ({"rho": math.nan}, InputError, "rho must be"),
        ({"weight_bits": 40}, InputError, "from 6 to 20, not 40"),
    ],
)
def test_bad_parameters_are_refused_with_the_numbers(parameters, error, message):
    with pytest.raises(error, match=message):
        HyperNetClassifier(**parameters).fit(np.eye(40), np.arange(40) % 2)
