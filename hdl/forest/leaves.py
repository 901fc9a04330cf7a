"""The values of a forest's leaves as whole numbers, and how far that can move a sum."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fanin.golden.arrays import Floats, Integers
from fanin.golden.forest.network import Forest

MAX_LEAF_BITS = 24


@dataclass(frozen=True, eq=False)
class Leaves:
    """A value is about ``origin + step * weight``, and a sum over the trees is within ``error``."""

    weights: Integers
    origin: float
    step: float
    error: float

    @classmethod
    def of_votes(cls, forest: Forest, bits: int) -> Self:
        """Probabilities to ``bits`` binary places. No leaf's own winner changes."""
        weights = np.rint(np.ldexp(forest.values, bits)).astype(np.int64)
        winners = forest.values.argmax(axis=1)
        lost = (weights.argmax(axis=1) != winners) | ~weights.any(axis=1)
        weights[lost, winners[lost]] += 1
        if forest.classes == 2:
            weights[:, 0] = (1 << bits) - weights[:, 1]
        return cls._with_error(forest, weights, 0.0, 2.0**-bits)

    @classmethod
    def of_estimates(cls, forest: Forest, bits: int) -> Self:
        """Values in steps of a power of two, of which at most ``2**bits`` span them."""
        step = math.ldexp(1, math.frexp(np.ptp(forest.values))[1] - bits)
        steps = np.rint(forest.values / step)
        weights = (steps - steps.min()).astype(np.int64)
        return cls._with_error(forest, weights, float(steps.min() * step), step)

    @classmethod
    def _with_error(cls, forest: Forest, weights: Integers, origin: float, step: float) -> Self:
        errors = np.abs(origin + step * weights - forest.values).max(axis=1)
        worst: Floats = np.zeros(len(forest.roots))
        np.maximum.at(worst, forest.owners[forest.branches :], errors)
        return cls(weights, origin, step, float(worst.sum()))
