"""Boards. Their clocks and pins come from amaranth-boards."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fanin.errors import choose
from fanin.fpga.families import ECP5, ECP5_25F, ICE40, UP5K, Device, Family


@dataclass(frozen=True)
class Board:
    name: str
    family: Family
    device: Device
    platform_class: str
    #: The fastest that its USB serial bridge can go.
    most_baud: int = 3_000_000

    @cached_property
    def _platform(self) -> Any:
        return pkgutil.resolve_name(self.platform_class)()

    @property
    def clock_hz(self) -> float:
        return float(self._platform.default_clk_frequency)

    @property
    def files(self) -> tuple[str, str]:
        """The names of its bitstream and of its pin constraints."""
        router = self.family.router
        assert router is not None
        return f"{self.name}.{router.extension}", f"{self.name}.{router.pins}"

    @property
    def pins(self) -> dict[str, str]:
        """The package pin of each port of the top: the oscillator, and the USB serial bridge."""
        clock = self._platform.lookup(self._platform.default_clk).ios[0]
        uart = {line.name: line.ios[0] for line in self._platform.lookup("uart").ios}
        return {"clk": clock.names[0], "rx": uart["rx"].names[0], "tx": uart["tx"].names[0]}

    @property
    def constraints(self) -> str:
        """The pins, in the form that the family's router reads. An open ``rx`` idles high."""
        if self.family is ICE40:
            line = "set_io -pullup {pull} {port} {pin}\n"
            pulls = ("no", "yes")
        else:
            line = 'LOCATE COMP "{port}" SITE "{pin}";\n'
            line += 'IOBUF PORT "{port}" IO_TYPE=LVCMOS33 PULLMODE={pull};\n'
            pulls = ("NONE", "UP")
        return "".join(
            line.format(port=port, pin=pin, pull=pulls[port == "rx"])
            for port, pin in self.pins.items()
        )


BOARDS = {
    board.name: board
    for board in (
        Board("icebreaker", ICE40, UP5K, "amaranth_boards.icebreaker:ICEBreakerPlatform"),
        Board("ulx3s-25f", ECP5, ECP5_25F, "amaranth_boards.ulx3s:ULX3S_25F_Platform"),
    )
}


def find_board(name: str) -> Board:
    return choose("board", name, BOARDS)
