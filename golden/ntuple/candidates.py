"""The comparisons that training may choose from."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.quantiser import Quantiser, roundest

# A search reads every candidate of each row that it draws, so their number sets its speed.
_WANTED = 2400
# With fewer, a feature's only cuts could all lie out in a tail.
_PER_FEATURE = (3, 63)
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """Candidate ``t`` is ``x[features[t]] >= thresholds[t]``, and takes ``luts[t]`` to build.

    Candidate 0 is never true. It stands for an address bit that is not wired.
    """

    features: Integers
    thresholds: Floats
    luts: Integers

    @classmethod
    def choose(cls, X: NDArray[Any], quantisers: Sequence[Quantiser], costs: CostTable) -> Self:
        count = int(np.clip(_WANTED // X.shape[1], *_PER_FEATURE))
        features, thresholds, luts = [0], [np.inf], [0]
        for feature, quantiser in enumerate(quantisers):
            cuts = round_cuts(quantiser.codes(X[:: -(-len(X) // _SAMPLE), feature]), count)
            # A rare value may have fallen between the rows of the sample.
            if not cuts and len(X) > _SAMPLE:
                cuts = round_cuts(quantiser.codes(X[:, feature]), count)
            features += [feature] * len(cuts)
            thresholds += quantiser.least(cuts).tolist()
            luts += [costs.comparison(quantiser.width, cut) for cut in cuts]
        if len(features) == 1:
            raise InputError("Every feature is constant, so there is nothing to learn from")
        return cls(np.array(features), np.array(thresholds), np.array(luts))

    def evaluate(self, X: NDArray[Any]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Every candidate on every row: rows × candidates, and the same transposed."""
        return _evaluate(X, self.features, self.thresholds)


def round_cuts(codes: Integers, count: int) -> list[int]:
    """Up to ``count`` codes that divide ``codes``, each with as many trailing zeros as it can have.

    The range that holds the most rows and values is divided first.
    """
    values, counts = np.unique(codes, return_counts=True)
    before = np.concatenate([[0], np.cumsum(counts)])
    ranges = [(0, 0, len(values))] if len(values) > 1 else []
    cuts: list[int] = []
    while ranges and len(cuts) < count:
        _, start, stop = heapq.heappop(ranges)
        cuts.append(roundest(int(values[start]), int(values[stop - 1])))
        middle = int(np.searchsorted(values, cuts[-1]))
        for a, b in (start, middle), (middle, stop):
            if b - a > 1:
                heapq.heappush(ranges, (-int(before[b] - before[a]) * (b - a), a, b))
    return sorted(cuts)


@njit(cache=True, nogil=True)
def _evaluate(
    X: NDArray[Any], features: Integers, thresholds: Floats
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    by_row = np.empty((len(X), len(features)), np.uint8)
    by_candidate = np.empty((len(features), len(X)), np.uint8)
    for start in range(0, len(X), 64):
        stop = min(start + 64, len(X))
        for row in range(start, stop):
            x, out = X[row], by_row[row]
            for t in range(len(features)):
                out[t] = x[np.uint64(features[t])] >= thresholds[t]
        tile = by_row[start:stop]
        for t in range(len(features)):
            out = by_candidate[t, start:stop]
            for row in range(stop - start):
                out[row] = tile[row, t]
    return by_row, by_candidate
