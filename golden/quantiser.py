"""How a real value becomes a code: the one piece that golden models and hardware share."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError

#: Every code up to this width is a float64, so the quantiser's clip is exact.
MAX_WIDTH = 53

_REAL_WIDTH = 8
_QUANTILES = np.linspace(0, 1, 33)
_MAGNITUDE = np.int64(2**63 - 1)


@dataclass(frozen=True)
class Quantiser:
    """``code = clip(floor((x - offset) / scale), 0, 2**width - 1)``, evaluated in float64."""

    width: int
    offset: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_WIDTH:
            raise InputError(f"A quantiser has 1 to {MAX_WIDTH} bits, not {self.width}")
        if not (math.isfinite(self.offset) and 0 < self.scale < math.inf):
            raise InputError(
                "A quantiser needs a finite offset and a finite, positive scale, "
                f"not {self.offset} and {self.scale}"
            )

    @classmethod
    def fit(cls, column: NDArray[Any], bits: int = _REAL_WIDTH) -> Self:
        """The quantiser whose codes cover ``column``.

        Whole numbers keep scale 1. Others get a power-of-two scale and ``bits``, or more where
        outliers or a long tail would otherwise crowd most rows into a few codes.
        """
        low, high = checked_ends(column)
        # Offset 0 lets hardware take raw values, and is kept where it costs one bit at most.
        if 0 <= low <= high - low:
            low = 0.0
        whole = column.dtype.kind in "iub" or bool((column == np.floor(column)).all())
        if low == high or (whole and high - low < 2.0**MAX_WIDTH):
            return cls(max(int(high - low).bit_length(), 1), low)

        # Both the rows and the distinct values must be told apart: most rows may share one value.
        landmarks = [
            np.unique(np.quantile(values, _QUANTILES, method="lower"))
            for values in (column, np.unique(column))
        ]
        scale = math.ldexp(1, max(math.frexp(high - low)[1] - bits, -1074))
        while True:
            offset = math.floor(low / scale) * scale
            fitted = cls(max(int((high - offset) / scale).bit_length(), 1), offset, scale)
            resolved = all(
                len(set(fitted.codes(marks))) >= 0.75 * len(marks) for marks in landmarks
            )
            if resolved or fitted.width >= MAX_WIDTH - 1:
                return fitted
            scale /= 2

    @property
    def top(self) -> int:
        """The largest code."""
        return (1 << self.width) - 1

    def codes(self, values: ArrayLike) -> NDArray[np.int64]:
        """The code of each of ``values``."""
        column = np.ascontiguousarray(values, dtype=np.float64).reshape(-1, 1)
        return quantise(column, [0], [self])[0][:, 0]

    def least(self, codes: ArrayLike) -> NDArray[np.float64]:
        """For each code from 1 up, the least float64 whose code is at least that.

        ``offset + code * scale`` is not always it, because ``x - offset`` rounds.
        """
        wanted = np.atleast_1d(np.asarray(codes, dtype=np.int64))
        found = self.offset + wanted * self.scale
        below = np.nextafter(found, -np.inf)
        if ((self.codes(found) >= wanted) & (self.codes(below) < wanted)).all():
            return found
        far = np.full(wanted.shape, np.inf)
        return least_reaching(lambda values: self.codes(values) >= wanted, -far, far)


def least_reaching(
    reaches: Callable[[NDArray[np.float64]], NDArray[np.bool_]],
    below: NDArray[np.float64],
    above: NDArray[np.float64],
) -> NDArray[np.float64]:
    """By bisection, the least float64 from each of ``below`` to each of ``above`` that reaches."""
    low, high = _order(below.view(np.int64)), _order(above.view(np.int64))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = reaches(_order(middle).view(np.float64))
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return _order(high).view(np.float64)


def checked_ends(column: NDArray[Any]) -> tuple[float, float]:
    """The least and the greatest value, which must leave float64 room for their span."""
    low, high = float(column.min()), float(column.max())
    if max(-low, high) > 1e300:
        raise InputError(f"Values must lie within ±1e300, not {max(low, high, key=abs):g}")
    return low, high


def fit_columns(X: NDArray[Any], bits: int = _REAL_WIDTH) -> tuple[Quantiser, ...]:
    """A quantiser for each column of ``X``."""
    if X.dtype.kind == "f":
        return tuple(Quantiser.fit(np.ascontiguousarray(column), bits) for column in X.T)
    # For whole numbers only the ends matter, and the pixels of a picture mostly share theirs.
    pairs = list(zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True))
    fitted = {pair: Quantiser.fit(np.array(pair)) for pair in set(pairs)}
    return tuple(fitted[pair] for pair in pairs)


def roundest(low: int, high: int) -> int:
    """The code above ``low`` and up to ``high`` with the most trailing zeros.

    A comparison ignores the bits under its constant's trailing zeros, so round cuts are cheap.
    """
    zeros = (low ^ high).bit_length() - 1
    return high >> zeros << zeros


def round_cuts(codes: NDArray[np.int64], count: int) -> list[int]:
    """Up to ``count`` codes that divide ``codes``, each with as many trailing zeros as it can have.

    The range that holds the most rows and values is divided first.
    """
    values, counts = np.unique(codes, return_counts=True)
    before = np.concatenate([[0], np.cumsum(counts)])
    ranges = [(0, 0, len(values))] if len(values) > 1 else []
    cuts: list[int] = []
    while ranges and len(cuts) < count:
        _, start, stop = heapq.heappop(ranges)
        cuts.append(roundest(int(values[start]), int(values[stop - 1])))
        middle = int(np.searchsorted(values, cuts[-1]))
        for a, b in (start, middle), (middle, stop):
            if b - a > 1:
                heapq.heappush(ranges, (-int(before[b] - before[a]) * (b - a), a, b))
    return sorted(cuts)


def _order(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Map float64 bit patterns to integers in the floats' order. It is its own inverse."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


def quantise(
    X: NDArray[Any], columns: Sequence[int], quantisers: Sequence[Quantiser]
) -> tuple[NDArray[np.int64], int]:
    """The codes of the given columns of finite ``X``, and how many values saturated."""
    codes = np.empty((len(X), len(columns)), np.int64)
    offset, scale, top = np.array([(q.offset, q.scale, q.top) for q in quantisers]).T.copy()
    return codes, _quantise(X, np.array(columns, np.uint64), offset, scale, top, codes)


@njit(cache=True, nogil=True, error_model="numpy")
def _quantise(
    X: NDArray[Any],
    columns: NDArray[np.uint64],
    offset: NDArray[np.float64],
    scale: NDArray[np.float64],
    top: NDArray[np.float64],
    codes: NDArray[np.int64],
) -> int:
    saturated = 0
    values = np.empty(len(columns))
    for row in range(len(X)):
        for i in range(len(columns)):
            values[i] = X[row, columns[i]]
        for i in range(len(columns)):
            free = np.floor((values[i] - offset[i]) / scale[i])
            clipped = min(max(free, 0.0), top[i])
            saturated += clipped != free
            codes[row, i] = np.int64(clipped)
    return saturated


def cut_codes(
    quantisers: Sequence[Quantiser], features: NDArray[np.int64], thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The least code that passes each comparison ``x[feature] >= threshold``.

    The comparison on codes then gives the same answer for every finite value.
    """
    cuts = np.empty(len(features), np.int64)
    for feature in np.unique(features):
        quantiser, mine = quantisers[feature], thresholds[features == feature]
        codes = np.floor((mine - quantiser.offset) / quantiser.scale)
        inside = (codes >= 1) & (codes <= quantiser.top)
        if not inside.all() or (quantiser.least(codes) != mine).any():
            raise InputError(
                f"Each threshold on feature {feature} must be the least value of a code from 1 to "
                f"{quantiser.top}, unlike some of {mine.tolist()[:8]}"
            )
        cuts[features == feature] = codes
    return cuts
