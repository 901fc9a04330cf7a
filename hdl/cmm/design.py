"""A matrix memory in integers: its ports, its commands and its exact behaviour."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.cmm.index import Index
from fanin.golden.cmm.matrix import UNUSED, l_max
from fanin.golden.options import check_lut_inputs
from fanin.golden.ram.room import MODEL_FILE, Tables
from fanin.hdl.beats import Beats, Field, Stream, side_by_side
from fanin.hdl.cmm import stimuli
from fanin.hdl.cmm.banks import BANK
from fanin.hdl.cmm.core import MatrixCore, quorum
from fanin.hdl.design import OUTPUT, Command, Design, Golden, Ports, Response, Stimulus
from fanin.hdl.pipeline import Plan
from fanin.hdl.queue import Queue
from fanin.hdl.ram.sequencer import Code

#: With more lines, the queue of replies would be deeper than a block RAM.
MOST_LINES = 96
MOST_COLUMNS = 4096

_ADVICE = "Make the matrix with fewer --rows or --columns"

#: The state: rows × banks, with a bank's columns as the bits of a number.
Words = NDArray[np.uint32]


def checked_tables(rows: int, columns: int, lines: int) -> Tables:
    """The RAMs of such a matrix, if it can be a core and be saved. Nothing is allocated."""
    if rows < 2 or rows & rows - 1:
        raise InputError(f"A core's --rows are 2, 4, 8 or another power of two, not {rows:,}")
    if not 0 < columns <= MOST_COLUMNS or columns % BANK:
        raise InputError(
            f"A core's --columns are a multiple of {BANK} up to {MOST_COLUMNS:,}, not {columns:,}"
        )
    if not 2 <= lines <= MOST_LINES:
        raise InputError(f"A core has from 2 to {MOST_LINES} --lines, not {lines:,}")
    reply_bits = columns + lines.bit_length()
    tables = Tables(columns // BANK, rows.bit_length() - 1, BANK, BANK, reply_bits, _ADVICE)
    MODEL_FILE.require(tables)
    return tables


def _words(columns: Booleans) -> Words:
    return np.packbits(columns, axis=1, bitorder="little").view("<u4")


def _columns(words: NDArray[Any]) -> Booleans:
    octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
    return np.unpackbits(octets, axis=1, bitorder="little").view(np.bool_)


@dataclass(frozen=True, eq=False)
class Associations:
    """Cues to take in turn. Each is stored with its code where ``stores``, and else recalled."""

    cues: Integers
    codes: Booleans
    stores: Booleans


@dataclass(frozen=True, eq=False)
class MatrixDesign(Design):
    """The matrix of ``index`` is the core's first contents. Its records stay with the host.

    Raw values are cues. The answer to one is its level, and then its code, a bank to a field.
    """

    kind: ClassVar[str] = "cmm"
    whole_numbers: ClassVar[bool] = True
    advice: ClassVar[str] = "Make the matrix with fewer --columns or --lines."

    index: Index
    lut_inputs: int = 4

    def __post_init__(self) -> None:
        check_lut_inputs(self.lut_inputs)
        self.tables  # noqa: B018

    @cached_property
    def tables(self) -> Tables:
        return checked_tables(self.index.matrix.rows, self.index.matrix.columns, self.interval)

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(f"line{line}" for line in range(self.interval))

    @property
    def interval(self) -> int:
        return self.index.matrix.lines

    @cached_property
    def latency(self) -> int:
        return MatrixCore.in_flight(self) + Queue.latency

    @property
    def sum_bits(self) -> int:
        return self.interval.bit_length()

    @cached_property
    def quorum(self) -> Plan:
        return quorum(self.index.matrix.columns, self.index.matrix.winners, self.lut_inputs)

    @cached_property
    def code_fields(self) -> tuple[Field, ...]:
        """From bit 0 of both ports."""
        return side_by_side(Field(f"code{bank}", BANK) for bank in range(self.tables.nodes))

    @cached_property
    def ports(self) -> Ports:
        code, columns = self.code_fields, self.index.matrix.columns
        lines = (Field(name, self.tables.address_bits + 1, signed=True) for name in self.features)
        sink = Stream(side_by_side([*code, *lines])[len(code) :], user_bits=2, operands=code)
        source = Stream((Field("level", self.sum_bits, lsb=columns), *code))
        sums = Stream.of(Field(f"sum{column}", self.sum_bits) for column in range(columns))
        return Ports(sink, source, {"sums": sums})

    @cached_property
    def commands(self) -> Mapping[str, Command]:
        return {
            "predict": Command(Code.PREDICT, self.interval),
            "store": Command(Code.LEARN, self.interval, self.code_fields, writes=True),
            "clear": Command(Code.CLEAR, self.tables.depth, writes=True),
        }

    @property
    def used_bits(self) -> tuple[int, ...]:
        return (*range(self.index.matrix.columns), *super().used_bits)

    @property
    def batch_rows(self) -> int:
        return 2**18 // self.index.matrix.columns

    @property
    def summary(self) -> str:
        matrix = self.index.matrix
        return (
            f"{matrix.rows:,} × {matrix.columns:,} correlation matrix, cues of {matrix.lines} "
            f"lines, L-max of {matrix.winners}; {counted(len(self.index.records), 'record')}, "
            f"{matrix.load:.1%} of the weights set"
        )

    def component(self) -> MatrixCore:
        return MatrixCore(self)

    def packed_tables(self) -> list[list[int]]:
        return list(self.initial_state().T.tolist())

    def _cues(self, values: NDArray[Any]) -> Integers:
        return np.asarray(np.clip(values, -self.tables.depth, self.tables.depth - 1), np.int64)

    def encode(self, values: NDArray[Any]) -> Stimulus:
        cues = self._cues(values)
        return Stimulus(self.ports.input.pack(cues), values, int((cues != values).sum()))

    def raw(self, beats: Beats) -> Stimulus:
        """Any commands, with how long they take."""
        clears = self.ports.input.unpack_side_band(beats)["tuser"] == Code.CLEAR
        return Stimulus(beats, cycles=int(np.where(clears, self.tables.depth, self.interval).sum()))

    @cached_property
    def _pairs(self) -> Stream:
        return self.ports.input.view(self.code_fields + self.ports.input.fields)

    def store(self, cues: Integers, codes: Booleans, stores: Booleans | None = None) -> Stimulus:
        """Commands that store each cue with its code, or recall it where ``stores`` is false."""
        cues, stores = self._cues(cues), np.ones(len(cues), bool) if stores is None else stores
        beats = self._pairs.pack(np.column_stack([_words(codes), cues]), user=stores)
        return Stimulus(beats, Associations(cues, codes, stores))

    def clear(self) -> Stimulus:
        return self.raw(self.ports.input.pack([[0] * self.interval], user=Code.CLEAR))

    def _each_row(self) -> Iterator[Integers]:
        for rows in self.batches(np.arange(self.tables.depth)):
            cues = np.full((len(rows), self.interval), UNUSED)
            cues[:, 0] = rows
            yield cues

    def dump(self) -> Iterator[Stimulus]:
        """A cue of one line recalls its row as it is."""
        return map(self.encode, self._each_row())

    def upload(self, weights: Booleans | None = None) -> Iterator[Stimulus]:
        """Commands that put these weights, or else the design's own, into a core of its shape."""
        rows = self.index.matrix.weights if weights is None else weights
        yield self.clear()
        # Storing is checked by what it leaves, so the golden model need not follow each row.
        yield from (self.raw(self.store(cues, rows[cues[:, 0]]).beats) for cues in self._each_row())

    def codes(self, outputs: NDArray[Any]) -> Booleans:
        """The code in each row of the output's fields."""
        return _columns(outputs[:, 1:])

    def with_replies(self, replies: Beats) -> Self:
        shape = self.tables.depth, self.ports.output.beat_bytes
        if replies.shape != shape:
            raise InputError(f"The matrix is replies of shape {shape}, not {replies.shape}")
        matrix = replace(self.index.matrix, weights=self.codes(self.ports.output.unpack(replies)))
        return replace(self, index=replace(self.index, matrix=matrix))

    def untaught(self) -> Self:
        return replace(self, index=Index(self.index.matrix.cleared()))

    def initial_state(self) -> Words:
        return _words(self.index.matrix.weights)

    def after_reset(self, state: Words) -> Words:
        return state

    def run(self, state: Words, beats: Beats) -> tuple[Words, Response]:
        ports, banks, state = self.ports, self.tables.nodes, state.copy()
        commands = ports.input.unpack_side_band(beats)["tuser"]
        words, cues = np.hsplit(self._pairs.unpack(beats), [banks])
        recalls = ~np.isin(commands, (Code.LEARN, Code.CLEAR))
        sums = np.zeros((len(beats), BANK * banks), np.uint8)
        for first, end in _runs(commands):
            for line in cues[first:end].T:
                used = first + np.flatnonzero(line >= 0)
                if recalls[first]:
                    sums[used] += _columns(state[line[line >= 0]])
                elif commands[first] == Code.LEARN:
                    np.bitwise_or.at(state, line[line >= 0], words[used].astype(np.uint32))
            if commands[first] == Code.CLEAR:
                state[:] = 0
        # The highest threshold that enough columns reach, found a bit at a time.
        levels = np.zeros((len(beats), 1), np.uint8)
        for place in reversed(range(self.sum_bits)):
            trial = levels | 1 << place
            enough = (sums >= trial).sum(axis=1, keepdims=True) >= self.index.matrix.winners
            levels = np.where(enough, trial, levels)
        replies = ports.output.pack(np.hstack([levels, _words(sums >= np.maximum(levels, 1))]))
        return state, {OUTPUT: replies, "sums": ports.probes["sums"].pack(sums[recalls])}

    def golden(self, state: Words, values: NDArray[Any] | Associations) -> Mapping[str, Golden]:
        matrix = replace(self.index.matrix, weights=_columns(state))
        if isinstance(values, Associations):
            sums, recalls = np.zeros(values.codes.shape), ~values.stores
            for rows in itertools.starmap(slice, _runs(recalls)):
                if recalls[rows.start]:
                    sums[rows] = matrix.sums(values.cues[rows])
                else:
                    matrix = matrix.stored(values.cues[rows], values.codes[rows])
        else:
            sums, recalls = matrix.sums(self._cues(values)), np.ones(len(values), bool)
        levels, codes = l_max(sums, matrix.winners)
        fields = codes.reshape(len(codes), -1, BANK) @ 2.0 ** np.arange(BANK)
        return {OUTPUT: Golden(np.column_stack([levels, fields])), "sums": Golden(sums[recalls])}

    def random_values(self, rng: np.random.Generator, count: int) -> Integers:
        return stimuli.random_cues(self.index.matrix, rng, count)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, Integers]]:
        return stimuli.corner_cues(self.index.matrix, rng)

    def random_stimulus(self, rng: np.random.Generator, count: int) -> Stimulus:
        return stimuli.mixed(self, rng, count)

    def exercises(self, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
        return stimuli.directed(self, rng)


def _runs(values: NDArray[Any]) -> Iterator[tuple[int, int]]:
    """The first index and the end of each run of equal values."""
    ends = {0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)}
    return itertools.pairwise(sorted(ends))
