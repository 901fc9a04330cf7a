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
#: Thresholds that flip one signal lie on the top bits of a code: this many at most.
MAX_TOGGLE_BITS = 6

_CHUNK = 256


@dataclass(frozen=True, eq=False)
class LutNetwork:
    """Comparisons address one-bit RAM nodes, and a class scores one for each node that fires.

    Comparison ``t`` is ``x[features[t]] >= thresholds[t]``, and where true it flips the signal
    ``toggles[t]``. So a signal is one comparison, or with many it is a bit of a feature's code.
    With no ``toggles``, each comparison is a signal. Address bit ``k`` of node ``n`` of class ``c``
    is signal ``wiring[c, n, k]``, and the node's output is ``tables[c, n, address]``. The highest
    score wins, and the lowest class wins a tie.
    """

    features: Integers
    thresholds: Floats
    wiring: Integers
    tables: Booleans
    toggles: Integers | None = None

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
        if self.signals.shape != self.features.shape or not len(self.signals):
            raise InputError("A network needs one signal for each threshold")
        steps = np.diff(self.signals)
        if (
            self.signals[0]
            or not ((steps == 1) | (steps == 0) & (np.diff(self.features) == 0)).all()
        ):
            raise InputError("Signals are numbered in order, and each is of one feature")
        if self.wiring.min() < 0 or self.wiring.max() > self.signals[-1]:
            raise InputError("The wiring names a comparison that does not exist")
        check_comparisons(self.features, self.thresholds)

    @property
    def signals(self) -> Integers:
        """The signal that each comparison flips."""
        return np.arange(len(self.features)) if self.toggles is None else self.toggles

    @property
    def classes(self) -> int:
        return len(self.wiring)

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's votes, for each row of ``X``."""
        check_rows(X, self.features)
        return _count_votes(
            X, self.features, self.thresholds, self.signals, self.wiring, self.tables
        )


@njit(cache=True, nogil=True)
def _count_votes(
    X: NDArray[Any],
    features: Integers,
    thresholds: Floats,
    signals: Integers,
    wiring: Integers,
    tables: Booleans,
) -> NDArray[np.float64]:
    classes, nodes, tuple_size = wiring.shape
    scores = np.empty((len(X), classes))
    reached = np.zeros((len(thresholds), _CHUNK), np.uint8)
    address = np.empty(_CHUNK, np.uint8)
    votes = np.empty(_CHUNK, np.int32)
    for start in range(0, len(X), _CHUNK):
        rows = min(_CHUNK, len(X) - start)
        compare_rows(X[start : start + rows], features, thresholds, reached)
        # Signals are in order, so each is gathered into a row that has been read already.
        for t in range(len(signals) if signals[-1] + 1 < len(signals) else 0):
            signal, passed = reached[signals[t]], reached[t]
            kept = np.uint8(t > 0 and signals[t] == signals[t - 1])
            for row in range(_CHUNK):
                signal[row] = signal[row] & kept ^ passed[row]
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
