"""A trained N-tuple classifier in float64."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.comparisons import check_comparisons, check_rows, compare_rows

MAX_TUPLE_SIZE = 6
MAX_NODES = 65_536

_CHUNK = 256


@dataclass(frozen=True, eq=False)
class LutNetwork:
    """Comparisons address one-bit RAM nodes, and a class scores one for each node that fires.

    Comparison ``t`` is ``x[features[t]] >= thresholds[t]``. Address bit ``k`` of node ``n`` of
    class ``c`` is comparison ``wiring[c, n, k]``, and the node's output is
    ``tables[c, n, address]``. The highest score wins, and the lowest class wins a tie.
    """

    features: Integers
    thresholds: Floats
    wiring: Integers
    tables: Booleans

    def __post_init__(self) -> None:
        if self.features.ndim != 1 or self.features.shape != self.thresholds.shape:
            raise InputError("A network needs one feature for each threshold")
        if self.wiring.ndim != 3 or not 1 <= self.wiring.shape[2] <= MAX_TUPLE_SIZE:
            raise InputError(
                f"Wiring is classes × nodes × 1 to {MAX_TUPLE_SIZE} inputs, not {self.wiring.shape}"
            )
        classes, nodes, tuple_size = self.wiring.shape
        if classes < 2 or not 1 <= classes * nodes <= MAX_NODES:
            raise InputError(
                f"A network has 2 classes or more and 1 to {MAX_NODES:,} nodes, "
                f"not {classes} and {classes * nodes:,}"
            )
        if self.tables.shape != (classes, nodes, 2**tuple_size):
            raise InputError(f"Tables of shape {self.tables.shape} do not match the wiring")
        if self.wiring.min() < 0 or self.wiring.max() >= len(self.thresholds):
            raise InputError("The wiring names a comparison that does not exist")
        check_comparisons(self.features, self.thresholds)

    @property
    def classes(self) -> int:
        return len(self.wiring)

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's votes, for each row of ``X``."""
        check_rows(X, self.features)
        return _count_votes(X, self.features, self.thresholds, self.wiring, self.tables)


@njit(cache=True, nogil=True)
def _count_votes(
    X: NDArray[Any], features: Integers, thresholds: Floats, wiring: Integers, tables: Booleans
) -> NDArray[np.float64]:
    classes, nodes, tuple_size = wiring.shape
    scores = np.empty((len(X), classes))
    reached = np.zeros((len(thresholds), _CHUNK), np.uint8)
    address = np.empty(_CHUNK, np.uint8)
    votes = np.empty(_CHUNK, np.int32)
    for start in range(0, len(X), _CHUNK):
        rows = min(_CHUNK, len(X) - start)
        compare_rows(X[start : start + rows], features, thresholds, reached)
        for c in range(classes):
            votes[:] = 0
            for n in range(nodes):
                address[:] = 0
                for k in range(tuple_size - 1, -1, -1):
                    bit = reached[wiring[c, n, k]]
                    for row in range(_CHUNK):
                        address[row] += address[row] + bit[row]
                table = tables[c, n]
                for row in range(_CHUNK):
                    votes[row] += table[address[row]]
            for row in range(rows):
                scores[start + row, c] = votes[row]
    return scores
