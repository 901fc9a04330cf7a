"""Boards: those that fanin knows by name, and a user's own Amaranth platform."""

import inspect
import pkgutil
import runpy
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

from amaranth.build import Platform

from fanin.errors import InputError, choose
from fanin.fpga import platforms
from fanin.fpga.families import ECP5, GOWIN, ICE40, Device, Family
from fanin.fpga.platforms import Pin
from fanin.fpga.pll import Pll

#: A board's name, ``package.module:Class``, ``file.py:Class``, or the class itself.
BoardSource = str | Path | type[Platform]

#: The name of any board that is a user's own, and so of its files.
CUSTOM = "custom"

_FTDI_BAUD = 3_000_000
# For a bridge that is a microcontroller, whose limit is its firmware's, or that is not known.
_SAFE_BAUD = 115_200


@dataclass(frozen=True)
class Board:
    """All but these facts come from the ``platform``, which is a class or an import path."""

    name: str
    platform: str | type[Platform]
    #: The fastest that its USB serial bridge is trusted to go.
    most_baud: int = _SAFE_BAUD
    #: Its name to openFPGALoader.
    loader: str | None = None
    #: How it is loaded, if not by that.
    loading: str = "Give its class the attribute openfpgaloader_board, or load it yourself."
    #: Lines to hold high, as (resource, line).
    held_high: tuple[tuple[str, str], ...] = ()
    #: Pins in a bank of 1.8 V, whatever the platform says of them.
    at_1v8: tuple[str, ...] = ()
    #: What was given as ``--board``, if not the name.
    given: str | None = field(default=None, compare=False)

    @cached_property
    def platform_class(self) -> Any:
        named = self.platform
        return pkgutil.resolve_name(named) if isinstance(named, str) else named

    @cached_property
    def _chip(self) -> tuple[Family, Device]:
        return platforms.chip(self.platform_class())

    @property
    def family(self) -> Family:
        return self._chip[0]

    @property
    def device(self) -> Device:
        return self._chip[1]

    @property
    def title(self) -> str:
        """For messages."""
        return str(self.platform_class.__name__) if self.name == CUSTOM else self.name

    @cached_property
    def clock_hz(self) -> float:
        """Its oscillator's frequency."""
        return platforms.oscillator_hz(self.platform_class())

    @property
    def pll(self) -> Pll:
        return platforms.pll(self.platform_class(), self.family, self.pins["clk"])

    @property
    def files(self) -> tuple[str, str, str]:
        """The names of its bitstream, its pin constraints and the wrapper around the top."""
        return _files(self.name, self.family)

    @cached_property
    def pins(self) -> dict[str, Pin]:
        """By port: ``clk``, ``rx``, ``tx``, any ``led``, and the ``off`` and ``high`` ones."""
        platform = self.platform_class()
        (clock,) = platforms.pins(platform, platform.default_clk)
        rx, tx = platforms.pins(platform, "uart", "rx", "tx")
        found = {"clk": clock, "rx": rx, "tx": tx}
        # An LED that nothing drives glows through its pin's weak pull.
        leds = sorted(number for name, number in platform.resources if name == "led")
        for at, number in enumerate(leds):
            (found[f"off{at}" if at else "led"],) = platforms.pins(platform, "led", number=number)
        for at, (resource, line) in enumerate(self.held_high):
            (found[f"high{at}"],) = platforms.pins(platform, resource, line)
        return found

    @property
    def constraints(self) -> str:
        """The pins, in the form that the family's router reads. An open ``rx`` idles high."""
        return "".join(self._constraint(port, pin) for port, pin in self.pins.items())

    def _constraint(self, port: str, pin: Pin) -> str:
        pulled = port == "rx" and not pin.inverted
        if self.family is ICE40:
            return f"set_io -pullup {'yes' if pulled else 'no'} {port} {pin.name}\n"
        pull = {"PULLMODE" if self.family is ECP5 else "PULL_MODE": "UP" if pulled else "NONE"}
        attributes = {"IO_TYPE": "LVCMOS33", **pull, **pin.attributes}
        if pin.name in self.at_1v8:
            attributes["IO_TYPE"] = "LVCMOS18"
        settings = " ".join(f"{name}={value}" for name, value in attributes.items())
        if self.family is ECP5:
            return f'LOCATE COMP "{port}" SITE "{pin.name}";\nIOBUF PORT "{port}" {settings};\n'
        return f'IO_LOC "{port}" {pin.name};\nIO_PORT "{port}" {settings};\n'


def _files(name: str, family: Family) -> tuple[str, str, str]:
    assert family.router is not None
    return f"{name}.{family.router.extension}", f"{name}.{family.router.pins}", f"{name}_board.v"


def _known(name: str, platform: str, *facts: Any, **more: Any) -> tuple[str, Board]:
    return name, Board(name, f"amaranth_boards.{platform}", *facts, **more)


BOARDS = dict(
    (
        _known("icebreaker", "icebreaker:ICEBreakerPlatform", _FTDI_BAUD, "ice40_generic"),
        _known("ice40-hx8k", "ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform", _FTDI_BAUD, "ice40_generic"),
        _known(
            "icesugar",
            "icesugar:ICESugarPlatform",
            loading="Copy the bitstream to its iCELink drive, or use icesprog.",
        ),
        *(
            _known(
                f"ulx3s-{size}f",
                f"ulx3s:ULX3S_{size}F_Platform",
                _FTDI_BAUD,
                "ulx3s",
                # Left low, it lets the ESP32 restart the board.
                held_high=(("esp32", "gpio0"),),
            )
            for size in (12, 25, 45, 85)
        ),
        _known(
            "tang-nano-9k",
            "tang_nano_9k:TangNano9kPlatform",
            loader="tangnano9k",
            # The LEDs.
            at_1v8=("10", "11", "13", "14", "15", "16"),
        ),
    )
)


def built_files() -> list[str]:
    """Every name that :attr:`Board.files` can have."""
    names = (*BOARDS, CUSTOM)
    every = (_files(name, family) for name in names for family in (ICE40, ECP5, GOWIN))
    return list(dict.fromkeys(file for files in every for file in files))


def find_board(source: BoardSource) -> Board:
    """The board of this name, or one made from a platform, which is checked here."""
    if isinstance(source, str) and ":" not in source and not source.endswith(".py"):
        return choose("board", source, BOARDS)
    platform, given = _load(str(source)) if isinstance(source, str | Path) else (source, None)
    if not _is_platform(platform):
        raise InputError(f"A board is a name or a whole Amaranth platform class, not {source!r}")
    # A class that extends a known board's has that board's bridge and its needs.
    parents = (each for each in BOARDS.values() if issubclass(platform, each.platform_class))
    like = next(parents, Board(CUSTOM, platform))
    board = replace(
        like,
        name=CUSTOM,
        platform=platform,
        most_baud=getattr(platform, "most_baud", like.most_baud),
        loader=getattr(platform, "openfpgaloader_board", like.loader),
        given=given or f"{platform.__module__}:{platform.__qualname__}",
    )
    if not (isinstance(board.most_baud, Real) and board.most_baud >= _SAFE_BAUD):
        raise InputError(f"A board's most_baud is at least {_SAFE_BAUD:,}, not {board.most_baud!r}")
    try:
        board.platform_class()
    except TypeError as error:
        raise InputError(f"The board {board.title} cannot be made: {error}") from None
    # Each of these refuses what fanin cannot use, which is better heard now than after training.
    _ = board.device, board.clock_hz, board.pins
    return board


def _is_platform(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Platform) and not inspect.isabstract(value)


def _load(text: str) -> tuple[Any, str]:
    """What ``text`` names, and text that names it from any folder."""
    file, _, name = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    try:
        if not file.endswith(".py"):
            return pkgutil.resolve_name(text), text
        found = runpy.run_path(file, run_name=CUSTOM)
    except Exception as error:
        raise InputError(f"The board {text} cannot be loaded: {error!r}") from error
    own = [key for key, it in found.items() if _is_platform(it) and it.__module__ == CUSTOM]
    if not name and len(own) == 1:
        name = own[0]
    if name not in found:
        raise InputError(
            f"Name a platform class of {file}, as in {file}:Class. It defines "
            f"{', '.join(own) or 'none'}{f', and no {name}' * bool(name)}."
        )
    return found[name], f"{Path(file).absolute()}:{name}"
