"""Each family's PLL: dividers within its data sheet's limits, and the cells that use them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

from amaranth.hdl import Const, Instance, Module, Signal, Value


@dataclass(frozen=True)
class Setting:
    """``pfd = input / reference``, ``vco = pfd × multiplier`` and ``output = vco / divider``."""

    input_mhz: float
    reference: int
    multiplier: int
    divider: int

    @property
    def pfd_mhz(self) -> float:
        return self.input_mhz / self.reference

    @property
    def vco_mhz(self) -> float:
        return self.input_mhz * self.multiplier / self.reference

    @property
    def mhz(self) -> float:
        return self.input_mhz * self.multiplier / (self.reference * self.divider)


class Pll(ABC):
    #: The least and the most, in MHz, at the phase detector, the oscillator and the output.
    pfd: ClassVar[tuple[float, float]]
    vco: ClassVar[tuple[float, float]]
    output: ClassVar[tuple[float, float]]
    #: Whether the chip's package lets it be used.
    present: bool = True

    def settings(self, input_mhz: float) -> list[Setting]:
        """Every legal setting. The input may be no faster than the phase detector."""
        if not self.present or input_mhz > self.pfd[1]:
            return []
        return [
            setting
            for setting in (Setting(input_mhz, *each) for each in self._dividers(input_mhz))
            if self.pfd[0] <= setting.pfd_mhz <= self.pfd[1]
            if self.vco[0] <= setting.vco_mhz <= self.vco[1]
            if self.output[0] <= setting.mhz <= self.output[1]
        ]

    def nearest(self, input_mhz: float, mhz: float) -> Setting:
        """A tie goes to the fastest phase detector, which jitters least, then to a mid VCO."""
        return min(
            self.settings(input_mhz),
            key=lambda s: (
                round(abs(s.mhz - mhz), 9),
                s.reference,
                abs(s.vco_mhz - sum(self.vco) / 2),
            ),
        )

    def _references(self, input_mhz: float, most: int) -> range:
        return range(1, min(most, int(input_mhz / self.pfd[0])) + 1)

    @abstractmethod
    def _dividers(self, input_mhz: float) -> Iterator[tuple[int, int, int]]:
        """The reference, multiplier and divider that its registers can hold."""

    @abstractmethod
    def cell(self, setting: Setting, pin: Value, clock: Signal, locked: Signal) -> Instance: ...

    @abstractmethod
    def gate(self, m: Module, clock: Value, enable: Value, gated: Value) -> None:
        """Drive a clock network. ``enable`` changes only while ``clock`` is low."""


@dataclass(frozen=True)
class Ice40Pll(Pll):
    """It takes over the input of the pin beside it, so a clock ``on_its_pad`` goes straight in."""

    on_its_pad: bool
    present: bool = True

    pfd, vco, output = (10, 133), (533, 1066), (16, 275)

    def _dividers(self, input_mhz: float) -> Iterator[tuple[int, int, int]]:
        return product(self._references(input_mhz, 16), range(1, 129), (2, 4, 8, 16, 32, 64))

    @staticmethod
    def parameters(setting: Setting) -> dict[str, int]:
        return {
            "DIVR": setting.reference - 1,
            "DIVF": setting.multiplier - 1,
            "DIVQ": setting.divider.bit_length() - 1,
            "FILTER_RANGE": 1 + sum(setting.pfd_mhz >= edge for edge in (17, 26, 44, 66, 101)),
        }

    def cell(self, setting: Setting, pin: Value, clock: Signal, locked: Signal) -> Instance:
        kind, port = ("PAD", "PACKAGEPIN") if self.on_its_pad else ("CORE", "REFERENCECLK")
        return Instance(
            f"SB_PLL40_{kind}",
            *(("p", name, value) for name, value in self.parameters(setting).items()),
            ("i", port, pin),
            p_FEEDBACK_PATH="SIMPLE",
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=clock,
            o_LOCK=locked,
        )

    def gate(self, m: Module, clock: Value, enable: Value, gated: Value) -> None:
        m.submodules.gate = Instance(
            "SB_GB", i_USER_SIGNAL_TO_GLOBAL_BUFFER=clock & enable, o_GLOBAL_BUFFER_OUTPUT=gated
        )


class Ecp5Pll(Pll):
    """CLKOP closes the loop and CLKOS is the clock, which frees the output's divider."""

    pfd, vco, output = (10, 400), (400, 800), (3.125, 400)

    def _dividers(self, input_mhz: float) -> Iterator[tuple[int, int, int]]:
        return product(self._references(input_mhz, 128), range(1, 129), range(1, 129))

    def cell(self, setting: Setting, pin: Value, clock: Signal, locked: Signal) -> Instance:
        feedback = Signal()
        idle = "RST STDBY PHASESEL0 PHASESEL1 PHASEDIR PHASESTEP PHASELOADREG PLLWAKESYNC"
        return Instance(
            "EHXPLLL",
            *(("i", name, 0) for name in f"{idle} ENCLKOP ENCLKOS".split()),
            # The loop filter that Project Trellis uses.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKI_DIV=setting.reference,
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=setting.multiplier,
            p_CLKOP_CPHASE=setting.multiplier - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=setting.divider,
            p_CLKOS_CPHASE=setting.divider - 1,
            i_CLKI=pin,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )

    def gate(self, m: Module, clock: Value, enable: Value, gated: Value) -> None:
        m.submodules.gate = Instance("DCCA", i_CLKI=clock, i_CE=enable, o_CLKO=gated)


class GowinPll(Pll):
    """The GW1N-9C's rPLL at grade C6/I5. Its output's divider is inside the loop."""

    pfd, vco, output = (3, 400), (400, 1200), (3.125, 600)

    def _dividers(self, input_mhz: float) -> Iterator[tuple[int, int, int]]:
        dividers = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
        for reference, feedback, divider in product(
            self._references(input_mhz, 64), range(1, 65), dividers
        ):
            yield reference, feedback * divider, divider

    def cell(self, setting: Setting, pin: Value, clock: Signal, locked: Signal) -> Instance:
        widths = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6}
        widths |= {"PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        return Instance(
            "rPLL",
            *(("i", name, Const(0, width)) for name, width in widths.items()),
            p_DEVICE="GW1N-9C",
            p_FCLKIN=f"{setting.input_mhz:g}",
            p_IDIV_SEL=setting.reference - 1,
            p_FBDIV_SEL=setting.multiplier // setting.divider - 1,
            p_ODIV_SEL=setting.divider,
            i_CLKIN=pin,
            o_CLKOUT=clock,
            o_LOCK=locked,
        )

    def gate(self, m: Module, clock: Value, enable: Value, gated: Value) -> None:
        m.submodules.gate = Instance("DQCE", i_CLKIN=clock, i_CE=enable, o_CLKOUT=gated)
