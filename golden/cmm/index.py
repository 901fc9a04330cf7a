"""Records that are found by their attributes, through a matrix and its middle-bit buckets."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.cmm.codes import comparable, sparse_code
from fanin.golden.cmm.matrix import UNUSED, Matrix, best_weight

#: A cell for each attribute. It is "" where a record has no value, or a query does not ask.
Record = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Search:
    """The ``numbers`` of the records that match a query, and what it took to find them.

    The ``buckets`` held ``searched`` codes. Of those, ``candidates`` lay within the recalled code,
    and only their records were looked at.
    """

    numbers: Integers
    buckets: int = 0
    searched: int = 0
    candidates: int = 0


@dataclass(frozen=True, eq=False)
class Index:
    """A ``matrix`` that associates each of ``records`` with a code for its number."""

    matrix: Matrix
    attributes: tuple[str, ...] = ()
    records: tuple[Record, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.attributes)
        if len(set(self.attributes)) < count:
            raise InputError(f"Each attribute needs a name of its own, unlike {self.attributes}")
        if count > self.matrix.lines:
            raise InputError(
                f"Each attribute takes a line or more, and there are {count:,} attributes for "
                f"{self.matrix.lines} lines. Leave some out, or make a matrix with more --lines."
            )
        if any(len(record) != count for record in self.records):
            raise InputError(f"Every record needs a cell for each of the {count} attributes")

    @property
    def attribute_weight(self) -> int:
        """The lines that one attribute sets: its share, up to equation 4's log₂ of the rows."""
        share = self.matrix.lines // max(len(self.attributes), 1)
        return min(share, best_weight(self.matrix.rows))

    def cues(self, records: Sequence[Record]) -> Integers:
        """For each record or query, the codes of the attributes that it has, superimposed."""

        @functools.cache
        def code(attribute: int, cell: str) -> list[int]:
            value, weight = comparable(cell), self.attribute_weight
            return sparse_code(f"{attribute}={value}", self.matrix.rows, weight) if value else []

        cues = np.full((len(records), self.matrix.lines), UNUSED)
        for cue, record in zip(cues, records, strict=True):
            lines = sorted({line for pair in enumerate(record) for line in code(*pair)})
            cue[: len(lines)] = lines
        return cues

    def _set_bits(self, first: int) -> Integers:
        columns, winners = self.matrix.columns, self.matrix.winners
        bits = [sparse_code(f"#{n}", columns, winners) for n in range(first, len(self.records))]
        return np.array(bits, np.int64).reshape(-1, winners)

    def associations(self, first: int = 0) -> tuple[Integers, Booleans]:
        """The cues and the codes of the records from number ``first`` on."""
        bits = self._set_bits(first)
        codes = np.zeros((len(bits), self.matrix.columns), bool)
        np.put_along_axis(codes, bits, True, axis=1)
        return self.cues(self.records[first:]), codes

    def stored(self, records: Sequence[Record]) -> Self:
        """This index with more records, which are numbered on from its own."""
        longer = replace(self, records=(*self.records, *records))
        return replace(longer, matrix=self.matrix.stored(*longer.associations(len(self.records))))

    @cached_property
    def whole(self) -> bool:
        """Whether the matrix holds every record, without which a search could miss one."""
        return np.array_equal(self.matrix.stored(*self.associations()).weights, self.matrix.weights)

    @cached_property
    def _bits(self) -> Integers:
        return self._set_bits(0)

    @cached_property
    def _buckets(self) -> list[Integers]:
        """For each column, the records whose codes have their middle set bit there."""
        middles = self._bits[:, self.matrix.winners // 2]
        ends = np.bincount(middles, minlength=self.matrix.columns).cumsum()
        return np.split(np.argsort(middles, kind="stable"), ends[:-1])

    def search(
        self, query: Record, level: float, code: Booleans, *, nearest: bool = False
    ) -> Search:
        """The records that have every value of ``query``, from what the matrix recalled for it.

        With ``nearest``, they are those among the candidates that have the most of its values.
        """
        asked = [(at, value) for at, cell in enumerate(query) if (value := comparable(cell))]
        if not asked:
            raise InputError("A query needs a value for at least one attribute")
        # A match would have brought each bit of its code up to the number of lines.
        if not nearest and level < (self.cues([query]) >= 0).sum():
            return Search(np.zeros(0, np.int64))
        bits, winners = np.flatnonzero(code), self.matrix.winners
        # A middle bit has half of its code's other bits below it, and half above.
        middles = bits[winners // 2 :][: max(len(bits) - winners + 1, 0)]
        searched = np.concatenate([np.zeros(0, np.int64), *(self._buckets[b] for b in middles)])
        candidates = np.sort(searched[code[self._bits[searched]].all(axis=1)])
        spelt = functools.cache(comparable)
        records = (self.records[number] for number in candidates)
        shared = np.array([sum(spelt(each[at]) == v for at, v in asked) for each in records], int)
        needed = shared.max(initial=1) if nearest else len(asked)
        return Search(candidates[shared == needed], len(middles), len(searched), len(candidates))
