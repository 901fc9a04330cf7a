"""The board's top, driven through its serial pins by a UART that shares nothing with its own."""

from dataclasses import replace

import numpy as np
import pytest

from fanin.flow.export import core_verilog
from fanin.golden.quantiser import Quantiser
from fanin.hdl.design import OUTPUT, Behaviour, Stimulus
from fanin.hdl.link import Link
from fanin.sim import pins
from fanin.sim.bench import Block
from tests.support import lut_design, random_design


def bench(design, link, built=None, **options):
    sources = {"core.v": core_verilog(design), "top.v": (built or link).verilog()}
    return pins.pins_bench(design, link, sources, **options)


def link_for(design, clock_hz=12e6, **options):
    return Link(design.ports, design.used_bits, clock_hz, **options)


@pytest.mark.parametrize(("clock_hz", "baud_error"), [(12e6, 0.02), (12e6, -0.02), (25e6, 0)])
def test_replies_are_right_with_a_host_that_is_fast_or_slow(clock_hz, baud_error):
    design = random_design(scores_out=True)
    link = link_for(design, clock_hz)
    result = bench(design, link, baud_error=baud_error).run(
        lambda: pins.requests(design, link, None, 0)
    )
    assert result.passed, result.failure
    assert result.compared == 256 * link.reply_bytes == 512


def test_a_sample_sent_at_power_up_is_held_until_the_core_is_ready():
    design = lut_design([Quantiser(8)], [(0, 128)], [[[0]], [[0]]], [[[1, 0]], [[0, 1]]])
    # The first byte is whole after 5 µs, and the core is in reset for 15.
    link, first = link_for(design, baud=2_000_000), []
    result = bench(design, link).run(
        lambda: [Block("at once", Stimulus(np.array([[1], [0]], np.uint8)))],
        watch=lambda _, seen: first.append(seen.first_taken),
    )
    assert result.passed, result.failure
    assert (link.used_bits, result.compared, first) == ((7,), 2, [1])


@pytest.mark.parametrize(("timeout_seconds", "recovers"), [(15e-6, True), (1, False)])
def test_silence_drops_a_part_of_a_sample(timeout_seconds, recovers):
    design = random_design(scores_out=True)
    link = link_for(design, timeout_seconds=timeout_seconds)
    whole = bench(design, link)

    class Forgetful(Behaviour):
        def run(self, state, beats):
            return (
                (state, {OUTPUT: beats[:0]}) if len(beats) == 1 else whole.behaviour.run(0, beats)
            )

    stray = Block("stray byte", Stimulus(np.full((1, 1), 0xA5, np.uint8)))
    result = replace(whole, behaviour=Forgetful()).run(
        lambda: [stray, *pins.requests(design, link, None, 0)]
    )
    assert result.passed == recovers


@pytest.mark.parametrize("fault", ["baud", "bit order"])
def test_a_wrong_top_fails(fault):
    design = random_design(scores_out=True)
    link = link_for(design)
    changes = {"baud": 800_000} if fault == "baud" else {"used_bits": link.used_bits[::-1]}
    wrong = bench(design, link, replace(link, **changes))
    assert not wrong.run(lambda: pins.requests(design, link, None, 0)).passed


def test_a_link_that_leaves_out_a_needed_bit_fails():
    design = random_design(scores_out=True)
    short = replace(link_for(design), used_bits=design.used_bits[:-1])
    result = bench(design, short).run(lambda: pins.requests(design, short, None, 0))
    assert result.golden_mismatches > 0
