"""The bench serves designs with state, frames and wide fields, and fails broken ones."""

import numpy as np
import pytest

from fanin.flow.export import core_verilog
from fanin.hdl.design import OUTPUT, Stimulus
from fanin.sim import plan
from fanin.sim.bench import Block
from tests.sim.toys import Accumulator, Differences, Wide


def check(design, hardware=None, vectors=2000):
    bench = plan.design_bench(design, core_verilog(hardware or design))
    return bench.run(lambda: plan.everything(design, None, vectors=vectors, seed=0))


def test_an_accumulator_carries_its_state_across_blocks():
    design = Accumulator()
    result = check(design, vectors=2 * design.batch_rows + 5)
    assert result.passed, result.failure
    assert result.golden_compared == result.compared > 2 * design.batch_rows
    assert result.resets == 12


def test_state_that_wrongly_survives_a_reset_is_caught():
    failure = check(Accumulator(), Accumulator(forgets=False)).failure
    assert failure.reason == "The output differs from the integer design"
    assert failure.aim == "around resets"


def test_a_bound_that_is_too_tight_fails_only_the_golden_claim():
    result = check(Accumulator(bound=1 / 64))
    assert result.failure.reason == "The output differs from the golden model"
    assert result.golden_mismatches > result.mismatches == 0


def test_three_beats_in_for_two_out():
    result = check(Differences())
    assert result.passed, result.failure
    assert 2 * result.sent == 3 * result.received == 3 * result.golden_compared > 12_000


def test_a_block_may_end_in_mid_frame():
    design, steps = Differences(), []
    beats = design.encode(np.array([[5, 3, 255], [0, 9, 9]])).beats
    result = plan.design_bench(design, core_verilog(design)).run(
        lambda: (Block("part", Stimulus(part)) for part in np.split(beats, [1, 2, 4])),
        watch=lambda _, seen: steps.extend(design.ports.output.unpack(seen.beats[OUTPUT])[:, 0]),
    )
    assert result.passed, result.failure
    assert steps == [-2, 252, 9, 0]


def test_a_wrong_tlast_is_caught():
    class NeverLast(Differences):
        def logic(self, m, beat, taken):
            output, produced = super().logic(m, beat, taken)
            return output[:17], produced

    failure = check(Differences(), NeverLast()).failure
    assert (failure.vector, failure.expected, failure.got) == (1, {"tlast": 1}, {"tlast": 0})


@pytest.mark.long
@pytest.mark.parametrize("width", [200, 6269])
def test_a_wide_field_arrives_intact(width):
    result = check(Wide(width), vectors=200)
    assert result.passed, result.failure
    assert result.stimuli["ends"] == 2


def test_a_lost_top_bit_is_caught():
    class Short(Wide):
        def logic(self, m, beat, taken):
            return beat[:3] + beat[3:202], 1

    failure = check(Wide(200), Short(200)).failure
    assert failure.input == {"small": 0, "large": 2**199}
    assert (failure.expected, failure.got) == ({"sum": 2**199}, {"sum": 0})
