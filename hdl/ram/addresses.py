"""The address generator on integer codes: each input code in NumPy, and as logic."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.quantiser import cut_codes
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.codes import Lattice, RankOrder, Thermometer
from fanin.hdl.circuit import ZERO, Circuit, Net
from fanin.hdl.compressor import count_ones, weighted_sum
from fanin.hdl.threshold import at_least, greater

#: The bits of each feature's code, lowest first.
Fields = Mapping[int, Sequence[Net]]


class AddressGenerator(ABC):
    """``features`` are those that it reads, and rows of codes have a column for each."""

    def __init__(self, addressing: Addressing) -> None:
        self._addressing = addressing
        self._code: Any = addressing.code
        self.features: list[int] = np.unique(self._code.features).tolist()
        self._sources = np.searchsorted(self.features, self._code.features)

    @staticmethod
    def of(addressing: Addressing) -> AddressGenerator:
        sorts: dict[type, Any] = {Thermometer: _Thermometer, Lattice: _Lattice, RankOrder: _Ranks}
        generator: AddressGenerator = sorts[type(addressing.code)](addressing)
        return generator

    @abstractmethod
    def _tuple_bits(self, codes: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Each bit of the tuples in turn, as nodes × rows. ``codes`` are features × rows."""

    @abstractmethod
    def _tuple(self, circuit: Circuit, fields: Fields, node: int) -> Sequence[Net]: ...

    @property
    @abstractmethod
    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Some features, and for each a code at which an address may change."""

    def addresses(self, codes: NDArray[np.int64]) -> NDArray[np.int32]:
        """Rows × nodes."""
        widest = max(self._addressing.quantisers[feature].width for feature in self.features)
        narrow = np.ascontiguousarray(codes.T, np.int16 if widest < 15 else np.int64)
        columns = self._addressing.columns.astype(np.min_scalar_type(self._addressing.shape[1]))
        addresses = np.zeros((self._addressing.nodes, len(codes)), columns.dtype)
        for column, bits in zip(columns, self._tuple_bits(narrow), strict=True):
            addresses ^= bits * column
        return np.ascontiguousarray(addresses.T, np.int32)

    def build(
        self, circuit: Circuit, fields: Fields, direct: Net, given: Sequence[Net]
    ) -> list[list[Net]]:
        """Each node's address, which is the ``given`` one where ``direct`` is 1."""
        circuit.begin("code")
        tuples = [self._tuple(circuit, fields, node) for node in range(self._addressing.nodes)]
        circuit.begin("addresses")
        columns = self._addressing.columns.tolist()

        def address_bit(bits: Sequence[Net], place: int) -> Net:
            terms = [bit for bit, column in zip(bits, columns, strict=True) if column >> place & 1]
            last = circuit.reduce(np.bitwise_xor, terms, leave=circuit.lut_inputs - 2)
            return circuit.function(
                [direct, given[place], *last],
                lambda x: np.where(x[0], x[1], np.bitwise_xor.reduce(x[2:])),
            )

        return [[address_bit(bits, place) for place in range(len(given))] for bits in tuples]


class _Thermometer(AddressGenerator):
    def __init__(self, addressing: Addressing) -> None:
        super().__init__(addressing)
        features, thresholds = self._code.features, self._code.thresholds
        cuts = cut_codes(addressing.quantisers, features.ravel(), thresholds.ravel())
        self._cuts = cuts.reshape(features.shape)

    @property
    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        features, cuts = np.unique([self._code.features.ravel(), self._cuts.ravel()], axis=1)
        return features, cuts

    def _tuple_bits(self, codes: NDArray[Any]) -> Iterator[NDArray[Any]]:
        for sources, cuts in zip(self._sources.T, self._cuts.T, strict=True):
            yield codes[sources] >= cuts[:, None].astype(codes.dtype)

    def _tuple(self, circuit: Circuit, fields: Fields, node: int) -> Sequence[Net]:
        pairs = zip(self._code.features[node].tolist(), self._cuts[node].tolist(), strict=True)
        return [at_least(circuit, fields[feature], cut) for feature, cut in pairs]


class _Lattice(AddressGenerator):
    @cached_property
    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where each bit first rises."""
        code = self._code
        steps = np.ldexp(1.0, code.cell_bits[code.features] + code.places) - code.offsets
        cuts = np.ldexp(steps, code.step_bits[code.features])
        tops = np.array([quantiser.top for quantiser in self._addressing.quantisers])
        reached = cuts <= tops[code.features]
        features, codes = np.unique([code.features[reached], cuts[reached].astype(int)], axis=1)
        return features, codes

    def _tuple_bits(self, codes: NDArray[Any]) -> Iterator[NDArray[Any]]:
        code = self._code
        steps = codes >> code.step_bits[self.features, None].astype(codes.dtype)
        shifts = np.minimum(code.cell_bits[code.features] + code.places, 8 * codes.itemsize - 1)
        offsets, shifts = (
            part.T[:, :, None].astype(codes.dtype) for part in (code.offsets, shifts)
        )
        for sources, offset, shift in zip(self._sources.T, offsets, shifts, strict=True):
            moved = steps[sources] + offset
            yield ((moved ^ moved >> 1) >> shift & 1).astype(bool)

    def _tuple(self, circuit: Circuit, fields: Fields, node: int) -> Sequence[Net]:
        code = self._code
        parts = (part[node].tolist() for part in (code.features, code.offsets, code.places))
        return [self._gray_bit(circuit, fields, *bit) for bit in zip(*parts, strict=True)]

    def _gray_bit(
        self, circuit: Circuit, fields: Fields, feature: int, offset: int, place: int
    ) -> Net:
        """An offset can only carry into the next cell, so there is a comparison and no adder."""
        cell_bits = int(self._code.cell_bits[feature])
        steps = [*fields[feature][self._code.step_bits[feature] :], *[ZERO] * cell_bits]
        within, cell = steps[:cell_bits], steps[cell_bits:]
        if place > len(cell):
            return ZERO
        carries = at_least(circuit, within, 2**cell_bits - offset) if offset else ZERO
        reaches = circuit.reduce(np.bitwise_and, cell[:place])[0]

        def gray(x: NDArray[np.int64]) -> Any:
            pair = x[2] + 2 * x[3] + (x[0] & x[1])
            return (pair ^ pair >> 1) & 1

        return circuit.function([carries, reaches, *[*cell, ZERO, ZERO][place : place + 2]], gray)


class _Ranks(AddressGenerator):
    @property
    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return np.array(self.features), np.ones(len(self.features), np.int64)

    def _tuple_bits(self, codes: NDArray[Any]) -> Iterator[NDArray[Any]]:
        values = codes[self._sources.T]
        number: Any = sum(
            (values[at + 1 :] < value).sum(axis=0) * math.factorial(len(values) - 1 - at)
            for at, value in enumerate(values)
        )
        return ((number >> place & 1).astype(bool) for place in range(self._code.bits))

    def _tuple(self, circuit: Circuit, fields: Fields, node: int) -> Sequence[Net]:
        """Each feature's count of later, lesser ones is a digit in the factorial base."""
        values = [fields[feature] for feature in self._code.features[node].tolist()]
        terms = []
        for at, value in enumerate(values):
            later = values[at + 1 :]
            digit = count_ones(circuit, [greater(circuit, value, other) for other in later])
            terms += [(bit, math.factorial(len(later)) << place) for place, bit in enumerate(digit)]
        return weighted_sum(circuit, terms, math.factorial(len(values)) - 1)
