"""The plain Verilog bench, and the FuseSoC core file that runs it."""

import re
import shutil
import sys

import pytest

import fanin
from fanin import progress
from tests import support
from tests.conformance.driving import needs_icarus
from tests.fanin.ip.tools import icarus, run, with_verilator

pytestmark = needs_icarus

#: What stands between the bench and a core, with one of its assignments changed.
SPOILER = """
module unit(input clk, rst, input [7:0] s_axis_tdata, input s_axis_tlast, s_axis_tvalid,
    output s_axis_tready, output [7:0] m_axis_tdata, output m_axis_tlast, m_axis_tvalid,
    input m_axis_tready);
  wire [7:0] data;
  wire last, valid;
  reg waited = 0;
  integer idle = 0;
  always @(posedge clk) begin
    waited <= m_axis_tvalid && !m_axis_tready;
    idle <= s_axis_tvalid ? 0 : idle + 1;
  end
  inner core(.clk(clk), .rst(rst), .s_axis_tdata(s_axis_tdata), .s_axis_tlast(s_axis_tlast),
    .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready), .m_axis_tdata(data),
    .m_axis_tlast(last), .m_axis_tvalid(valid), .m_axis_tready({ready}));
  assign {{m_axis_tdata, m_axis_tlast, m_axis_tvalid}} = {{{data}, {last}, {valid}}};
endmodule
"""


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    fanin.rtl(fanin.new("comparator", bits=12), folder, bus_width=8, name="unit")
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "unit")


def spoil(folder, **changes):
    wires = {"data": "data", "last": "last", "valid": "valid", "ready": "m_axis_tready"}
    core = folder / "unit.v"
    inner = re.sub(r"module unit\b", "module inner", core.read_text())
    core.write_text(inner + SPOILER.format(**wires | changes))


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "PASS"),
        ({"data": "8'd0"}, r"FAIL: beat \d+ is 000, not 001"),
        ({"data": "8'bx"}, "FAIL: beat 0 is 0xx"),
        ({"last": "1'b0"}, r"FAIL: beat 127 is 00., not 10."),
        ({"valid": "1'b0"}, "FAIL: nothing moved for"),
        ({"valid": "1'bz"}, "FAIL: tready or tvalid is X"),
        ({"ready": "1'b1"}, r"FAIL: beat \d+ (was withdrawn|is)"),
        ({"valid": "valid && !waited", "ready": "m_axis_tready && !waited"}, "FAIL.* withdrawn"),
        ({"valid": "valid || idle == 20"}, "FAIL: a surplus beat"),
    ],
)
def test_it_fails_on_each_kind_of_broken_core(folder, changes, verdict):
    spoil(folder, **changes)
    done = icarus(folder)
    (said,) = re.findall("(?m)^(?:PASS|FAIL).*", done.stdout)
    assert re.match(verdict, said)
    assert bool(done.returncode) == bool(changes)


def test_it_fails_on_another_latency(folder):
    bench = folder / "unit__tb.v"
    bench.write_text(re.sub(r"LATENCY = \d+", "LATENCY = 99", bench.read_text()))
    assert re.match(r"FAIL: the latency is \d cycles, not 99", icarus(folder).stdout)


def test_both_simulators_pass_it_and_fail_without_its_vectors(folder):
    (line,) = re.findall(r"\(or\) (.*) &&", (folder / "unit__tb.v").read_text())
    run(
        folder,
        *line.split(),
        "-MAKEFLAGS",
        "OPT_FAST=-O0 OPT_GLOBAL=-O0",
        env=with_verilator(folder),
    )

    def check(passes, words):
        for done in icarus(folder), run(folder, "obj_dir/bench", check=False):
            assert (done.returncode == 0, "PASS" in done.stdout) == (passes, passes)
            assert re.search(words, done.stdout)

    check(True, r"PASS: unit, \d{4} beats in and \d{3} out")
    outputs = folder / "unit__tb_out.hex"
    head, first, *rest = outputs.read_text().splitlines()
    outputs.write_text("\n".join([head, f"{int(first, 16) ^ 1:x}", *rest, ""]))
    check(False, "FAIL: beat 0 is")
    outputs.write_text("\n".join([head, first, ""]))
    check(False, r"FAIL: cannot read \d+ beats from unit__tb_out.hex")
    (folder / "unit__tb_in.hex").unlink()
    check(False, r"FAIL: cannot read \d+ beats from unit__tb_in.hex")


@pytest.mark.parametrize(
    ("make", "bus_width"),
    [
        (lambda: fanin.new("comparator", bits=9, logic_depth=None), 8),
        (lambda: fanin.Model.untrained(support.learner("wisard", nodes=2), "ecp5"), 32),
        (lambda: fanin.new("pcnn", width=6, height=4, steps=2, pixel_bits=10), 8),
        (lambda: fanin.new("pcnn", width=70, height=60, steps=1), None),
    ],
    ids=["combinational", "commands", "frames", "part of a frame"],
)
def test_it_passes_a_sound_core(make, bus_width, tmp_path):
    fanin.rtl(make(), tmp_path, bus_width=bus_width)
    done = icarus(tmp_path)
    assert (done.returncode, done.stdout[:4]) == (0, "PASS"), done.stdout


def test_a_core_for_huge_frames_has_no_bench_and_says_so(tmp_path):
    with progress.collect_notes() as notes:
        export = fanin.rtl(fanin.new("pcnn", width=2048, height=2048, steps=1), tmp_path)
    assert export.bench is None
    assert "There is no bench" in notes[0]
    assert "__tb" not in export.fusesoc.read_text() + export.data_sheet.read_text()


@pytest.mark.parametrize(("target", "complaint"), [("sim", "FAIL"), ("lint", "%Warning")])
def test_fusesoc_runs_it_and_fails_on_a_broken_core(folder, tmp_path, target, complaint):
    homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "CACHE", "DATA")}
    env = with_verilator(tmp_path) | homes
    fusesoc = [sys.executable, "-m", "fusesoc.main", "--cores-root", folder, "run", "--clean"]
    command = [*fusesoc, "--target", target, "fanin:ip:unit"]
    assert ("PASS" in run(tmp_path, *command, env=env).stdout) == (target == "sim")
    spoil(folder, data="8'd0")
    done = run(tmp_path, *command, env=env, check=False)
    assert done.returncode
    assert complaint in done.stdout + done.stderr
