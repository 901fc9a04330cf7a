"""A search for inputs on which two classes reach chosen scores.

Random inputs give middling scores, so they leave the top bits of the counts and of the arg-max
untried, though real rows use them all the time.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.network import LutNetwork

# Missing a contestant's goal by one vote weighs as much as this many votes for other classes.
_GOAL_WEIGHT = 4
_TEMPERATURE = 0.8
_MOVES_PER_COMPARISON = 5


class _Wires(NamedTuple):
    """Every address bit, sorted by feature and then by cut, so that a move changes one run."""

    node: NDArray[np.uint32]
    owner: NDArray[np.uint32]
    bit: NDArray[np.uint8]
    #: Each node's table.
    tables: NDArray[np.int8]


class _Place(NamedTuple):
    codes: Integers
    #: For each feature, the first of its wires that is not passed.
    edges: Integers
    addresses: NDArray[np.uint8]
    scores: Integers


class Contests:
    """A Metropolis walk from codes of 0. Comparison ``t`` is ``codes[features[t]] >= cuts[t]``."""

    def __init__(self, network: LutNetwork, cuts: Integers, columns: int) -> None:
        features, wiring, tables = network.features, network.wiring, network.tables
        self._classes, self._nodes, tuple_size = wiring.shape
        # An address bit has a wire from each comparison that flips it.
        starts, stops = (np.searchsorted(network.signals, wiring.ravel() + up) for up in (0, 1))
        places = np.repeat(np.arange(wiring.size, dtype=np.uint32), stops - starts)
        comparisons = starts[places] + np.arange(len(places)) - np.searchsorted(places, places)
        order = np.lexsort((cuts[comparisons], features[comparisons]))
        node, bit = np.divmod(places[order], np.uint32(tuple_size))
        flat = tables.reshape(-1, 2**tuple_size).astype(np.int8)
        self._wires = _Wires(
            node, node // np.uint32(self._nodes), (1 << bit).astype(np.uint8), flat
        )
        # A move is a wired comparison: its feature, its cut, and the ends of its run of wires.
        pairs = np.column_stack([features, cuts])[comparisons[order]]
        distinct, first, count = np.unique(pairs, axis=0, return_index=True, return_counts=True)
        self._moves = np.column_stack([distinct, first, first + count])
        self._place = _Place(
            np.zeros(columns, np.int64),
            np.searchsorted(pairs[:, 0], np.arange(columns)),
            np.zeros(len(flat), np.uint8),
            tables[:, :, 0].sum(axis=1),
        )

    def next(self, rng: np.random.Generator, rows: int) -> Integers:
        """Walk toward new goals for two classes, and 0 for the rest. Gives ``rows`` on the way."""
        goals, weights = np.zeros(self._classes, np.int64), np.ones(self._classes, np.int64)
        pair = rng.permutation(self._classes)[:2]
        # The leader often has every vote, as it does on real rows.
        lead = min(rng.integers(1, 3 * self._nodes // 2 + 1), self._nodes)
        goals[pair], weights[pair] = (lead, rng.integers(lead + 1)), _GOAL_WEIGHT
        count = rows * -(-_MOVES_PER_COMPARISON * len(self._moves) // rows)
        moves = self._moves.take(rng.integers(len(self._moves), size=count), axis=0)
        slack = _TEMPERATURE * rng.standard_exponential(count)
        visited = np.empty((rows, len(self._place.codes)), np.int64)
        _walk(self._place, self._wires, goals, weights, moves, slack, visited)
        return visited


@njit(cache=True, nogil=True)
def _walk(
    place: _Place,
    wires: _Wires,
    goals: Integers,
    weights: Integers,
    moves: Integers,
    slack: Floats,
    visited: Integers,
) -> None:
    """Step each feature across its cut, and back if that adds more than ``slack`` to the loss."""
    codes, edges, addresses, scores = place
    nodes, owners, bits, tables = wires
    stride, loss, trial = len(moves) // len(visited), np.inf, scores.copy()
    for move in range(len(moves)):
        feature, cut = moves[move, 0], moves[move, 1]
        passed = codes[feature] >= cut
        edge = moves[move, 2] if passed else moves[move, 3]
        first, stop = np.uint64(min(edge, edges[feature])), np.uint64(max(edge, edges[feature]))
        for c in range(len(scores)):
            trial[c] = scores[c]
        for wire in range(first, stop):
            node = nodes[wire]
            before = tables[node, addresses[node]]
            addresses[node] ^= bits[wire]
            trial[owners[wire]] += tables[node, addresses[node]] - before
        after = 0
        for c in range(len(scores)):
            after += weights[c] * abs(trial[c] - goals[c])
        if after <= loss + slack[move]:
            codes[feature], edges[feature], loss = cut - passed, edge, after
            for c in range(len(scores)):
                scores[c] = trial[c]
        else:
            for wire in range(first, stop):
                addresses[nodes[wire]] ^= bits[wire]
        if (move + 1) % stride == 0:
            for column in range(len(codes)):
                visited[move // stride, column] = codes[column]
