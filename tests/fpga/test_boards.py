"""Boards by name, and a user's own. Nothing here is synthesised."""

import json
import re

import pytest
from amaranth.build import Attrs, Clock, Connector, Pins, PinsN, Resource, Subsignal
from amaranth.vendor import LatticeICE40Platform
from amaranth_boards.ulx3s import ULX3S_45F_Platform

import fanin
from fanin.errors import InputError
from fanin.fpga.boards import BOARDS, built_files, find_board
from fanin.fpga.families import ECP5, GOWIN, ICE40
from fanin.fpga.wrapper import Wrapper
from tests.support import command

CLOCK = Resource("osc", 0, Pins("21", dir="i"), Clock(16e6), Attrs(IO_STANDARD="SB_LVCMOS"))


class Mine(LatticeICE40Platform):
    device, package, default_clk = "iCE40HX4K", "TQ144", "osc"
    connectors = (Connector("j", 0, "7 8"),)
    resources = (
        CLOCK,
        Resource(
            "uart",
            0,
            Subsignal("rx", Pins("1", dir="i", conn=("j", 0))),
            Subsignal("tx", PinsN("2", dir="o", conn=("j", 0))),
        ),
    )


@pytest.mark.parametrize(
    ("name", "mhz", "pins", "led_is_low"),
    [
        ("icebreaker", 12, "35 6 9 11", True),
        ("ice40-hx8k", 12, "J3 B10 B12 C3", False),
        ("icesugar", 12, "35 4 6 40", True),
        ("ulx3s-85f", 25, "G2 M1 L4 B2", False),
        ("tang-nano-9k", 27, "52 18 17 10", True),
    ],
)
def test_pins_and_clocks(name, mhz, pins, led_is_low):
    board = find_board(name.upper())
    assert board.clock_hz == mhz * 1e6
    assert [board.pins[port].name for port in ("clk", "rx", "tx", "led")] == pins.split()
    assert board.pins["led"].inverted == led_is_low


def test_a_board_has_the_device_that_its_family_reports_on():
    devices = {device.name: device for family in (ICE40, ECP5, GOWIN) for device in family.devices}
    others = [b.name for b in BOARDS.values() if devices.get(b.device.name) != b.device]
    assert others == ["ulx3s-12f"]


def test_the_wrapper_gives_each_pin_its_sense():
    low, high = (Wrapper(BOARDS[name]).verilog() for name in ("icebreaker", "ulx3s-25f"))
    assert "assign led = ~" in low
    assert "assign off1 = 1'h1;" in low
    assert "~" not in high
    assert "assign off1 = 1'h0;" in high
    assert "assign high0 = 1'h1;" in high
    assert 'LOCATE COMP "high0" SITE "L2";' in BOARDS["ulx3s-25f"].constraints


def test_the_list():
    listed = json.loads(command("build", "--list", "--json").stdout)["boards"]
    assert [board["name"] for board in listed] == list(BOARDS)
    assert listed == [vars(board) for board in fanin.boards()]
    assert (listed[-1]["family"], listed[-1]["luts"]) == ("gowin", 8640)
    assert "ulx3s-12f" in command("build", "--list").stdout
    without = command("build", "model.fanin", "-o", "out")
    assert (without.returncode, without.stderr[:25]) == (2, "Error: --board is missing")


def test_a_platform_of_ones_own():
    board = find_board(Mine)
    assert (board.title, board.device.luts, board.clock_hz) == ("Mine", 3520, 16e6)
    assert {port: pin.name for port, pin in board.pins.items()} == {
        "clk": "21",
        "rx": "7",
        "tx": "8",
    }
    assert (board.pins["tx"].inverted, board.most_baud, board.loader) == (True, 115_200, None)
    assert set(board.files) < set(built_files())


def test_a_platform_is_named_by_module_or_by_file(tmp_path):
    assert find_board("amaranth_boards.icestick:ICEStickPlatform").device.name == "iCE40HX1K"
    path = tmp_path / "my board.py"
    path.write_text(
        "from amaranth_boards.ulx3s import ULX3S_45F_Platform\n"
        "class Slow(ULX3S_45F_Platform):\n    most_baud = 230400\n"
    )
    for source in (path, str(path), f"{path}:Slow"):
        board = find_board(source)
        assert (board.title, board.most_baud, board.loader) == ("Slow", 230400, "ulx3s")
        assert (board.given, board.pins["high0"].name) == (f"{path}:Slow", "L2")
    with pytest.raises(InputError, match=r"It defines Slow, and no Fast\."):
        find_board(f"{path}:Fast")
    assert find_board(ULX3S_45F_Platform).most_baud == 3_000_000


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "amaranth_boards.arty_a7:ArtyA7_35Platform",
            "has the device xc7a35ti, which fanin cannot",
        ),
        ("amaranth_boards.tang_nano:TangNanoPlatform", "has the device GW1N-LV1QN48C6/I5"),
        (type("Mute", (Mine,), {"resources": [CLOCK]}), "Mute has no resource 'uart'"),
        (type("Inner", (Mine,), {"default_clk": "SB_HFOSC"}), "pin with a Clock, not 'SB_HFOSC'"),
        ("no.such:Board", "no.such:Board cannot be loaded: ModuleNotFoundError"),
        ("absent.py", "absent.py cannot be loaded: FileNotFoundError"),
        ("json:loads", "whole Amaranth platform class, not 'json:loads'"),
        (LatticeICE40Platform, "whole Amaranth platform class"),
    ],
)
def test_a_platform_that_will_not_do_is_refused_by_name(source, message):
    with pytest.raises(InputError, match=message):
        find_board(source)


def test_the_tang_nanos_leds_are_in_a_bank_of_1_8_volts():
    lines = re.findall(r'IO_PORT "(\w+)" IO_TYPE=(\w+)', BOARDS["tang-nano-9k"].constraints)
    leds = ["led", *(f"off{number}" for number in range(1, 6))]
    assert dict(lines) == {
        **dict.fromkeys(("clk", "rx", "tx"), "LVCMOS33"),
        **dict.fromkeys(leds, "LVCMOS18"),
    }


@pytest.mark.parametrize("package", ["SWG16TR", "CM36", "CB81", "QN84", "VQ100"])
def test_a_package_with_no_pll_runs_only_from_its_oscillator(package):
    board = find_board(type("Small", (Mine,), {"device": "iCE40LP1K", "package": package}))
    assert Wrapper.at(board, 16).pll is None
    assert board.pll.settings(16) == []
    with pytest.raises(InputError, match="Small's package has no PLL, so --clock can only be 16"):
        Wrapper.at(board, 48)


def test_an_oscillator_too_fast_for_the_pll_is_not_divided_down():
    fast = Resource("osc", 0, Pins("21", dir="i"), Clock(150e6))
    board = find_board(type("Fast", (Mine,), {"resources": [fast, *Mine.resources[1:]]}))
    with pytest.raises(InputError, match="cannot lock to its oscillator of 150 MHz"):
        Wrapper.at(board, 48)


def test_an_ecp5_package_has_nextpnrs_name():
    flat = type("Flat", (ULX3S_45F_Platform,), {"package": "TG144"})
    assert find_board(flat).device.options[1:3] == ("--package", "TQFP144")
