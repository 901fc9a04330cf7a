"""Our dividers against each maker's tool, and the gate that waits for the lock."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from fanin.errors import InputError
from fanin.fpga.boards import BOARDS
from fanin.fpga.pll import Ice40Pll
from fanin.fpga.wrapper import Wrapper


def theirs(tool, input_mhz, mhz):
    program = Path(sys.executable).with_name(tool)
    return subprocess.check_output([program, "-i", str(input_mhz), "-o", str(mhz)], text=True)


def parameters(board, mhz):
    """What the Verilog says, so that the test does not share the solver's arithmetic."""
    text = Wrapper.at(BOARDS[board], mhz).verilog()
    return {name: int(n) for name, n in re.findall(r"\.(\w+)\(32'd(\d+)\)", text)}


@pytest.mark.parametrize(("input_mhz", "mhz"), [(12, 17), (12, 50), (25, 31.4), (100, 275)])
def test_ice40_is_as_near_as_icepll(input_mhz, mhz):
    text = theirs("yowasp-icepll", input_mhz, mhz)
    ours = Ice40Pll(on_its_pad=False).nearest(input_mhz, mhz)
    assert ours.mhz == pytest.approx(float(re.search(r"(\S+) MHz \(achieved", text)[1]), abs=1e-3)
    found = {name: int(n) for name, n in re.findall(r"(DIV\w|FILTER_RANGE): +(\d+)", text)}
    assert Ice40Pll.parameters(ours) == found


def test_ecp5_is_at_least_as_near_as_ecppll():
    found = parameters("ulx3s-25f", 48)
    pfd = 25 / found["CLKI_DIV"]
    vco = pfd * found["CLKFB_DIV"] * found["CLKOP_DIV"]
    assert pfd >= 10
    assert 400 <= vco <= 800
    other = float(re.search(r"frequency: (\S+) MHz", theirs("yowasp-ecppll", 25, 48))[1])
    assert abs(vco / found["CLKOS_DIV"] - 48) <= min(abs(other - 48), 0.1)


def test_gowin_is_as_near_as_gowin_pll():
    found, text = parameters("tang-nano-9k", 50), theirs("gowin_pll", 27, 50)
    mhz = 27 * (found["FBDIV_SEL"] + 1) / (found["IDIV_SEL"] + 1)
    assert mhz == pytest.approx(float(re.search(r"CLKOUT = (\S+)", text)[1]))
    assert 400 <= mhz * found["ODIV_SEL"] <= 1200


def test_the_oscillator_needs_no_pll_and_the_range_is_kept():
    assert Wrapper.at(BOARDS["icebreaker"], 12).pll is None
    with pytest.raises(InputError, match=r"12 MHz, or 16 to 275 MHz from its PLL, not 14"):
        Wrapper.at(BOARDS["icebreaker"], 14)


_BENCH = """
module SB_PLL40_%(kind)s (input %(pin)s, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK);
  parameter DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0, FEEDBACK_PATH = "";
  assign PLLOUTGLOBAL = %(pin)s, LOCK = bench.lock;
endmodule
module SB_GB (input USER_SIGNAL_TO_GLOBAL_BUFFER, output GLOBAL_BUFFER_OUTPUT);
  assign GLOBAL_BUFFER_OUTPUT = USER_SIGNAL_TO_GLOBAL_BUFFER;
endmodule
module fanin_top (input clk, rx, output tx, led);
  always @(posedge clk) $display("rise %%0d", $time);
  always @(negedge clk) if ($time) $display("fall %%0d", $time);
endmodule
module bench;
  reg clk = 0, lock = 0;
  always #10 clk = !clk;
  fanin_board board (.clk(clk), .rx(1'b1));
  initial begin #215 lock = 1; #100 lock = 0; #200 $finish; end
endmodule
"""


@pytest.mark.parametrize(
    ("board", "kind", "pin"),
    [("icebreaker", "PAD", "PACKAGEPIN"), ("ice40-hx8k", "CORE", "REFERENCECLK")],
)
def test_the_top_gets_only_whole_pulses_and_only_in_lock(board, kind, pin, tmp_path):
    source = _BENCH % {"kind": kind, "pin": pin} + Wrapper.at(BOARDS[board], 24).verilog()
    (tmp_path / "bench.v").write_text(source)
    subprocess.run(["iverilog", "-o", "bench", "bench.v"], cwd=tmp_path, check=True)
    shown = subprocess.check_output(["vvp", "bench"], cwd=tmp_path, text=True)
    rises, falls = ([*map(int, re.findall(rf"{edge} (\d+)", shown))] for edge in ("rise", "fall"))
    assert rises == [250, 270, 290, 310, 330]
    assert falls == [rise + 10 for rise in rises]
