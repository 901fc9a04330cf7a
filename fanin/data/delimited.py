"""CSV and TSV bytes, split into a grid of text."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from fanin.data.grid import Grid
from fanin.data.table import check_size
from fanin.errors import InputError

# The comma comes last, because it also turns up inside the cells of the other dialects.
_DELIMITERS = "\t;|,"
_HEAD = 60
_QUOTED = re.compile(r'"[^"]*"')
_COMMA_NUMBER = re.compile(r"(?<![^;\t|\n]) *[-+]?[\d.]+,\d+ *(?![^;\t|\n])")


def read_delimited(source: str, data: bytes) -> Grid:
    # Scoring for noise suits prose, not tables: it takes some valid UTF-8 for Windows-1252. With
    # next to nothing to score, the first of these encodings that fits the whole file wins.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{source}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").rstrip("\n\x1a") + "\n"
    delimiter = _sniff(text)
    lines = text.count("\n")
    check_size(source, lines, text.count(delimiter) // lines + 1)
    return _split_regular(source, text, delimiter, lines) or _split(source, text, delimiter)


def _sniff(text: str) -> str:
    """The delimiter of the first few lines that agree on one, which a title does not."""
    head = _QUOTED.sub("q", text[: 2**20]).replace("'", "").replace('"', "")
    lines = list(islice(filter(str.strip, head.split("\n")), _HEAD))
    lines = [_COMMA_NUMBER.sub("0", line) if re.search("[;\t|]", line) else line for line in lines]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    for start in range(len(lines)):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(lines[start : start + 10]), _DELIMITERS).delimiter
    return ","


def _split_regular(source: str, text: str, delimiter: str, lines: int) -> Grid | None:
    """Arrow's parser, several times faster, for the usual file of one full row to a line."""
    if '"' in text and (' "' in text or text.count('"') % 2):
        return None
    head = [line[0] for line in islice(re.finditer(".*\n", text), _HEAD)]
    if any(line.count('"') % 2 for line in head):
        return None
    widths = [_QUOTED.sub("", line).count(delimiter) + 1 for line in head]
    width = max(widths)
    check_size(source, lines, width)
    names = [str(column) for column in range(width)]
    # Arrow gets a copy of its own. Its threads may let go of a buffer late, and letting go of
    # Python's bytes while the interpreter exits aborts the process.
    buffer = pa.BufferOutputStream()
    for line, cells in zip(head, widths, strict=True):
        # Padded, so that a title does not send a long file the slow way.
        buffer.write((line[:-1] + delimiter * (width - cells) + "\n").encode())
    buffer.write(memoryview(text.encode())[len("".join(head).encode()) :])
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(buffer.getvalue()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    lengths = np.full(lines, width)
    lengths[: len(widths)] = widths
    return Grid(source, columns, np.arange(1, lines + 1), lengths)


def _split(source: str, text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    starts = [1]
    try:
        for row in reader:
            # A cell may hold line breaks, but one that holds whole rows has swallowed them.
            if reader.line_num > starts[-1] and any(
                line.count(delimiter) >= max(len(rows[-1] if rows else row) - 1, 1)
                for cell in row
                for line in cell.split("\n")[1:]
            ):
                raise csv.Error
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error:
        raise InputError(
            f"{source}: row {starts[-1]} opens a quotation mark that is not closed. "
            "Close it or remove it."
        ) from None
    return Grid.from_rows(source, rows, starts[:-1])
