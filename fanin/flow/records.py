"""Storing records in a matrix memory and finding them, on the host, in its RTL or on a board."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fanin import modelfile, progress
from fanin.data.records import RecordSource, load_records
from fanin.data.whole import whole_number
from fanin.errors import FitError, InputError, VerificationError
from fanin.files import PathLike, check_writable, write_file
from fanin.flow.inputs import ModelSource, back_end, open_model
from fanin.flow.predict import csv_cell, outputs_on
from fanin.flow.teaching import teach
from fanin.fpga.families import Family
from fanin.golden.cmm.index import Index, Record
from fanin.golden.cmm.matrix import COLUMNS, ROWS, Matrix, usual_lines
from fanin.hdl.cmm.design import MOST_LINES, MatrixDesign, checked_tables
from fanin.hdl.design import Design
from fanin.model import Model

if TYPE_CHECKING:
    import pandas

    from fanin.flow.connection import Connection

# What a model file has left beside the largest matrix.
_MOST_TEXT = 8 * 2**20
# The load at which a matrix holds the most.
_FULL = 0.5


@dataclass(frozen=True, eq=False)
class Matches:
    """Each of ``records`` has its number in ``numbers``, and that of its query in ``queries``.

    Of the records that are ``stored``, each query had ``searched`` codes in its buckets, and then
    ``candidates`` whose attributes were compared.
    """

    attributes: tuple[str, ...]
    queries: tuple[int, ...]
    numbers: tuple[int, ...]
    records: tuple[Record, ...]
    stored: int
    searched: tuple[int, ...]
    candidates: tuple[int, ...]

    def frame(self) -> pandas.DataFrame:
        """The records as text, indexed by query and record."""
        import pandas as pd

        index = pd.MultiIndex.from_arrays([self.queries, self.numbers], names=["query", "record"])
        return pd.DataFrame(list(self.records), index, list(self.attributes))

    def csv(self) -> str:
        """A table that starts with the columns ``query`` and ``record``."""
        found = zip(self.queries, self.numbers, self.records, strict=True)
        rows = [("query", "record", *self.attributes)]
        rows += [(str(asked), str(number), *record) for asked, number, record in found]
        return "".join(",".join(cell and csv_cell(cell) for cell in row) + "\n" for row in rows)


def new_matrix(
    family: Family,
    *,
    records: RecordSource | None = None,
    rows: int = ROWS,
    columns: int = COLUMNS,
    lines: int | None = None,
    winners: int | None = None,
) -> list[Design]:
    """For :func:`fanin.new`. A matrix that no device of ``family`` holds is never allocated."""
    attributes, held = ((), []) if records is None else _read(records)
    if len(attributes) > MOST_LINES:
        raise InputError(
            f"The table has {len(attributes):,} attributes, and a matrix takes {MOST_LINES}. "
            "Leave some out."
        )
    rows, columns = whole_number(rows, "--rows"), whole_number(columns, "--columns")
    lines = usual_lines(rows, len(attributes)) if lines is None else whole_number(lines, "--lines")
    tables = checked_tables(rows, columns, lines)
    if family.devices:
        family.devices[-1].ram.require(tables)
    winners = None if winners is None else whole_number(winners, "--winners")
    index = _with_records(Index(Matrix.empty(rows, columns, lines, winners)), attributes, held)
    return [MatrixDesign(index, family.lut_inputs)]


def store(
    model: ModelSource,
    records: RecordSource,
    output: PathLike | None = None,
    *,
    on: str = "golden",
    clear: bool = False,
    port: PathLike | Connection | None = None,
    load: bool = False,
) -> Model:
    """Add ``records`` to a ``cmm``, and save the result as ``output`` if that is given.

    The first table names the attributes. With ``clear`` the memory starts empty, and has none.
    On ``rtl`` or ``board`` the core stores them, and the new model has the matrix that it reads
    back. A board must start with the model's, unless it is to be cleared, or with ``load`` is sent
    that first.
    """
    opened, design, on = _open(model, on, port, load)
    if output is not None:
        check_writable(output, folder=False, inputs=[records])
    before = (design.untaught() if clear else design).index
    taught = replace(design, index=_with_records(before, *_read(records, before.attributes)))
    if on != "golden":
        cues, codes = taught.index.associations(len(before.records))
        stores = list(map(design.store, design.batches(cues), design.batches(codes), strict=True))
        first = design.clear() if clear else None
        found, _ = teach(
            opened, taught, lambda: stores, len(cues), clear=first, port=port, load=load
        )
        if wrong := int((found.index.matrix.weights != taught.index.matrix.weights).sum()):
            raise VerificationError(f"{wrong:,} of the core's weights are not the golden model's.")
        taught = found
    result = replace(opened, design=taught)
    if output is not None:
        modelfile.save(result, output)
    return result


def _read(
    source: RecordSource, attributes: Sequence[str] = ()
) -> tuple[tuple[str, ...], list[Record]]:
    names, records, notes = load_records(source, attributes)
    for note in notes:
        progress.note(note)
    return names, records


def _with_records(index: Index, attributes: tuple[str, ...], records: Sequence[Record]) -> Index:
    """``index`` with more records, if a model file can hold them."""
    every = [attributes, *index.records, *records]
    size = len(json.dumps(every, separators=(",", ":"), ensure_ascii=False).encode())
    if size > _MOST_TEXT:
        raise FitError(
            f"The {len(every) - 1:,} records come to {size:,} bytes, and a model file holds "
            f"{_MOST_TEXT:,}. Store fewer, or leave out a long attribute."
        )
    index = replace(index, attributes=attributes).stored(records)
    if index.matrix.load > _FULL:
        progress.note(
            f"{index.matrix.load:.0%} of the weights are set. No match will be missed, but queries "
            "will search many records. A matrix with more --rows or --columns would search fewer."
        )
    return index


def query(
    model: ModelSource,
    queries: RecordSource,
    output: PathLike | None = None,
    *,
    nearest: bool = False,
    on: str = "golden",
    port: PathLike | Connection | None = None,
    load: bool = False,
) -> Matches:
    """Find the records that have all of a query's values, and write any CSV file ``output``.

    ``queries`` is one query such as ``{"colour": "red"}``, or a list or a table of them. With
    ``nearest``, a query finds those among the recalled records that have the most of its values.
    ``on`` says what recalls, and ``port`` and ``load`` are as for :func:`predict`.
    """
    opened, design, on = _open(model, on, port, load)
    if output is not None:
        check_writable(output, folder=False, inputs=[model, queries])
    index = design.index
    if not index.records:
        raise InputError("The matrix holds no records. Add some with `fanin store`.")
    if not index.whole:
        raise InputError(
            "The matrix lacks some of the model's records, so a query could miss them. Use the "
            "model that `fanin store` wrote."
        )
    _, asked = _read(queries, index.attributes)
    if blank := [number for number, each in enumerate(asked) if not any(each)]:
        raise InputError(f"Query {blank[0]} (counting from 0) gives no attribute a value")
    outputs = outputs_on(opened, index.cues(asked), on, port=port, load=load)
    searches = [
        index.search(each, level, code, nearest=nearest)
        for each, level, code in zip(asked, outputs[:, 0], design.codes(outputs), strict=True)
    ]
    numbers = tuple(itertools.chain(*(search.numbers.tolist() for search in searches)))
    matches = Matches(
        index.attributes,
        queries=tuple(at for at, search in enumerate(searches) for _ in search.numbers),
        numbers=numbers,
        records=tuple(index.records[number] for number in numbers),
        stored=len(index.records),
        searched=tuple(search.searched for search in searches),
        candidates=tuple(search.candidates for search in searches),
    )
    if output is not None:
        write_file(output, matches.csv())
    return matches


def _open(model: ModelSource, on: str, port: object, load: bool) -> tuple[Model, MatrixDesign, str]:
    on = back_end(on, ("golden", "rtl", "board"), port, load)
    opened = open_model(model)
    if not isinstance(opened.design, MatrixDesign):
        raise InputError(
            f"A design of kind {opened.design.kind!r} holds no records. Make one that does with "
            "`fanin new cmm`."
        )
    return opened, opened.design, on
