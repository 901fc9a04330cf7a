"""Rows of raw values that exercise the nodes and the counts of a classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.golden.ntuple.network import LutNetwork
from fanin.hdl.circuit import address_bits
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
        walk = Contests(
            network.features, self._cuts, network.wiring, network.tables, len(self._base.top)
        )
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
        tuple_size = self._network.wiring.shape[2]
        nodes = self._network.wiring.reshape(-1, tuple_size)
        ones = address_bits(tuple_size).T.astype(bool)
        step = max(self._base.rows // len(ones), 1)
        for first in range(0, len(nodes), step):
            inputs = nodes[first : first + step]
            features = self._network.features[inputs]
            # Axes: node, address, an input, and each input that compares the same feature.
            same = (features[:, :, None] == features[:, None, :])[:, None]
            cuts, high = self._cuts[inputs][:, None, None], ones[None, :, None]
            top = self._base.top[features][:, None].astype(np.int64)
            least = np.where(same & high, cuts, 0).max(axis=3)
            most = np.where(same & ~high, cuts - 1, top[..., None]).min(axis=3)
            upper = (least == 0) | ((most < top) & (rng.random((*least.shape[:2], 1)) < 0.5))
            node, address = np.nonzero((least <= most).all(axis=2))
            codes, columns = np.where(upper, most, least)[node, address], features[node]
            rows = self._base.random(rng, len(node))
            np.put_along_axis(rows, columns, self._base.values(codes, columns), axis=1)
            yield rows
