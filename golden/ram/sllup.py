"""The single-layer lookup perceptron: weights that LMS trains (equations 11, 12, 22 and 23)."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.ram.codes import Addresses, Lattice
from fanin.golden.ram.kernels import KERNELS, heights
from fanin.golden.ram.network import RamRegression


@dataclass(frozen=True, eq=False)
class Sllup(RamRegression):
    """The estimate is ``baseline + Σ w·φ``, where the sum is over ``Σ φ`` if ``normalised``.

    φ is 1 where there is no ``kernel``. Learning adds ``2 ** step_exponent · error · φ`` to each
    weight that was addressed, and holds it within ``limits`` if there are any.
    """

    TABLES: ClassVar[tuple[str, ...]] = ("weights",)

    weights: Floats
    baseline: float
    step_exponent: int
    kernel: str | None = None
    normalised: bool = False
    limits: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights.ndim != 2 or abs(self.step_exponent) > 200:
            raise InputError("Weights are nodes × entries, and a step is within 2^±200")
        code = self.addressing.code
        if self.kernel is None:
            if self.normalised:
                raise InputError("Only a kernel can be normalised, so name one")
        elif self.kernel not in KERNELS:
            raise InputError(f"A kernel is {', '.join(KERNELS)} or none, not {self.kernel!r}")
        elif not (isinstance(code, Lattice) and code.boxes):
            raise InputError("A kernel needs cells that are boxes, which only the code cmac has")

    def heights(self, X: NDArray[Any]) -> tuple[Floats, Floats]:
        """φ as nodes × rows, and what each row's sum is divided by."""
        found = heights(self.addressing, self.kernel, X)
        return found, found.sum(axis=0) if self.normalised else np.ones(len(X))

    def _step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats:
        """The estimate, as one column."""
        return (self.baseline + self._presenter(X, y)(np.arange(len(X)), learns))[:, None]

    def train(self, X: NDArray[Any], y: Floats, epochs: int, rng: np.random.Generator) -> None:
        """Learn all the rows ``epochs`` times, in a new order each time."""
        parts = list(self.addressing.batches(X))
        whole = self._presenter(X, y) if len(parts) == 1 else None
        for _ in range(epochs):
            order = rng.permutation(len(X))
            if whole:
                whole(order, np.ones(len(X), bool))
            for rows in () if whole else parts:
                self.learn(X[order[rows]], y[order[rows]])

    def _presenter(
        self, X: NDArray[Any], y: NDArray[Any]
    ) -> Callable[[Integers, Booleans], Floats]:
        """Presents these rows in a given order. Their addresses are worked out once."""
        targets = np.clip(y.astype(np.float64), self.low, self.high) - self.baseline
        found, divisors = self.heights(X)
        addresses, found = map(np.ascontiguousarray, (self.addressing.addresses(X).T, found.T))
        rule = 2.0**self.step_exponent, *(self.limits or (-math.inf, math.inf))
        return functools.partial(_lms, self.weights, addresses, found, divisors, targets, *rule)


@njit(cache=True, nogil=True)
def _lms(
    weights: Floats,
    addresses: Addresses,
    heights: Floats,
    divisors: Floats,
    targets: Floats,
    step: float,
    least: float,
    most: float,
    order: Integers,
    learns: Booleans,
) -> Floats:
    sums = np.empty(len(targets))
    for row in order:
        total = 0.0
        for k in range(len(weights)):
            total += weights[k, addresses[row, k]] * heights[row, k]
        sums[row] = total / divisors[row]
        if learns[row]:
            correction = step * (targets[row] - sums[row])
            for k in range(len(weights)):
                moved = weights[k, addresses[row, k]] + correction * heights[row, k]
                weights[k, addresses[row, k]] = min(max(moved, least), most)
    return sums
