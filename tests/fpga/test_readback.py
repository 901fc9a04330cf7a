"""``build --check``: a bitstream, turned back into a netlist and driven through its pins."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import fanin
from fanin.errors import InputError, ToolError, VerificationError
from fanin.flow.order import Order
from fanin.fpga import readback
from fanin.fpga.boards import BOARDS
from fanin.fpga.routing import Target
from fanin.fpga.wrapper import Wrapper
from fanin.tools import yowasp
from tests.support import command, learner, mixed_rows, model_of


def edited(bitstream, edit, folder):
    """The bitstream after ``edit`` of its text form, with a good checksum."""
    text, binary, log = folder / "chip.asc", folder / "chip.bin", folder / "log"
    binary.write_bytes(bitstream)
    yowasp.ICEUNPACK.run("Unpacking", [binary.name, text.name], log=log, seconds=60)
    text.write_text(edit(text.read_text()))
    yowasp.ICEPACK.run("Packing", [text.name, binary.name], log=log, seconds=60)
    return binary.read_bytes()


def spoil(monkeypatch, edit, folder):
    """Have every build make a bitstream with this fault."""
    bitstream = Target.bitstream

    def spoilt(*arguments):
        made = bitstream(*arguments)
        return replace(made, content=edited(made.content, edit, folder))

    monkeypatch.setattr(Target, "bitstream", spoilt)


@pytest.mark.long
def test_a_classifier_behind_a_pll_and_then_with_one_lut_bit_flipped(
    iris_file, tmp_path, monkeypatch
):
    options = ["--board", "icebreaker", "--clock", "24", "--check", "--data", "iris", "--json"]
    done = command("build", iris_file, *options, "-o", tmp_path / "good")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["stage"], result["clock_mhz"]) == ("bitstream read back", 24)
    assert result["readback"]["golden_compared"] > result["readback"]["stimuli"]["data"] == 150
    speeds = [routing["fmax_mhz"] for routing in result["seeds"]]
    assert (len(speeds), max(speeds)) == (2, result["routing"]["fmax_mhz"])

    board, bitstream = BOARDS["icebreaker"], (tmp_path / "good/icebreaker.bin").read_bytes()
    with pytest.raises(VerificationError, match=r"sets the PLL to .*'DIVF': 63.* 30 MHz needs"):
        readback.read_back(bitstream, Wrapper.at(board, 30))
    with pytest.raises(VerificationError, match="does not use pin 4, which is the board's rx"):
        readback.read_back(bitstream, Wrapper.at(BOARDS["icesugar"], 24))

    # The LUT of the pin tx. Its entry 0 is the only one that an unused input cannot hide.
    chip = readback.read_back(bitstream, Wrapper.at(board, 24))["chip.v"]
    x, y, cell = re.search(r"/\* FF +(\d+) +(\d+) +(\d) \*/ .*\btx <?= ", chip).groups()

    def flip(text):
        lines = text.split("\n")
        at = lines.index(f".logic_tile {x} {y}") + 1 + 2 * int(cell)
        lines[at] = lines[at][:40] + "10"[int(lines[at][40])] + lines[at][41:]
        return "\n".join(lines)

    spoil(monkeypatch, flip, tmp_path)
    with pytest.raises(VerificationError, match=r"(?s)not its bitstream.*--clock 24 --check"):
        fanin.build(
            iris_file, tmp_path / "bad", board="icebreaker", clock=24, check=True, data="iris"
        )
    assert not (tmp_path / "bad").exists()


@pytest.mark.long
def test_trained_tables_in_block_ram_and_then_with_bits_flipped(tmp_path, monkeypatch):
    model = model_of(learner("wisard", nodes=2, address_bits=7))
    rows = mixed_rows(np.random.default_rng(0))[0]
    options = {"board": "ice40-hx8k", "seeds": 1, "check": True, "data": rows}
    result = fanin.build(model, tmp_path, **options)
    assert result.readback.passed
    assert result.ram_bits_read_back >= 2 * 4096

    def one_bit(text):
        # A line that is not empty is of a RAM that is in use.
        at = re.search(r"(?m)^(?!0{64})[0-9a-f]{64}$", text).start()
        return f"{text[:at]}{int(text[at], 16) ^ 1:x}{text[at + 1 :]}"

    order = Order.of(BOARDS["ice40-hx8k"])
    wrong = edited((tmp_path / result.bitstream).read_bytes(), one_bit, tmp_path)
    sources = readback.read_back(wrong, order.wrapper)
    with pytest.raises(VerificationError, match="the contents of 1 differ"):
        readback.check_memories(sources, order.target(model).netlist())

    def empty(text):
        return re.sub(r"(?m)^[0-9a-f]{64}$", "0" * 64, text)

    spoil(monkeypatch, empty, tmp_path)
    with pytest.raises(VerificationError, match="The top passed, but not its bitstream"):
        fanin.build(model, tmp_path, **options)


def test_a_check_that_cannot_be_made_is_refused_at_once(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="iCE40 bitstreams only, and the ulx3s-25f is of family"):
        fanin.run("absent.csv", tmp_path, board="ulx3s-25f", check=True)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match=r"--check needs icebox_vlog.*install fpga-icestorm"):
        fanin.build("absent.fanin", tmp_path, board="icebreaker", check=True)
