"""Verilog that was exported into a folder, and perhaps edited since."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fanin.errors import InputError, VerificationError
from fanin.flow.export import MANIFEST_FILE, VERILOG_FILE, as_json, core_verilog, manifest
from fanin.hdl.design import Design, Ports
from fanin.model import Model
from fanin.sim import plan
from fanin.sim.bench import Bench
from fanin.sim.engine import Engine

_TIMING = ("latency", "interval")


@dataclass(frozen=True, eq=False)
class Subject:
    """``verilog`` should act as ``design`` does, with this timing. ``ports`` have its probes."""

    design: Design
    verilog: str
    ports: Ports
    latency: int
    interval: int

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(design, core_verilog(design), design.ports, design.latency, design.interval)

    def bench(self, engine: Engine | None = None) -> Bench:
        """On Verilator, unless another ``engine`` is given."""
        bench = plan.design_bench(self.design, engine or plan.simulator(self.verilog, self.ports))
        return replace(bench, latency=self.latency, interval=self.interval)


def exported(model: Model, folder: Path) -> Subject:
    """An edit may remove probes, and may change the timing if the manifest says so."""
    try:
        verilog = (folder / VERILOG_FILE).read_text(errors="replace")
        found = json.loads((folder / MANIFEST_FILE).read_bytes())
        scores = bool(found["scores"])
        latency, interval = (found[key] for key in _TIMING)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST_FILE} is not a manifest that fanin wrote") from None
    design = model.design.with_scores() if scores else model.design
    wanted = json.loads(as_json(manifest(model, design)))
    if differing := [key for key in wanted if key not in _TIMING and found.get(key) != wanted[key]]:
        raise VerificationError(
            f"{folder / MANIFEST_FILE} does not describe this model: it differs in "
            f"{', '.join(differing)}"
        )
    if not all(type(cycles) is int and 0 <= cycles < 2**27 for cycles in (latency, interval)):
        raise InputError(f"In {folder / MANIFEST_FILE}, latency and interval must count cycles")
    if not verilog.strip():
        raise InputError(f"{folder / VERILOG_FILE} is empty")
    wires = set(re.findall(r"\bprobe_\w+", verilog))
    probes = {
        name: stream
        for name, stream in design.ports.probes.items()
        if {f"probe_{name}", f"probe_{name}_valid"} <= wires
    }
    return Subject(design, verilog, replace(design.ports, probes=probes), latency, interval)
