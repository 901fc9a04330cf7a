"""Setting a design's pipeline depth for a clock."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

from fanin import progress
from fanin.errors import FitError, InputError
from fanin.flow.choice import route_alone
from fanin.fpga.families import Family
from fanin.hdl.design import Design
from fanin.hdl.pipeline import PlannedDesign
from fanin.model import Model


def check_frequency(mhz: object) -> None:
    if not (isinstance(mhz, Real) and 0 < float(mhz) < math.inf):
        raise InputError(f"--clock is a frequency in MHz, above 0, not {mhz!r}")


def check_clock(mhz: object, design_class: type[Design]) -> None:
    check_frequency(mhz)
    if not issubclass(design_class, PlannedDesign):
        raise InputError(f"The kind {design_class.kind} has a fixed pipeline, and takes no --clock")


def clocked(model: Model, mhz: float | None, family: Family, seed: int) -> Model:
    """Registers take no LUTs, so a model's area stands at any depth."""
    if mhz is None:
        return model
    return replace(model, design=pipelined_for(model.design, family, mhz, seed))


def pipelined_for(design: Any, family: Family, mhz: float, seed: int) -> Any:
    """``design`` in the fewest cycles that route at ``mhz``, as ``report`` routes it.

    The family's usual delays decide alone where there is no router.
    """
    check_clock(mhz, type(design))
    if not family.devices:
        depths, at = _depths(design, family, mhz)
        if mhz > (most := 1000 / sum(family.usual_delays)):
            raise FitError(
                f"With a register after every LUT the core may reach {most:.0f} MHz on "
                f"{family.name}, short of {mhz:g}. Give a lower --clock."
            )
        progress.note(f"{family.name} is not routed, so the depth for {mhz:g} MHz is an estimate.")
        return replace(design, logic_depth=depths[at])

    def fmax(trial: Design) -> float:
        found = route_alone(trial, family, seed)
        if isinstance(found, str):
            raise FitError(f"The core cannot be routed to try its clock. {found}")
        return 1000 / found.period_ns

    best, reached = fewest_cycles(design, family, mhz, fmax)
    if reached < mhz:
        raise FitError(
            f"With a register after every LUT the core routes at {reached:.0f} MHz on "
            f"{family.name}, short of {mhz:g}. Give a lower --clock."
        )
    return best


def fewest_cycles(
    design: Any, family: Family, mhz: float, fmax: Callable[[Design], float]
) -> tuple[Any, float]:
    """``design`` in the fewest cycles whose ``fmax`` is ``mhz``, or else in the most, and that."""
    depths, at = _depths(design, family, mhz)
    reached: dict[int, float] = {}
    while 0 <= at < len(depths) and at not in reached:
        reached[at] = fmax(replace(design, logic_depth=depths[at]))
        at += 1 if reached[at] >= mhz else -1
    at = max((at for at, found in reached.items() if found >= mhz), default=0)
    return replace(design, logic_depth=depths[at]), reached[at]


def _depths(design: Any, family: Family, mhz: float) -> tuple[list[int], int]:
    """The depths that are worth a try, and which of them the family's usual delays suggest."""
    levels = max(len(design.plan.levels()), 1)
    # For each number of cycles, the least depth spreads the levels most evenly.
    depths = sorted({-(-levels // cycles) for cycles in range(1, levels + 1)})
    register_ns, level_ns = family.usual_delays
    return depths, max(sum(register_ns + depth * level_ns <= 1000 / mhz for depth in depths) - 1, 0)
