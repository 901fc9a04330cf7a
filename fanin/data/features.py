"""Feature columns: which are numbers and which are categories, and the matrix that they make."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.data.cells import (
    Numbers,
    Words,
    is_number,
    not_a_number,
    read_numbers,
    read_words,
)
from fanin.data.labels import matcher, merge_case
from fanin.data.schema import Column
from fanin.data.table import MAX_CATEGORIES, Mask, Table, check_size, listed, quoted
from fanin.errors import counted

_QUANTITY = re.compile(r"[-+(<>~'$€£¥ ]*\d[\d.,' ]*[^\d]{0,6}")
_FEW = 10
_BLOCK = 4096


def read_feature(table: Table, column: int) -> Numbers | Words:
    """A training column as numbers, unless its text is more than a few slips."""
    numbers = read_numbers(table, column)
    strays, valid = int(numbers.stray.sum()), int(numbers.valid.sum())
    if not strays:
        return numbers
    words = read_words(table, column)
    # Doors: 2, 3, 4, "5more". Few values, and the text among them is too regular to be a slip.
    if strays > valid or (
        len(words.words) <= _FEW
        and min(words.counts(numbers.stray).values()) >= max(5, table.height // 10)
    ):
        return words
    return numbers


def describe(table: Table, column: int, cells: Numbers | Words, rows: Mask) -> Column:
    """The schema's entry for a training column. Text must look like categories."""
    name = table.name(column)
    if isinstance(cells, Numbers):
        return Column(name)
    counts = cells.counts(rows)
    height, example = int(rows.sum()), quoted(next(iter(counts)))
    varied = len(counts) > min(max(_FEW, height / 2), MAX_CATEGORIES) or len(counts) == height > 5
    quantities = [word for word in counts if _QUANTITY.fullmatch(word)]
    if 2 * len(quantities) > len(counts) and (varied or len(counts) > _FEW):
        odd = np.array([not is_number(word) for word in cells.words])[cells.codes]
        raise not_a_number(table, int((odd & rows).argmax()), column)
    if varied:
        raise table.error(
            f"column {name!r} looks like an identifier or free text, with {len(counts):,} "
            f"different values in {height:,} rows, such as {example}. Leave it out with "
            f"--ignore, or group its values into at most {MAX_CATEGORIES} categories."
        )
    categories = tuple(sorted(set(merge_case(table, column, counts).values())))
    if quantities:
        table.note(
            f"column {name!r} is not all plain numbers, so it was read as the categories "
            f"{listed(categories)}."
        )
    return Column(name, categories)


def encode(
    table: Table, columns: Sequence[Column], cells: Mapping[int, Numbers | Words], rows: Mask
) -> NDArray[np.float64]:
    """``rows`` of the table as features. ``cells`` is keyed by position, in ``columns``' order."""
    height, width = int(rows.sum()), sum(len(column.features) for column in columns)
    check_size(table.source, height, width)
    features: list[NDArray[Any]] = []
    for column, (position, read) in zip(columns, cells.items(), strict=True):
        if isinstance(read, Words):
            features.extend(_one_hot(table, column, read, rows))
        elif (strays := read.stray & rows).any():
            raise not_a_number(table, int(strays.argmax()), position)
        else:
            features.append(read.values)
    X = np.empty((height, width))
    done = 0
    # Transposing a block at a time stays in cache, and needs no second copy of the table.
    for start in range(0, len(rows), _BLOCK):
        span = slice(start, start + _BLOCK)
        block = np.array([feature[span] for feature in features]).T[rows[span]]
        # Adding zero turns -0.0, which some formats keep and others lose, into 0.0.
        np.add(block, 0.0, out=X[done : done + len(block)])
        done += len(block)
    return X


def _one_hot(table: Table, column: Column, cells: Words, rows: Mask) -> list[Mask]:
    index = {category: at for at, category in enumerate(column.categories or ())}
    match = matcher(index)
    unseen = {word: count for word, count in cells.counts(rows).items() if match(word) is None}
    if unseen:
        table.note(
            f"column {column.name!r} has values not seen in training ({listed(sorted(unseen))}) "
            f"in {counted(sum(unseen.values()), 'row')}. Its features are all zero there."
        )
    codes = np.array([index.get(match(word) or "", -1) for word in cells.words])[cells.codes]
    return [codes == code for code in index.values()]


def whole_matrix(table: Table, positions: Sequence[int]) -> NDArray[Any] | None:
    """A copy of the source's own matrix, if it is finite and ``positions`` is all of it."""
    matrix = table.matrix
    if matrix is None or list(positions) != list(range(matrix.shape[1])):
        return None
    if matrix.dtype == np.uint8:
        return matrix.copy(order="C")
    X: NDArray[np.float64] = matrix.astype(np.float64, order="C")
    X += 0.0
    return X if np.isfinite(X).all() else None
