"""Measuring many designs on several families. Every step is cached, so a sweep resumes."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from typing import Any

from fanin.flow import runner
from fanin.flow.choice import measure_unpipelined
from fanin.flow.theory.results import Measured, Row
from fanin.fpga.families import Family
from fanin.tools import yowasp
from fanin.tools.process import TimeLimitError


def measure_rows(
    rows: Sequence[Row],
    designs: Mapping[int, Any],
    families: Sequence[Family],
    seed: int,
    scheduler: str | None,
    *,
    flattened: Collection[int] = (),
) -> tuple[tuple[Row, ...], tuple[str, ...]]:
    """``rows`` with the measurements of ``designs``, which are by row, and what went unmeasured.

    Rows may share a design. At the widths ``flattened``, one that has gates is measured both ways.
    """
    owners = {design: rows[at] for at, design in designs.items()}
    jobs = [
        (design, family, kept)
        for family in families
        for kept in (True, False)
        # The largest go first, so that no core waits long for the last.
        for design, row in sorted(owners.items(), key=lambda item: -item[1].bits)
        if kept or (row.counted and row.bits in flattened)
    ]

    results: dict[Any, list[Measured | str]] = {design: [] for design in owners}
    work = functools.partial(_measure, seed)
    found_by_job = runner.results(f"Measuring {len(owners)} circuits", work, jobs, scheduler)
    for (design, _, _), measured in zip(jobs, found_by_job, strict=True):
        results[design].append(measured)
    done = [
        replace(row, measured=tuple(m for m in results[designs[at]] if isinstance(m, Measured)))
        if at in designs
        else row
        for at, row in enumerate(rows)
    ]
    reasons = (m for found in results.values() for m in found if isinstance(m, str))
    return tuple(done), tuple(dict.fromkeys(reasons))


def _measure(seed: int, job: tuple[Any, Family, bool]) -> Measured | str:
    design, family, kept = job
    try:
        found = measure_unpipelined(design, family, seed, flatten=not kept)
    except TimeLimitError as error:
        found = str(error).partition("\n")[0]
    if isinstance(found, str):
        return f"{design.summary}, on {family.name}. {found}"
    figures = found.area, family.unit, round(found.period_ns, 3), round(found.at2, 3)
    return Measured(family.name, kept, found.device, *figures)


def tool_versions(families: Sequence[Family]) -> dict[str, str]:
    routers = [family.router.nextpnr for family in families if family.router]
    tools = [yowasp.YOSYS, *routers] if families else []
    return {"fanin": metadata.version("fanin")} | {tool.name: tool.version for tool in tools}
