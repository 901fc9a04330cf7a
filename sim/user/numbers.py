"""A user's numbers, checked against the field that is to hold them. Nothing wraps or is lost."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.threshold.numbers import number_type
from fanin.sim.user.columns import FLOAT_BITS, Column, is_scaled
from fanin.sim.user.layout import meaning

#: How far from a code, in steps, float64's rounding may leave a value that is meant to be on it.
_ROUNDING = 2**-20
_TO_FIT = "Wrap or clip it as the circuit should. If int64 overflowed, use .astype(object)"


def as_array(raw: Any) -> NDArray[Any]:
    """Left to itself, NumPy makes floats of a list that holds both −1 and 2**63."""
    return np.asarray(raw, None if hasattr(raw, "dtype") else object)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Checks for one column. ``who`` begins an error, and ``where`` describes a row for it."""

    column: Column
    who: str
    where: Callable[[int], str]

    def table(self, raw: Any) -> NDArray[Any]:
        """``raw`` as beats × fields of finite numbers, which are Python's in a wide field."""
        array, column = as_array(raw), self.column
        if array.ndim == 0 or array.shape[1:] != column.shape:
            wanted = ", ".join(["beats", *map(str, column.shape)])
            raise InputError(
                f"{self.who} an array of shape {array.shape} for {column.name!r}, not ({wanted})"
            )
        table = array.reshape(len(array), len(column.places))
        if table.dtype.kind == "f":
            self._refuse(table, ~np.isfinite(table), "is not finite")
        if column.field.width <= FLOAT_BITS and np.can_cast(table.dtype, np.int64):
            return table.astype(np.int64)
        if column.field.width <= FLOAT_BITS and table.dtype.kind == "f":
            return table.astype(np.float64)
        numbers: NDArray[Any] = np.frompyfunc(_number, 1, 1)(table)
        self._refuse(table, np.equal(numbers, np.array(None)), "is not a finite real number")
        return numbers

    def near(self, raw: Any, tolerance: float) -> NDArray[Any]:
        """The values, none of which may lie further than ``tolerance`` outside the field."""
        table = self.table(raw)
        self._check_range(table, tolerance, _TO_FIT)
        return table

    def exact(self, raw: Any) -> NDArray[Any]:
        """The codes of values that the field holds as they stand."""
        table = self.table(raw)
        if self.column.field.width > FLOAT_BITS:
            floats = np.array(
                [not isinstance(v, int | np.integer) for v in as_array(raw).flat], bool
            )
            lossy = floats.reshape(table.shape) & (abs(table) > 2**FLOAT_BITS)
            self._refuse(table, lossy, "came as a float, too coarse for a number of that size")
        return self._codes(table, _ROUNDING, ". Round it, or give a tolerance", _TO_FIT)

    def nearest(self, raw: Any) -> NDArray[Any]:
        """The codes of values that are to be sent. Only a scaled field rounds them."""
        return self._codes(self.table(raw), 0.5, "", "Only what fits can be sent")

    def _codes(self, table: NDArray[Any], steps: float, to_round: str, to_fit: str) -> NDArray[Any]:
        field, codes = self.column.field, self.column.codes
        if not is_scaled(field):
            self._check_range(table, 0, to_fit)
            if table.dtype != np.int64:
                self._refuse(table, table % 1 != 0, f"is not a whole number{to_round}")
            return table.astype(number_type(field.width))
        self._check_range(table, steps * field.scale, to_fit)
        ideal = (table.astype(np.float64) - field.offset) / field.scale
        whole = np.rint(ideal)
        self._refuse(table, abs(ideal - whole) > steps, f"is between two codes{to_round}")
        clipped: NDArray[Any] = whole.clip(codes[0], codes[-1]).astype(np.int64)
        return clipped

    def _check_range(self, table: NDArray[Any], slack: float, advice: str) -> None:
        field, codes = self.column.field, self.column.codes
        low, high = meaning(field, codes[0]), meaning(field, codes[-1])
        slack = slack if is_scaled(field) else math.ceil(slack)
        outside = (table < low - slack) | (table > high + slack)
        if outside.any():
            self._refuse(table, outside, f"is outside its range of {low} to {high}. {advice}")

    def _refuse(self, table: NDArray[Any], bad: NDArray[Any], reason: str) -> None:
        if bad.any():
            row, index = np.argwhere(bad)[0].tolist()
            value, name = table[row, index : index + 1].tolist()[0], self.column.fields[index].name
            raise InputError(f"{self.who} {name}={value!r} {self.where(row)}, which {reason}")


def _number(value: Any) -> int | float | None:
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return int(cast(float, value)) if value % 1 == 0 else float(value)
    return None
