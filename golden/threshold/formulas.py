"""Beiu's estimates. ``bits`` is his n, ``fan_in`` his Δ and ``groups`` his m; logs are base 2."""

import math
from dataclasses import dataclass
from typing import Self

from fanin.golden.threshold.network import Cost

#: Past this, 2^Δ times the rest of a formula may be too large for a float.
MAX_FAN_IN = 960


@dataclass(frozen=True)
class Estimate:
    """``area`` is in the units of equation 2, and ``depth`` in gates."""

    source: str
    area: float
    depth: float
    at2: float

    @classmethod
    def of(cls, source: str, area: float, depth: float) -> Self:
        return cls(source, area, depth, area * depth**2)


@dataclass(frozen=True)
class Theory:
    """What the paper expects of a design, if it says, and what its gates really add up to."""

    estimate: Estimate | None
    counted: Cost


def comparison_area(bits: int, fan_in: int) -> float:
    """The factor of equation 3 that is not depth."""
    return (
        math.pow(2, fan_in / 2)
        / fan_in
        * (8 * bits * fan_in - 6 * bits - 5 * fan_in)
        / (fan_in - 2)
    )


def ceiling_depth(bits: int, fan_in: int) -> int:
    """⌈(log n − 1) / (log Δ − 1)⌉, in integers, and at least 1."""
    depth = 1
    while 2 * fan_in**depth < bits << depth:
        depth += 1
    return depth


def smooth(bits: int, fan_in: int) -> Estimate:
    """Equation 3."""
    return Estimate.of("equation 3", comparison_area(bits, fan_in), math.log(bits, fan_in))


def with_ceilings(bits: int, fan_in: int) -> Estimate:
    """Equation 3, with the whole depth that is printed after proposition 4."""
    area, depth = comparison_area(bits, fan_in), ceiling_depth(bits, fan_in)
    return Estimate.of("equation 3 with ceilings", area, depth)


def interval_bounds(bits: int, groups: int, fan_in: int) -> Estimate:
    """The area and the depth that are printed after proposition 4, for ``groups`` of 1 or more."""
    last_depth = 1
    while fan_in**last_depth < 2 * groups:
        last_depth += 1
    leaves = 4 * bits * math.pow(2, fan_in) / fan_in
    inner = 5 * max(bits - fan_in, 0) * math.pow(2, fan_in / 2) / (fan_in * (fan_in - 2))
    area = 2 * groups * (leaves + inner) + fan_in * math.ceil((2 * groups - 1) / (fan_in - 1))
    return Estimate.of("proposition 4's bound", area, ceiling_depth(bits, fan_in) + last_depth)
