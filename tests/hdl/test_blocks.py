"""Each block as a circuit of tables, and as an Amaranth component."""

import gc
import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanin.errors import InputError
from fanin.golden.ntuple.costs import CostTable
from fanin.hdl.argmax import ArgMax, arg_max
from fanin.hdl.circuit import ONE, ZERO, Circuit
from fanin.hdl.compressor import CompressorTree, count_ones
from fanin.hdl.ntuple.node import RamNode
from fanin.hdl.threshold import ComparisonTree, at_least, greater
from tests.support import evaluate, stream_through


def test_tables_are_folded_and_shared():
    circuit = Circuit(input_bits=2, lut_inputs=4)
    a, b = circuit.inputs
    both, xor = [0, 0, 0, 1], [0, 1, 1, 0]
    assert circuit.lookup([a, ONE], both) == a
    assert circuit.lookup([a, ZERO], both) == circuit.lookup([a, a], xor) == ZERO
    assert circuit.lookup([a, b], both) == circuit.lookup([b, a], both)
    assert circuit.lookup([circuit.lookup([a, ONE], xor), ONE], xor) == a


@given(st.lists(st.integers(0, 5), min_size=1, max_size=6), st.integers(0, 2**64 - 1))
def test_simplifying_keeps_the_function(picks, table):
    circuit = Circuit(input_bits=3, lut_inputs=6)
    nets = [ZERO, ONE, *circuit.inputs, circuit.lookup(circuit.inputs[:1], [1, 0])]
    inputs = [nets[pick] for pick in picks]
    output = circuit.lookup(inputs, [table >> a & 1 for a in range(1 << len(inputs))])
    addresses = evaluate(circuit, inputs, range(8))
    assert evaluate(circuit, [output], range(8)) == [table >> a & 1 for a in addresses]


@pytest.mark.parametrize("lut_inputs", [3, 4, 5, 6])
def test_every_constant_comparison_of_eight_bits(lut_inputs):
    for constant in range(258):
        circuit = Circuit(input_bits=8, lut_inputs=lut_inputs)
        output = at_least(circuit, circuit.inputs, constant)
        assert evaluate(circuit, [output], range(256)) == [x >= constant for x in range(256)]
        if constant in (0, 128, 256):
            assert not circuit.cells


@given(st.integers(1, 70), st.integers(3, 8), st.randoms(use_true_random=False))
def test_comparisons_that_first_differ_at_each_bit(bits, lut_inputs, rng):
    b = rng.getrandbits(bits)
    values = [b, *(b ^ 1 << bit ^ rng.getrandbits(bit + 1) >> 1 for bit in range(bits))]
    circuit = Circuit(input_bits=2 * bits, lut_inputs=lut_inputs)
    a_nets, b_nets = circuit.inputs[:bits], circuit.inputs[bits:]
    outputs = [greater(circuit, a_nets, b_nets), at_least(circuit, a_nets, b)]
    got = evaluate(circuit, outputs, [a | b << bits for a in values])
    assert got == [(a > b) + 2 * (a >= b) for a in values]
    assert all(len(lut.inputs) <= lut_inputs for lut in circuit.cells.values())


@pytest.mark.parametrize("lut_inputs", [4, 6])
@pytest.mark.parametrize("count", [1, 2, 3, 7, 10, 16, 31, 32, 200])
def test_counts_from_none_to_all(count, lut_inputs):
    rng = random.Random(0)
    words = [
        sum(1 << bit for bit in rng.sample(range(count), ones))
        for ones in range(count + 1)
        for _ in range(12)
    ]
    circuit = Circuit(input_bits=count, lut_inputs=lut_inputs)
    total = count_ones(circuit, circuit.inputs)
    assert evaluate(circuit, total, words) == [word.bit_count() for word in words]


def test_counts_of_constant_and_repeated_bits():
    circuit = Circuit(input_bits=2, lut_inputs=4)
    a, b = circuit.inputs
    total = count_ones(circuit, [a, ONE, ZERO, a, b, ONE, a, ZERO])
    assert len(total) == 4
    assert evaluate(circuit, total, range(4)) == [2, 5, 3, 6]
    assert count_ones(circuit, [ZERO, ZERO]) == [ZERO, ZERO]


@pytest.mark.parametrize("count", [2, 3, 5, 6])
def test_arg_max_of_all_two_bit_scores(count):
    circuit = Circuit(input_bits=2 * count, lut_inputs=4)
    index = arg_max(circuit, [circuit.inputs[2 * n : 2 * n + 2] for n in range(count)])
    scores = [row[::-1] for row in itertools.product(range(4), repeat=count)]
    assert evaluate(circuit, index, range(4**count)) == np.argmax(scores, axis=1).tolist()


@pytest.mark.parametrize("lut_inputs", [4, 6])
@pytest.mark.parametrize(("classes", "nodes"), [(2, 1), (2, 8), (3, 16), (10, 33), (26, 20)])
def test_the_trainers_costs_are_close_upper_bounds(lut_inputs, classes, nodes):
    circuit = Circuit(input_bits=classes * nodes, lut_inputs=lut_inputs)
    votes = [circuit.inputs[c * nodes : (c + 1) * nodes] for c in range(classes)]
    index = arg_max(circuit, [count_ones(circuit, bits) for bits in votes])
    built = classes * nodes + len(circuit.support(index) & set(circuit.cells))
    assert built < CostTable(lut_inputs, lut_inputs).voting(classes, nodes) <= 1.1 * built + 8


@pytest.mark.parametrize(
    ("make", "payloads", "expected"),
    [
        (lambda: ArgMax(count=5, width=3), [[3, 7, 7, 1, 7], [0] * 5, [0, 0, 0, 0, 1]], [1, 0, 4]),
        (lambda: CompressorTree(count=16, logic_depth=1), [0xFFFF, 0, 0x8001], [16, 0, 2]),
        (lambda: CompressorTree(count=1), [1, 0], [1, 0]),
        (lambda: RamNode(table=[False, True, True, False]), [0, 1, 2, 3], [0, 1, 1, 0]),
        (lambda: ComparisonTree(width=9), [{"a": 300, "b": b} for b in (299, 300)], [1, 0]),
    ],
)
def test_components_at_their_declared_latency(make, payloads, expected):
    component = make()
    assert stream_through(component, payloads) == (expected, component.latency)


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_bad_parameters_are_named():
    with pytest.raises(InputError, match="at least 2 scores, not 1"):
        ArgMax(count=1, width=4)
    with pytest.raises(InputError, match="table entries, not 3"):
        RamNode(table=[True] * 3)
    with pytest.raises(InputError, match="at least 1 level of logic, not 0"):
        CompressorTree(count=4, logic_depth=0)
    gc.collect()
