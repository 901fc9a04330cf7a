"""A perceptron in integers, and how far they can be from its real numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.hdl.sigmoid import SigmoidTable

MOST_BITS = 28

# Sums stay whole in float64, where matrices multiply fastest.
_MOST_SUM_BITS = 50
# Where the weights are tiny, the biases must not take more bits than this beyond theirs.
_BIAS_BITS = 20
# Covers the golden model's own rounding, as a share of the terms of a sum.
_FLOAT_SLACK = 2.0**-40


@dataclass(frozen=True, eq=False)
class Reading:
    """Codes from 0 to ``top``, each of which means ``offset + step × code``. All are vectors."""

    offset: Floats
    step: Floats
    top: Integers

    @property
    def bits(self) -> int:
        return max(int(self.top.max()).bit_length(), 1)


@dataclass(frozen=True)
class Squashing:
    """A table that gives ``low`` to 1 from ``2 ** gain`` times a sum."""

    table: SigmoidTable
    low: float
    gain: int


class Layer:
    """``sums = codes @ weights + biases``, of which the bits from ``shift`` up go on.

    Those are the address of a table if the layer is squashed, and otherwise the codes themselves,
    with 0 for a negative one. Weights are rounded to the nearest. Each bias then makes up for that
    where the inputs are at ``rest``, so a weight's error counts only as its input strays from it.
    """

    def __init__(
        self,
        weights: Floats,
        biases: Floats,
        inputs: Reading,
        *,
        rest: float,
        weight_bits: int,
        output: Squashing | int,
        rectified: bool,
    ) -> None:
        """An ``output`` that is not squashed has about that many bits."""
        self.inputs = inputs
        self.squashing = squashing = output if isinstance(output, Squashing) else None
        self._sizes, self._bias_sizes = np.abs(weights), np.abs(biases)
        pivot = np.clip((rest - inputs.offset) / inputs.step, 0, inputs.top)
        self._pivot = inputs.offset + inputs.step * pivot
        self._reach = np.abs(inputs.step) * np.maximum(pivot, inputs.top - pivot)

        per_code = weights * inputs.step[:, None]
        at_pivot = biases + (weights * self._pivot[:, None]).sum(axis=0)
        baseline, heaviest = 0.0, np.abs(per_code).max()
        # Biases that would crowd out the weights give what they share to the codes' offset.
        if not (squashing or rectified) and np.abs(at_pivot).min() > heaviest * 2**_BIAS_BITS:
            baseline = float(at_pivot.mean())
            at_pivot -= baseline
        largest = max(heaviest, math.ldexp(np.abs(at_pivot).max(), -_BIAS_BITS))
        self.fraction = weight_bits - 1 - math.frexp(largest)[1]
        if squashing:
            address_fraction = squashing.table.fraction + squashing.gain
            self.fraction = int(np.clip(self.fraction - address_fraction, 0, 40)) + address_fraction

        whole = np.rint(np.ldexp(per_code, self.fraction))
        start = np.rint(np.ldexp(at_pivot, self.fraction) - (whole * pivot[:, None]).sum(axis=0))
        low, high = (start + inputs.top @ side(whole, 0) for side in (np.minimum, np.maximum))
        if not max(-low.min(), high.max(), (high - low).max()) < 2.0**_MOST_SUM_BITS:
            raise InputError(f"These weights would need sums of over {_MOST_SUM_BITS} bits")

        if isinstance(output, Squashing):
            self.shift, lift = self.fraction - address_fraction, 0
            step = math.ldexp(1 - output.low, -output.table.bits)
            offset, top = output.low + step / 2, (1 << output.table.bits) - 1
        else:
            least = 0 if rectified else int(low.min())
            self.shift = max(max(int(high.max()) - least, 0).bit_length() - output, 0)
            first = least >> self.shift
            lift = (1 << self.shift >> 1) - (first << self.shift)
            step = math.ldexp(1, self.shift - self.fraction)
            offset, top = baseline + first * step, np.maximum(high + lift, 0) // 2**self.shift
        self.weights, self._weights = whole.astype(np.int64), whole
        #: With each unit's least and greatest sum.
        self.biases, self.low, self.high = ((v + lift).astype(np.int64) for v in (start, low, high))
        ones = np.ones(len(biases))
        self.outputs = Reading(offset * ones, step * ones, (top * ones).astype(np.int64))

    def codes(self, inputs: NDArray[Any]) -> Integers:
        sums = (inputs.astype(np.float64) @ self._weights).astype(np.int64) + self.biases
        sums >>= self.shift
        return self.squashing.table.codes(sums) if self.squashing else np.maximum(sums, 0)

    @cached_property
    def _weight_errors(self) -> Floats:
        half_step = math.ldexp(0.5, -self.fraction) / np.abs(self.inputs.step)
        return np.minimum(self._sizes, half_step[:, None])

    def sum_error(self, errors: Floats, values: Floats | None = None) -> Floats:
        """The bound on each sum as it goes on, from the ``errors`` of the inputs.

        It is for rows of the golden model's ``values`` of them, or else for any at all.
        """
        strays = self._reach if values is None else np.abs(values - self._pivot) + errors
        rounding = math.ldexp(0.5 + 2**self.shift / 2, -self.fraction)
        terms = (np.abs(self._pivot) + self._reach) @ self._sizes + self._bias_sizes
        own: Floats = strays @ self._weight_errors + rounding + _FLOAT_SLACK * terms
        return errors @ self._sizes + own

    @property
    def table_error(self) -> float:
        """What a table's rounding adds after the activation."""
        return float(self.outputs.step[0]) / 2 if self.squashing else 0.0
