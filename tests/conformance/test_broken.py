"""Each check must fail on a design that is broken in the way that it looks for."""

import json
import re
import shutil
from dataclasses import replace

import pytest

import fanin
from fanin import modelfile
from fanin.flow import export
from fanin.hdl import pipeline
from tests import support
from tests.conformance.driving import check_driving, needs_icarus
from tests.conformance.lint import check_lint, warnings
from tests.conformance.saving import check_saving
from tests.conformance.subjects import Subject
from tests.conformance.timing import check_resets, check_timing


def comparator():
    return fanin.new("comparator", bits=10, fan_in=4, logic_depth=1, signed=True)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return Subject.exported(comparator(), tmp_path_factory.mktemp("sound"))


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    design = support.learner("sllup", nodes=1, tuple_size=3, weight_bits=6, target_bits=4)
    return Subject.exported(fanin.Model.untrained(design, "ecp5"), tmp_path_factory.mktemp("ram"))


def edited(subject, tmp_path, *, verilog=str, manifest=lambda manifest: None):
    folder = shutil.copytree(subject.folder, tmp_path / "edited")
    described = subject.manifest
    manifest(described)
    (folder / export.VERILOG_FILE).write_text(verilog(subject.verilog))
    (folder / export.MANIFEST_FILE).write_text(json.dumps(described))
    return replace(subject, folder=folder)


@pytest.mark.parametrize(("figure", "error"), [("latency", -1), ("latency", 1), ("interval", 1)])
def test_a_wrong_declared_figure_fails_even_if_it_is_cautious(
    sound, tmp_path, monkeypatch, figure, error
):
    right = getattr(sound.design, figure)
    design = replace(sound.design)
    monkeypatch.setattr(type(design), figure, right + error)
    wrong = edited(sound, tmp_path, manifest=lambda found: found.update({figure: right + error}))
    with pytest.raises(AssertionError, match=f"{figure} is {right} cycles, and is declared as"):
        check_timing(replace(wrong, design=design))


def test_wrong_cycles_for_a_command_fail(learner, tmp_path):
    def slower(manifest):
        manifest["command_details"]["clear"]["cycles"] += 1

    with pytest.raises(AssertionError, match="The command clear is"):
        check_timing(edited(learner, tmp_path, manifest=slower))


@pytest.mark.parametrize("register", ["valid3", "advance"])
def test_one_register_that_ignores_a_reset_fails(tmp_path, monkeypatch, register):
    def signal(*shape, real=pipeline.Signal, **options):
        made = real(*shape, **options, src_loc_at=1)
        return real.like(made, name=register, reset_less=True) if made.name == register else made

    signal.like = pipeline.Signal.like
    monkeypatch.setattr(pipeline, "Signal", signal)
    with pytest.raises(AssertionError, match=r"stimuli: after \d+ beats and a reset"):
        check_resets(Subject.exported(comparator(), tmp_path))


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("UNDRIVEN", ("assign m_axis_tdata[7:1] = 7'h00;", "")),
        ("BLKSEQ", ("advance <= ", "advance = ")),
    ],
)
def test_a_lint_fault_fails(sound, tmp_path, code, fault):
    with pytest.raises(AssertionError, match=code):
        check_lint(edited(sound, tmp_path, verilog=lambda text: text.replace(*fault)))


def test_every_waiver_is_needed_and_documented(learner, tmp_path, pytestconfig):
    sizes = {"width": 1, "height": 1, "bands": 2, "steps": 2, "pixel_bits": 9}
    array = fanin.new("pcnn", architecture="array", fast_linking=True, **sizes)
    codes = set()
    for subject in (learner, Subject.exported(array, tmp_path / "array")):
        (tmp_path / export.VERILOG_FILE).write_text(re.sub(".*lint_off.*", "", subject.verilog))
        codes |= warnings(tmp_path)[0]
    page = (pytestconfig.rootpath / "docs/core.md").read_text()
    for waiver in export.WAIVERS:
        assert any(code.startswith(waiver) for code in codes), waiver
        assert f"| `{waiver}` |" in page


def test_the_waivers_end_with_the_core(sound, tmp_path):
    own = "module own(input [1:0] a, output b); assign b = a; endmodule\n"
    codes, _ = warnings(edited(sound, tmp_path, verilog=lambda text: text + own).folder)
    assert "WIDTHTRUNC" in codes


@needs_icarus
def test_a_register_with_no_first_value_and_no_reset_fails(learner, tmp_path):
    wrong = edited(learner, tmp_path, verilog=lambda text: re.sub("initial item = .*", "", text))
    with pytest.raises(AssertionError, match="X on m_axis_tdata"):
        check_driving(wrong, tmp_path)


@needs_icarus
def test_a_core_that_lets_in_x_from_an_idle_port_fails(sound, tmp_path):
    def leak(text):
        # The same as `tvalid` to a simulator of two states.
        return text.replace(
            "(s_axis_tvalid)", "(s_axis_tvalid | (s_axis_tdata[0] ^ s_axis_tdata[0]))"
        )

    with pytest.raises(AssertionError, match="X on m_axis_tvalid"):
        check_driving(edited(sound, tmp_path, verilog=leak), tmp_path)


@needs_icarus
@pytest.mark.parametrize(
    ("where", "change"),
    [("inputs", {"lsb": 1}), ("inputs", {"signed": False}), ("outputs", {"lsb": 1})],
)
def test_a_wrong_field_in_the_manifest_fails(sound, tmp_path, where, change):
    wrong = edited(sound, tmp_path, manifest=lambda found: found[where][0].update(change))
    with pytest.raises(AssertionError, match="Not the golden model's answer"):
        check_driving(wrong, tmp_path)


@needs_icarus
def test_a_wrong_operand_in_the_manifest_fails(learner, tmp_path):
    def misplace(manifest):
        manifest["command_details"]["load"]["inputs"][0]["lsb"] += 1

    with pytest.raises(AssertionError, match="Not the integer design's answers"):
        check_driving(edited(learner, tmp_path, manifest=misplace), tmp_path)


def test_a_field_that_is_lost_in_saving_fails(sound, tmp_path, monkeypatch):
    def forgetful(model, dumps=modelfile.dumps):
        return dumps(replace(model, design=replace(model.design, logic_depth=pipeline.LOGIC_DEPTH)))

    monkeypatch.setattr(modelfile, "dumps", forgetful)
    with pytest.raises(AssertionError, match=r"fanin_core\.v is not"):
        check_saving(sound, tmp_path)
