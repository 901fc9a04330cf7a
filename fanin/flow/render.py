"""Results in words: for the terminal, and as a self-contained page."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fanin.flow.results import Build, Report
    from fanin.model import Evaluation, Model
    from fanin.sim.bench import Verification

#: A heading and its text.
Line = tuple[str, str]


def table(lines: Iterable[Line]) -> str:
    pairs = list(lines)
    width = max(len(title) for title, _ in pairs)
    return "".join(f"{title:{width}}  {text}\n" for title, text in pairs)


def model(trained: "Model") -> Iterator[Line]:
    yield "Design", trained.design.summary
    yield accuracy(trained.evaluation)
    if training := trained.training:
        yield "Area", f"{training.luts:,} LUTs on {trained.family}, of {training.budget:,} allowed"


def accuracy(evaluation: "Evaluation | None") -> Line:
    if evaluation is None:
        return "Accuracy", "not measured"
    unseen = f", {evaluation.unseen:,} with a label unseen in training" if evaluation.unseen else ""
    rows = f"{evaluation.rows:,} {evaluation.source} rows"
    return "Accuracy", f"{evaluation.accuracy:.2%} on {rows}{unseen}"


def verification(result: "Verification") -> Iterator[Line]:
    if not result.passed:
        yield "FAILED", str(result.failure)
        return
    aims = ", ".join(f"{count:,} {aim}" for aim, count in result.stimuli.items())
    yield "Integer design", f"RTL equal bit for bit on {result.compared:,} vectors, probes included"
    yield "Golden model", f"RTL agrees with float64 on {result.golden_compared:,} vectors"
    yield "Sent", f"{aims}; {result.vectors_per_second:,.0f} a second"


def build(result: "Build") -> Iterator[Line]:
    routing = result.routing
    yield (
        "Board top",
        f"{result.pins.compared:,} replies right through its serial pins, in simulation; "
        f"{result.request_bytes:,} bytes a sample at {result.baud:,} baud",
    )
    yield (
        "Bitstream",
        f"{result.bitstream}: {routing.cells:,} of {routing.cells_available:,} logic cells, "
        f"{routing.fmax_mhz:.1f} MHz against a clock of {result.clock_mhz:g} MHz; "
        "not tried on a board",
    )


def measurements(report: "Report") -> Iterator[Line]:
    area, timing = report.area, report.timing
    counts = f"{area.luts:,} LUTs, {area.flip_flops:,} flip-flops, {area.ram_bits:,} RAM bits"
    share = f"; {timing.device_share:.1%} of the {timing.device}'s LUTs" if timing else ""
    yield "Area", f"{counts} on {report.family}{share}"
    cycles = (
        f"{report.latency} cycle{'s' * (report.latency != 1)}, at an interval of {report.interval}"
    )
    if timing is None:
        yield "Latency", cycles
        yield "Fmax", f"not routed. {report.not_routed}"
        return
    setting = "with the serial link" if report.build else "with a register on every port"
    if timing.router == "router2":
        setting += ", by nextpnr's quick router, which gives up some Fmax"
    yield "Fmax", f"{timing.fmax_mhz:.1f} MHz, routed {setting}"
    yield "Latency", f"{cycles}: {timing.latency_ns:.1f} ns at Fmax"
    yield "AT²", f"{timing.at2:,} LUT·ns²"


def summary(report: "Report") -> Iterator[Line]:
    yield "Design", report.summary
    yield accuracy(report.evaluation)
    yield from verification(report.verification)
    yield from measurements(report)
    stages = (f"{name} {area.luts:,}" for name, area in report.stages.items())
    yield "LUTs by stage", ", ".join(stages)
    if report.build:
        yield from build(report.build)


def html(report: "Report") -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fanin.flow", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    return environment.get_template("report.html.jinja").render(
        report=report,
        accuracy=accuracy(report.evaluation)[1],
        verified=[
            *verification(report.verification),
            *(build(report.build) if report.build else ()),
        ],
        measured=list(measurements(report)),
    )
