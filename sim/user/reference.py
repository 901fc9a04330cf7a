"""A user's NumPy function, as the behaviour that a bench holds a circuit to."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.threshold.numbers import number_type
from fanin.hdl.beats import Beats
from fanin.hdl.design import OUTPUT, Behaviour, Expectation, Golden, Response, Stimulus
from fanin.sim.user.columns import FLOAT_BITS
from fanin.sim.user.layout import Layout, meaning
from fanin.sim.user.numbers import Numbers, as_array

Tolerance = float | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class _Past:
    """The beats that have gone in since the last reset, and how many came out."""

    beats: Beats
    given: int


class Reference(Behaviour):
    """``function`` is called on all that has gone in since a reset, so it needs no state.

    A stimulus that is cut short has the beats of its whole block as its ``values``. What comes out
    of it must be the start of what that block would bring.
    """

    titles = "reference", "reference by more than the tolerance"

    def __init__(
        self, function: Callable[..., Any], inputs: Layout, outputs: Layout, tolerance: Tolerance
    ) -> None:
        if not callable(function):
            raise InputError(f"The reference must be a function, not a {type(function).__name__}")
        self._function, self._inputs, self._outputs = function, inputs, outputs
        self._tolerances = _tolerances(tolerance, outputs)
        self._widest_output = max(column.field.width for column in outputs.columns)

    def initial_state(self) -> _Past:
        return _Past(np.empty((0, self._inputs.stream.beat_bytes), np.uint8), 0)

    def run(self, state: _Past, beats: Beats) -> tuple[_Past, Response]:
        state, expectation = self.expect(state, Stimulus(beats))
        return state, expectation.exact

    def expect(self, state: _Past, stimulus: Stimulus) -> tuple[_Past, Expectation]:
        stream = self._outputs.stream
        if not len(stimulus.beats):
            return state, Expectation({OUTPUT: np.empty((0, stream.beat_bytes), np.uint8)}, {})
        whole = stimulus.beats if stimulus.values is None else stimulus.values
        beats = np.concatenate([state.beats, whole])
        tables = self._results(beats)
        after = _Past(beats, len(tables[0]))
        if not any(self._tolerances):
            codes = np.hstack(tables)[state.given :]
            return after, Expectation({OUTPUT: stream.pack(codes)}, {})
        exact = object if self._widest_output > FLOAT_BITS else np.float64
        values = np.hstack([table.astype(exact) for table in tables])[state.given :]
        bound = np.repeat(self._tolerances, [table.shape[1] for table in tables])
        counted = {OUTPUT: np.zeros((len(values), stream.beat_bytes), np.uint8)}
        return after, Expectation(counted, {OUTPUT: Golden(values, bound)}, bit_for_bit=False)

    def _results(self, beats: Beats) -> list[NDArray[Any]]:
        """Beats × fields for each output column: codes, or values if there is any tolerance."""
        raws = [as_array(raw) for raw in self._one_each(self._call(beats))]

        def where(row: int) -> str:
            if len(raws[0]) != len(beats):
                return f"in output beat {row}"
            named = list(self._inputs.stream.named(beats[row]).items())
            return "for " + ", ".join(f"{name}={value}" for name, value in named[:8])

        if len({raw.shape[:1] for raw in raws}) > 1:
            shapes = {c.name: raw.shape for c, raw in zip(self._outputs.shown, raws, strict=True)}
            raise InputError(f"The reference must give arrays of one length, not {shapes}")
        tables = []
        for column, raw, tolerance in zip(self._outputs.shown, raws, self._tolerances, strict=True):
            numbers = Numbers(column, "The reference gave", where)
            table = numbers.near(raw, tolerance) if tolerance else numbers.exact(raw)
            beside_inexact = any(self._tolerances) and not tolerance
            tables.append(meaning(column.field, table) if beside_inexact else table)
        return tables

    def _call(self, beats: Beats) -> Any:
        arguments = []
        for column, codes in self._inputs.split(self._inputs.stream.unpack(beats)):
            # A result that is too wide for int64 must not be worked out in it.
            whole = number_type(max(column.field.width, self._widest_output))
            shaped: NDArray[Any] = codes.astype(whole).reshape(len(beats), *column.shape)
            arguments.append(meaning(column.field, shaped))
        try:
            return self._function(*arguments[: len(self._inputs.shown)])
        except Exception as error:
            given = zip(self._inputs.shown, arguments, strict=False)
            arrays = ", ".join(f"{c.name}: {array.dtype}{list(array.shape)}" for c, array in given)
            error.add_note(
                f"fanin called the reference with whole arrays ({arrays}). inputs= sets the "
                "fields, and packet= what the length is a multiple of."
            )
            raise

    def _one_each(self, result: Any) -> Sequence[Any]:
        names = [column.name for column in self._outputs.shown]
        if hasattr(result, "keys") and not hasattr(result, "dtype"):
            return self._outputs.by_name(result, "The reference's results")
        several = isinstance(result, tuple) or (isinstance(result, list) and len(names) > 1)
        results = result if several else [result]
        if len(results) != len(names):
            raise InputError(
                f"The reference must give an array for each of {names}, and gave {len(results)}"
            )
        return list(results)


def _tolerances(tolerance: Tolerance, outputs: Layout) -> list[float]:
    each = (
        outputs.by_name(tolerance, "Tolerances", missing=0)
        if isinstance(tolerance, Mapping)
        else [tolerance] * len(outputs.shown)
    )
    for value in each:
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"A tolerance is a finite number from 0 up, not {value!r}")
    return [float(value) for value in each]
