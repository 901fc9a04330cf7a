from dataclasses import replace

import numpy as np
import pytest
from amaranth.hdl import Const, Signal

from fanin.flow.export import core_verilog
from fanin.hdl import pipeline
from fanin.hdl.design import OUTPUT
from fanin.hdl.ram import lms, nodes, regression, sequencer, wisard
from fanin.sim import plan
from fanin.sim.bench import Block
from tests.support import learner, mixed_rows

SPLINE = {"kernel": "linear", "tuple_size": 3, "levels": 4}
DESIGNS = {
    "binary": ("wisard", {"counter_bits": 1}),
    "bleached": ("wisard", {"code": "gray", "counter_bits": 4, "bleaching": (2, 3, 15)}),
    "summed": ("wisard", {"code": "rank", "tuple_size": 5, "counter_bits": 3, "bleaching": "off"}),
    "one node": ("wisard", {"nodes": 1, "tuple_size": 1, "lut_inputs": 6}),
    "regression": ("regression", {"code": "uniform", "repetition": True}),
    "small counters": ("regression", {"nodes": 1, "counter_bits": 1, "target_bits": 2}),
    "sllup": ("sllup", {}),
    "cmac": ("sllup", {"code": "cmac", "tuple_size": 2, "nodes": 1, "weight_bits": 4}),
    "spline": ("sllup", SPLINE),
    "normalised": ("sllup", SPLINE | {"normalised": True}),
}


def made(name):
    kind, options = DESIGNS[name]
    return learner(kind, **options)


def verified(design, verilog=None):
    bench = plan.design_bench(design, verilog or core_verilog(design))
    return bench.run(lambda: plan.everything(design, None, vectors=2000, seed=0))


@pytest.mark.long
@pytest.mark.parametrize("name", DESIGNS)
def test_the_rtl_learns_as_its_models_do(name):
    design = made(name).with_scores() if name == "bleached" else made(name)
    result = verified(design)
    assert result.passed, result.failure
    assert result.stimuli["read back"] > 2 * design.tables.nodes * design.tables.depth
    assert (design.interval == 1) == (design.kind != "sllup")


@pytest.mark.long
@pytest.mark.parametrize("name", ["binary", "regression", "sllup"])
@pytest.mark.parametrize("distance", [1, 2])
def test_a_node_that_misses_a_recent_write_fails(name, distance, monkeypatch):
    def blind(bits):
        middle = len(bits) // 2 + 1
        return bits[middle:] if distance == 1 else bits[1:middle]

    real = nodes.keep_cell

    def keep_cell(m, platform, stage, level, logic, bits, result):
        real(m, platform, stage, level, blind if "recent" in result.name else logic, bits, result)

    monkeypatch.setattr(nodes, "keep_cell", keep_cell)
    design = made(name)
    bench, rng = plan.design_bench(design, core_verilog(design)), np.random.default_rng(0)
    aimed = [Block(aim, each) for aim, each in design.exercises(rng) if aim != "learning"]
    assert not bench.run(lambda: aimed).passed


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "rule", "method", "wrong"),
    [
        ("bleached", wisard._Count, "update", lambda self, m, word, operand: word + operand),
        ("regression", regression._Accumulate, "full", lambda self, word: Const(0)),
        ("sllup", lms.Saturate, "update", lambda self, m, word, operand: word + operand),
    ],
)
def test_a_word_that_wraps_fails(name, rule, method, wrong, monkeypatch):
    monkeypatch.setattr(rule, method, wrong)
    design, rng = made(name), np.random.default_rng(0)
    aimed = [Block(aim, each) for aim, each in design.exercises(rng) if aim == "saturation"]
    assert not plan.design_bench(design, core_verilog(design)).run(lambda: aimed).passed


def test_a_reset_that_drops_a_write_fails(monkeypatch):
    def resettable(m, value, cycles):
        return pipeline.delayed(m, value, cycles, reset_less=False)

    monkeypatch.setattr(
        "fanin.hdl.ram.core.delayed", lambda m, value, cycles, **_: resettable(m, value, cycles)
    )
    assert verified(made("regression")).failure.aim in ("around resets", "read back")


def test_a_core_that_learns_at_half_rate_fails(monkeypatch):
    real = sequencer.Sequencer.elaborate

    def slow(self, platform):
        room, self.room = self.room, Signal()
        m, resting = real(self, platform), Signal()
        m.d.sync += resting.eq(self.i.valid & self.i.ready & (self.i.payload[-3:] == 1))
        m.d.comb += self.room.eq(room & ~resting)
        return m

    monkeypatch.setattr(sequencer.Sequencer, "elaborate", slow)
    failure = verified(made("binary")).failure
    assert (failure.aim, failure.reason) == ("learning", "2048 beats took 4095 cycles, not 2048")


def test_a_wrong_first_content_fails_before_anything_overwrites_it():
    design = made("regression")
    words = design.initial_state().copy()
    node, address = np.argwhere(words[:, :, 0] == 0)[0]
    words[node, address] = 1, 0
    other = design.with_network(design._to_network(words))
    bench = plan.design_bench(design, core_verilog(other))
    assert not bench.run(lambda: (Block("", reads) for reads in design.dump())).passed


@pytest.mark.long
@pytest.mark.parametrize("name", ["sllup", "spline", "normalised"])
def test_the_golden_model_catches_a_wrong_step_that_rtl_and_integers_share(name):
    design = made(name)
    vars(design)["_lms"] = replace(design._lms, step_exponent=design._lms.step_exponent - 1)
    for cached in ("ports", "commands", "latency"):
        vars(design).pop(cached, None)
    assert "differs from the golden model" in verified(design).failure.reason


def test_the_regression_bound_is_small_and_nearly_reached():
    design, rng = learner("regression", tuple_size=30, address_bits=12), np.random.default_rng(0)
    X, y = mixed_rows(rng, 4000)
    lesson = design.teach(X, y)
    empty, _ = design.run(design.initial_state(), design.clear().beats)
    found = design.ports.output.values(design.run(empty, lesson.beats)[1][OUTPUT])
    wanted = design.network.cleared().step(X, y, np.ones(len(X), bool))
    assert found[0].tolist() == [0, 1]
    assert np.array_equal(found[:, 1], wanted[:, 1])
    assert 0.7 < np.abs(found - wanted).max() / design.error_bound <= 1
    assert design.error_bound < 0.005 * np.ptp(mixed_rows(np.random.default_rng(0))[1])


@pytest.mark.parametrize("name", ["bleached", "regression", "normalised"])
def test_tables_go_up_and_come_back_bit_for_bit(name):
    design = made(name)
    state = np.zeros_like(design.initial_state())
    for loads in design.upload():
        state, _ = design.run(state, loads.beats)
    replies = np.concatenate([design.run(state, reads.beats)[1][OUTPUT] for reads in design.dump()])
    assert state.any()
    assert np.array_equal(design.with_replies(replies).initial_state(), design.initial_state())
