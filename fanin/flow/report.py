"""Measuring a model: what was verified, its area and its delay."""

from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from fanin.errors import FitError, choose
from fanin.files import PathLike, check_writable, write_files
from fanin.flow.export import REPORT_FILES, as_json, core_verilog
from fanin.flow.inputs import ModelSource, checked_seed, open_model
from fanin.flow.render import html
from fanin.flow.results import Build, Report, Timing
from fanin.flow.verify import verify_rows
from fanin.fpga.families import FAMILIES, Family
from fanin.fpga.routing import Routing, Target
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import Design
from fanin.hdl.harness import timing_harness
from fanin.model import Model
from fanin.sim.bench import Verification
from fanin.tools import process, verilator, yowasp

# Faster than any core here, so that the router works on every path.
_AIM_HZ = 300e6


def report(
    model: ModelSource, output: PathLike | None = None, *, family: str | None = None, seed: int = 0
) -> Report:
    """Verify, synthesise and route the core, for ``family`` or else the one it was trained for.

    If ``output`` is given, ``report.json`` and ``report.html`` are written into that folder.
    """
    seed = checked_seed(seed)
    opened = open_model(model)
    chosen = choose("family", family or opened.family, FAMILIES)
    if output is not None:
        check_writable(output, folder=True)
    # Elaborated here, once, or each of the two threads would do it.
    core_verilog(opened.design)
    routing, verification = process.parallel(
        lambda: route_alone(opened.design, chosen, seed),
        lambda: verify_rows(opened, None, [], seed=seed),
    )
    result = assemble(opened, chosen, verification, routing)
    if output is not None:
        write_files(Path(output), report_files(result))
    return result


def route_alone(design: Design, family: Family, seed: int) -> Routing | str:
    """The core routed between registers on the smallest device that holds it, or why it was not."""
    core = synthesise(core_verilog(design), family)
    reason = f"fanin has no router for {family.name}."
    for device in family.devices:
        harness = timing_harness(design.ports, design.used_bits)
        try:
            return Target(harness, core, device, _AIM_HZ).route(seed)[0]
        except FitError as error:
            reason = str(error)
    return reason


def assemble(
    model: Model, family: Family, verification: Verification, routed: Build | Routing | str
) -> Report:
    """The report on a core that was built for a board, routed alone, or for some reason not."""
    design = model.design
    core = synthesise(core_verilog(design), family)
    build = routed if isinstance(routed, Build) else None
    routing = routed.routing if isinstance(routed, Build) else routed
    tools = {name: metadata.version(name) for name in ("fanin", "amaranth", "cocotb")}
    tools |= {"verilator": verilator.find().version, "yosys": yowasp.YOSYS.version}
    timing = None
    if isinstance(routing, Routing) and family.router:
        tools[family.router.nextpnr.name] = family.router.nextpnr.version
        latency_ns = 1000 * design.latency / routing.fmax_mhz
        timing = Timing(
            device=routing.device,
            router=routing.router,
            fmax_mhz=routing.fmax_mhz,
            latency_ns=round(latency_ns, 2),
            at2=round(core.total.luts * latency_ns**2),
            device_luts=routing.cells_available,
            device_share=core.total.luts / routing.cells_available,
        )
    return Report(
        kind=design.kind,
        summary=design.summary,
        family=family.name,
        labels=design.class_labels,
        training=model.training,
        evaluation=model.evaluation,
        verification=verification,
        area=core.total,
        stages=core.stages,
        latency=design.latency,
        interval=design.interval,
        timing=timing,
        not_routed=routing if isinstance(routing, str) else None,
        build=build,
        tools=tools,
    )


def report_files(result: Report) -> dict[str, str]:
    return dict(zip(REPORT_FILES, (as_json(asdict(result)), html(result)), strict=True))
