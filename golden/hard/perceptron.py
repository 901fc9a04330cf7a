"""One unit with few, small, whole weights, found by local search among the integers.

A sum takes few values, so one pass over the rows counts them by sum and by input, and those counts
give the loss after every possible change to one weight and the bias. Losses are whole numbers, so
that no choice depends on rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Booleans, Floats, Integers

#: A power of two is one bit in one column of an adder.
WEIGHTS = (0, 1, -1, 2, -2, 4, -4)
MOST_INPUTS = 64

# What a step of 1 in the sum adds to the logit.
_GAIN = 0.7
_ROW = 2**12
_REACH = 1024
_MARGINS = np.arange(-_REACH, _REACH) + 0.5
_LOGISTIC = np.logaddexp(0, -_GAIN * _MARGINS)
_SIGMOID = -np.expm1(-_LOGISTIC)
_STEP = (_MARGINS < 0) + _SIGMOID / 64


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Fires if ``bits @ weights + bias`` is 0 or more."""

    weights: Integers | Floats
    bias: float

    def fires(self, bits: NDArray[Any]) -> Booleans:
        read = np.flatnonzero(self.weights)
        return np.asarray(bits[:, read] @ self.weights[read] + self.bias >= 0)


def sparse_perceptron(
    bits: NDArray[np.uint8], targets: Booleans, price: float, rng: np.random.Generator
) -> Perceptron:
    """A unit that makes few errors, where each connection costs as much as ``price`` of them.

    The count of errors has too many local minima to descend. So the search starts from a logistic
    fit, and goes on under a sigmoid, which gives up on rows that are far wrong. If errors are left,
    it starts again from an AND around one row, which finds what no input shows alone.
    """
    ones = int(targets.sum())
    if ones in (0, len(targets)):
        return Perceptron(np.zeros(bits.shape[1], np.int64), -(not ones))

    def descend(unit: Perceptron, loss: Floats, lift: float = 1) -> tuple[int, Perceptron]:
        losses = np.rint(_ROW * np.array([loss[::-1], lift * loss])).astype(np.int64)
        weights, charge = unit.weights.astype(np.int64), max(round(_ROW * price), 1)
        cost, bias = _descend(bits, targets, losses, charge, weights, int(unit.bias))
        return cost, Perceptron(weights, bias)

    def settle(unit: Perceptron) -> tuple[int, Perceptron]:
        cost, unit = descend(unit, _SIGMOID)
        return (cost, unit) if price else descend(unit, _STEP)

    # A daughter has few rows to fire on, and would be content never to fire.
    lift = max(len(targets) / ones - 1, 1) ** 0.5
    found = [settle(descend(Perceptron(np.zeros(bits.shape[1]), 0), _LOGISTIC, lift)[1])]
    if (found[0][1].fires(bits) != targets).sum() > min(ones, len(targets) - ones) / 2:
        corner = _corner(bits, targets, int(rng.choice(np.flatnonzero(targets))))
        found += [settle(corner), *([] if price else [descend(corner, _STEP)])]
    return min(found, key=lambda pair: pair[0])[1]


def _corner(bits: NDArray[np.uint8], targets: Booleans, row: int) -> Perceptron:
    """An AND that fires on ``row``, and on no row that should be off and can be told from it."""
    weights, alike = np.zeros(bits.shape[1], np.int64), bits == bits[row]
    kept, unwanted = alike[targets], alike[~targets]
    for _ in range(MOST_INPUTS):
        merits = kept.sum(axis=0) * (~unwanted).sum(axis=0)
        if not merits[at := merits.argmax()]:
            break
        weights[at] = max(WEIGHTS) if bits[row, at] else min(WEIGHTS)
        kept, unwanted = kept[kept[:, at]], unwanted[unwanted[:, at]]
    return Perceptron(weights, max(WEIGHTS) // 2 - 1 - int(weights[weights > 0].sum()))


@njit(cache=True, nogil=True)
def _descend(
    bits: NDArray[np.uint8],
    targets: Booleans,
    losses: Integers,
    price: int,
    weights: Integers,
    bias: int,
) -> tuple[int, int]:
    """Change ``weights`` while that lowers the cost. Returns that cost, and the bias.

    When no change to one weight helps, each input in turn is tried in exchange for another.
    """
    sums = np.zeros(len(bits), np.int64)
    for read in np.flatnonzero(weights):
        sums += weights[read] * bits[:, read]
    cost, untried = 2**62, np.ones(len(weights), np.bool_)
    while True:
        trial, trial_sums, barred = weights.copy(), sums.copy(), -1
        found, at, weight, moved = _best_change(bits, targets, losses, price, trial, sums, bias, -1)
        while found >= cost:
            left = np.flatnonzero(untried & (weights != 0))
            if not len(left):
                return cost, bias
            barred, trial = left[0], weights.copy()
            untried[barred], trial[barred] = False, 0
            trial_sums = sums - weights[barred] * bits[:, barred]
            found, at, weight, moved = _best_change(
                bits, targets, losses, price, trial, trial_sums, bias + weights[barred] // 2, barred
            )
        sums = trial_sums + (weight - trial[at]) * bits[:, at]
        trial[at] = weight
        weights[:], cost, bias = trial, found, moved


@njit(cache=True, nogil=True)
def _best_change(
    bits: NDArray[np.uint8],
    targets: Booleans,
    losses: Integers,
    price: int,
    weights: Integers,
    sums: Integers,
    bias: int,
    barred: int,
) -> tuple[int, int, int, int]:
    """The least cost after a change to one weight and the bias: that, the input, and both values.

    ``losses[target, _REACH + sum + bias]`` is a row's loss.
    """
    low, inputs = sums.min(), len(weights)
    span = sums.max() - low + 1
    rows, set_rows = np.zeros((2, span), np.int64), np.zeros((2, span, inputs), np.int32)
    for row in range(len(bits)):
        rows[int(targets[row]), sums[row] - low] += 1
        counts, pattern = set_rows[int(targets[row]), sums[row] - low], bits[row]
        for at in range(inputs):
            counts[at] += pattern[at]
    # With every sum moved by a shift: the loss of all rows, and of those in which an input is set.
    far = 2 * max(WEIGHTS) + 2
    whole, part = np.zeros(2 * far + 1, np.int64), np.zeros((2 * far + 1, inputs), np.int64)
    for target, value in np.argwhere(rows):
        for shift in range(2 * far + 1):
            place = min(max(_REACH + low + value + bias + shift - far, 0), 2 * _REACH - 1)
            loss, counts, total = losses[target, place], set_rows[target, value], part[shift]
            whole[shift] += loss * rows[target, value]
            for at in range(inputs):
                total[at] += loss * counts[at]
    read = np.count_nonzero(weights)
    best = (2**62, 0, 0, bias)
    for at in range(inputs):
        for weight in WEIGHTS:
            change, after = weight - weights[at], read + (weight != 0) - (weights[at] != 0)
            if after > MOST_INPUTS or (at == barred and weight):
                continue
            for shift in range(far + min(-change, 0) - 2, far + max(-change, 0) + 3):
                cost = whole[shift] - part[shift, at] + part[shift + change, at] + price * after
                if cost < best[0]:
                    best = (cost, at, weight, bias + shift - far)
    return best
