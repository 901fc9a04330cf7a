"""Coordinate descent on the nodes of a classifier, in numba.

For one node, each row has a *benefit*: how much lower the loss is if the node fires on that row
than if it does not. The best table fires on the addresses whose benefits sum to more than zero, and
the best wiring has the largest total of those sums.

A node here has six inputs and a table of one word. Those past its tuple are candidate 0.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.golden.ntuple.bits import LANES, Words, add_where, look_up, trailing_zeros

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Benefits = NDArray[np.int32]

#: Sums of draws are 16 bits wide.
MOST_DRAWS = 30_000
#: Benefits are 32 bits wide.
MOST_WEIGHT = 1000
#: Past this, the series that stands for a logarithm falls short.
MOST_SHARPNESS = 2.5

# Benefits are whole multiples of 1 / _ONE, so their sums are exact in any order.
_ONE = np.float32(2**16)
_single = np.float32


class Batch(NamedTuple):
    """``targets`` are classes × rows, and add up to each row's weight."""

    by_row: Words
    planes: Words
    targets: Singles
    weights: Singles


class Nodes(NamedTuple):
    """Classes × nodes. ``users`` counts the inputs on each candidate, which takes ``luts``."""

    wiring: Integers
    tables: Words
    #: How much each node lowered the loss, when it was last visited.
    worth: Singles
    users: Integers
    luts: Integers


class Rules(NamedTuple):
    tuple_size: int
    #: What a vote adds to its class's logit.
    sharpness: float
    #: The loss is cross entropy at 0, and the chance of a wrong class at 1.
    boldness: float
    #: What a change of a node's output costs on one row.
    inertia: float
    #: A candidate not yet in use costs this for each LUT, and all may take ``allowance``.
    price: float
    allowance: int
    #: A node gets up to this many new inputs, chosen on this many draws of rows.
    moves: int
    draws: int


@njit(cache=True, nogil=True)
def exponentials(scores: NDArray[np.uint16], sharpness: float) -> Singles:
    """A softmax's numerators. Each class stands a little under the one before, which wins a tie."""
    classes, rows = scores.shape
    top = scores[0].copy()
    for c in range(classes):
        for row in range(rows):
            top[row] = max(top[row], scores[c, row])
    found = np.empty((classes, rows), np.float32)
    behind = np.arange(top.max() + 1)
    for c in range(classes):
        table = np.exp(np.maximum(-sharpness * (behind + c / classes), -30)).astype(np.float32)
        for row in range(rows):
            found[c, row] = table[np.uint16(top[row] - scores[c, row])]
    return found


@njit(cache=True, nogil=True)
def address_rows(planes: Words, inputs: Integers, address: Bytes) -> None:
    """Set ``address`` to what a node with these ``inputs`` sees on every row."""
    address[:] = 0
    for k in range(len(inputs)):
        plane = planes[inputs[k]]
        for w in range(len(plane) if inputs[k] else 0):
            add_where(address, w, plane[w], 1 << k)


@njit(cache=True, nogil=True)
def draw_rows(
    benefits: Benefits, draws: int, dice: Singles, times: NDArray[np.int8], drawn: Benefits
) -> tuple[int, float]:
    """Draw each row ``times``, with its benefit's sign and on average in proportion to it.

    Returns how many rows were listed in ``drawn``, and the benefit that one draw stands for.
    """
    total = 0
    for row in range(len(benefits)):
        total += abs(benefits[row])
    density = _single(draws / max(total, 1))
    for row in range(len(benefits)):
        share = min(max(_single(benefits[row]) * density, _single(-126)), _single(126))
        times[row] = np.int8(np.int32(np.floor(share + dice[row])))
    count, eights = 0, times.view(np.uint64)
    for w in range(len(eights)):
        rest = eights[w]
        while rest:
            byte = trailing_zeros(rest) >> np.uint64(3)
            rest &= ~(np.uint64(255) << np.uint64(8) * byte)
            drawn[count] = 8 * w + np.int64(byte)
            count += 1
    return count, total / draws


@njit(cache=True, nogil=True)
def _tally(
    by_row: Words, drawn: Benefits, times: NDArray[np.int8], address: Bytes, sums: NDArray[np.int16]
) -> NDArray[np.int16]:
    """Set ``sums[a, t]`` to the draws at address ``a`` that pass ``t``. Returns all at each."""
    ends = np.zeros(len(sums) + 1, np.int64)
    for row in drawn:
        ends[address[row] + 1] += 1
    ends = np.cumsum(ends)
    order = np.empty_like(drawn)
    for row in drawn:
        order[ends[address[row]]] = row
        ends[address[row]] += 1

    totals = np.zeros(len(sums), np.int16)
    # Bytes add twice as fast, and are emptied before they could overflow.
    small, at = np.zeros(sums.shape[1], np.int8), 0
    for cell in range(len(sums)):
        wide = sums[cell]
        wide[:] = 0
        while at < ends[cell]:
            up = down = 0
            while at < ends[cell] and -128 - down <= times[order[at]] <= 127 - up:
                bits, count = by_row[order[at]], times[order[at]]
                for w in range(len(bits)):
                    add_where(small, w, bits[w], count)
                up, down, at = up + max(count, 0), down + min(count, 0), at + 1
            totals[cell] += up + down
            for t in range(len(wide)):
                wide[t] += small[t]
            small[:] = 0
    return totals


@njit(cache=True, nogil=True)
def best_rewiring(
    by_row: Words,
    drawn: Benefits,
    times: NDArray[np.int8],
    address: Bytes,
    inputs: Integers,
    charge: Singles,
    refund: Singles,
    sums: NDArray[np.int16],
) -> tuple[int, int]:
    """The best replacement of one input, as (address bit, candidate), or (-1, 0) if none helps.

    Taking a candidate costs its ``charge``, and giving up address bit k earns ``refund[k]``.
    """
    # One pass serves every address bit: cells that differ in that bit are merged afterwards.
    totals = _tally(by_row, drawn, times, address, sums)
    best_gain, best_bit, best_candidate = _single(0), -1, 0
    merit, zero = np.empty(len(charge), np.int16), np.int16(0)
    for k in range(len(refund)):
        merit[:] = 0
        for cell in range(len(sums)):
            if not cell >> k & 1:
                a, b = sums[cell], sums[cell | 1 << k]
                total = np.int16(totals[cell] + totals[cell | 1 << k])
                for t in range(len(merit)):
                    passed = np.int16(a[t] + b[t])
                    merit[t] += max(passed, zero) + max(np.int16(total - passed), zero)
        present = _single(merit[inputs[k]]) - refund[k]
        for t in range(len(merit)):
            gain = _single(merit[t]) - charge[t] - present
            if gain > best_gain and t != inputs[k]:
                best_gain, best_bit, best_candidate = gain, k, t
    return best_bit, best_candidate


@njit(cache=True, nogil=True)
def best_table(address: Bytes, benefits: Benefits) -> tuple[np.uint64, int]:
    """The table, and how much more benefit it has than the better of the two constants."""
    # Four sets of sums, so that neighbouring rows with one address do not wait for each other.
    parts = np.zeros((4, LANES), np.int64)
    for row in range(0, len(address), 4):
        for part in range(4):
            parts[part, address[row + part]] += benefits[row + part]
    table, gained, lost = np.uint64(0), 0, 0
    for cell in range(LANES):
        total = parts[0, cell] + parts[1, cell] + parts[2, cell] + parts[3, cell]
        table |= np.uint64(total > 0) << np.uint64(cell)
        gained, lost = gained + max(total, 0), lost - min(total, 0)
    return table, min(gained, lost)


@njit(cache=True, nogil=True, error_model="numpy")
def weigh(
    fired: Words,
    odds: Singles,
    target: Singles,
    rival: Singles,
    weights: Singles,
    rules: Rules,
    benefits: Benefits,
) -> None:
    """Set each row's benefit. ``rival`` is the target that its other classes can expect to earn."""
    fires = np.zeros(len(odds), np.int8)
    for w in range(len(fired)):
        add_where(fires, w, fired[w], 1)
    rise, fall = _single(np.exp(rules.sharpness)), _single(np.exp(-rules.sharpness))
    alpha, bold, inertia = _single(rules.sharpness), _single(rules.boldness), _single(rules.inertia)
    one, two = _single(1), _single(2)
    for row in range(len(odds)):
        silent = odds[row] * (fall if fires[row] else one)
        low, high = one + silent, one + silent * rise
        # The logarithm of high / low, by the series of its inverse hyperbolic tangent.
        u = (high - low) / (high + low)
        logarithm = u * (two + u * u * (_single(2 / 3) + u * u * _single(0.55)))
        entropy = alpha * target[row] - weights[row] * logarithm
        chance = two * (target[row] - rival[row]) * ((high - low) / high / low)
        benefit = entropy + bold * (chance - entropy) + (inertia if fires[row] else -inertia)
        benefits[row] = np.int32(benefit * _ONE)


@njit(cache=True, nogil=True)
def _rewire(
    batch: Batch,
    nodes: Nodes,
    rules: Rules,
    inputs: Integers,
    benefits: Benefits,
    dice: Singles,
    address: Bytes,
    sums: NDArray[np.int16],
) -> None:
    """Give a node better ``inputs``, and leave its addresses in ``address``."""
    address_rows(batch.planes, inputs, address)
    if not rules.moves:
        return
    users, luts = nodes.users, nodes.luts
    times, drawn = np.empty(len(address), np.int8), np.empty(len(address), np.int32)
    count, unit = draw_rows(benefits, rules.draws, dice, times, drawn)
    charge, refund = np.empty(len(luts), np.float32), np.empty(rules.tuple_size, np.float32)
    unwired = np.sum(inputs[: rules.tuple_size] == 0)
    for _ in range(max(rules.moves, unwired) if count else 0):
        spare, each = rules.allowance, _single(rules.price * _ONE / unit)
        for t in range(len(luts)):
            spare -= luts[t] if users[t] else 0
        for t in range(len(luts)):
            extra = 0 if users[t] else luts[t]
            charge[t] = np.inf if extra > max(spare, 0) else extra * each
        for k in range(len(refund)):
            refund[k] = luts[inputs[k]] * each if users[inputs[k]] == 1 else 0
        k, t = best_rewiring(
            batch.by_row, drawn[:count], times, address, inputs, charge, refund, sums
        )
        if k < 0:
            break
        users[inputs[k]] -= 1
        users[t] += 1
        inputs[k] = t
        address_rows(batch.planes, inputs, address)


@njit(cache=True, nogil=True, error_model="numpy")
def sweep(
    batch: Batch, nodes: Nodes, rules: Rules, powers: Singles, dice: Singles, throws: Integers
) -> None:
    """Rewire and refill every node in turn, keeping the softmax's numerators ``powers`` true.

    A node's ``throws`` is where it starts in ``dice``, which are even from 0 to 1.
    """
    rows = len(batch.weights)
    total, earned = np.zeros(rows), np.zeros(rows)
    for c in range(len(powers)):
        for row in range(rows):
            total[row] += powers[c, row]
            earned[row] += np.float64(powers[c, row]) * batch.targets[c, row]
    odds, rival = np.empty(rows, np.float32), np.empty(rows, np.float32)
    benefits, address = np.empty(rows, np.int32), np.empty(rows, np.uint8)
    before, after = np.empty(rows // LANES, np.uint64), np.empty(rows // LANES, np.uint64)
    sums = np.empty((1 << rules.tuple_size, len(nodes.luts)), np.int16)
    factors = np.exp(np.array([-rules.sharpness, rules.sharpness])).astype(np.float32)
    for c in range(len(powers)):
        power, target = powers[c], batch.targets[c]
        for row in range(rows):
            earned[row] = max(earned[row] - np.float64(power[row]) * target[row], 0)
            total[row] = max(total[row] - power[row], 1e-12 * total[row])
            odds[row], rival[row] = power[row] / total[row], earned[row] / total[row]
        for n in range(nodes.wiring.shape[1]):
            inputs = nodes.wiring[c, n]
            look_up(batch.planes, inputs, nodes.tables[c, n], before)
            weigh(before, odds, target, rival, batch.weights, rules, benefits)
            _rewire(batch, nodes, rules, inputs, benefits, dice[throws[c, n] :], address, sums)
            nodes.tables[c, n], nodes.worth[c, n] = best_table(address, benefits)
            look_up(batch.planes, inputs, nodes.tables[c, n], after)
            for w in range(len(after)):
                changed = before[w] ^ after[w]
                while changed:
                    lane = trailing_zeros(changed)
                    changed &= changed - np.uint64(1)
                    odds[LANES * w + np.int64(lane)] *= factors[after[w] >> lane & np.uint64(1)]
        for row in range(rows):
            power[row] = min(max(odds[row] * total[row], 1e-20), 1e20)
            total[row] += power[row]
            earned[row] += np.float64(power[row]) * target[row]
