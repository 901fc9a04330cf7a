"""A kernel machine that labels rows which the table does not have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from fanin.golden.arrays import Integers
from fanin.golden.ntuple.descent import Singles

#: Solving takes the cube of the rows, and a larger table has less need of a teacher.
MOST_ROWS = 6000

_NEIGHBOURS = 20
_RIDGE = 0.1
_WIDTH = 3
_POWER = 4
_TILE = 64


class Teacher:
    """Ridge regression on the classes' indicators, with a Gaussian kernel.

    Its width follows the usual distance between ``neighbours``, which are the nearest other rows
    of each, so that nothing is searched.
    """

    def __init__(self, X: NDArray[Any], y: Integers, classes: int) -> None:
        self._centre = np.median(X, axis=0)
        spread = np.hypot.reduce(X - X.mean(axis=0), axis=0, initial=0) / np.sqrt(len(X))
        self._spread = np.where(spread > 0, spread, 1)
        self._points = self._standard(X)
        self._norms = (self._points**2).sum(axis=1)
        squares = self._squares(self._points)
        np.fill_diagonal(squares, np.inf)
        count = min(_NEIGHBOURS, len(X) - 1)
        nearest = [np.sort(tile.argpartition(count - 1)[:, :count]) for tile in _tiles(squares)]
        self.neighbours: Integers = np.concatenate(nearest)
        near = np.take_along_axis(squares, self.neighbours, axis=1)
        self._gamma = np.float32(1 / (_WIDTH * np.max([np.median(near), 1e-3 * near.max(), 1e-2])))
        kernel = self._kernel(squares)
        np.fill_diagonal(kernel, 1 + _RIDGE)
        factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        indicators = np.eye(classes, dtype=np.float32)[y]
        self._coefficients = linalg.cho_solve(factor, indicators, check_finite=False)

    def _standard(self, X: NDArray[Any]) -> Singles:
        return np.asarray(((X - self._centre) / self._spread).clip(-8, 8), np.float32)

    def _squares(self, points: Singles) -> Singles:
        squares: Singles = (-2 * points) @ self._points.T
        squares += self._norms
        squares += (points**2).sum(axis=1)[:, None]
        return squares

    def _kernel(self, squares: Singles) -> Singles:
        """In place. Held off the denormal numbers, on which a processor crawls."""
        squares *= -self._gamma
        return np.exp(np.clip(squares, -30, 0, out=squares), out=squares)

    def label(self, X: NDArray[Any]) -> Singles:
        """Each class's share of each row, sharpened toward the winner."""
        tiles = _tiles(self._standard(X))
        fits = np.concatenate([self._kernel(self._squares(t)) @ self._coefficients for t in tiles])
        fits = fits.clip(1e-20)
        shares = (fits / fits.max(axis=1, keepdims=True)).clip(1e-4) ** _POWER
        return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)


def _tiles(rows: Singles) -> list[Singles]:
    return [rows[first : first + _TILE] for first in range(0, len(rows), _TILE)]
