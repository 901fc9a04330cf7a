"""A top that simulates faster, because its core has no clock while it has nothing to do."""

import re

import jinja2

from fanin.hdl.link import Link
from fanin.hdl.verilog import CORE
from fanin.sim import build

_NAME = "resting_core"


def resting_sources(link: Link, core: str) -> dict[str, str]:
    """The top of ``link`` around the Verilog ``core``, with a clock gate between them."""
    design = link.design
    cycles = design.latency + design.interval + design.pause
    gate = jinja2.Template(build.source("resting.sv.jinja")).render(
        name=_NAME, core=CORE, ports=design.ports, cycles=cycles
    )
    return {
        "core.v": core,
        "resting.sv": gate,
        "top.v": re.sub(rf"\b{CORE}\b", _NAME, link.verilog()),
    }
