"""Each rule of the bench, shown to fail on Verilog that breaks it."""

import re
from dataclasses import replace

import numpy as np
import pytest

from fanin.errors import ToolError
from fanin.flow.export import core_verilog
from fanin.hdl.beats import Field, Stream
from fanin.hdl.design import OUTPUT, Behaviour, Ports, Stimulus
from fanin.sim import plan
from fanin.sim.bench import Bench, Block
from fanin.sim.engine import Traffic
from fanin.sim.simulation import Simulator
from tests.support import random_design

BYTE = Stream.of([Field("x", 8)])

BUFFER = """
module buffer(input clk, rst, input [7:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
              output [7:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  reg full = 0, took = 0, was_full = 0;
  reg [7:0] held;
  assign s_axis_tready = !full || m_axis_tready;
  assign m_axis_tvalid = full;
  assign m_axis_tdata = held;
  always @(posedge clk) begin
    took <= s_axis_tvalid && s_axis_tready;
    was_full <= full;
    if (s_axis_tready) {full, held} <= {s_axis_tvalid, s_axis_tdata};
    if (rst) full <= 0;
  end
endmodule
"""


class Echo(Behaviour):
    def run(self, state, beats):
        return state, {OUTPUT: beats}


def blocks():
    rng = np.random.default_rng(0)
    for traffic in [Traffic(), *plan.STALLS, *[Traffic(sink_stall=0.9, then_reset=True)] * 4]:
        yield Block("bytes", Stimulus(rng.integers(256, size=(50, 1), dtype=np.uint8)), traffic)
    yield Block("bytes", Stimulus(np.zeros((1, 1), np.uint8)))


def bench(old="", new=""):
    assert old in BUFFER
    return bench_of(BUFFER.replace(old, new))


def bench_of(verilog):
    return Bench(Simulator({"b.v": verilog}, "buffer", Ports(BYTE, BYTE)), Echo(), latency=1)


def test_a_sound_buffer_passes():
    result = bench().run(blocks)
    assert result.passed, result.failure
    assert (result.sent, result.received, result.compared, result.resets) == (351, 351, 351, 4)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("tvalid = full", "tvalid = 0", "gave 0 of 50 beats, and then none within the cycle limit"),
        ("tready = !full || m_axis_tready", "tready = 0", "took 0 of 50 beats, and then hung"),
        ("tvalid = full", "tvalid = full || was_full", "surplus beat after 50 expected"),
        ("tvalid = full", "tvalid = full && m_axis_tready", "took 1 of 50 beats"),
        ("tready = !full || m_axis_tready", "tready = 1", "changed or was withdrawn"),
        ("tdata = held", "tdata = m_axis_tready ? held : 0", "changed or was withdrawn"),
        ("    if (rst) full <= 0;\n", "", "differs from the integer design"),
        ("{s_axis_tvalid, s_axis_tdata}", "{s_axis_tvalid || took, s_axis_tdata}", "surplus"),
    ],
)
def test_a_broken_buffer_fails(old, new, reason):
    result = bench(old, new).run(blocks)
    assert not result.passed
    assert reason in result.failure.reason


def test_no_beat_comes_until_an_edge_has_passed_out_of_reset():
    """AXI4-Stream promises that, so a core may register its reset and keep ``tready`` high."""
    late = BUFFER.replace("was_full <= full", "was_full <= rst").replace(
        "if (rst)", "if (rst || was_full)"
    )
    result = bench_of(late.replace("was_full", "was_reset")).run(blocks)
    assert result.passed, result.failure


def test_settings_that_cocotb_would_read_do_not_reach_it(monkeypatch):
    settings = {"COVERAGE": "xml", "RANDOM_SEED": "daily", "COCOTB_TEST_FILTER": "mine"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert bench().run(blocks).passed


def test_declared_timing_is_held_to():
    assert "latency is 1 cycles, not 2" in replace(bench(), latency=2).run(blocks).failure.reason
    slow = BUFFER.replace("!full || m_axis_tready;", "!full;").replace(
        "if (rst)", "if (rst || full && m_axis_tready)"
    )
    halved = bench_of(slow)
    assert "50 beats took 99 cycles, not 1 each" in halved.run(blocks).failure.reason
    assert replace(halved, interval=2).run(blocks).passed


def test_nothing_compared_is_not_a_pass():
    result = bench().run(lambda: [])
    assert not result.passed
    assert "Nothing was compared" in result.failure.reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("endmodule", "", r"(?s)Verilator failed with status 1.*syntax error.*verilator\.log"),
        ("if (rst) full", "if (took) $finish; if (rst) full", "Simulation stopped before its end"),
    ],
)
def test_verilog_that_does_not_build_or_finish_is_an_error(old, new, message):
    with pytest.raises(ToolError, match=message):
        bench(old, new).run(blocks)


def test_a_flipped_table_bit_shows_its_vector_and_leaves_a_waveform(tmp_path):
    design = random_design(nodes=20)
    verilog = core_verilog(design)
    table = re.search(r"assign nodes\w+ = 16'h(\w+)", verilog)
    flipped = f"{verilog[: table.start(1)]}{int(table[1], 16) ^ 1:04x}{verilog[table.end(1) :]}"
    result = plan.design_bench(design, flipped).run(
        lambda: plan.everything(design, None, vectors=1, seed=0), waveform=tmp_path / "waves.vcd"
    )
    failure = result.failure
    assert result.mismatches == result.golden_mismatches > 0
    assert failure.reason == "The probe 'scores' differs from the integer design"
    [(name, expected)] = failure.expected.items()
    assert abs(failure.got[name] - expected) == 1
    scores = design.run(None, design.ports.input.pack([list(failure.input.values())]))[1]["scores"]
    assert design.ports.probes["scores"].named(scores[0])[name] == expected
    waves = (tmp_path / "waves.vcd").read_text()
    assert "probe_scores" in waves
    assert f"\n#{1000 * failure.cycle + 500}\n" in waves
