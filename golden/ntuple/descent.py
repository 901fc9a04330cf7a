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

# Residuals are whole multiples of 1 / _ONE, so their sums are exact in any order.
_ONE = 2.0**30


@njit(cache=True, nogil=True)
def address_rows(by_candidate: Bits, inputs: Integers, address: Bits) -> None:
    """Set ``address`` to what a node with these ``inputs`` sees on every row."""
    address[:] = 0
    for k in range(len(inputs) - 1, -1, -1):
        bit = by_candidate[inputs[k]]
        for row in range(len(address)):
            address[row] += address[row] + bit[row]


@njit(cache=True, nogil=True)
def _as_word(table: Booleans) -> np.uint64:
    """A table as one word. Shifting it vectorises, where indexing the table does not."""
    word = np.uint64(0)
    for cell in range(len(table)):
        word |= np.uint64(table[cell]) << np.uint64(cell)
    return word


@njit(cache=True, nogil=True)
def score_rows(by_candidate: Bits, wiring: Integers, tables: Booleans) -> NDArray[np.int32]:
    """Votes, as classes × rows."""
    scores = np.zeros((len(wiring), by_candidate.shape[1]), np.int32)
    address = np.empty(by_candidate.shape[1], np.uint8)
    for c in range(len(wiring)):
        for n in range(wiring.shape[1]):
            address_rows(by_candidate, wiring[c, n], address)
            score, word = scores[c], _as_word(tables[c, n])
            for row in range(len(address)):
                score[row] += np.int32(word >> np.uint64(address[row]) & np.uint64(1))
    return scores


@njit(cache=True, nogil=True)
def draw_rows(residual: NDArray[np.int32], phase: float, drawn: Integers) -> float:
    """Fill ``drawn`` by systematic sampling in proportion to ``abs(residual)``.

    Each drawn row then counts as plus or minus one. Returns the residual that one stands for.
    """
    total = 0
    for row in range(len(residual)):
        total += abs(residual[row])
    if total == 0:
        return 0.0
    # Each row marks where its run of draws starts, with no branch to mispredict. A row that gets
    # no draw is overwritten by the next.
    starts, density, reached = np.zeros(len(drawn) + 2, np.int64), len(drawn) / total, 0
    for row in range(len(residual)):
        starts[np.uint64(int(reached * density + phase))] = row
        reached += abs(residual[row])
    for draw in range(len(drawn)):
        drawn[draw] = starts[draw] = max(starts[draw], starts[max(draw - 1, 0)])
    return total / len(drawn)


@njit(cache=True, nogil=True)
def best_rewiring(
    by_row: Bits,
    drawn: Integers,
    residual: NDArray[np.int32],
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
    of its ``luts``, and all those in use may take ``allowance`` together. A node gets up to
    ``moves`` new inputs, chosen on ``draws`` rows. ``phases`` has a random number for each node.
    """
    rows = len(member)
    address = np.empty(rows, np.uint8)
    residual = np.empty(rows, np.int32)
    drawn = np.empty(draws, np.int64)
    charge = np.empty(len(luts))
    refund = np.empty(wiring.shape[1])
    # Four sets of sums, so that neighbouring rows with one address do not wait for each other.
    sums = np.empty((4, tables.shape[1]), np.int64)
    # The residual is taken half-way between firing and not.
    up, down = np.exp(sharpness / 2), np.exp(-sharpness / 2)
    for n in range(len(wiring)):
        inputs, table = wiring[n], tables[n]
        address_rows(by_candidate, inputs, address)
        _shift_votes(address, _as_word(table), -1, down, up, score, odds)
        for row in range(rows):
            residual[row] = np.int32(_ONE * (member[row] - odds[row] / (1 + odds[row])))

        unit = draw_rows(residual, phases[n], drawn) / _ONE
        for _ in range(moves if unit else 0):
            spare = allowance
            for t in range(len(luts)):
                spare -= luts[t] if users[t] else 0
            for t in range(len(luts)):
                extra = 0 if users[t] else luts[t]
                charge[t] = np.inf if extra > max(spare, 0) else extra * price / unit
            for k in range(len(inputs)):
                refund[k] = luts[inputs[k]] * price / unit if users[inputs[k]] == 1 else 0.0
            k, t = best_rewiring(by_row, drawn, residual, inputs, charge, refund)
            if k < 0:
                break
            users[inputs[k]] -= 1
            users[t] += 1
            inputs[k] = t

        address_rows(by_candidate, inputs, address)
        sums[:] = 0
        for row in range(rows):
            sums[np.uint64(row & 3), address[row]] += residual[row]
        for cell in range(len(table)):
            table[cell] = sums[0, cell] + sums[1, cell] + sums[2, cell] + sums[3, cell] > 0
        _shift_votes(address, _as_word(table), 1, up, down, score, odds)


@njit(cache=True, nogil=True)
def _shift_votes(
    address: Bits,
    word: np.uint64,
    vote: int,
    if_fired: float,
    if_not: float,
    score: NDArray[np.int32],
    odds: Floats,
) -> None:
    for row in range(len(address)):
        fired = word >> np.uint64(address[row]) & np.uint64(1)
        score[row] += vote if fired else 0
        odds[row] *= if_fired if fired else if_not
