"""Measuring designs on a family, and choosing by AT² among those that do the same job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fanin import progress
from fanin.data.whole import whole_number
from fanin.errors import FitError
from fanin.flow.export import core_verilog
from fanin.fpga.families import Family
from fanin.fpga.measure import Measurement, measure
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import Design
from fanin.tools import process

#: A number, ``"auto"``, or None for the size of the family's LUT.
FanIn = int | str | None

_TRIED = (3, 4, 5, 6, 7, 8)


def fan_ins(fan_in: FanIn, family: Family) -> Sequence[int]:
    """The fan-ins that the option allows."""
    if fan_in is None:
        return [family.lut_inputs]
    return _TRIED if fan_in == "auto" else [whole_number(fan_in, "A fan-in other than auto")]


def route_alone(
    design: Design, family: Family, seed: int, *, flatten: bool = False
) -> Measurement | str:
    return measure(design, synthesise(core_verilog(design), family, flatten=flatten), seed)


def measure_unpipelined(
    design: Any, family: Family, seed: int, *, flatten: bool = False
) -> Measurement | str:
    """The design with no pipeline, where that is an option, so that its delay is one period."""
    plain = replace(design, logic_depth=None) if getattr(design, "logic_depth", None) else design
    return route_alone(plain, family, seed, flatten=flatten)


def least_at2[D: Design](designs: Sequence[D], family: Family, seed: int) -> D:
    """The best of these threshold designs, or the first of those that tie."""
    costs = [design.theory.counted for design in designs if design.theory]
    if not (family.devices or family.liberty):
        # With no router there is no delay to measure. A gate that fits a LUT is one, so count.
        fitting = [at for at, cost in enumerate(costs) if cost.largest_fan_in <= family.lut_inputs]
        return designs[min(fitting, key=lambda at: costs[at].size * costs[at].depth ** 2)]
    if len(set(costs)) == 1:
        return designs[0]
    with progress.step(f"Measuring {len(designs)} circuits on {family.name}", len(designs)) as step:
        found = process.each(lambda d: measure_unpipelined(d, family, seed), designs, step)
    scores = {at: m.at2 for at, m in enumerate(found) if isinstance(m, Measurement)}
    if not scores:
        raise FitError(f"No fan-in could be measured, so give one. {found[0]}")
    return designs[min(scores, key=scores.__getitem__)]
