"""What stands between a board's pins and the vendor-free top: its clock, and each pin's sense."""

from dataclasses import dataclass
from typing import Self

from amaranth.hdl import Cat, ClockDomain, Const, Instance, Module, Signal, Value

from fanin.errors import InputError
from fanin.fpga.boards import Board
from fanin.fpga.pll import Setting
from fanin.hdl import verilog

BOARD = "fanin_board"


@dataclass(frozen=True)
class Wrapper:
    """With no setting of the ``pll``, the top runs from the board's oscillator."""

    board: Board
    pll: Setting | None = None

    @classmethod
    def at(cls, board: Board, mhz: float | None) -> Self:
        """The one whose clock is nearest to ``mhz``."""
        oscillator = board.clock_hz / 1e6
        if mhz is None or mhz == oscillator:
            return cls(board)
        if not board.pll.present:
            raise InputError(
                f"The {board.title}'s package has no PLL, so --clock can only be {oscillator:g}, "
                f"not {mhz:g}"
            )
        least, most = board.pll.output
        if not board.pll.settings(oscillator):
            raise InputError(
                f"The PLL of the {board.title} cannot lock to its oscillator of {oscillator:g} "
                f"MHz, so --clock cannot be {mhz:g}"
            )
        if not least <= mhz <= most:
            raise InputError(
                f"--clock on the {board.title} is its oscillator's {oscillator:g} MHz, or "
                f"{least:g} to {most:g} MHz from its PLL, not {mhz:g}"
            )
        return cls(board, board.pll.nearest(oscillator, mhz))

    @property
    def clock_hz(self) -> float:
        return self.pll.mhz * 1e6 if self.pll else self.board.clock_hz

    def verilog(self) -> str:
        """The module ``fanin_board``, with a port for each of the board's pins."""
        m, pins = Module(), self.board.pins
        ports = {name: Signal(name=name) for name in pins}
        tx, led = Signal(name="sent"), Signal(name="lit")
        m.submodules.top = Instance(
            verilog.TOP,
            i_clk=self._clock(m, ports["clk"]),
            i_rx=~ports["rx"] if pins["rx"].inverted else ports["rx"],
            o_tx=tx,
            o_led=led,
        )
        levels = {"tx": tx, "led": led, "off": Const(0), "high": Const(1)}
        for name, pin in pins.items():
            if (level := levels.get(name.rstrip("0123456789"))) is not None:
                m.d.comb += ports[name].eq(~level if pin.inverted else level)
        return verilog.convert(m, top=BOARD, ports=list(ports.values()))

    def _clock(self, m: Module, pin: Signal) -> Value:
        """The top has no reset to hold it, so it gets no edge at all while there is no lock."""
        if self.pll is None:
            return pin
        # The gate opens on a falling edge, so the first pulse through it is a whole one.
        m.domains.pll = domain = ClockDomain(clk_edge="neg", reset_less=True)
        locked, settled, gated = Signal(), Signal(2), Signal()
        m.submodules.pll = self.board.pll.cell(self.pll, pin, domain.clk, locked)
        m.d.pll += settled.eq(Cat(locked, settled))
        self.board.pll.gate(m, domain.clk, settled[-1], gated)
        return gated
