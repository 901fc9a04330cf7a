"""Truth tables: a string of bits, an array, or a file with a row for each input."""

import os
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import progress
from fanin.data.arrays import is_frame
from fanin.data.cells import cell_text, folded
from fanin.data.sources import read_table
from fanin.data.table import Table, quoted
from fanin.data.whole import read_wholes
from fanin.errors import InputError, counted

#: A function's name, if it has one, and its value at 0, 1, 2, …
TruthTable = tuple[str | None, NDArray[np.bool_]]


def read_truth_tables(source: Any) -> list[TruthTable]:
    """The functions in ``source``. Each has a power of two of entries."""
    if isinstance(source, str) and re.fullmatch(r"[01][01_ ,]*", source):
        source = [int(bit) for bit in re.findall("[01]", source)]
    if isinstance(source, str) and re.fullmatch(r"0[xXbB]\w+", source):
        raise InputError(f"A truth table is bits in the order of x, such as 0110, not {source!r}")
    if isinstance(source, str | os.PathLike) or is_frame(source):
        return _from_rows(read_table(source, labelled=False, names=["x"]))
    if isinstance(source, list | tuple) and not all(
        isinstance(x, int | float | np.generic) for x in source
    ):
        return [table for part in source for table in read_truth_tables(part)]
    entries = np.asarray(source)
    if entries.ndim not in (1, 2) or not np.isin(entries, (0, 1)).all():
        raise InputError("A truth table is zeros and ones, in a row for each function")
    _input_bits(entries.shape[-1], "A truth table", "entry")
    return [(None, row) for row in np.atleast_2d(entries).astype(bool)]


def _input_bits(length: int, subject: str, unit: str) -> int:
    if length < 2 or length & length - 1:
        raise InputError(
            f"{subject} needs one {unit} for each input, which makes 2, 4, 8, 16 and so on, not "
            f"{length:,}"
        )
    return length.bit_length() - 1


def _from_rows(table: Table) -> list[TruthTable]:
    """The input comes first: as a column ``x``, or as a column for each bit, highest first."""
    bits = _input_bits(table.height, f"{table.source}: a truth table", "row")
    columns = [read_wholes(table, column) for column in range(len(table.columns))]
    as_number = table.header is not None and folded(table.header[0]) == "x"
    inputs = 1 if columns[0].exact.max() > 1 or (as_number and bits == 1) else bits
    if len(columns) <= inputs:
        raise table.error(
            f"has {counted(len(columns), 'column')}. A truth table of {table.height:,} rows starts "
            f"with the input, as a number or as {counted(bits, 'bit')}, and the functions follow."
        )
    for column, cells in enumerate(columns):
        bad = cells.missing
        if column or inputs == bits:
            bad = bad | (cells.exact < 0) | (cells.exact > 1)
        if bad.any():
            row = int(bad.argmax())
            text = quoted(cell_text(table, row, column))
            raise table.error(f"{table.place(row, column)} holds {text}, where a 0 or a 1 belongs.")
    x = sum(columns[column].exact << inputs - 1 - column for column in range(inputs))
    if absent := set(range(table.height)) - set(np.asarray(x).tolist()):
        raise table.error(
            f"has no row for the input {min(absent)}. The first {counted(inputs, 'column')} must "
            "give every input once."
        )
    # A row's number may stand before its bits, as a minterm does, or an index saved by pandas.
    spelt = np.array([cells.exact for cells in columns[1 : 1 + bits]], np.int64)
    if inputs < bits < len(columns) - 1 and len(np.unique(spelt, axis=1).T) == table.height:
        table.note("the first column numbers the rows, and the input's bits follow it.")
        x, inputs = (1 << np.arange(bits))[::-1] @ spelt, 1 + bits
    for note in table.notes:
        progress.note(note)
    order, names = np.argsort(x), table.header or [""] * len(columns)
    return [
        (name or None, cells.exact[order].astype(bool))
        for name, cells in zip(names[inputs:], columns[inputs:], strict=True)
    ]
