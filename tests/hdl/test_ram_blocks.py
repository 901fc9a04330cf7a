import itertools

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.golden.quantiser import quantise
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.sampling import SAMPLERS
from fanin.hdl.circuit import ZERO, Circuit
from fanin.hdl.compressor import weighted_sum
from fanin.hdl.divider import Divider
from fanin.hdl.ram.addresses import AddressGenerator
from fanin.hdl.ram.lms import Saturate
from fanin.hdl.ram.nodes import RamNodes
from tests.support import evaluate, mixed_rows


def simulate(component, bench):
    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize(("divisor_bits", "quotient_bits"), [(1, 1), (3, 4), (4, 2)])
def test_the_divider_is_right_on_every_input(divisor_bits, quotient_bits):
    divider = Divider(divisor_bits=divisor_bits, quotient_bits=quotient_bits)
    pairs = [(a, b) for b in range(1, 2**divisor_bits) for a in range(b << quotient_bits)]
    seen = []

    async def bench(ctx):
        for dividend, divisor in pairs + [(0, 0)] * divider.latency:
            ctx.set(divider.dividend, dividend)
            ctx.set(divider.divisor, divisor)
            seen.append(ctx.get(divider.quotient))
            await ctx.tick()

    simulate(divider, bench)
    assert seen[divider.latency :] == [a // b for a, b in pairs]


def test_a_node_sees_every_earlier_write():
    rng, table = np.random.default_rng(0), [3, -8]
    nodes = RamNodes(tables=[[word & 15 for word in table]], rule=Saturate(4), operand_bits=4)
    accesses = [
        (int(rng.integers(2)), rng.random() < 0.7, rng.random() < 0.1, int(rng.integers(-8, 8)))
        for _ in range(600)
    ]
    wanted, seen = [], []
    for address, write, blank, operand in accesses:
        wanted.append(0 if blank else table[address])
        if write:
            table[address] = min(max(wanted[-1] + operand, -8), 7)

    async def bench(ctx):
        for address, write, blank, operand in accesses + [(0, 0, 0, 0)] * nodes.latency:
            seen.append(ctx.get(nodes.word[0].as_signed()))
            ctx.set(nodes.address[0], address)
            ctx.set(nodes.write[0], int(write))
            ctx.set(nodes.blank[0], int(blank))
            await ctx.tick()
            ctx.set(nodes.operand[0], operand & 15)

    simulate(nodes, bench)
    assert seen[nodes.latency :] == wanted
    assert {-8, 7} <= set(wanted)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.sampled_from([4, 6]))
def test_a_weighted_sum(weights, lut_inputs):
    circuit = Circuit(input_bits=len(weights), lut_inputs=lut_inputs)
    total = weighted_sum(circuit, list(zip(circuit.inputs, weights, strict=True)), sum(weights))
    rows = [bits[::-1] for bits in itertools.product((0, 1), repeat=len(weights))]
    assert evaluate(circuit, total, range(len(rows))) == (np.array(rows) @ weights).tolist()


@pytest.mark.parametrize("name", list(SAMPLERS))
@settings(max_examples=8)
@given(
    st.integers(0, 99),
    st.integers(2, 5),
    st.sampled_from([2, 5, 32]),
    st.sampled_from([1, 4, 64]),
    st.integers(1, 12),
    st.booleans(),
)
def test_floats_integers_and_logic_give_one_address(name, seed, size, levels, steps, bits, again):
    rng = np.random.default_rng(seed)
    sampler = SAMPLERS[name](mixed_rows(rng)[0], levels=levels, steps=steps, repetition=again)
    addressing = Addressing.hashed(
        sampler.draw(3, (size, levels), rng), sampler.quantisers, bits, rng
    )
    generator = AddressGenerator.of(addressing)
    X = mixed_rows(rng)[0] * rng.choice([1, 1, 1, -1, 1e9], size=(200, 6))
    quantisers = [addressing.quantisers[feature] for feature in generator.features]
    codes, _ = quantise(X, generator.features, quantisers)
    wanted = addressing.addresses(X)
    assert np.array_equal(generator.addresses(codes).T, wanted)

    starts = [0, *itertools.accumulate(quantiser.width for quantiser in quantisers)]
    circuit = Circuit(input_bits=starts[-1], lut_inputs=4 + 2 * again)
    spans = (circuit.inputs[a:b] for a, b in itertools.pairwise(starts))
    fields = dict(zip(generator.features, spans, strict=True))
    nets = generator.build(circuit, fields, ZERO, [ZERO] * addressing.address_bits)
    words = (codes.astype(object) << np.array(starts[:-1], object)).sum(axis=1)
    assert [evaluate(circuit, node, words) for node in nets] == wanted.tolist()
