"""What a build and a report hold. ``report.json`` is a :class:`Report`, field by field."""

from collections.abc import Mapping
from dataclasses import dataclass

from fanin.fpga.routing import Routing
from fanin.fpga.synthesis import Area
from fanin.hdl.design import Label
from fanin.model import Evaluation, Training
from fanin.sim.bench import Verification


@dataclass(frozen=True)
class Build:
    """A bitstream that met its board's clock. ``bitstream`` is its name in the output folder.

    ``pins`` is the co-simulation of the top, whose beats are bytes on the serial line.
    """

    board: str
    bitstream: str
    clock_mhz: float
    baud: int
    request_bytes: int
    routing: Routing
    pins: Verification


@dataclass(frozen=True)
class Timing:
    """A routed core. ``at2`` is its LUTs times the square of ``latency_ns``."""

    device: str
    router: str
    fmax_mhz: float
    latency_ns: float
    at2: int
    device_luts: int
    device_share: float


@dataclass(frozen=True)
class Report:
    """How far a design has been taken, and what was measured. What was not done is None."""

    kind: str
    summary: str
    family: str
    labels: tuple[Label, ...] | None
    training: Training | None
    evaluation: Evaluation | None
    verification: Verification
    area: Area
    stages: Mapping[str, Area]
    latency: int
    interval: int
    timing: Timing | None
    not_routed: str | None
    build: Build | None
    tools: Mapping[str, str]
