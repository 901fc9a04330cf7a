"""The area and the delay of a core on its own, between registers."""

from dataclasses import dataclass

from fanin.errors import FitError
from fanin.fpga.cell_timing import time_cells
from fanin.fpga.routing import Routing, Target, check_ram
from fanin.fpga.synthesis import Netlist
from fanin.hdl.design import Design
from fanin.hdl.harness import timing_harness

# Faster than any core here, so that the router works on every path.
_AIM_HZ = 300e6


@dataclass(frozen=True)
class Measurement:
    """``area`` is in the family's unit, and ``period_ns`` is the longest path between registers.

    Standard cells have no ``routing``, and their ``device`` is the library's name.
    """

    device: str
    area: float
    period_ns: float
    routing: Routing | None

    @classmethod
    def routed(cls, core: Netlist, routing: Routing) -> Measurement:
        return cls(routing.device, core.total.size, 1000 / routing.fmax_mhz, routing)

    @property
    def at2(self) -> float:
        """For a core that takes one period."""
        return self.area * self.period_ns**2


def measure(design: Design, core: Netlist, seed: int) -> Measurement | str:
    """The core on the smallest device that holds it, or why it could not be timed."""
    family = core.family
    if library := core.library:
        area, delay = time_cells(core, library)
        return Measurement(library.path.stem, area, delay, None) if delay else "It has no logic."
    reason = f"fanin has no router for {family.name}."
    for device in family.devices:
        harness = timing_harness(design.ports, design.used_bits)
        try:
            check_ram(design, device)
            target = Target(harness, core, device, _AIM_HZ, device.harness_pins, design.advice)
            return Measurement.routed(core, target.route(seed)[0])
        except FitError as error:
            reason = str(error)
    return reason
