"""Streams of beats, and the fields packed in them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError
from fanin.golden.threshold.numbers import number_type

#: One row of little-endian bytes for each beat: ``tdata``, then ``tuser``, then ``tlast``.
Beats = NDArray[np.uint8]

#: Amaranth's limit on a wire, less room for the side bands.
MAX_BITS = 65_000


@dataclass(frozen=True)
class Field:
    """``width`` bits of ``tdata`` from bit ``lsb``, meaning ``offset + scale * code``."""

    name: str
    width: int
    offset: float = 0.0
    scale: float = 1.0
    signed: bool = False
    lsb: int = 0

    @property
    def span(self) -> slice[int, int, None]:
        return slice(self.lsb, self.lsb + self.width)


def side_by_side(fields: Iterable[Field]) -> tuple[Field, ...]:
    """``fields``, laid out from bit 0."""
    fields = tuple(fields)
    starts = itertools.accumulate((field.width for field in fields), initial=0)
    return tuple(replace(field, lsb=lsb) for field, lsb in zip(fields, starts, strict=False))


@dataclass(frozen=True)
class Stream:
    """The layout of one AXI4-Stream port, or of a probe.

    Codes are rows × fields: int64, or Python integers if any field has more than 62 bits.
    ``operands`` are fields that only some commands have. They may lie over the others.
    """

    fields: tuple[Field, ...]
    user_bits: int = 0
    has_last: bool = False
    operands: tuple[Field, ...] = ()

    @classmethod
    def of(cls, fields: Iterable[Field], *, user_bits: int = 0, has_last: bool = False) -> Self:
        """Lay ``fields`` side by side from bit 0."""
        return cls(side_by_side(fields), user_bits, has_last)

    def view(self, fields: Iterable[Field]) -> Self:
        """The same beats, with ``fields`` as the ones that are packed and unpacked."""
        return replace(self, fields=tuple(fields), operands=self.fields + self.operands)

    def __post_init__(self) -> None:
        if self.data_bits > MAX_BITS:
            raise InputError(f"A port has at most {MAX_BITS:,} bits, not {self.data_bits:,}")

    @cached_property
    def data_bits(self) -> int:
        """The width of ``tdata``, which is whole bytes."""
        return -(-max(field.span.stop for field in self.fields + self.operands) // 8) * 8

    @property
    def signals(self) -> dict[str, int]:
        """The width of each AXI4-Stream signal that a beat has, without the ``t``, in order."""
        widths = {"data": self.data_bits, "user": self.user_bits, "last": int(self.has_last)}
        return {name: width for name, width in widths.items() if width}

    @property
    def beat_bits(self) -> int:
        return sum(self.signals.values())

    @property
    def beat_bytes(self) -> int:
        return -(-self.beat_bits // 8)

    @cached_property
    def side_band(self) -> tuple[Field, ...]:
        """``tuser`` and ``tlast``, where the stream has them, as fields above the data."""
        user = Field("tuser", self.user_bits, lsb=self.data_bits)
        last = Field("tlast", int(self.has_last), lsb=self.data_bits + self.user_bits)
        return tuple(field for field in (user, last) if field.width)

    def pack(self, codes: ArrayLike, *, user: ArrayLike = 0, last: ArrayLike = 0) -> Beats:
        """Beats that hold ``codes``. A negative code is stored in two's complement."""
        words = self._data.pack(codes)
        for field in self.side_band:
            column = np.broadcast_to(user if field.name == "tuser" else last, len(words))
            words |= _Packer((field,), self.beat_bytes).pack(column[:, None])
        return np.ascontiguousarray(words.view(np.uint8)[:, : self.beat_bytes])

    def unpack(self, beats: Beats) -> NDArray[Any]:
        """The code of each field."""
        return self._data.unpack(beats)

    def unpack_side_band(self, beats: Beats) -> dict[str, NDArray[Any]]:
        """``tuser`` and ``tlast`` by name, where the stream has them."""
        return {
            field.name: _Packer((field,), self.beat_bytes).unpack(beats)[:, 0]
            for field in self.side_band
        }

    def values(self, beats: Beats) -> NDArray[np.float64]:
        """What each field means, in float64."""
        offset, scale = np.array([(field.offset, field.scale) for field in self.fields]).T
        values: NDArray[np.float64] = offset + scale * self.unpack(beats).astype(np.float64)
        return values

    def named(self, beat: Beats) -> dict[str, int]:
        """The codes in one beat, by name."""
        fields = self.operands + self.fields
        codes = zip(fields, self.view(fields).unpack(beat[None])[0], strict=True)
        side_band = self.unpack_side_band(beat[None])
        return {field.name: int(code) for field, code in codes} | {
            name: int(code[0]) for name, code in side_band.items()
        }

    def named_number(self, beat: int) -> dict[str, int]:
        """:meth:`named`, for a beat that is given as one number."""
        return self.named(np.frombuffer(beat.to_bytes(self.beat_bytes, "little"), np.uint8))

    @cached_property
    def _data(self) -> _Packer:
        return _Packer(self.fields, self.beat_bytes)


class _Packer:
    def __init__(self, fields: tuple[Field, ...], beat_bytes: int) -> None:
        self._fields = fields
        # A spare word lets the kernels read and write across a word's end without a test.
        self._words = beat_bytes // 8 + 2
        self._type = number_type(max(field.width for field in fields))
        places = np.uint64 if self._type is np.int64 else object
        self._lsb = np.array([field.lsb for field in fields], places)
        self._mask = np.array([(1 << field.width) - 1 for field in fields], places)

    def pack(self, codes: ArrayLike) -> NDArray[np.uint64]:
        table: NDArray[Any] = np.asarray(codes, self._type)
        if table.ndim != 2 or table.shape[1] != len(self._fields):
            raise InputError(f"Codes must be rows × {len(self._fields)}, not {table.shape}")
        if self._type is object:
            beats = ((table & self._mask) << self._lsb).sum(axis=1)
            raw = bytearray().join([beat.to_bytes(8 * self._words, "little") for beat in beats])
            return np.frombuffer(raw, np.uint64).reshape(-1, self._words)
        words = np.zeros((len(table), self._words), np.uint64)
        _insert(np.ascontiguousarray(table).view(np.uint64), self._lsb, self._mask, words)
        return words

    def unpack(self, beats: Beats) -> NDArray[Any]:
        codes: NDArray[Any]
        if self._type is object:
            whole = np.array([int.from_bytes(beat.tobytes(), "little") for beat in beats], object)
            codes = whole[:, None] >> self._lsb & self._mask
        else:
            words = np.zeros((len(beats), self._words), np.uint64)
            words.view(np.uint8)[:, : beats.shape[1]] = beats
            codes = np.empty((len(beats), len(self._fields)), np.int64)
            _extract(words, self._lsb, self._mask, codes.view(np.uint64))
        for index, field in enumerate(self._fields):
            if field.signed:
                codes[:, index] -= codes[:, index] >> field.width - 1 << field.width
        return codes


Words = NDArray[np.uint64]
_ONE, _SIX, _LAST = np.uint64(1), np.uint64(6), np.uint64(63)


@njit(cache=True, nogil=True)
def _insert(codes: Words, lsb: Words, mask: Words, words: Words) -> None:
    for row in range(len(codes)):
        for i in range(len(lsb)):
            word, shift, code = lsb[i] >> _SIX, lsb[i] & _LAST, codes[row, i] & mask[i]
            words[row, word] |= code << shift
            words[row, word + _ONE] |= code >> _ONE >> (_LAST - shift)


@njit(cache=True, nogil=True)
def _extract(words: Words, lsb: Words, mask: Words, codes: Words) -> None:
    for row in range(len(codes)):
        for i in range(len(lsb)):
            word, shift = lsb[i] >> _SIX, lsb[i] & _LAST
            spill = words[row, word + _ONE] << _ONE << (_LAST - shift)
            codes[row, i] = (words[row, word] >> shift | spill) & mask[i]
