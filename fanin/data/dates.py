"""Columns of dates and times. A log has one, and it says when a row was taken, not what of."""

import re

import numpy as np

from fanin.data.cells import MISSING_NUMBER, cell_text
from fanin.data.table import Table

_WORD = r"[^\W\d]{3,9}\.?"
_DAY = (
    r"\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?(?!\d)|\d\d?(?P<b>[-/.])\d\d?(?P=b)\d{2,4}\b"
    rf"|(\d\d?\.?[- ]{_WORD}[- ]\d{{2,4}}|{_WORD} \d\d?, \d{{4}})($|,? \d\d?:)"
    rf"|{_WORD} +\d\d? \d\d?:\d\d"
)
_DATE = re.compile(rf"({_WORD},? )?({_DAY})|\d\d?:\d\d\b|\d{{8}}T\d{{4}}")
_SAMPLE = 40


def holds_dates(table: Table, column: int) -> bool:
    """Whether most cells that are filled do, of some from the top and some from all over."""
    if isinstance(table.columns[column], np.ndarray):
        return False
    rows = {*range(table.height)[:_SAMPLE], *range(0, table.height, table.height // _SAMPLE + 1)}
    dates = others = 0
    for row in sorted(rows):
        text = cell_text(table, row, column)
        if _DATE.match(text):
            dates += 1
        elif text.lower() not in MISSING_NUMBER | {"nat"}:
            others += 1
        if others > dates + 3:
            break
    return dates > others
