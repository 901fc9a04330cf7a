"""Accuracy against area and delay: a model for each budget, kind and family."""

import functools
import hashlib
import itertools
import pprint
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
from fanin.flow.clock import clocked
from fanin.flow.inputs import Numbers, checked_seed, listed_values, whole_numbers
from fanin.flow.rows import Rows, read_rows
from fanin.flow.sweep.results import Point, Sweep, files, on_front, saved_point
from fanin.flow.train import Recipe
from fanin.fpga.measure import Measurement
from fanin.golden.options import check_luts
from fanin.tools import process

_MOST_POINTS = 1000


def sweep(
    data: Source,
    output: PathLike,
    *,
    luts: Numbers,
    kind: str | Iterable[str] = "lut",
    family: str | Iterable[str] = "ice40",
    label: str | None = None,
    ignore: str | Iterable[str] = (),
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
    shared = _shared_out(options, list(kinds))
    sorts = [
        Recipe.of(kind=kind, family=family, luts=None, seed=seed, **shared[kind])
        for kind, family in itertools.product(kinds, families)
    ]
    # The largest go first, so that no core waits long for the last.
    recipes = [replace(recipe, luts=budget) for budget in budgets[::-1] for recipe in sorts]
    designs = [catalogue.design_class(kind) for kind in kinds]
    if unsupervised := [design.kind for design in designs if design.unsupervised]:
        raise InputError(f"A sweep compares accuracies, and the kind {unsupervised[0]} has none")
    if len({design.continuous for design in designs}) > 1:
        raise InputError("One sweep cannot compare classifiers with regressions")
    rows = read_rows(data, designs[0], label=label, ignore=ignore, test=test, seed=seed)
    if not len(rows.testing.X):
        raise InputError("There are too few rows to hold any out, so give --test")

    digest = _digest(rows)
    blanks = [_blank(recipe, digest) for recipe in recipes]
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


def _shared_out(options: dict[str, Any], kinds: list[str]) -> dict[str, dict[str, Any]]:
    """Each kind's options. One that only some of them take goes to those alone."""
    takes = {kind: set(catalogue.estimator_class(kind)().get_params()) for kind in kinds}
    some = set[str]().union(*takes.values())
    return {
        kind: {name: value for name, value in options.items() if name in own or name not in some}
        for kind, own in takes.items()
    }


def _digest(rows: Rows) -> str:
    facts = [metadata.version("fanin"), rows.training.schema, rows.source]
    digest = hashlib.sha256(repr(facts).encode())
    for table in rows.training, rows.testing:
        for array in table.X, np.asarray(table.y):
            digest.update(f"{array.shape}{array.dtype}".encode())
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()


def _blank(recipe: Recipe, rows: str) -> Point:
    """Its name has a digest of all else that it depends on, so no other sweep overwrites it."""
    facts = pprint.pformat([rows, recipe.settings, recipe.fan_ins, float(recipe.clock or 0)])
    digest = hashlib.sha256(facts.encode()).hexdigest()[:8]
    name = f"{recipe.kind}-{recipe.family.name}-{recipe.luts}-{digest}.fanin"
    return Point(recipe.kind, recipe.family.name, recipe.luts or 0, name)


def _measure(rows: Rows, job: tuple[Recipe, Point]) -> tuple[Point, bytes | None]:
    """The point and its model, which goes back as bytes since a worker's files are its own."""
    (recipe, point), model = job, None
    try:
        model = recipe.train(rows)
        model = clocked(model, recipe.clock, recipe.family, recipe.seed)
        found = route_alone(model.design, recipe.family, recipe.seed)
        if isinstance(found, Measurement):
            point = replace(point, fmax_mhz=round(1000 / found.period_ns, 2))
        else:
            point = replace(point, not_routed=found)
    except Exception as error:
        # Whatever went wrong, the other points go on, unless all have been told to stop.
        process.check_cancelled()
        point = replace(point, error=str(error) if isinstance(error, FaninError) else repr(error))
    return (point, None) if model is None else (point.of(model), modelfile.dumps(model))
