"""Rows of raw values that exercise the nodes and the counts of a classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.golden.ntuple.network import LutNetwork
from fanin.hdl.ntuple.contests import Contests
from fanin.hdl.stimuli import FeatureStimuli

_ROWS_PER_CONTEST = 32
_CONTESTS_PER_CLASS = 48


class NodeStimuli:
    """``cuts`` is the code of each of the network's thresholds."""

    def __init__(self, network: LutNetwork, cuts: Integers, base: FeatureStimuli) -> None:
        self._network, self._cuts, self._base = network, cuts, base

    def contests(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Rows on which pairs of classes lead the rest, with scores from none to all."""
        network = self._network
        walk = Contests(network, self._cuts, len(self._base.top))
        count = _CONTESTS_PER_CLASS * max(len(network.wiring), 4)
        step = max(self._base.rows // _ROWS_PER_CONTEST, 1)
        for first in range(0, count, step):
            codes = [walk.next(rng, _ROWS_PER_CONTEST) for _ in range(min(step, count - first))]
            yield self._base.values(np.concatenate(codes))

    def table_entries(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """A row for each address of each node that any input can reach.

        Every value lies right beside its threshold, so a comparison that is off by one code
        changes the address, and shows in a score wherever the table tells the two apart.
        """
        network = self._network
        nodes = network.wiring.reshape(-1, network.wiring.shape[2])
        starts = np.searchsorted(network.signals, np.arange(network.signals[-1] + 2))
        step = max(self._base.rows >> nodes.shape[1], 1)
        for first in range(0, len(nodes), step):
            inputs = nodes[first : first + step]
            features = network.features[starts[inputs]]
            found = _beside(
                inputs, features, starts, self._cuts, rng.integers(2**20, size=len(inputs))
            )
            node, address = np.nonzero((found >= 0).all(axis=2))
            rows, columns = self._base.random(rng, len(node)), features[node]
            np.put_along_axis(rows, columns, self._base.values(found[node, address], columns), 1)
            yield rows


@njit(cache=True, nogil=True)
def _beside(
    inputs: Integers, features: Integers, starts: Integers, cuts: Integers, turns: Integers
) -> Integers:
    """For each node, address and input, a code of its feature that gives that address, or −1.

    Signal ``s`` changes at ``cuts[starts[s] : starts[s + 1]]``. The codes tried are those on either
    side of a cut, and a node's ``turns`` choose among those that will do.
    """
    size = inputs.shape[1]
    found = np.empty((len(inputs), 1 << size, size), np.int64)
    for n in range(len(inputs)):
        for k in range(size):
            alike = [j for j in range(size) if features[n, j] == features[n, k]]
            tried = [
                cuts[t] - below
                for j in alike
                for t in range(starts[inputs[n, j]], starts[inputs[n, j] + 1])
                for below in range(2)
            ]
            by_pattern, mask = np.full(1 << size, -1), 0
            for turn in range(len(tried)):
                code, pattern = tried[(turn + turns[n]) % len(tried)], 0
                for j in alike:
                    mask |= 1 << j
                    for t in range(starts[inputs[n, j]], starts[inputs[n, j] + 1]):
                        pattern ^= (code >= cuts[t]) << j
                by_pattern[pattern] = code
            for address in range(1 << size):
                found[n, address, k] = by_pattern[address & mask]
    return found
