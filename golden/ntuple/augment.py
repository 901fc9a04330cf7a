"""Fresh variations of the training rows, so that tables learn regions and not points."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.descent import Singles
from fanin.golden.ntuple.teacher import Teacher

#: Given row numbers, returns those rows varied, as features × rows, and their targets.
Variation = Callable[[Integers, np.random.Generator], tuple[NDArray[Any], Singles]]

_SAMPLE = 20_000
_NOISE_PER_MARGIN = 0.075
_MOST_NOISE = 0.5
_TOWARD_NEIGHBOUR = 0.8
_SHIFT_PIXELS = 0.33
#: As a share of the picture's side.
_BEND = 0.015
_KNOTS = 4
_TILE = 128


def _indicators(y: Integers, chosen: Integers) -> Singles:
    return np.asarray(np.arange(y.max() + 1)[:, None] == y[chosen], np.float32)


def noise(
    X: NDArray[Any], y: Integers, rng: np.random.Generator, teacher: Teacher | None = None
) -> Variation:
    """Gaussian noise, in proportion to each feature's spread within a class.

    Its level follows the usual distance from a row to the nearest row of another class. With a
    ``teacher`` of these rows, each also moves toward a neighbour, and the teacher labels it.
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

    def vary(chosen: Integers, rng: np.random.Generator) -> tuple[Floats, Singles]:
        varied = sigma * rng.standard_normal((len(chosen), X.shape[1]), np.float32)
        varied += X[chosen]
        if teacher is None:
            targets = _indicators(y, chosen)
        else:
            picks = rng.integers(teacher.neighbours.shape[1], size=len(chosen))
            away = np.subtract(X[teacher.neighbours[chosen, picks]], X[chosen], dtype=np.float64)
            varied += _TOWARD_NEIGHBOUR * rng.random((len(chosen), 1)) * away
            targets = np.ascontiguousarray(teacher.label(varied).T)
        varied += centre
        return _columns(varied, np.arange(len(chosen))), targets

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


def warps(X: NDArray[Any], y: Integers, shape: tuple[int, int], strength: float) -> Variation:
    """Small shifts, turns, stretches, shears and bends of rows that are pictures."""
    rounding = 0.5 if np.array_equal(X[:_SAMPLE], np.floor(X[:_SAMPLE])) else 0.0
    down, across = (np.linspace(0, 1, side) for side in shape)
    knots = np.linspace(0, 1, _KNOTS)
    hats = [np.maximum(1 - (_KNOTS - 1) * np.abs(at[:, None] - knots), 0) for at in (down, across)]
    # Each affine term moves the picture's edge by about as much as the shift.
    affine = np.broadcast_arrays(1.0, 1.6 * (down[:, None] - 0.5), 1.6 * (across - 0.5))
    bends = np.einsum("ri,cj->ijrc", *hats).reshape(-1, *shape)
    modes = strength * np.concatenate(
        [_SHIFT_PIXELS * np.array(affine), _BEND * min(shape) * bends]
    )

    def vary(chosen: Integers, rng: np.random.Generator) -> tuple[NDArray[Any], Singles]:
        amounts = rng.standard_normal((-(-len(chosen) // _TILE), 2, len(modes)))
        motions = np.einsum("tam,mrc->tarc", amounts, modes)
        return _warp(_columns(X, chosen), motions, rounding), _indicators(y, chosen)

    return vary


@njit(cache=True, nogil=True)
def _columns(X: NDArray[Any], chosen: Integers) -> NDArray[Any]:
    """``X[chosen].T``, a tile at a time."""
    columns = np.empty((X.shape[1], len(chosen)), X.dtype)
    for first in range(0, len(chosen), 64):
        tile = X[chosen[first : first + 64]]
        for feature in range(X.shape[1]):
            column = columns[feature, first : first + 64]
            for row in range(len(column)):
                column[row] = tile[row, feature]
    return columns


@njit(cache=True, nogil=True)
def _warp(columns: NDArray[Any], motions: Floats, rounding: float) -> NDArray[Any]:
    """The pictures of a tile move alike, so that the interpolation vectorises across them."""
    _, _, height, width = motions.shape
    varied = np.empty_like(columns)
    for tile in range(len(motions)):
        pictures = slice(_TILE * tile, _TILE * (tile + 1))
        for row in range(height):
            for column in range(width):
                u = min(max(row + motions[tile, 0, row, column], 0.0), height - 1.0)
                v = min(max(column + motions[tile, 1, row, column], 0.0), width - 1.0)
                top, left = int(u), int(v)
                above, below = top * width, min(top + 1, height - 1) * width
                right = min(left + 1, width - 1)
                a, b = columns[above + left, pictures], columns[above + right, pictures]
                c, d = columns[below + left, pictures], columns[below + right, pictures]
                out = varied[row * width + column, pictures]
                for i in range(len(out)):
                    upper = a[i] + (v - left) * (np.float64(b[i]) - a[i])
                    lower = c[i] + (v - left) * (np.float64(d[i]) - c[i])
                    out[i] = upper + (u - top) * (lower - upper) + rounding
    return varied
