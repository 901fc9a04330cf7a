"""Checks of numeric options. Designs use them too, and must not wait for scikit-learn."""

import math
from numbers import Integral, Real
from typing import Any

from fanin.errors import InputError

MAX_LUTS = 100_000


def check_whole(name: str, value: object, least: int, most: int, *, optional: bool = False) -> None:
    """If it is ``optional``, ``value`` may also be None."""
    if value is None and optional:
        return
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def check_number(
    name: str, value: Any, least: float = 0, most: float = 1e6, *, above: bool = False
) -> None:
    """``value`` must be finite. With ``above``, it may not be ``least`` itself."""
    barred = (math.inf, least) if above else (math.inf,)
    if isinstance(value, Real) and not value < least and value <= most and value not in barred:
        return
    start = f"above {least:g} and up" if above else f"from {least:g}"
    end = "up" if most == math.inf else f"to {most:,.10g}"
    raise InputError(f"{name} must be a number {start} {end}, not {value!r}")


def check_luts(luts: object) -> None:
    check_whole("luts", luts, 1, MAX_LUTS, optional=True)


def check_lut_inputs(lut_inputs: object) -> None:
    if lut_inputs not in (4, 6):
        raise InputError(f"A LUT has 4 or 6 inputs, not {lut_inputs}")
