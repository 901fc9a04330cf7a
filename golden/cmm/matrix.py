"""The binary matrix: storage and recall, by Filer and Austin's equations 1 to 3."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from fanin.errors import FitError, InputError
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.ram.room import machine

#: In a cue, a line that selects no row. Any negative number does the same.
UNUSED = -1

#: The usual size, whose core fits an iCE40UP5K.
ROWS, COLUMNS = 512, 64
_LINES = 24


def usual_lines(rows: Any, attributes: int) -> int:
    lines = max(_LINES, attributes)
    return min(lines, int(rows)) if isinstance(rows, Integral) else lines


def best_weight(size: int) -> int:
    """How many bits to set in a code of this size, by equation 4."""
    return max(int(size).bit_length() - 1, 1)


def check_shape(rows: Any, columns: Any, lines: Any, winners: Any) -> None:
    sizes = {"rows": rows, "columns": columns, "lines": lines, "winners": winners}
    for name, size in sizes.items():
        if not (isinstance(size, Integral) and int(size) >= 1):
            raise InputError(f"A matrix's {name} are a whole number, at least 1, not {size!r}")
    if lines > rows:
        raise InputError(f"A cue cannot have {lines:,} lines, since there are {rows:,} rows")
    if winners > columns:
        raise InputError(f"There cannot be {winners:,} winners among {columns:,} columns")


@dataclass(frozen=True, eq=False)
class Matrix:
    """``weights`` are M, as rows × columns. L-max picks ``winners`` columns, the chapter's l.

    A cue is the input vector I, given as the numbers of its set bits: ``lines`` of them, some of
    which may be unused. A row that is named twice counts twice. A code is O, as booleans.
    """

    weights: Booleans
    lines: int
    winners: int

    def __post_init__(self) -> None:
        if self.weights.ndim != 2:
            raise InputError(f"Weights are rows × columns, not of shape {self.weights.shape}")
        check_shape(self.rows, self.columns, self.lines, self.winners)

    @classmethod
    def empty(cls, rows: int, columns: int, lines: int, winners: int | None = None) -> Self:
        check_shape(rows, columns, lines, 1 if winners is None else winners)
        size, room = int(rows) * int(columns), machine()
        if size > room.size:
            raise FitError(
                f"A matrix of {rows:,} × {columns:,} takes {size / 2**20:,.0f} MiB, and "
                f"{room.size / 2**20:,.0f} MiB {room.what}. Give it fewer rows or columns."
            )
        winners = best_weight(columns) if winners is None else winners
        return cls(np.zeros((rows, columns), bool), int(lines), int(winners))

    @property
    def rows(self) -> int:
        return int(self.weights.shape[0])

    @property
    def columns(self) -> int:
        return int(self.weights.shape[1])

    @property
    def load(self) -> float:
        """The share of the weights that are set, the chapter's q."""
        return float(self.weights.mean())

    def cleared(self) -> Self:
        return replace(self, weights=np.zeros_like(self.weights))

    def stored(self, cues: Integers, codes: Booleans) -> Self:
        """This matrix, with each cue associated with its code as well (equation 1)."""
        weights = self.weights.copy()
        for cue, code in zip(cues, codes, strict=True):
            weights[np.ix_(cue[cue >= 0], code)] = True
        return replace(self, weights=weights)

    def sums(self, cues: Integers) -> Floats:
        """Γ for each cue (equation 2)."""
        sums = np.zeros((len(cues), self.columns))
        for line in cues.T:
            sums += self.weights[np.maximum(line, 0)] & (line >= 0)[:, None]
        return sums

    def recall(self, cues: Integers) -> tuple[Floats, Booleans]:
        """:func:`l_max` of each cue's sums."""
        return l_max(self.sums(cues), self.winners)


def l_max(sums: Floats, winners: int) -> tuple[Floats, Booleans]:
    """The level, which is each row's ``winners``-th highest sum, and the code (equation 3).

    Every column that ties at the level is kept, since to drop one could lose a match. A sum of 0
    never wins.
    """
    levels = np.partition(sums, -winners, axis=1)[:, -winners]
    return levels, (sums >= levels[:, None]) & (sums > 0)
