"""Rows of raw values that exercise a classifier."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.network import LutNetwork
from fanin.golden.quantiser import Quantiser
from fanin.hdl.circuit import address_bits
from fanin.hdl.ntuple.contests import Contests

_ROWS_PER_CONTEST = 32
_CONTESTS_PER_CLASS = 48


class Stimuli:
    """``cuts`` is the code of each of the network's thresholds. Batches have about ``rows``."""

    def __init__(
        self, network: LutNetwork, quantisers: Sequence[Quantiser], cuts: Integers, rows: int
    ) -> None:
        self._network, self._cuts, self._rows = network, cuts, rows
        self._offset, self._scale, self._top = np.array(
            [(quantiser.offset, quantiser.scale, quantiser.top) for quantiser in quantisers]
        ).T
        self._bytes = not self._offset.any() and (self._scale == 1).all() and self._top.max() < 256

    def random(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Values spread evenly over each feature's range; as bytes, where bytes are its codes."""
        shape = (count, len(self._top))
        if self._bytes:
            words = rng.bit_generator.random_raw(count * len(self._top) // 8 + 1)
            noise = np.asarray(words).view(np.uint8)[: count * len(self._top)].reshape(shape)
            noise &= self._top.astype(np.uint8)
            return noise
        values = rng.random(shape)
        values *= self._scale * (self._top + 1)
        values += self._offset
        return values

    def extremes(self, rng: np.random.Generator) -> Floats:
        """Each end of the range, just outside it and far outside it: all together, then mixed."""
        high = self._offset + self._scale * self._top
        far = np.full_like(high, np.finfo(np.float64).max)
        ends = np.array(
            [self._offset, high, self._offset - self._scale, high + self._scale, -far, far]
        )
        mixed = np.take_along_axis(ends, rng.integers(len(ends), size=(250, len(high))), axis=0)
        return np.concatenate([ends, mixed])

    def thresholds(self, rng: np.random.Generator) -> Iterator[Floats]:
        """Each threshold, one code either side, and its neighbours in float64 and in float32."""
        features, exact = self._network.features, self._network.thresholds
        with np.errstate(over="ignore"):
            single = exact.astype(np.float32)
        near = [exact, exact - self._scale[features], exact + self._scale[features], single]
        for direction in (-np.inf, np.inf):
            near += [np.nextafter(exact, direction), np.nextafter(single, np.float32(direction))]
        values, columns = np.concatenate(near), np.tile(features, len(near))
        finite = np.flatnonzero(np.isfinite(values))
        for first in range(0, len(finite), self._rows):
            chosen = finite[first : first + self._rows]
            rows = self.random(rng, len(chosen)).astype(np.float64)
            rows[np.arange(len(chosen)), columns[chosen]] = values[chosen]
            yield rows

    def contests(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Rows on which pairs of classes lead the rest, with scores from none to all."""
        network = self._network
        walk = Contests(
            network.features, self._cuts, network.wiring, network.tables, len(self._top)
        )
        count = _CONTESTS_PER_CLASS * max(len(network.wiring), 4)
        step = max(self._rows // _ROWS_PER_CONTEST, 1)
        for first in range(0, count, step):
            codes = [walk.next(rng, _ROWS_PER_CONTEST) for _ in range(min(step, count - first))]
            if self._bytes:
                yield np.concatenate(codes, dtype=np.uint8, casting="unsafe")
            else:
                yield self._offset + self._scale * np.concatenate(codes)

    def table_entries(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """A row for each address of each node that any input can reach.

        Every value lies right beside its threshold, so a comparison that is off by one code
        changes the address, and shows in a score wherever the table tells the two apart.
        """
        tuple_size = self._network.wiring.shape[2]
        nodes = self._network.wiring.reshape(-1, tuple_size)
        ones = address_bits(tuple_size).T.astype(bool)
        step = max(self._rows // len(ones), 1)
        for first in range(0, len(nodes), step):
            inputs = nodes[first : first + step]
            features = self._network.features[inputs]
            # Axes: node, address, an input, and each input that compares the same feature.
            same = (features[:, :, None] == features[:, None, :])[:, None]
            cuts, high = self._cuts[inputs][:, None, None], ones[None, :, None]
            top = self._top[features][:, None].astype(np.int64)
            least = np.where(same & high, cuts, 0).max(axis=3)
            most = np.where(same & ~high, cuts - 1, top[..., None]).min(axis=3)
            upper = (least == 0) | ((most < top) & (rng.random((*least.shape[:2], 1)) < 0.5))
            node, address = np.nonzero((least <= most).all(axis=2))
            codes, columns = np.where(upper, most, least)[node, address], features[node]
            rows = self.random(rng, len(node))
            values = self._offset[columns] + self._scale[columns] * codes
            np.put_along_axis(rows, columns, values.astype(rows.dtype), axis=1)
            yield rows
