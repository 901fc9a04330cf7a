"""One sweep of coordinate descent on the nodes of a classifier, in numba.

The loss is the cross entropy of a softmax on ``sharpness`` times the scores. With one node taken
out, each row has a residual, label minus probability, and firing on that row lowers the loss by
about ``sharpness`` times its residual. So the best table fires on the addresses whose residuals
sum to more than zero, and the best wiring has the largest total of those sums' magnitudes.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Booleans, Floats, Integers

Bits = NDArray[np.uint8]


@njit(cache=True, nogil=True)
def address_rows(by_candidate: Bits, inputs: Integers, address: Bits) -> None:
    """Set ``address`` to what a node with these ``inputs`` sees on every row."""
    address[:] = 0
    for k in range(len(inputs) - 1, -1, -1):
        bit = by_candidate[inputs[k]]
        for row in range(len(address)):
            address[row] += address[row] + bit[row]


@njit(cache=True, nogil=True)
def score_rows(by_candidate: Bits, wiring: Integers, tables: Booleans) -> NDArray[np.int32]:
    """Votes, as classes × rows."""
    scores = np.zeros((len(wiring), by_candidate.shape[1]), np.int32)
    address = np.empty(by_candidate.shape[1], np.uint8)
    for c in range(len(wiring)):
        for n in range(wiring.shape[1]):
            address_rows(by_candidate, wiring[c, n], address)
            score, table = scores[c], tables[c, n]
            for row in range(len(address)):
                score[row] += table[address[row]]
    return scores


@njit(cache=True, nogil=True)
def draw_rows(residual: NDArray[np.float32], phase: float, drawn: Integers) -> float:
    """Fill ``drawn`` by systematic sampling in proportion to ``abs(residual)``.

    Each drawn row then counts as plus or minus one. Returns the residual that one stands for.
    """
    total = 0.0
    for row in range(len(residual)):
        total += abs(residual[row])
    stride = total / len(drawn)
    reached, mark, count = 0.0, phase * stride, 0
    for row in range(len(residual)):
        reached += abs(residual[row])
        while mark < reached and count < len(drawn):
            drawn[count] = row
            count += 1
            mark += stride
    return stride


@njit(cache=True, nogil=True)
def best_rewiring(
    by_row: Bits,
    by_candidate: Bits,
    drawn: Integers,
    residual: NDArray[np.float32],
    inputs: Integers,
    charge: Floats,
    refund: Floats,
) -> tuple[int, int]:
    """The best replacement of one input, as (address bit, candidate), or (-1, 0) if none helps.

    Taking a candidate costs its ``charge``, and giving up address bit k earns ``refund[k]``.
    """
    cells, candidates = 1 << len(inputs), by_row.shape[1]
    # One pass serves every address bit: cells that differ in that bit are merged afterwards.
    totals = np.zeros(cells, np.int16)
    when_true = np.zeros((cells, candidates), np.int16)
    for row in drawn:
        bits = by_row[row]
        cell = 0
        for k in range(len(inputs)):
            cell += bits[inputs[k]] * (1 << k)
        sums = when_true[cell]
        if residual[row] > 0:
            totals[cell] += 1
            for t in range(candidates):
                sums[t] += bits[t]
        else:
            totals[cell] -= 1
            for t in range(candidates):
                sums[t] -= bits[t]

    best_gain, best_bit, best_candidate = 0.0, -1, 0
    merit = np.empty(candidates, np.int32)
    for k in range(len(inputs)):
        merit[:] = 0
        for cell in range(cells):
            if not cell >> k & 1:
                a, b = when_true[cell], when_true[cell | 1 << k]
                total = np.int32(totals[cell] + totals[cell | 1 << k])
                for t in range(candidates):
                    true = np.int32(a[t] + b[t])
                    merit[t] += np.int32(abs(true)) + np.int32(abs(np.int32(total - true)))
        for t in range(candidates):
            gain = merit[t] - merit[inputs[k]] - charge[t] + refund[k]
            if gain > best_gain and t != inputs[k]:
                best_gain, best_bit, best_candidate = gain, k, t
    return best_bit, best_candidate


@njit(cache=True, nogil=True, error_model="numpy")
def refit_class(
    by_row: Bits,
    by_candidate: Bits,
    member: Booleans,
    odds: Floats,
    wiring: Integers,
    tables: Booleans,
    score: NDArray[np.int32],
    users: Integers,
    luts: Integers,
    sharpness: float,
    price: float,
    allowance: int,
    moves: int,
    draws: int,
    phases: Floats,
) -> None:
    """Rewire and refill each node of one class in turn.

    ``odds`` is each row's odds of being in the class, and ``member`` whether it is. ``users``
    counts the address bits on each candidate. A candidate that has none costs ``price`` for each
    of its ``luts``, and all those in use may take ``allowance`` together.
    """
    rows = len(member)
    address = np.empty(rows, np.uint8)
    residual = np.empty(rows, np.float32)
    drawn = np.zeros(draws, np.int64)
    charge = np.empty(len(luts))
    refund = np.empty(wiring.shape[1])
    factor = np.empty(tables.shape[1])
    sums = np.empty(tables.shape[1])
    # The residual is taken half-way between firing and not.
    up, down = np.exp(sharpness / 2), np.exp(-sharpness / 2)
    for n in range(len(wiring)):
        inputs, table = wiring[n], tables[n]
        address_rows(by_candidate, inputs, address)
        for cell in range(len(table)):
            factor[cell] = down if table[cell] else up
        for row in range(rows):
            odds[row] *= factor[address[row]]
            score[row] -= table[address[row]]
        for row in range(rows):
            residual[row] = member[row] - odds[row] / (1 + odds[row])

        for move in range(moves):
            unit = draw_rows(residual, phases[n, move], drawn)
            if unit == 0:
                break
            spare = allowance
            for t in range(len(luts)):
                spare -= luts[t] if users[t] else 0
            for t in range(len(luts)):
                extra = 0 if users[t] else luts[t]
                charge[t] = np.inf if extra > max(spare, 0) else extra * price / unit
            for k in range(len(inputs)):
                refund[k] = luts[inputs[k]] * price / unit if users[inputs[k]] == 1 else 0.0
            k, t = best_rewiring(by_row, by_candidate, drawn, residual, inputs, charge, refund)
            if k < 0:
                break
            users[inputs[k]] -= 1
            users[t] += 1
            inputs[k] = t

        address_rows(by_candidate, inputs, address)
        sums[:] = 0
        for row in range(rows):
            sums[address[row]] += residual[row]
        for cell in range(len(table)):
            table[cell] = sums[cell] > 0
            factor[cell] = up if table[cell] else down
        for row in range(rows):
            odds[row] *= factor[address[row]]
            score[row] += table[address[row]]
