"""``fanin.cosimulate`` on Verilog, written in the ways that people write it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from amaranth.hdl import signed

import fanin
from fanin.errors import InputError, VerificationError
from fanin.sim.user.circuit import Circuit
from fanin.sim.user.module import Module
from fanin.sim.user.pinout import find_pinout

PACKAGE = """
package types;
  typedef struct packed { logic [2:0] high; logic [1:0][3:0] low; } word_t;
endpackage
"""

LOOKUP = """
`timescale 1ns / 1ps
`default_nettype none
`include "size.vh"
module lookup #(parameter TABLE = "none.hex", parameter [39:0] BIAS = 0) (
    input wire ACLK, input wire ARESETN, input wire [3:0] \\odd.name ,
    input wire [`BITS-1:0] S00_AXIS_TDATA, input wire S00_AXIS_TVALID, output wire S00_AXIS_TREADY,
    output types::word_t M00_AXIS_TDATA, output reg M00_AXIS_TVALID, input wire M00_AXIS_TREADY);
  reg [7:0] entries [8], more [8];
  initial begin $readmemh(TABLE, entries); $readmemh("data/more.hex", more); end
  assign #2 S00_AXIS_TREADY = !M00_AXIS_TVALID || M00_AXIS_TREADY;
  always @(posedge ACLK or negedge ARESETN)
    if (!ARESETN) M00_AXIS_TVALID <= 0;
    else if (S00_AXIS_TREADY) begin
      M00_AXIS_TVALID <= #1 S00_AXIS_TVALID;
      M00_AXIS_TDATA <= #1 entries[S00_AXIS_TDATA] + more[S00_AXIS_TDATA]
          + \\odd.name + BIAS[39:36];
    end
endmodule
"""

PACKET_SUM = """
module packet_sum(input clk, rst,
    input [15:0] s_axis_tdata, input [1:0] s_axis_tkeep, input s_axis_tlast, s_axis_tuser,
    input s_axis_tvalid, output s_axis_tready,
    output reg [23:0] m_axis_tdata, output reg m_axis_tuser, m_axis_tvalid, input m_axis_tready);
  reg signed [23:0] sum;
  wire signed [23:0] next = sum + (&s_axis_tkeep ? 24'($signed(s_axis_tdata)) : 24'sd0);
  assign s_axis_tready = !m_axis_tvalid || m_axis_tready;
  always @(posedge clk) begin
    if (m_axis_tready) m_axis_tvalid <= 0;
    if (s_axis_tvalid && s_axis_tready) begin
      sum <= s_axis_tlast ? 0 : next;
      {m_axis_tvalid, m_axis_tuser, m_axis_tdata} <= {s_axis_tlast, s_axis_tuser, next};
    end
    if (rst) m_axis_tvalid <= 0;
    if (rst) sum <= 0;
  end
endmodule
"""

# Its reset is registered, so it needs two cycles of it.
SLOW = """
module slow(input phi, clear, input [7:0] in_data, input in_valid, output in_ready,
            output reg [7:0] out_data, output out_valid, input out_ready);
  reg busy, cleared;
  reg [11:0] left;
  assign in_ready = !busy && !cleared;
  assign out_valid = busy && left == 0;
  always @(posedge phi) begin
    cleared <= !clear;
    if (left != 0) left <= left - 1;
    if (in_valid && in_ready) {busy, left, out_data} <= {1'b1, 12'd2999, in_data};
    if (out_valid && out_ready) busy <= 0;
    if (cleared) busy <= 0;
  end
endmodule
"""

WIRE = """
module through(input [7:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
               output [7:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  assign {m_axis_tdata, m_axis_tvalid} = {s_axis_tdata, s_axis_tvalid};
  assign s_axis_tready = m_axis_tready;
endmodule
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="My Designs/a core.v"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


def test_a_project_of_several_files_passes_until_one_of_them_changes(write):
    files = [write(LOOKUP), write(PACKAGE, "z.sv"), write("`define BITS 3", "inc/size.vh").parent]
    write("1 2 3 4 5 6 7 8", "table.hex")
    write("0 10 20 30 40 50 60 ff", "My Designs/data/more.hex")
    more = np.array([0, 16, 32, 48, 64, 80, 96, 255])

    def run():
        return fanin.cosimulate(
            files,
            lambda x: x + 1 + more[x] + 14 + 9,
            parameters={"TABLE": "../table.hex", "BIAS": 9 << 36},
            tie={"odd.name": -2},
            vectors=500,
        )

    result = run()
    assert (result.latency, result.stimuli["random"]) == (1, 500)
    assert result.stimuli["exhaustive"] > 0
    assert result.resets > 12
    write("1 2 3 4 5 6 7 9", "table.hex")
    with pytest.raises(VerificationError, match=r"(?s)from the reference\..*tdata=7.*286.*287"):
        run()
    write("oops;", "inc/size.vh")
    with pytest.raises(InputError, match="not defined: '`BITS'"):
        run()


def test_packets_with_side_bands(write):
    def sums(x, user, last):
        ends = np.flatnonzero(last)
        return {"tuser": user[ends], "sum": np.diff(np.cumsum(x)[ends], prepend=0)}

    options = {
        "inputs": {"x": signed(16), "tuser": 1, "tlast": 1},
        "outputs": {"sum": signed(24), "tuser": 1},
        "vectors": 2000,
    }
    path = write(PACKET_SUM)
    result = fanin.cosimulate(path, sums, **options)
    assert result.sent / 12 < result.compared < result.sent / 6
    fixed = fanin.cosimulate(
        path, lambda x, user, _: (x.reshape(-1, 5).sum(1), user[4::5]), packet=5, **options
    )
    assert (fixed.sent, fixed.latency) == (5 * fixed.compared, 5)

    forgetful = write(PACKET_SUM.replace("if (rst) sum <= 0;", ""))
    failure = fanin.cosimulate(forgetful, sums, check=False, **options).failure
    assert (failure.aim, list(failure.got)) == ("around resets", ["sum"])
    assert f"\n#{1000 * failure.cycle + 500}\n" in Path(failure.waveform).read_text()
    assert fanin.cosimulate(forgetful, sums, resets=False, **options).resets == 0


LATE_RESET = """
module late(input clk, rst, input [7:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
            output reg [7:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  reg was_reset = 0, full = 0;
  assign s_axis_tready = !full || m_axis_tready;
  assign m_axis_tvalid = full && !was_reset;
  always @(posedge clk) begin
    was_reset <= rst;
    if (s_axis_tready) {full, m_axis_tdata} <= {s_axis_tvalid, s_axis_tdata};
    if (was_reset) full <= 0;
  end
endmodule
"""


def test_no_beat_is_offered_as_a_long_reset_ends(write):
    assert fanin.cosimulate(write(LATE_RESET), lambda x: x, reset_cycles=4, vectors=200).passed


def test_a_slow_core_is_waited_for_and_held_to_what_is_declared(write):
    def run(reference=lambda x: x, **options):
        options |= {"clock": "phi", "reset": "~clear", "reset_cycles": 2, "check": False}
        return fanin.cosimulate(write(SLOW), reference, values=[3, 1, 4], vectors=0, **options)

    result = run(interval=3001)
    assert (result.passed, result.latency, result.stimuli["values"]) == (True, 3000, 3)
    assert run(latency=2999).failure.reason == "The latency is 3000 cycles, not 2999"
    assert "cycles, not 1000 each" in run(interval=1000).failure.reason
    surplus = run(lambda x: x[:-1]).failure
    assert (surplus.aim, surplus.reason) == (
        "values",
        "The output gave a surplus beat after 2 expected",
    )


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("assign", "asign", {}, r"a core\.v:4:.*syntax error"),
        ("endmodule", "gone g(); endmodule", {}, "Cannot find file containing module: 'gone'"),
        ("endmodule", "endmodule module b; endmodule", {}, "several top modules: b, through"),
        ("", "", {"top": "other"}, "'other' was not found"),
        ("", "", {"parameters": {"N": 1}}, "not found in the design: N"),
        ("", "", {"parameters": {"N": [1]}}, r"'N' must be a number.*not \[1\]"),
        ("s_axis_tvalid", "go", {}, "no input stream.*Its ports are s_axis_tdata, go,"),
        ("(input", "(input mode, clk_en, input", {}, "inputs of through: mode, clk_en"),
        ("(input", "(input mode, input", {"tie": {"mode": 2}}, "mode must be tied.*1, not 2"),
        ("", "", {"tie": {"mode": 0}}, "through has no input 'mode'"),
        ("", "", {"tie": {"s_axis_tvalid": 1}}, "bench drives s_axis_tvalid"),
        ("(input", "(input b_tdata, b_tvalid, input", {}, "2 input streams, with b_tdata, s_"),
        ("", "", {"inputs": {"a": 4, "b": 5}}, "'b' needs 9 bits of s_axis_tdata, which has 8"),
        ("", "", {"outputs": {"y": 7, "tlast": 1}}, "no tlast port beside m_axis_tdata"),
        ("endmodule", 'reg m[2]; initial $readmemb("x y", m); endmodule', {}, "reads 'x y'"),
        ("", "", {"vectors": 0}, "Without values, vectors is a whole number from 1"),
        ("", "", {"values": [1, 2, 3], "packet": 2}, "whole packets of 2 rows, not 3"),
        ("", "", {"latency": -1}, "latency is a whole number from 0 to .*, not -1"),
    ],
)
def test_mistakes_are_named(write, old, new, options, message):
    with pytest.raises(InputError, match=message):
        fanin.cosimulate(write(WIRE.replace(old, new)), lambda x: x, **options)


def test_what_is_not_a_circuit_is_named(write, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.v: No such file"):
        fanin.cosimulate(tmp_path / "gone.v", abs)
    with pytest.raises(InputError, match="or paths of Verilog files, not 3"):
        fanin.cosimulate(3, abs)
    with pytest.raises(InputError, match="is also an input"):
        fanin.cosimulate(write(WIRE), abs, waveform=write(WIRE))


def test_the_documented_examples_run_as_a_script_inside_an_event_loop(write, tmp_path):
    page = (Path(__file__).parents[2] / "docs/cosimulate.md").read_text()
    write(re.search(r"(?s)```verilog\n(.*?)```", page)[1], "scale.v")
    examples = "".join(re.findall(r"(?s)```python\n(.*?)```", page))
    script = f"""
import asyncio

async def cell():
    exec({examples + "print(result.stimuli['random'])"!r}, {{}})

asyncio.run(cell())
"""
    done = subprocess.run(
        [sys.executable, write(script, "script.py")],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if "PYTEST" not in name},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert (done.stdout, done.stderr) == ("100000\n", "")


def test_clocks_and_resets_are_told_by_name():
    clocks = ("clk", "ap_clk", "i_clk", "clk_i", "s_axis_aclk", "Clock")
    high = ("rst", "reset", "areset", "rst_i", "rst_in", "in_rst", "srst")
    low = ("rst_n", "rstn", "aresetn", "ap_rst_n", "rst_ni", "nreset", "i_rst_n", "reset_b")
    inputs = dict.fromkeys([*clocks, *high, *low, "i_data", "i_valid", "i_ready"], 1)
    module = Module("m", inputs, dict.fromkeys(["o_data", "o_valid", "o_ready"], 1), {}, [])
    pinout = find_pinout(Circuit("m", "", module), {}, None, None)
    assert pinout.clocks == clocks
    assert pinout.resets == dict.fromkeys(high, False) | dict.fromkeys(low, True)
    assert (pinout.input["tready"].name, pinout.output["tready"].name) == ("o_ready", "i_ready")
