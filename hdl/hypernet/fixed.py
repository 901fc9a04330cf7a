"""A HyperNet in integers, and how far that can be from the golden model.

Σ S·P(μ) is a multilinear interpolation: each input in turn halves the sites, by a + z·(b − a). No
step leaves the range of the sites or enlarges an earlier error, so the errors merely add.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.hypernet.network import HyperNet, Layer, sigmoid
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.sigmoid import SigmoidTable

#: An interpolation keeps this many bits below a site's lowest.
GUARD_BITS = 2

_FINEST = 30
_COARSEST = -200
# The golden model rounds too, by far less than this share of its largest sum.
_FLOAT_ERROR = 2.0**-40


@dataclass(frozen=True, eq=False)
class FixedLayer:
    """A ``golden`` layer's S / (I·ρ) in signed ``bits``, so that a unit's sum is its a / ρ.

    Its cubes have ``tuple_size`` inputs. Any beyond the golden layer's make no difference.
    """

    golden: Layer
    rho: float
    bits: int
    tuple_size: int

    @cached_property
    def _shares(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.golden.sites / (self.golden.subunits * self.rho)

    @property
    def _loss(self) -> float:
        """The most that a subunit's interpolations round down by, in a site's lowest bit."""
        return self.golden.tuple_size / (1 << GUARD_BITS)

    @cached_property
    def fraction(self) -> int:
        """A site's code is worth 2^−fraction."""
        largest, room = float(abs(self._shares).max()), 2 ** (self.bits - 1) - 1 - self._loss / 2
        if not largest < math.ldexp(room, -_COARSEST):
            raise InputError(f"A site is worth {largest:g}, which is too much for fixed point")
        return math.floor(math.log2(room / max(largest, math.ldexp(room, -_FINEST))))

    @cached_property
    def sites(self) -> Integers:
        """They are raised by half of what interpolation may lose, which centres the error."""
        codes = np.rint(np.ldexp(self._shares, self.fraction) + self._loss / 2).astype(np.int64)
        return np.tile(codes, 1 << self.tuple_size - self.golden.tuple_size)

    @cached_property
    def inputs(self) -> Integers:
        spare = self.tuple_size - self.golden.tuple_size
        return np.pad(self.golden.inputs, ((0, 0), (0, 0), (0, spare)))

    @property
    def sum_bits(self) -> int:
        return self.bits + GUARD_BITS + (self.golden.subunits - 1).bit_length()

    @cached_property
    def _slopes(self) -> Floats:
        """Inputs × units: the most that a sum can change by for a change of 1 in an input."""
        golden = self.golden
        slopes = np.zeros((golden.inputs.max() + 1, golden.units))
        for c in range(golden.tuple_size):
            faces = self._shares.reshape(golden.units, golden.subunits, -1, 2, 1 << c)
            steepest = abs(faces[:, :, :, 1] - faces[:, :, :, 0]).max(axis=(2, 3))
            np.add.at(slopes, (golden.inputs[:, :, c], np.arange(golden.units)[:, None]), steepest)
        return slopes

    def errors(self, inputs: Floats) -> Floats:
        """Rows × units: how far a sum can be off, if its inputs are off by up to ``inputs``."""
        each = 0.5 + self._loss / 2 + _FLOAT_ERROR * 2**self.bits
        own = math.ldexp(self.golden.subunits * each, -self.fraction)
        return inputs[:, : len(self._slopes)] @ self._slopes + own


@dataclass(frozen=True, eq=False)
class FixedHyperNet:
    """A value z, of a feature or a hidden unit, is a code from 0 to 2^``value_bits`` inclusive."""

    network: HyperNet
    quantisers: Sequence[Quantiser]
    site_bits: int
    value_bits: int

    @property
    def tuple_size(self) -> int:
        return max(self.network.hidden.tuple_size, self.network.output.tuple_size)

    @cached_property
    def hidden(self) -> FixedLayer:
        return FixedLayer(self.network.hidden, self.network.rho, self.site_bits, self.tuple_size)

    @cached_property
    def output(self) -> FixedLayer:
        return FixedLayer(self.network.output, self.network.rho, self.site_bits, self.tuple_size)

    @cached_property
    def columns(self) -> list[int]:
        """The features that some subunit reads."""
        return [int(column) for column in np.unique(self.network.hidden.inputs)]

    @cached_property
    def shifts(self) -> Integers:
        """For each of those, the places that its code moves up to become z. It may be negative."""
        places = []
        for column in self.columns:
            quantiser = self.quantisers[column]
            mantissa, exponent = math.frexp(float(self.network.span[column]) / quantiser.scale)
            aligned = mantissa == 0.5 and quantiser.offset == self.network.low[column]
            if not (aligned and quantiser.width in (exponent - 1, exponent)):
                raise InputError(f"The codes of feature {column} do not cover its span in 2ⁿ steps")
            places.append(self.value_bits - exponent + 1)
        return np.array(places)

    @cached_property
    def table(self) -> SigmoidTable:
        """Its code, with a 1 below it, is z. A cell's error is then about twice a code's."""
        return SigmoidTable(self.value_bits - 1, self.value_bits - 4)

    @property
    def table_shift(self) -> int:
        """The places that a hidden sum moves down to address the table. It may be negative."""
        places = self.hidden.fraction + GUARD_BITS - self.table.fraction
        # Moved up further, every sum but 0 would still lie beyond the table.
        return max(places, -self.table.address_bits)

    @cached_property
    def sources(self) -> tuple[Integers, Integers]:
        """For each layer's inputs, where they are among the used features and then the units."""
        first = np.searchsorted(self.columns, self.hidden.inputs)
        return first, len(self.columns) + self.output.inputs

    def _z(self, codes: Integers) -> Integers:
        moved = codes << np.maximum(self.shifts, 0) >> np.maximum(-self.shifts, 0)
        return np.asarray(np.minimum(moved, 1 << self.value_bits))

    def scores(self, codes: Integers) -> Integers:
        """Each class's sum, plus half its range so that it is unsigned."""
        z, shift = self._z(codes), self.table_shift
        sums = _sums(z, self.sources[0], self.hidden.sites, self.value_bits)
        z = 2 * self.table.codes(sums << max(-shift, 0) >> max(shift, 0)) + 1
        sums = _sums(z, self.output.inputs, self.output.sites, self.value_bits)
        return sums + (1 << self.output.sum_bits - 1)

    def bounds(self, values: NDArray[Any]) -> Floats:
        """How far each score can be from the golden one. It uses no sum of the integer design."""
        network, z = self.network, self.network.z(values)
        codes, _ = quantise(values, self.columns, [self.quantisers[at] for at in self.columns])
        cut = np.zeros(values.shape)
        cut[:, self.columns] = abs(z[self.columns].T - self._z(codes) / 2**self.value_bits)
        return self._carried(cut, network.hidden.activations(z).T / network.rho)

    @cached_property
    def worst_error(self) -> float:
        """Of any row within the fields, with whole numbers where a field has a scale of 1."""
        cut = np.zeros((1, len(self.quantisers)))
        for column, shift in zip(self.columns, self.shifts.tolist(), strict=True):
            if shift < 0 or self.quantisers[column].scale != 1:
                cut[0, column] = 2.0 ** (max(shift, 0) - self.value_bits)
        return float(self._carried(cut, None).max())

    def _carried(self, cut: Floats, sums: Floats | None) -> Floats:
        """From the inputs' errors to the scores'. With no hidden ``sums``, σ is at its steepest."""
        reach = self.hidden.errors(cut) + 2.0 ** -(self.table.fraction + 1)
        if sums is None:
            moved = np.minimum(reach / 4, 1)
        else:
            y = sigmoid(sums)
            moved = np.maximum(sigmoid(sums + reach) - y, y - sigmoid(sums - reach))
        return self.output.errors(moved + 2.0**-self.value_bits)


@njit(cache=True, nogil=True)
def _sums(z: Integers, inputs: Integers, sites: Integers, value_bits: int) -> Integers:
    """Rows × units, with the guard bits."""
    units, subunits, size = sites.shape
    sums, cube = np.zeros((len(z), units), np.int64), np.empty(size, np.int64)
    for row in range(len(z)):
        for unit in range(units):
            for subunit in range(subunits):
                for address in range(size):
                    cube[address] = sites[unit, subunit, address] << GUARD_BITS
                for c in range(inputs.shape[2]):
                    value = z[row, inputs[unit, subunit, c]]
                    for pair in range(size >> c + 1):
                        a, b = cube[2 * pair], cube[2 * pair + 1]
                        cube[pair] = a + ((b - a) * value >> value_bits)
                sums[row, unit] += cube[0]
    return sums
