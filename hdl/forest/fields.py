"""Input fields for thresholds that were chosen with no thought of hardware.

A field's codes stand for multiples of a power of two, and a comparison passes from the first
multiple that reaches its threshold. So only a value that lies between those two can go wrong.
"""

import decimal
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.quantiser import MAX_WIDTH, Quantiser

MAX_INPUT_BITS = MAX_WIDTH - 1
#: Any decimal of this many significant digits takes the right branch.
DIGITS = 7


def cuts_of(quantiser: Quantiser, thresholds: Floats) -> Integers:
    """The least code that stands for a value which reaches each threshold."""
    offset, scale = quantiser.offset, quantiser.scale
    cuts = np.ceil(thresholds / scale) - offset / scale
    inside = ((cuts >= 1) & (cuts <= quantiser.top)).all()
    if math.frexp(scale)[0] != 0.5 or offset % scale or not inside:
        raise InputError(
            "A field must count in multiples of a power of two, on both sides of each threshold, "
            f"unlike {quantiser} with {thresholds.tolist()[:8]}"
        )
    return np.asarray(cuts, np.int64)


def field_for(
    column: NDArray[Any], thresholds: Floats, *, whole: bool, most_bits: int | None
) -> Quantiser:
    """The narrowest field that covers ``column`` and puts likely values on the right side.

    Those are the whole numbers, if it is ``whole``. Otherwise they are the column's own values,
    every float32 and every short decimal. If ``most_bits`` are too few, it has that many.
    """
    values = np.unique(column).astype(np.float64)
    above = np.searchsorted(values, thresholds)
    seen = values.take([above - 1, above], mode="clip")
    likely = seen if whole else np.vstack([seen, *_neighbours(thresholds)])

    def keeps(field: Quantiser, beside: Floats) -> bool:
        passed = field.codes(beside).reshape(beside.shape) >= cuts_of(field, thresholds)
        return bool((passed == (beside >= thresholds)).all())

    def narrowest(covered: Floats) -> Quantiser:
        for field in _grids(covered, thresholds, whole, most_bits or MAX_INPUT_BITS):
            if field.scale == 1 if whole else keeps(field, likely):
                break
        return field

    field = narrowest(values[[0, -1]])
    if most_bits or keeps(field, seen):
        return field
    # Far outliers leave no bits for the rest. They pass the same comparisons if they saturate.
    return narrowest(thresholds)


def _neighbours(thresholds: Floats) -> Iterator[NDArray[Any]]:
    """The float32 values and the short decimals on either side of each threshold."""
    most = np.finfo(np.float32).max
    single = thresholds.clip(-most, most).astype(np.float32)
    yield from (single, np.nextafter(single, -most), np.nextafter(single, most))
    for rounding in decimal.ROUND_FLOOR, decimal.ROUND_CEILING:
        rounded = decimal.Context(DIGITS, rounding).create_decimal_from_float
        yield np.array([float(rounded(threshold)) for threshold in thresholds.tolist()])


def _grids(covered: Floats, thresholds: Floats, whole: bool, most_bits: int) -> Iterator[Quantiser]:
    """Ever finer fields that hold ``covered``, with a code on either side of each threshold."""
    low = min(covered.min().item(), math.nextafter(thresholds.min(), -math.inf))
    high, last = covered.max().item(), thresholds.max().item()
    span = max(high, last) - low
    # Offset 0 lets hardware take raw values, and is kept where it costs one bit at most.
    if 0 <= low <= span:
        low, span = 0.0, low + span
    scale = math.ldexp(1, math.frexp(max(span, whole))[1])
    while scale:
        first = math.floor(low / scale)
        width = (max(math.floor(high / scale), math.ceil(last / scale)) - first).bit_length()
        if width > most_bits:
            return
        yield Quantiser(width, first * scale, scale)
        scale /= 2
