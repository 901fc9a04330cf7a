"""Whole numbers of any size, in cells and in options, read without passing through a float."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.data.cells import Numbers, as_mask, cell_text, read_numbers
from fanin.data.table import Table, quoted
from fanin.errors import InputError

# From here up, a float may stand for any of several whole numbers.
_BLURRED = 2.0**53
_BASES = {"0x": 16, "0b": 2}
#: Decimal, hexadecimal or binary, and short enough for Python to convert.
WHOLE = r"[-+]?(?:0[xX][0-9a-fA-F_]{1,2000}|0[bB][01_]{1,4000}|[0-9][0-9_]{0,4000})"
_DOUBTS = {
    r"^0+1[01]+$": "which could be binary or decimal. Start it with 0b, or drop its leading zeros",
    r"^-?[1-9][0-9]{0,2}\.000$": "where the point could mark thousands. Write it with no point",
}


@dataclass(frozen=True, eq=False)
class Wholes(Numbers):
    """``exact`` has each valid cell, as int64 or as Python's integers."""

    exact: NDArray[Any]


def parse_whole(text: str) -> int | None:
    text = text.strip().replace("−", "-")
    if re.fullmatch(WHOLE, text) and not re.search("__|_$", text):
        return int(text, _BASES.get(text.lstrip("+-")[:2].lower(), 10))
    return None


def whole_number(value: object, name: str) -> int:
    """The value of the option ``name``, which is an integer or the text of one."""
    number = parse_whole(value) if isinstance(value, str) else value
    if not isinstance(number, Integral):
        raise InputError(f"{name} must be a whole number, not {quoted(value)}")
    return int(number)


def _refuse_doubtful(table: Table, column: int) -> None:
    import pyarrow.compute as pc

    for pattern, doubt in _DOUBTS.items():
        if (found := as_mask(pc.match_substring_regex(table.columns[column], pattern))).any():
            row = int(found.argmax())
            text = quoted(cell_text(table, row, column))
            raise table.error(f"{table.place(row, column)} holds {text}, {doubt}.")


def read_wholes(table: Table, column: int) -> Wholes:
    cells, numbers = table.columns[column], read_numbers(table, column)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biu":
        wide = cells.dtype == np.uint64
        return Wholes(numbers.values, numbers.stray, cells.astype(object if wide else np.int64))

    if not isinstance(cells, np.ndarray):
        _refuse_doubtful(table, column)
    values, stray = numbers.values.copy(), numbers.stray.copy()
    sure = np.abs(values) < _BLURRED
    exact: NDArray[Any] = np.where(sure, values, 0).astype(np.int64)
    wrong = np.where(sure, exact != values, np.isfinite(values))
    if not sure.all() and not isinstance(cells, np.ndarray):
        rows, exact = np.flatnonzero(~sure), exact.astype(object)
        for row, text in zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True):
            if (number := parse_whole(text)) is not None:
                exact[row], values[row], stray[row], wrong[row] = number, 0, False, False
    if (wrong | stray).any():
        row = int((wrong | stray).argmax())
        rounded = not sure[row] and not stray[row]
        raise table.error(
            f"{table.place(row, column)} holds {quoted(cell_text(table, row, column))}, which "
            + (
                "may have been rounded. Give every digit, as text or as an integer."
                if rounded
                else "is not a whole number. Write it in decimal, or with 0x or 0b."
            )
        )
    return Wholes(values, stray, exact)
