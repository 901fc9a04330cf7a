"""Accuracy against area and delay: a model for each budget, kind and family."""

import functools
import hashlib
import itertools
import json
from collections.abc import Iterable
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from fanin import catalogue, modelfile, progress
from fanin.data import Source
from fanin.errors import FaninError, InputError, counted
from fanin.files import PathLike, check_writable, write_files
from fanin.flow import runner
from fanin.flow.choice import route_alone
from fanin.flow.inputs import Numbers, checked_seed, listed_values, whole_numbers
from fanin.flow.sweep.results import Point, Sweep, files, on_front, saved_point
from fanin.flow.train import Recipe, Rows, read_rows
from fanin.fpga.families import FAMILIES
from fanin.fpga.measure import Measurement
from fanin.golden.estimator import check_luts

_MOST_POINTS = 1000


def sweep(
    data: Source,
    output: PathLike,
    *,
    luts: Numbers,
    kind: str | Iterable[str] = "lut",
    family: str | Iterable[str] = "ice40",
    label: str | None = None,
    test: Source | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Sweep:
    """Train, synthesise and route a model for each of ``luts``, ``kind`` and ``family``.

    ``options`` are the others of :func:`train`. Each model is written into the folder ``output``
    as it is finished, and is not made again by a later call with the same rows and options. A
    point that fails is returned with its error. ``scheduler`` is the address of a Dask cluster.
    """
    seed, folder = checked_seed(seed), Path(output)
    check_writable(folder, folder=True)
    budgets = whole_numbers(luts, "--luts") or []
    kinds, families = ({str(name).lower(): 0 for name in listed_values(n)} for n in (kind, family))
    if not 0 < len(budgets) * len(kinds) * len(families) <= _MOST_POINTS:
        raise InputError(
            f"A sweep has 1 to {_MOST_POINTS:,} points, of --luts, --kind and --family"
        )
    for budget in budgets:
        check_luts(budget)
    # The largest go first, so that no core waits long for the last.
    recipes = [
        Recipe.of(kind=kind, family=family, luts=budget, seed=seed, **options)
        for budget, kind, family in itertools.product(budgets[::-1], kinds, families)
    ]
    continuous = {catalogue.design_class(kind).continuous for kind in kinds}
    if len(continuous) > 1:
        raise InputError("One sweep cannot compare classifiers with regressions")
    rows = read_rows(data, label=label, test=test, continuous=continuous.pop(), seed=seed)
    if not len(rows.testing.X):
        raise InputError("There are too few rows to hold any out, so give --test")

    blanks = [_blank(recipe, _digest(rows, options, seed)) for recipe in recipes]
    points = [saved_point(folder, blank) for blank in blanks]
    waiting = [at for at, point in enumerate(points) if point is None]
    if kept := len(points) - len(waiting):
        progress.note(f"Kept {counted(kept, 'point')} that {folder} has already.")
    jobs = [(recipes[at], blanks[at]) for at in waiting]
    work = functools.partial(_measure, rows)
    for at, (point, model) in runner.finished(
        f"Sweeping {counted(len(jobs), 'point')}", work, jobs, scheduler
    ):
        points[waiting[at]] = point
        if model:
            write_files(folder, {point.model: model, point.record: point.as_json()})
    result = Sweep(
        on_front(sorted(filter(None, points), key=lambda p: (p.family, p.kind, p.budget)))
    )
    write_files(folder, files(result))
    return result


def _digest(rows: Rows, options: dict[str, Any], seed: int) -> str:
    """Of all that a point depends on, besides its kind, family and budget."""
    given = sorted((name, repr(value)) for name, value in options.items())
    facts = [metadata.version("fanin"), given, seed, repr(rows.training.schema), rows.source]
    digest = hashlib.sha256(json.dumps(facts).encode())
    for table in rows.training, rows.testing:
        for array in table.X, np.asarray(table.y):
            digest.update(f"{array.shape}{array.dtype}".encode())
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()[:8]


def _blank(recipe: Recipe, digest: str) -> Point:
    """The digest is in the name, so a sweep of other rows overwrites no model."""
    name = f"{recipe.kind}-{recipe.family.name}-{recipe.luts}-{digest}.fanin"
    return Point(recipe.kind, recipe.family.name, recipe.luts or 0, name)


def _measure(rows: Rows, job: tuple[Recipe, Point]) -> tuple[Point, bytes | None]:
    """The point and its model, which goes back as bytes since a worker's files are its own."""
    recipe, point = job
    try:
        model = recipe.train(rows)
        design, saved = model.design, modelfile.dumps(model)
    except (FaninError, MemoryError, OSError) as error:
        return replace(point, error=str(error) or type(error).__name__), None
    luts = model.training.luts if model.training else None
    point = replace(point, evaluation=model.evaluation, luts=luts, latency=design.latency)
    try:
        found = route_alone(design, FAMILIES[point.family], recipe.seed)
    except FaninError as error:
        return replace(point, error=str(error)), saved
    if not isinstance(found, Measurement):
        return replace(point, not_routed=found), saved
    delay = {"fmax_mhz": 1000 / found.period_ns, "latency_ns": design.latency * found.period_ns}
    return replace(
        point, fmax_mhz=round(delay["fmax_mhz"], 2), latency_ns=round(delay["latency_ns"], 2)
    ), saved
