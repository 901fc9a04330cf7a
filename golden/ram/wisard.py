"""The N-tuple classifier, with a counter for each class at each address."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Counters, Floats, Integers
from fanin.golden.ram.codes import Addresses
from fanin.golden.ram.network import RamNetwork

MAX_COUNTER_BITS = 16

_EXACT_BITS = 52


def check_bleaching(bleaching: tuple[int, ...], counter_bits: int) -> None:
    rising = all(a < b for a, b in zip((0, *bleaching), bleaching, strict=False))
    if not rising or max(bleaching, default=0) >> counter_bits:
        raise InputError(
            f"Bleaching thresholds must rise from 1 to at most {2**counter_bits - 1}, where "
            f"{counter_bits}-bit counters stop, unlike {bleaching}"
        )


@dataclass(frozen=True, eq=False)
class Wisard(RamNetwork):
    """``counts[k, a, c]`` rows of class ``c`` have had address ``a`` in node ``k``.

    Counters stop at their top, so with 1 bit they are binary nodes. With no ``bleaching`` a class
    scores the sum of its counts, which is the numerator of equation 35. Otherwise it scores the
    nodes whose count reaches the first threshold. Each later threshold adds a fraction, so small
    that it can only break a tie.
    """

    TABLES: ClassVar[tuple[str, ...]] = ("counts",)

    counts: Counters
    counter_bits: int
    bleaching: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.counts.ndim != 3 or self.classes < 2:
            raise InputError("Counts are nodes × entries × 2 classes or more")
        if not 1 <= self.counter_bits <= MAX_COUNTER_BITS:
            raise InputError(f"Counters have 1 to {MAX_COUNTER_BITS} bits, not {self.counter_bits}")
        check_bleaching(self.bleaching, self.counter_bits)
        if len(self.bleaching) > (most := _EXACT_BITS // self.addressing.nodes.bit_length()):
            raise InputError(
                f"{self.addressing.nodes} nodes can have {most} bleaching thresholds, not "
                f"{len(self.bleaching)}"
            )

    @property
    def classes(self) -> int:
        return int(self.counts.shape[2])

    @cached_property
    def _worth(self) -> Floats:
        """What a counter adds to its class's score, at each count."""
        counts = np.arange(2.0**self.counter_bits)
        if not self.bleaching:
            return counts
        shares = 0.5 ** (self.addressing.nodes.bit_length() * np.arange(len(self.bleaching)))
        worth: Floats = (counts[:, None] >= self.bleaching) @ shares
        return worth

    def _step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats:
        """Each class's score."""
        classes = np.where(learns, y, -1).astype(np.int64)
        return _score(self.counts, self.addressing.addresses(X), classes, self._worth)

    def scores(self, X: NDArray[Any]) -> Floats:
        return self.respond(X)

    def learn(self, X: NDArray[Any], y: NDArray[Any]) -> None:
        for rows in self.addressing.batches(X):
            addresses = self.addressing.addresses(X[rows])
            _count(self.counts, addresses, y[rows].astype(np.int64), 2**self.counter_bits - 1)


@njit(cache=True, nogil=True)
def _count(counts: Counters, addresses: Addresses, classes: Integers, top: int) -> None:
    for k in range(len(counts)):
        table = counts[k]
        for row in range(len(classes)):
            place = addresses[k, row], np.uint64(classes[row])
            table[place] = min(table[place] + 1, top)


@njit(cache=True, nogil=True)
def _score(counts: Counters, addresses: Addresses, classes: Integers, worth: Floats) -> Floats:
    """Nodes do not affect each other, so each can see all the rows while its table is at hand."""
    scores = np.zeros((len(classes), counts.shape[2]))
    for k in range(len(counts)):
        table = counts[k]
        for row in range(len(classes)):
            address = addresses[k, row]
            for c in range(counts.shape[2]):
                scores[row, c] += worth[table[address, c]]
            if classes[row] >= 0 and table[address, classes[row]] < len(worth) - 1:
                table[address, classes[row]] += 1
    return scores
