"""Input codes: how a row gives each node an index, as a tuple of bits.

Each code folds its tuples into addresses as it goes. Bit ``n`` of a tuple, where it is 1, flips
the address bits that are set in ``columns[n]``.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Floats, Integers
from fanin.golden.comparisons import check_comparisons
from fanin.golden.quantiser import MAX_WIDTH, Quantiser, quantise

#: Nodes × rows.
Addresses = NDArray[np.uint32]

#: 12! is the last factorial under 2^32.
MAX_RANKED = 12
MAX_STEP_BITS = 10

_LANES = 64


def _check_shapes(features: Integers, *others: NDArray[Any]) -> None:
    if features.ndim != 2 or not features.size or features.min() < 0:
        raise InputError(f"A code reads nodes × inputs features from 0 up, not {features.shape}")
    if any(other.shape != features.shape for other in others):
        raise InputError(f"Each array of a code must have the shape {features.shape}")


@dataclass(frozen=True, eq=False)
class Thermometer:
    """Bit ``n`` of node ``k`` is ``x[features[k, n]] >= thresholds[k, n]``."""

    features: Integers
    thresholds: Floats

    def __post_init__(self) -> None:
        _check_shapes(self.features, self.thresholds)
        check_comparisons(self.features, self.thresholds)

    @property
    def bits(self) -> int:
        return int(self.features.shape[1])

    @property
    def summary(self) -> str:
        return counted(self.bits, "thermometer bit")

    def fold(self, X: NDArray[Any], _: Sequence[Quantiser], columns: Integers) -> Addresses:
        thresholds = self.thresholds
        if X.dtype == np.uint8 and thresholds.min() > 0 and thresholds.max() <= 255:
            thresholds = np.ceil(thresholds).astype(np.uint8)
        used, places = np.unique(self.features, return_inverse=True)
        addresses = np.empty((len(places), len(X)), np.uint32)
        _compare(X, used.astype(np.uint64), places, thresholds, columns, addresses)
        return addresses


@njit(cache=True, nogil=True)
def _compare(
    X: NDArray[Any],
    used: NDArray[np.uint64],
    places: Integers,
    thresholds: NDArray[Any],
    columns: Integers,
    addresses: Addresses,
) -> None:
    """A tile of rows is turned on its side, so that the comparisons vectorise across rows."""
    tile = np.zeros((len(used), _LANES), thresholds.dtype)
    address = np.empty(_LANES, np.uint32)
    for first in range(0, len(X), _LANES):
        rows = X[first : first + _LANES]
        for lane in range(len(rows)):
            row = rows[lane]
            for place in range(len(used)):
                tile[place, lane] = row[used[place]]
        for k in range(len(places)):
            address[:] = 0
            for n in range(places.shape[1]):
                values, threshold = tile[places[k, n]], thresholds[k, n]
                column = np.uint32(columns[n])
                for lane in range(len(address)):
                    address[lane] ^= column if values[lane] >= threshold else np.uint32(0)
            for lane in range(len(rows)):
                addresses[k, first + lane] = address[lane]


@dataclass(frozen=True, eq=False)
class Lattice:
    """Gray codes of coarse cells, on grids that are shifted against each other.

    Feature ``f`` stands on a lattice whose step is ``2 ** step_bits[f]`` codes, and a cell is
    ``2 ** cell_bits[f]`` steps wide. Bit ``n`` of node ``k`` is bit ``places[k, n]`` of the Gray
    code of the cell that holds feature ``features[k, n]``, once that has been moved up by
    ``offsets[k, n]`` steps.

    In the concatenated Gray code, a node samples such bits at random. In a CMAC a node has every
    bit of its features' cells, so that its cells are boxes.
    """

    features: Integers
    offsets: Integers
    places: Integers
    step_bits: Integers
    cell_bits: Integers
    boxes: bool

    def __post_init__(self) -> None:
        _check_shapes(self.features, self.offsets, self.places)
        sizes = self.step_bits, self.cell_bits
        if any(size.ndim != 1 or len(size) <= self.features.max() for size in sizes):
            raise InputError("A lattice needs a step and a cell for each feature")
        for name, values, most in (
            ("steps", self.step_bits, MAX_WIDTH),
            ("cells", self.cell_bits, MAX_STEP_BITS),
            ("places", self.places, MAX_WIDTH + 1),
        ):
            if values.min() < 0 or values.max() > most:
                raise InputError(f"A lattice's {name} have 0 to {most} bits")
        if (self.offsets >> self.cell_bits[self.features]).any():
            raise InputError("An offset must be less than the width of its cell")

    @property
    def bits(self) -> int:
        return int(self.features.shape[1])

    @property
    def sides(self) -> list[list[tuple[int, int]]]:
        """For each node of a CMAC, the feature and the offset of each side of its boxes."""
        return [
            list(zip(features[first].tolist(), offsets[first].tolist(), strict=True))
            for features, offsets, first in zip(
                self.features, self.offsets, self.places == 0, strict=True
            )
        ]

    @property
    def summary(self) -> str:
        if not self.boxes:
            return counted(self.bits, "Gray bit")
        return f"CMAC cells in {counted(len(self.sides[0]), 'feature')}"

    def steps(self, X: NDArray[Any], quantisers: Sequence[Quantiser]) -> Floats:
        """Where each value stands on its lattice, as features × rows."""
        codes = quantise(X, range(len(quantisers)), quantisers)[0]
        return np.ascontiguousarray(np.floor(codes / 2.0**self.step_bits).T)

    def fold(
        self, X: NDArray[Any], quantisers: Sequence[Quantiser], columns: Integers
    ) -> Addresses:
        # Bit b of a cell's Gray code is a square wave that first rises at cell 2^b.
        rise = 2.0 ** (self.cell_bits[self.features] + self.places)
        phases: Any = self.offsets + rise
        return _square_waves(self.steps(X, quantisers), self.features, phases, 0.25 / rise, columns)


@njit(cache=True, nogil=True)
def _square_waves(
    steps: Floats, features: Integers, phases: Floats, frequencies: Floats, columns: Integers
) -> Addresses:
    addresses = np.zeros((len(features), steps.shape[1]), np.uint32)
    for k in range(len(features)):
        address = addresses[k]
        for n in range(features.shape[1]):
            values, column = steps[features[k, n]], np.uint32(columns[n])
            phase, frequency = phases[k, n], frequencies[k, n]
            for row in range(len(address)):
                turns = (values[row] + phase) * frequency
                address[row] ^= column if turns - np.floor(turns) >= 0.5 else np.uint32(0)
    return addresses


@dataclass(frozen=True, eq=False)
class RankOrder:
    """Node ``k`` numbers the order of its ``features[k]`` from 0, which is ascending, to N! − 1.

    Orders are numbered as a dictionary would list their ranks. Of equal values the earlier is the
    lower. The features share one quantiser, and values with one code are equal.
    """

    features: Integers

    def __post_init__(self) -> None:
        _check_shapes(self.features)
        if not 2 <= self.features.shape[1] <= MAX_RANKED:
            raise InputError(
                f"A node ranks 2 to {MAX_RANKED} features, not {self.features.shape[1]}"
            )

    @property
    def bits(self) -> int:
        return (math.factorial(self.features.shape[1]) - 1).bit_length()

    @property
    def summary(self) -> str:
        return f"the rank order of {self.features.shape[1]} features"

    def fold(
        self, X: NDArray[Any], quantisers: Sequence[Quantiser], columns: Integers
    ) -> Addresses:
        codes = quantise(X, range(len(quantisers)), quantisers)[0]
        return _orders(np.ascontiguousarray(codes.T, np.float64), self.features, columns)


@njit(cache=True, nogil=True)
def _orders(values: Floats, features: Integers, columns: Integers) -> Addresses:
    (nodes, size), rows = features.shape, values.shape[1]
    addresses = np.zeros((nodes, rows), np.uint32)
    for k in range(nodes):
        number = np.zeros(rows, np.uint32)
        for i in range(size):
            number *= np.uint32(size - i)
            for j in range(i + 1, size):
                earlier, later = values[features[k, i]], values[features[k, j]]
                for row in range(rows):
                    number[row] += later[row] < earlier[row]
        for n in range(len(columns)):
            for row in range(rows):
                addresses[k, row] ^= (number[row] >> n & 1) * columns[n]
    return addresses
