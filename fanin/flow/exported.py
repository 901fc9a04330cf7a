"""Verilog that was exported into a folder, and perhaps edited since."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fanin.errors import InputError, VerificationError, counted
from fanin.flow.export import MANIFEST_FILE, as_json, core_verilog
from fanin.flow.manifest import bare, manifest, variant
from fanin.hdl.design import Design, Ports
from fanin.hdl.names import check_name, with_usual_name
from fanin.model import Model
from fanin.sim import plan
from fanin.sim.bench import Bench
from fanin.sim.engine import Engine
from fanin.sim.user.module import Module, inspect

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

    def check_provable(self) -> None:
        """Proofs and mutants take a beat for a whole sample."""
        if bare(self.design) is not self.design:
            raise InputError(
                "--formal and --mutants do not apply to a core that was exported with --bus-width. "
                "Leave out --rtl, and they check the core that is behind the bus."
            )


def exported(model: Model, folder: Path) -> Subject:
    """An edit may remove probes, and may change the timing if the manifest says so."""
    try:
        found = json.loads((folder / MANIFEST_FILE).read_bytes())
        top, scores = check_name(found["top"]), bool(found["scores"])
        bus_width = found["bus"]["width"] if "bus" in found else None
        latency, interval = (found[key] for key in _TIMING)
        path = folder / f"{top}.v"
        verilog = path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{folder / MANIFEST_FILE} is not a manifest that fanin wrote") from None
    design = variant(model, scores=scores, bus_width=bus_width)
    wanted = json.loads(as_json(manifest(model, design, top)))
    if differing := [key for key in wanted if key not in _TIMING and found.get(key) != wanted[key]]:
        raise VerificationError(
            f"{folder / MANIFEST_FILE} does not describe this model: it differs in "
            f"{', '.join(differing)}"
        )
    if not all(type(cycles) is int and 0 <= cycles < 2**27 for cycles in (latency, interval)):
        raise InputError(f"In {folder / MANIFEST_FILE}, latency and interval must count cycles")
    if not verilog.strip():
        raise InputError(f"{path} is empty")
    module = inspect({path.name: verilog}, top)
    probes = {
        name: stream
        for name, stream in design.ports.probes.items()
        if {f"probe_{name}", f"probe_{name}_valid"} <= {*module.wires, *module.outputs}
    }
    ports = replace(design.ports, probes=probes)
    if faults := list(_port_faults(module, ports)):
        raise VerificationError(f"{path} does not match its manifest: {'; '.join(faults)}")
    return Subject(design, with_usual_name(verilog, top), ports, latency, interval)


def _port_faults(module: Module, ports: Ports) -> Iterator[str]:
    """Verilator would pad or cut a port of the wrong width, and leave a new input at 0."""
    inputs = {"clk": 1, "rst": 1, "s_axis_tvalid": 1, "m_axis_tready": 1}
    inputs |= {f"s_axis_t{name}": width for name, width in ports.input.signals.items()}
    outputs = {"s_axis_tready": 1, "m_axis_tvalid": 1}
    outputs |= {f"m_axis_t{name}": width for name, width in ports.output.signals.items()}
    probes = {f"probe_{name}": stream.beat_bits for name, stream in ports.probes.items()}
    for kind, wanted, found in (
        ("input", inputs, module.inputs),
        ("output", outputs, module.outputs),
        ("wire", probes, {**module.wires, **module.outputs}),
    ):
        for name, width in wanted.items():
            if name not in found:
                yield f"it has no {kind} {name}"
            elif found[name] != width:
                yield f"{name} has {counted(found[name], 'bit')}, not {width}"
    yield from (f"nothing drives its input {name}" for name in module.inputs if name not in inputs)
