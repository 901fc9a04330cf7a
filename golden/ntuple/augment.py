"""Fresh variations of the training rows, so that tables learn regions and not points."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers

#: Given row numbers and a strength near 1, returns those rows, varied.
Variation = Callable[[Integers, float], NDArray[Any]]

_SAMPLE = 20_000
_NOISE_PER_MARGIN = 0.1
_MOST_NOISE = 0.7
_SHIFT_PIXELS = 0.25


def noise(X: NDArray[Any], y: Integers, rng: np.random.Generator) -> Variation:
    """Gaussian noise, in proportion to each feature's spread within a class.

    Its level follows the usual distance from a row to the nearest row of another class.
    """
    sample = rng.permutation(len(X))[: min(_SAMPLE, 2**24 // X.shape[1])]
    rows, labels = X[sample].astype(np.float64), y[sample]
    deviation = np.empty_like(rows)
    for label in np.unique(labels):
        members = rows[labels == label]
        deviation[labels == label] = np.abs(members - np.median(members, axis=0))
    # A capped mean deviation shrugs off outliers, and unlike a median is not 0 on sparse features.
    spread = 1.3 * np.minimum(deviation, np.quantile(deviation, 0.95, axis=0)).mean(axis=0)
    sigma = spread * min(_NOISE_PER_MARGIN * _margin(rows, labels, spread), _MOST_NOISE)
    # Codes round down, so a whole number sits on the edge of its code. Start from the middle.
    centre = 0.5 * (rows == np.floor(rows)).all(axis=0)

    def vary(chosen: Integers, strength: float) -> Floats:
        varied = rng.standard_normal((len(chosen), X.shape[1]))
        varied *= strength * sigma
        varied += centre
        varied += X[chosen]
        return varied

    return vary


def _margin(rows: Floats, labels: Integers, spread: Floats) -> float:
    """The median distance, in spreads, from a row to the nearest row of another class."""
    varying = spread > 0
    points = (rows - np.median(rows, axis=0))[:, varying] / spread[varying]
    points = points.clip(-1e6, 1e6)
    norms = (points**2).sum(axis=1)
    squares = norms[:256, None] + norms - 2 * points[:256] @ points.T
    squares[labels[:256, None] == labels] = np.inf
    # Rounding hides the last bits, which depend on how the product was split between threads.
    return round(float(np.sqrt(max(np.median(squares.min(axis=1)), 0))), 2)


def warps(X: NDArray[Any], shape: tuple[int, int], rng: np.random.Generator) -> Variation:
    """Small shifts, turns, stretches and shears of rows that are pictures."""
    height, width = shape
    # Each term moves the picture's edge by about the same distance.
    spread = _SHIFT_PIXELS * np.array([1, 1.6 / height, 1.6 / width] * 2)
    rounding = 0.5 if np.array_equal(X[:_SAMPLE], np.floor(X[:_SAMPLE])) else 0.0

    def vary(chosen: Integers, strength: float) -> NDArray[Any]:
        motions = strength * spread * rng.standard_normal((len(chosen), 6))
        varied = np.empty((len(chosen), X.shape[1]), X.dtype)
        _warp(X, chosen, height, width, motions, rounding, varied)
        return varied

    return vary


@njit(cache=True, nogil=True)
def _warp(
    X: NDArray[Any],
    chosen: Integers,
    height: int,
    width: int,
    motions: Floats,
    rounding: float,
    varied: NDArray[Any],
) -> None:
    for i in range(len(chosen)):
        picture, motion, out = X[chosen[i]], motions[i], varied[i]
        for row in range(height):
            for column in range(width):
                down, across = row - (height - 1) / 2, column - (width - 1) / 2
                u = row + motion[0] + motion[1] * down + motion[2] * across
                v = column + motion[3] + motion[4] * down + motion[5] * across
                u, v = min(max(u, 0.0), height - 1.0), min(max(v, 0.0), width - 1.0)
                top, left = int(u), int(v)
                above, below = top * width, min(top + 1, height - 1) * width
                right = min(left + 1, width - 1)
                a, b = float(picture[np.uint64(above + left)]), picture[np.uint64(above + right)]
                c, d = float(picture[np.uint64(below + left)]), picture[np.uint64(below + right)]
                upper, lower = a + (v - left) * (b - a), c + (v - left) * (d - c)
                out[row * width + column] = upper + (u - top) * (lower - upper) + rounding
