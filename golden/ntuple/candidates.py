"""The comparisons that training may choose from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.bits import LANES, Words, compare
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.network import MAX_TOGGLE_BITS
from fanin.golden.quantiser import Quantiser, round_cuts

# A search reads every candidate of each row that it draws, so their number sets its speed.
_WANTED = 2400
# With fewer, a feature's only cuts could all lie out in a tail.
_PER_FEATURE = (3, 63)
_SAMPLE = 20_000
# A bit of a code is offered if it changes at most this often across the feature's values.
_MOST_TOGGLES = 20
# Bits would slow the search in a wide table, and a narrow feature's few comparisons do better.
_WIDEST_WITH_BITS, _NARROW = 256, 5


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each ``x[features[t]] >= thresholds[t]`` that is true flips the candidate ``toggles[t]``.

    Most candidates are one comparison. The rest are upper bits of a feature's code, which take
    no ``luts`` to build. Candidate 0 is never true, and stands for an input that is not wired.
    """

    features: Integers
    thresholds: Floats
    toggles: Integers
    luts: Integers

    @classmethod
    def choose(
        cls, X: NDArray[Any], quantisers: Sequence[Quantiser], costs: CostTable, *, raw_bits: bool
    ) -> Self:
        count = int(np.clip(_WANTED // X.shape[1], *_PER_FEATURE))
        features, thresholds, toggles, luts = [0], [np.inf], [0], [0]
        for feature, quantiser in enumerate(quantisers):
            codes = quantiser.codes(X[:: -(-len(X) // _SAMPLE), feature])
            # A rare value may have fallen between the rows of the sample.
            if not np.ptp(codes):
                codes = quantiser.codes(X[:, feature])
            groups = [[cut] for cut in round_cuts(codes, count)]
            prices = [costs.comparison(quantiser.width, cut) for (cut,) in groups]
            if raw_bits and X.shape[1] <= _WIDEST_WITH_BITS and quantiser.width > _NARROW:
                groups += _bit_edges(codes, quantiser)
            cuts = [cut for group in groups for cut in group]
            features += [feature] * len(cuts)
            thresholds += quantiser.least(cuts).tolist()
            toggles += [len(luts) + at for at, group in enumerate(groups) for _ in group]
            luts += prices + [0] * (len(groups) - len(prices))
        if len(features) == 1:
            raise InputError("Every feature is constant, so there is nothing to learn from")
        return cls(*map(np.array, (features, thresholds, toggles, luts)))

    @property
    def padded(self) -> int:
        """Their number, with never-true ones to fill the last word."""
        return -(-len(self.luts) // LANES) * LANES

    def planes(self, columns: NDArray[Any]) -> Words:
        """Every candidate on every row, from features × a multiple of 64 rows."""
        planes = np.zeros((self.padded, columns.shape[1] // LANES), np.uint64)
        compare(columns, self.features, self.thresholds, self.toggles, planes)
        return planes


def _bit_edges(codes: Integers, quantiser: Quantiser) -> list[list[int]]:
    """For each bit under the top one that is worth offering, the codes at which it changes."""
    low, high = int(codes.min()), int(codes.max())
    return [
        list(range(1 << place, quantiser.top + 1, 1 << place))
        for place in range(max(quantiser.width - MAX_TOGGLE_BITS, 0), quantiser.width - 1)
        if 1 <= (high >> place) - (low >> place) <= _MOST_TOGGLES
    ]
