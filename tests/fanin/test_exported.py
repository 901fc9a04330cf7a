"""``verify --rtl`` on Verilog that has been edited since its export."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fanin
from fanin.errors import InputError, VerificationError
from fanin.flow.exported import exported
from tests.support import edits

REGISTERED = """
module fanin_core(input clk, rst,
    input [{input_bits}-1:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
    output reg [{output_bits}-1:0] m_axis_tdata, output reg m_axis_tvalid, input m_axis_tready);
  wire [{output_bits}-1:0] data;
  wire valid, ready = !m_axis_tvalid || m_axis_tready;
  inner core(.m_axis_tdata(data), .m_axis_tvalid(valid), .m_axis_tready(ready), .*);
  always @(posedge clk) begin
    if (ready) m_axis_tdata <= data;
    if (ready || rst) m_axis_tvalid <= valid && !rst;
  end
endmodule
"""


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count
    path.write_text(text)


def test_without_its_probes_the_ports_are_still_checked(iris, tmp_path):
    path = fanin.rtl(iris, tmp_path).verilog
    edit(path, "probe_", "inner_")
    edit(path, r"\A", "// There used to be a probe_scores and a probe_scores_valid.\n")
    result = fanin.verify(iris, rtl=tmp_path, vectors=100)
    assert (result.passed, result.probes) == (True, ())
    edit(path, r"(assign nodes\w+ = 16'h)\w+", r"\g<1>0000")
    failure = fanin.verify(iris, rtl=tmp_path, vectors=100).failure
    assert failure.reason == "The output differs from the integer design"


def test_an_added_register_passes_once_the_manifest_has_its_latency(iris, tmp_path):
    export = fanin.rtl(iris, tmp_path)
    manifest, latency = json.loads(export.manifest.read_text()), iris.design.latency
    edit(export.verilog, r"module fanin_core\b", "module inner")
    edit(export.verilog, r"\Z", REGISTERED.format(**manifest))
    failure = fanin.verify(iris, rtl=tmp_path, vectors=100).failure
    assert failure.reason == f"The latency is {latency + 1} cycles, not {latency}"
    export.manifest.write_text(json.dumps(manifest | {"latency": latency + 1}))
    assert fanin.verify(iris, rtl=tmp_path, vectors=100).passed


@pytest.mark.parametrize(
    ("pattern", "replacement", "error", "message"),
    [
        (r"module fanin_core\b", "module mine", InputError, "'fanin_core' was not found"),
        (r"\Z", "module", InputError, r"fanin_core\.v:\d+.*syntax error"),
        (r"\brst\b", "clear", VerificationError, "no input rst; nothing drives its input clear$"),
        (r"\[7:0\](?= m_axis_tdata)", "[8:0]", VerificationError, "m_axis_tdata has 9 bits, not 8"),
        (r"\d+(?=:0. probe_scores)", "99", VerificationError, "probe_scores has 100 bits, not"),
    ],
)
def test_ports_that_no_longer_match_are_named(iris, tmp_path, pattern, replacement, error, message):
    edit(fanin.rtl(iris, tmp_path).verilog, pattern, replacement)
    with pytest.raises(error, match=message):
        fanin.verify(iris, rtl=tmp_path)


@pytest.fixture(scope="module")
def on_a_bus(iris, tmp_path_factory):
    path = fanin.rtl(iris, tmp_path_factory.mktemp("bus"), bus_width=8).manifest
    return path, path.read_text()


@given(st.data())
def test_an_edited_manifest_is_refused_unless_only_its_timing_changed(iris, on_a_bus, data):
    path, text = on_a_bus
    original, manifest = json.loads(text), json.loads(text)
    data.draw(edits(original))(manifest)
    path.write_text(json.dumps(manifest))
    try:
        subject = exported(iris, path.parent)
    except InputError, VerificationError:
        assert json.dumps(manifest) != json.dumps(original)
    else:
        assert manifest == original | {"latency": subject.latency, "interval": subject.interval}


@given(st.floats(0, 0.99))
def test_a_manifest_that_is_cut_short_is_refused(iris, on_a_bus, share):
    path, text = on_a_bus
    path.write_text(text[: int(share * len(text))])
    with pytest.raises(InputError, match="is not a manifest that fanin wrote"):
        exported(iris, path.parent)
