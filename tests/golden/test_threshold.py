import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanin.errors import InputError
from fanin.golden.threshold.builder import FALSE, TRUE, Builder
from fanin.golden.threshold.comparison import BASELINES, BOUNDED, comparison, number_range
from fanin.golden.threshold.intervals import groups_of_ones, interval_network, merged
from fanin.golden.threshold.network import Cost, Gate, ThresholdNetwork


def bits_of(rows, width):
    return np.array([[x >> at & 1 for x in row for at in range(width)] for row in rows])


def test_a_leaf_weighs_bit_pairs_by_powers_of_two():
    assert comparison(bits=2, fan_in=4).gates == (Gate((0, 2, 1, 3), (1, -1, 2, -2), 1),)


def test_an_inner_gate_has_the_weights_of_beius_construction():
    root = comparison(bits=6, fan_in=5).gates[-1]
    assert (root.weights, root.threshold) == ((1, 1, 1, 2, 2), 4)


def test_a_network_worked_by_hand():
    majority, unless = Gate((0, 1, 2), (1, 1, 1), 2), Gate((3, 0), (2, -3), 1)
    network = ThresholdNetwork(3, (majority, unless), (3, 4))
    rows = np.array([[0, 0, 1], [0, 1, 1], [1, 1, 0]])
    assert network.evaluate(rows).tolist() == [[0, 0], [1, 1], [1, 0]]
    assert network.cost == Cost(2, 2, 3, 5, 17, 3, 2, area=11, at2=44)


@pytest.mark.parametrize("top", [52, 53, 54, 64, 200])
def test_a_sum_past_53_bits_does_not_lose_its_last(top):
    network = ThresholdNetwork(3, (Gate((0, 1, 2), (2**top, 1, -(2**top)), 1),), (3,))
    rows = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1], [1, 0, 0]])
    assert network.evaluate(rows)[:, 0].tolist() == [1, 0, 0, 1]


def test_the_builder_folds_constants_and_merges_twins():
    builder = Builder(2)
    a, b = builder.inputs
    assert builder.gate([(a, 1), (a ^ 1, 1)], 1) == builder.all_of([], 3) == TRUE
    assert builder.gate([(a, 2), (FALSE, 5)], 3) == builder.any_of([FALSE], 3) == FALSE
    assert builder.gate([(a, -1), (TRUE, 1)], 1) == a ^ 1
    assert builder.all_of([a, b], 3) == builder.gate([(a, 1), (b, 1)], 2)
    network = builder.finish([a, b ^ 1, TRUE, FALSE])
    assert network.evaluate(np.array([[1, 1], [0, 0]])).tolist() == [[1, 0, 1, 0], [0, 1, 1, 0]]


@given(st.data(), st.sampled_from([*BOUNDED, *BASELINES]), st.integers(1, 200), st.booleans())
def test_every_circuit_compares(data, circuit, bits, signed):
    least, most = number_range(bits, signed)
    b = data.draw(st.integers(least, most))
    fan_in = data.draw(st.integers(3, 24)) if circuit in BOUNDED else None
    flips = [0, *(mask for at in range(bits) for mask in (1 << at, (2 << at) - 1))]
    numbers = [least + (b - least ^ flip) for flip in flips]
    for constant in (None, b):
        options = {"circuit": circuit, "signed": signed, "constant": constant}
        rows = bits_of([[a] if constant is not None else [a, b] for a in numbers], bits)
        got = comparison(bits=bits, fan_in=fan_in, **options).evaluate(rows)
        assert got[:, 0].tolist() == [a > b for a in numbers]


@pytest.mark.parametrize("circuit", BOUNDED)
@pytest.mark.parametrize("fan_in", [*range(3, 14), 20, 33])
def test_no_gate_exceeds_the_fan_in_or_the_bound_on_weights(circuit, fan_in):
    for bits in [*range(1, 36), 256]:
        # Alternate bits give a constant the heaviest weights.
        for constant in (None, (1 << bits) // 3, (2 << bits) // 3):
            cost = comparison(bits=bits, fan_in=fan_in, circuit=circuit, constant=constant).cost
            assert cost.largest_fan_in <= fan_in
            assert cost.largest_weight**2 <= 2**fan_in


def test_boolean_gates_are_ands_and_ors():
    for gate in comparison(bits=37, fan_in=5, circuit="boolean", signed=True).gates:
        assert set(gate.weights) <= {1, -1}
        assert gate.threshold + gate.weights.count(-1) in (1, len(gate.inputs))


def test_the_baselines_have_their_known_shapes():
    wide, ripple, log, srk = (comparison(bits=64, circuit=name).cost for name in BASELINES)
    assert (wide.size, wide.largest_weight) == (1, 2**63)
    assert (ripple.size, ripple.depth, ripple.largest_fan_in) == (64, 64, 3)
    assert log == comparison(bits=64, fan_in=6).cost
    assert (srk.size, srk.depth, srk.largest_fan_in, srk.largest_weight) == (3 * 64 - 1, 3, 64, 1)


@pytest.mark.parametrize("bits", [32, 64, 256, 1024])
def test_lookahead_is_smaller_and_shallower_than_the_tree(bits):
    tree, ahead = (comparison(bits=bits, fan_in=4, circuit=c).cost for c in ("tree", "lookahead"))
    assert ahead.size < 0.85 * tree.size
    assert ahead.depth < tree.depth


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 0, "fan_in": 4}, "at least 1 bit and at most 1,024, not 0"),
        ({"bits": 1025, "fan_in": 4}, "at most 1,024, not 1025"),
        ({"bits": 4, "fan_in": 2}, "fan-in of at least 3 and at most 2,048, not 2"),
        ({"bits": 4, "fan_in": 4, "constant": 16}, "fit in 4 unsigned bits, not 16"),
        ({"bits": 4, "fan_in": 4, "constant": 8, "signed": True}, "fit in 4 signed bits, not 8"),
        ({"bits": 4, "fan_in": 4, "circuit": "wide"}, "sets its own fan-in, and was given 4"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        comparison(**options)


def test_groups_come_from_intervals_or_from_a_table():
    assert merged([(6, 7), (0, 0), (2, 3), (4, 4), (3, 3)]) == ((0, 0), (2, 4), (6, 7))
    assert groups_of_ones([1, 0, 1, 1, 1, 0, 1, 1]) == ((0, 0), (2, 4), (6, 7))


def test_every_function_of_three_bits_at_once():
    tables = list(itertools.product([0, 1], repeat=8))
    network = interval_network(bits=3, functions=[*map(groups_of_ones, tables)], fan_in=3)
    assert np.array_equal(network.evaluate(bits_of(np.arange(8)[:, None], 3)).T, tables)


@given(st.integers(1, 8), st.integers(3, 12), st.integers(0, 2**32 - 1))
def test_any_truth_table_is_built_within_the_fan_in(bits, fan_in, seed):
    table = np.random.default_rng(seed).random(2**bits) < 0.5
    network = interval_network(bits=bits, functions=[groups_of_ones(table)], fan_in=fan_in)
    assert np.array_equal(network.evaluate(bits_of(np.arange(2**bits)[:, None], bits))[:, 0], table)
    assert network.cost.largest_fan_in <= fan_in


def test_functions_share_their_comparisons():
    first, second = (1001, 20_001), (30_003, 50_005)

    def comparisons(*functions):
        gates = interval_network(bits=16, functions=functions, fan_in=4).gates
        return [replace(gate, inputs=()) for gate in gates if gate.stage == "comparisons"]

    assert comparisons((first,), (second,), (first, second)) == comparisons((first, second))
