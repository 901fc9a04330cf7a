"""The N-tuple regression network: Allinson and Kolcz's equations 29 to 31."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.ram.codes import Addresses
from fanin.golden.ram.network import RamRegression

MAX_COUNTER_BITS = 24


@dataclass(frozen=True, eq=False)
class Regression(RamRegression):
    """Each entry has the ``sums`` of the targets that addressed it (w), and their ``counts`` (a).

    An entry whose counter is full learns no more, so its ratio stays a mean of targets.
    """

    TABLES: ClassVar[tuple[str, ...]] = ("sums", "counts")

    sums: Floats
    counts: Integers
    counter_bits: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sums.ndim != 2 or self.counts.ndim != 2:
            raise InputError("Sums and counts are nodes × entries")
        if not 1 <= self.counter_bits <= MAX_COUNTER_BITS:
            raise InputError(f"Counters have 1 to {MAX_COUNTER_BITS} bits, not {self.counter_bits}")

    def _step(self, X: NDArray[Any], y: NDArray[Any], learns: Booleans) -> Floats:
        """The estimate, and 1 where nothing was addressed. The estimate is then 0."""
        targets = np.clip(y.astype(np.float64), self.low, self.high)
        addresses, top = self.addressing.addresses(X), 2**self.counter_bits - 1
        total, count = _gather(self.sums, self.counts, addresses, targets, learns, top)
        return np.column_stack([np.where(count, total / np.maximum(count, 1), 0), count == 0])


@njit(cache=True, nogil=True)
def _gather(
    sums: Floats, counts: Integers, addresses: Addresses, y: Floats, learns: Booleans, top: int
) -> tuple[Floats, Floats]:
    total, count = np.zeros(len(y)), np.zeros(len(y))
    for k in range(len(sums)):
        for row in range(len(y)):
            address = addresses[k, row]
            total[row] += sums[k, address]
            count[row] += counts[k, address]
            if learns[row] and counts[k, address] < top:
                sums[k, address] += y[row]
                counts[k, address] += 1
    return total, count
