"""Rows of input codes, as beats × fields: the user's own, random ones and corner cases."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.threshold.numbers import number_type
from fanin.sim.user.columns import Column
from fanin.sim.user.layout import Layout
from fanin.sim.user.numbers import Numbers, as_array

Table = NDArray[Any]

_MIXED_ROWS = 1024


def own_rows(layout: Layout, values: Any) -> Table:
    """The codes of ``values``, which are arrays by name or rows with every shown field."""
    sizes = [len(column.places) for column in layout.shown]
    if hasattr(values, "keys") and not hasattr(values, "dtype"):
        raws = layout.by_name(values, "The columns of values")
    else:
        array = as_array(values)
        if array.ndim == 0 or math.prod(array.shape[1:]) != sum(sizes):
            raise InputError(f"values must be rows × {sum(sizes)} fields, not {array.shape}")
        parts = np.split(array.reshape(len(array), sum(sizes)), np.cumsum(sizes)[:-1], axis=1)
        raws = [p.reshape(len(p), *c.shape) for p, c in zip(parts, layout.shown, strict=True)]
    tables = [
        Numbers(column, "values has", "in row {}".format).nearest(raw)
        for column, raw in zip(layout.shown, raws, strict=True)
    ]
    lengths = [len(table) for table in tables]
    if len(set(lengths)) > 1 or not lengths[0]:
        raise InputError(f"values needs columns of one length, 1 or more, not {lengths}")
    return np.hstack([*tables, np.zeros((lengths[0], len(layout.hidden)), np.int64)])


class Rows:
    """Legal rows for ``layout``. ``batch`` of them at a time stay in the processor's cache."""

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self._layout, self._rng = layout, rng
        self.batch = int(np.clip(2**20 // len(layout.stream.fields), 256, 16_384))

    def random(self, count: int) -> Table:
        return self._table(count, self._uniform)

    def corners(self, most: int) -> Iterator[tuple[str, Table]]:
        """Batches with their aims. Every input is among them, if there are at ``most`` so many."""
        yield "extremes", self._table(_MIXED_ROWS, self._extremes)
        for rows in self._walking_bits():
            yield "walking bits", rows
        yield "small numbers", self._table(_MIXED_ROWS, self._small)
        counts = [column.count for column in self._layout.columns for _ in column.places]
        if self._layout.last is not None:
            counts[self._layout.last] = 1
        if (total := math.prod(counts)) <= most:
            ranks = self._layout.split(np.indices(counts).reshape(-1, total).T)
            yield "exhaustive", np.hstack([_codes(column, rank) for column, rank in ranks])

    def _table(self, count: int, make: Callable[[Column, tuple[int, int]], Table]) -> Table:
        return np.hstack([make(c, (count, len(c.places))) for c in self._layout.columns])

    def _uniform(self, column: Column, size: tuple[int, int]) -> Table:
        if number_type(column.field.width) is np.int64:
            return _codes(column, self._rng.integers(column.count, size=size))
        # Eight bytes to spare leave the remainder as good as even.
        noise = f"V{column.field.width // 8 + 9}"
        words = np.frombuffer(self._rng.bytes(math.prod(size) * np.dtype(noise).itemsize), noise)
        ranks = np.array([int.from_bytes(word) for word in words.tolist()], object)
        return _codes(column, ranks.reshape(size) % column.count)

    def _extremes(self, column: Column, size: tuple[int, int]) -> Table:
        """Both ends, the middle, zero and their neighbours: in every field at once, then mixed."""
        top = column.count - 1
        zero = column.legal.index(0) if 0 in column.legal else 0
        near = (0, top, 1, top - 1, top // 2, top // 2 + 1, zero, zero - 1, zero + 1)
        kind = number_type(column.field.width)
        ranks: Table = np.array([min(max(rank, 0), top) for rank in near], kind)
        chosen = self._rng.integers(len(ranks), size=size)
        # Runs of one value drive a filter or a sum to its limit.
        runs = np.arange(len(ranks)).repeat(size[0] // (2 * len(ranks)))
        chosen[: len(runs)] = runs[:, None]
        return _codes(column, ranks[chosen])

    def _small(self, column: Column, size: tuple[int, int]) -> Table:
        """Every magnitude alike, where even chance gives a wide field only large ones."""
        codes = self._uniform(column, size)
        shifts = self._rng.integers(column.field.width, size=size).astype(codes.dtype)
        return self._legal(column, codes >> shifts)

    def _walking_bits(self) -> Iterator[Table]:
        stream = self._layout.stream
        bits = np.concatenate([np.arange(field.lsb, field.span.stop) for field in stream.fields])
        for some in np.array_split(bits, -(-2 * len(bits) // self.batch)):
            beats = np.zeros((len(some), stream.beat_bytes), np.uint8)
            beats[np.arange(len(some)), some // 8] = 1 << some % 8
            parts = self._layout.split(stream.unpack(np.concatenate([beats, ~beats])))
            yield np.hstack([self._legal(column, codes) for column, codes in parts])

    def _legal(self, column: Column, codes: Table) -> Table:
        """``codes``, with a random one in the place of any that may not be sent."""
        if column.choices is None:
            return codes
        allowed = np.vectorize(column.choices.__contains__, [bool])(codes.astype(object))
        return np.where(allowed, codes, self._uniform(column, (len(codes), len(column.places))))


def _codes(column: Column, ranks: Table) -> Table:
    """The legal codes that have these places in rising order."""
    legal, kind = column.legal, number_type(column.field.width)
    if isinstance(legal, range):
        return legal.start + legal.step * ranks.astype(kind)
    codes: Table = np.array(legal, kind)[ranks.astype(np.int64)]
    return codes
