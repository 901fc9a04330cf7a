"""Tambouratzis's self-organising logic neural network: discriminators that compete for rows."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Counters, Floats
from fanin.golden.ram.codes import Addresses, Thermometer
from fanin.golden.ram.network import RamNetwork

MAX_CLUSTERS = 256
LEAST_COUNTER_BITS, MOST_COUNTER_BITS = 2, 8

_MOST_ADDRESS_BITS = 10


def check_radius(radius: object) -> None:
    if not (isinstance(radius, Real) and 0 < float(radius) <= 1):
        raise InputError(
            f"The radius is a share of the retina's bits, above 0 and up to 1, not {radius!r}"
        )


def check_depth(address_bits: int) -> None:
    if address_bits > _MOST_ADDRESS_BITS:
        raise InputError(
            f"Learning a row visits all {2**address_bits:,} entries of a table, and the limit is "
            f"{2**_MOST_ADDRESS_BITS:,}. Give --address-bits {_MOST_ADDRESS_BITS} or fewer."
        )


@dataclass(frozen=True, eq=False)
class Solnn(RamNetwork):
    """``counts[k, a, c]`` follows how often cluster ``c`` has had address ``a`` in node ``k``.

    A count is 0 while its cluster is free. After that it is 1 + 2^m × the recent frequency on
    average, as far as m ``counter_bits`` reach. A cluster's score is the sum of the counts that a
    row addresses, and the highest wins. A row whose best score is under the :attr:`threshold` is
    outside every cluster, and founds a new one if any is free.
    """

    TABLES: ClassVar[tuple[str, ...]] = ("counts",)

    counts: Counters
    counter_bits: int
    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_radius(self.radius)
        check_depth(self.addressing.address_bits)
        if not isinstance(self.addressing.code, Thermometer):
            raise InputError("A radius is measured on a thermometer code")
        if self.counts.ndim != 3 or not 2 <= self.clusters <= MAX_CLUSTERS:
            raise InputError(f"Counts are nodes × entries × 2 to {MAX_CLUSTERS} clusters")
        if not LEAST_COUNTER_BITS <= self.counter_bits <= MOST_COUNTER_BITS:
            raise InputError(
                f"Counters have {LEAST_COUNTER_BITS} to {MOST_COUNTER_BITS} bits, not "
                f"{self.counter_bits}"
            )

    @property
    def clusters(self) -> int:
        """The discriminators, whether free or in use."""
        return int(self.counts.shape[2])

    @property
    def in_use(self) -> int:
        return int(self.counts.any(axis=(0, 1)).sum())

    @property
    def top(self) -> int:
        return (1 << self.counter_bits) - 1

    @cached_property
    def threshold(self) -> float:
        """The mean score that a new cluster gives to rows one ``radius`` from its founder."""
        # The chance of each change in an address. With no hash, that of none is (1 - radius)^N.
        changes = np.arange(self.addressing.shape[1])
        chances = (changes == 0).astype(np.float64)
        for column in self.addressing.columns:
            chances = (1 - self.radius) * chances + self.radius * chances[changes ^ column]
        return float(self.addressing.nodes * (1 + (self.top - 1) * chances[0]))

    def decide(self, scores: Floats) -> tuple[NDArray[np.intp], Booleans]:
        """Each row's nearest cluster, and whether the row is outside even that."""
        return scores.argmax(axis=1), scores.max(axis=1) < self.threshold

    def _step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats:
        """Each cluster's score. ``y`` is not used."""
        return self.compete(self.addressing.addresses(X), learns)

    def compete(self, addresses: Addresses, learns: Booleans) -> Floats:
        """:meth:`step`, for rows whose addresses are known."""
        return _compete(self.counts, addresses, learns, self.threshold, self.counter_bits)

    def learn(self, X: NDArray[Any], y: Any = None) -> None:
        super().learn(X, np.zeros(len(X)))


@njit(cache=True, nogil=True)
def _compete(
    counts: Counters, addresses: Addresses, learns: Booleans, threshold: float, bits: int
) -> Floats:
    nodes, depth, clusters = counts.shape
    scores, top = np.zeros((len(learns), clusters)), 2**bits - 1
    for row in range(len(learns)):
        score = scores[row]
        for k in range(nodes):
            for c in range(clusters):
                score[c] += counts[k, addresses[k, row], c]
        if not learns[row]:
            continue
        founds = score.max() < threshold and score.min() == 0
        taker = score.argmin() if founds else score.argmax()
        # A count n falls by 1 with a chance of (n - 1) / 2^m. The dice are the parities of the
        # scores' last m bits, with the liveliest counting most.
        dice = 0
        for place in range(bits):
            ones = 0
            for c in range(clusters):
                ones += int(score[c]) >> place
            dice = 2 * dice + ones % 2
        for entry in range(depth):
            floor = 1 if founds else (dice + entry) & top
            if floor:
                for k in range(nodes):
                    count = counts[k, entry, taker]
                    counts[k, entry, taker] = max(count - (count > floor), 1)
        for k in range(nodes):
            count = counts[k, addresses[k, row], taker]
            counts[k, addresses[k, row], taker] = top if founds else min(count + 1, top)
    return scores
