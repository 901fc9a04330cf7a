"""What a build is asked for, and the top that it makes of a model."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

from fanin import progress
from fanin.errors import InputError
from fanin.flow.clock import check_frequency
from fanin.flow.export import core_verilog
from fanin.flow.link import link_for
from fanin.fpga import readback
from fanin.fpga.boards import Board
from fanin.fpga.routing import Target
from fanin.fpga.synthesis import synthesise
from fanin.fpga.wrapper import BOARD, Wrapper
from fanin.hdl.link import BAUDS, Link
from fanin.model import Model


@dataclass(frozen=True)
class Order:
    """The options of :func:`build` that shape a bitstream, checked."""

    wrapper: Wrapper
    baud: int | None = None
    seeds: int = 1
    check: bool = False

    @classmethod
    def of(
        cls,
        board: Board,
        *,
        clock: float | None = None,
        baud: int | None = None,
        seeds: int = 1,
        check: bool = False,
    ) -> Self:
        if not (isinstance(seeds, Integral) and seeds >= 1):
            raise InputError(f"--seeds is a whole number, at least 1, not {seeds!r}")
        if baud is not None and baud not in BAUDS:
            raise InputError(f"--baud is one of {', '.join(map(str, BAUDS))}, not {baud!r}")
        if clock is not None:
            check_frequency(clock)
        if check:
            readback.check_possible(board)
        wrapper = Wrapper.at(board, clock)
        if clock and wrapper.pll and f"{wrapper.pll.mhz:g}" != f"{clock:g}":
            progress.note(f"The PLL's nearest to {clock:g} MHz is {wrapper.pll.mhz:g} MHz.")
        if baud and baud > board.most_baud:
            progress.note(
                f"The {board.title}'s bridge is only known to go to {board.most_baud:,} baud."
            )
        return cls(wrapper, baud and int(baud), int(seeds), check)

    @property
    def board(self) -> Board:
        return self.wrapper.board

    def options(self) -> list[str]:
        """What asks ``fanin build`` for the same."""
        options = ["--board", self.board.given or self.board.name, "--seeds", str(self.seeds)]
        options += ["--clock", f"{self.wrapper.pll.mhz:g}"] if self.wrapper.pll else []
        return options + ["--baud", str(self.baud)] * bool(self.baud) + ["--check"] * self.check

    def link(self, model: Model) -> Link:
        most_baud = self.baud or self.board.most_baud
        return link_for(model, clock_hz=self.wrapper.clock_hz, most_baud=most_baud)

    def target(self, model: Model) -> Target:
        board = self.board
        core = synthesise(core_verilog(model.design), board.family)
        top = self.link(model).verilog() + self.wrapper.verilog()
        return Target(
            top, core, board.device, self.wrapper.clock_hz, board.constraints, module=BOARD
        )
