"""What a sweep found, and the files that say so."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from fanin import modelfile
from fanin.flow import render
from fanin.flow.export import as_json
from fanin.model import Evaluation, Measured, Model, Residuals


@dataclass(frozen=True)
class Point:
    """``model`` is a file in the sweep's folder. What was not measured is None.

    A point is on a front if no other of its family is as good on both counts and better on one.
    """

    kind: str
    family: str
    budget: int
    model: str
    evaluation: Measured | None = None
    luts: int | None = None
    latency: int | None = None
    fmax_mhz: float | None = None
    latency_ns: float | None = None
    not_routed: str | None = None
    error: str | None = None
    area_front: bool = False
    delay_front: bool = False

    @property
    def score(self) -> float | None:
        """Accuracy, or for a regression the RMS error."""
        if isinstance(self.evaluation, Residuals):
            return self.evaluation.rmse
        return self.evaluation.accuracy if isinstance(self.evaluation, Evaluation) else None

    @property
    def record(self) -> str:
        return self.model.removesuffix(".fanin") + ".json"

    def of(self, model: Model) -> Self:
        """With the figures that follow from its model."""
        latency = model.design.latency
        return replace(
            self,
            evaluation=model.evaluation,
            luts=model.training.luts if model.training else None,
            latency=latency,
            latency_ns=round(1000 * latency / self.fmax_mhz, 2) if self.fmax_mhz else None,
        )

    def as_json(self) -> str:
        return as_json(asdict(self))


def saved_point(folder: Path, blank: Point) -> Point | None:
    """What an earlier sweep found, if it succeeded and both its files are whole."""
    try:
        saved = TypeAdapter(Point).validate_json((folder / blank.record).read_bytes())
        routed = replace(blank, fmax_mhz=saved.fmax_mhz, not_routed=saved.not_routed)
        return saved if saved == routed.of(modelfile.load(folder / blank.model)) else None
    except OSError, ValueError:
        return None


def on_front(points: Sequence[Point]) -> tuple[Point, ...]:
    def unbeaten(point: Point, cost: Callable[[Point], float | None]) -> bool:
        def figures(each: Point) -> Any:
            if each.score is None or cost(each) is None:
                return None
            return cost(each), each.score if isinstance(each.evaluation, Residuals) else -each.score

        mine = figures(point)
        rivals = filter(None, (figures(each) for each in points if each.family == point.family))
        return bool(mine) and not any(
            a <= mine[0] and b <= mine[1] and (a, b) != mine for a, b in rivals
        )

    return tuple(
        replace(
            point,
            area_front=unbeaten(point, lambda each: each.luts),
            delay_front=unbeaten(point, lambda each: each.latency_ns),
        )
        for point in points
    )


@dataclass(frozen=True)
class Sweep:
    """Every point, by family, kind and budget. Those that ``failed`` have an ``error``."""

    points: tuple[Point, ...]

    @property
    def failed(self) -> tuple[Point, ...]:
        return tuple(point for point in self.points if point.error)

    def lines(self) -> Iterator[render.Line]:
        for point in self.points:
            title = f"{point.kind}, {point.family}, {point.budget:,}"
            if point.error:
                yield title, "FAILED. " + point.error.partition("\n")[0]
                continue
            delay = (
                f", {point.latency_ns:.0f} ns at {point.fmax_mhz:.0f} MHz" if point.fmax_mhz else ""
            )
            front = "; on the front" * (point.area_front or point.delay_front)
            yield (
                title,
                f"{render.accuracy(point.evaluation)[1]}; {point.luts:,} LUTs{delay}{front}",
            )

    def _repr_html_(self) -> str:
        return render.framed(files(self)["sweep.html"])


def files(sweep: Sweep) -> dict[str, str]:
    from fanin.flow.sweep.figure import plot

    continuous = any(isinstance(point.evaluation, Residuals) for point in sweep.points)
    measured = next((point.evaluation for point in sweep.points if point.evaluation), None)
    page = render.page(
        "sweep/sweep.html.jinja",
        sweep=sweep,
        continuous=continuous,
        measured=measured,
        plot=measured and plot(sweep.points, continuous=continuous),
    )
    return {"sweep.html": page, "sweep.json": as_json(asdict(sweep)), "sweep.csv": _table(sweep)}


def _table(sweep: Sweep) -> str:
    """The reasons, which may quote the user's text, are left to the other two files."""
    columns = [
        "kind",
        "family",
        "budget",
        "accuracy",
        "balanced_accuracy",
        "rmse",
        "luts",
        "latency",
    ]
    columns += ["fmax_mhz", "latency_ns", "area_front", "delay_front", "failed", "model"]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for point in sweep.points:
        made = {
            "failed": bool(point.error),
            "model": point.model if point.luts is not None else None,
        }
        writer.writerow(vars(point) | (vars(point.evaluation) if point.evaluation else {}) | made)
    return text.getvalue()
