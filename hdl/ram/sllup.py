"""The design of kind ``sllup``: weights that the chip trains by LMS."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Module, Signal

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.ram.codes import Lattice
from fanin.golden.ram.sllup import Sllup
from fanin.hdl.beats import Field
from fanin.hdl.design import OUTPUT, Golden
from fanin.hdl.fixed import Formula
from fanin.hdl.pipeline import delayed
from fanin.hdl.ram.commands import Lesson, Words
from fanin.hdl.ram.core import Answer, Sample
from fanin.hdl.ram.lms import GUARD, Lms, Saturate
from fanin.hdl.ram.nodes import LEVEL
from fanin.hdl.ram.splines import linear_heights
from fanin.hdl.ram.targets import RegressorDesign, check_target_bits, number_field, target_grid
from fanin.hdl.verilog import keep

if TYPE_CHECKING:
    from fanin.golden.ram.regressors import SllupRegressor

#: Rounding adds up as a network learns, so the golden model starts afresh after this many rows.
_IN_STEP = 32
_MOST_WEIGHT_BITS = 32


@dataclass(frozen=True, eq=False)
class SllupDesign(RegressorDesign):
    """A :class:`Sllup` whose weights are codes of ``weight_bits``, within the network's limits."""

    kind: ClassVar[str] = "sllup"

    network: Sllup
    features: tuple[str, ...]
    target_bits: int
    weight_bits: int
    lut_inputs: int = 4

    def __post_init__(self) -> None:
        network = self.network
        check_target_bits(self.target_bits)
        if network.kernel not in (None, "linear"):
            raise InputError(
                f"Only the linear kernel becomes hardware. The {network.kernel} one is in the "
                "golden model alone: use fanin.SllupRegressor."
            )
        if not 4 <= self.weight_bits <= _MOST_WEIGHT_BITS:
            raise InputError(f"A weight has 4 to {_MOST_WEIGHT_BITS} bits, not {self.weight_bits}")
        on_grid = math.frexp(self.unit)[0] == 0.5 and 1 <= self.scale / self.unit <= 2**40
        if not (on_grid and network.low <= network.baseline <= network.high):
            raise InputError("The limit must be a power of two, and the baseline a target")
        most = self._half * self.unit
        if network.baseline % self.unit or network.limits != (-most, most - self.unit):
            raise InputError("The baseline and the limits must be whole steps of a weight")
        steps = network.weights / self.unit
        if not ((steps >= -self._half) & (steps <= self._half - 1)).all():
            raise InputError("A weight is beyond the limit")
        super().__post_init__()
        self.gap  # noqa: B018

    @classmethod
    def lower(cls, estimator: SllupRegressor, features: tuple[str, ...]) -> Self:
        """Weights get room to grow to twice the largest, and for the targets' whole range."""
        network, target_bits = estimator.network_, int(estimator.target_bits)
        low, high = target_grid(network.low, network.high, target_bits)
        scale = (high - low) / (2**target_bits - 1)
        sides = len(network.addressing.code.sides[0]) if network.kernel else 0
        # The sum of the weights' shares, on average.
        shares = 1 if network.normalised else network.addressing.nodes / 2**sides
        largest = max(2 * np.abs(network.weights).max(), (high - low) / shares)
        limit = 2.0 ** math.ceil(math.log2(largest))
        bits = max(int(estimator.weight_bits), round(math.log2(limit / scale)) + 1)
        unit = limit / 2 ** (bits - 1)
        held = replace(
            network,
            low=low,
            high=high,
            baseline=round(network.baseline / unit) * unit,
            limits=(-limit, limit - unit),
        )
        design = cls(held, features, target_bits, bits, estimator.lut_inputs_)
        return design.with_network(held.copy())

    @property
    def _half(self) -> int:
        return 1 << self.weight_bits - 1

    @property
    def unit(self) -> float:
        """What a weight's last bit is worth."""
        return -(self.network.limits or (0.0,))[0] / self._half

    @property
    def summary(self) -> str:
        kernel = f", under a {'normalised ' * self.network.normalised}linear B-spline"
        weights = f"weights of {self.weight_bits} bits{kernel * bool(self.network.kernel)}"
        return f"{self.network.addressing.summary}; {weights}"

    @cached_property
    def word(self) -> tuple[Field, ...]:
        return (Field("weight", self.weight_bits, scale=self.unit, signed=True),)

    @cached_property
    def _heights(self) -> Formula | None:
        addressing = self.network.addressing
        if not (self.network.kernel and isinstance(addressing.code, Lattice)):
            return None
        return linear_heights(addressing.code, [q.width for q in addressing.quantisers])

    @cached_property
    def _lms(self) -> Lms:
        network = self.network
        return Lms(
            nodes=network.addressing.nodes,
            weight_bits=self.weight_bits,
            heights=list(self._heights.outputs.values()) if self._heights else None,
            normalised=network.normalised,
            target_bits=self.target_bits,
            coarser=round(math.log2(self.scale / self.unit)),
            lift=round((network.low - network.baseline) / self.unit),
            step_exponent=network.step_exponent,
        )

    @property
    def _baseline(self) -> int:
        return round(self.network.baseline / self.unit)

    @cached_property
    def _answer_fields(self) -> list[Field]:
        low, high = (
            self._baseline + end for end in (self._lms.estimate.low, self._lms.estimate.high)
        )
        return [number_field("value", low, high, self.unit)]

    def _to_words(self) -> Words:
        return np.rint(self.network.weights / self.unit).astype(np.int64)[:, :, None]

    def _to_network(self, words: Words) -> Sllup:
        return replace(self.network, weights=words[:, :, 0] * self.unit)

    def _present(
        self, words: Words, codes: Integers, addresses: Any, targets: Integers, learns: Booleans
    ) -> Mapping[str, Integers]:
        heights = np.ones(addresses.shape, np.int64)
        if self._heights:
            named = {
                f"x{f}": column for f, column in zip(self.generator.features, codes.T, strict=True)
            }
            for k, (name, code) in enumerate(self._heights.evaluate(named).items()):
                heights[:, k] = code << self._lms.fraction - self._heights.outputs[name].fraction
        estimates = self._lms.present(words, addresses, heights, targets, learns)
        return {OUTPUT: (estimates + self._baseline)[:, None]}

    def golden(self, state: Words, values: Any) -> Mapping[str, Golden]:
        if not isinstance(values, Lesson):
            return super().golden(state, values)
        beats, parts = self.teach(values.X, values.y, values.learns).beats, []
        for first in range(0, len(beats), _IN_STEP):
            rows = slice(first, first + _IN_STEP)
            lesson = Lesson(values.X[rows], values.y[rows], values.learns[rows])
            parts.append(super().golden(state, lesson)[OUTPUT])
            state, _ = self.run(state, beats[rows])
        found, bounds = (
            np.concatenate(p) for p in zip(*((p.values, p.bound) for p in parts), strict=True)
        )
        return {OUTPUT: Golden(found, bounds)}

    def _judge(self, network: Sllup, lesson: Lesson) -> Mapping[str, Golden]:
        heights, divisors = network.heights(lesson.X)
        # A kernel's sum is rounded down to a step, and float64 is allowed its own rounding.
        size = abs(network.baseline) + self.tables.nodes * self._half * self.unit
        rounding = self.unit * bool(network.kernel) + 2.0**-46 * size
        if network is self.network:
            bounds = rounding + self.unit / 2 * heights.sum(axis=0) / divisors
        else:
            bounds = rounding + self._drift(heights, divisors, lesson.learns, rounding)
        values = network.step(lesson.X, lesson.y, lesson.learns)
        return {OUTPUT: Golden(values, bounds[:, None])}

    def _drift(
        self, heights: Floats, divisors: Floats, learns: Booleans, rounding: float
    ) -> Floats:
        """How far learning can have parted the two estimates by each row, from equal weights.

        LMS shrinks the distance between two sets of weights unless a step overshoots, and so does
        saturation. Each step then adds what it rounds: the target, the estimate, the scaled error
        and each weight.
        """
        step, norms = 2.0**self.network.step_exponent, np.sqrt((heights**2).sum(axis=0))
        scaled = step * (self.scale / 2 + rounding) + self.unit / 2**GUARD
        added = scaled * norms + self.unit / 2 * math.sqrt(len(heights))
        growth = np.maximum(step * norms**2 / divisors - 1, 1)
        distances = np.zeros(len(learns))
        for row in np.flatnonzero(learns):
            distances[row + 1 :] = growth[row] * distances[row] + added[row]
        drift: Floats = distances * norms / divisors
        return drift

    def brims(self, rng: np.random.Generator, count: int) -> Integers:
        inward = rng.integers(3, size=(count, 1))
        return np.where(rng.random((count, 1)) < 0.5, inward - self._half, self._half - 1 - inward)

    @property
    def rule(self) -> Saturate:
        return Saturate(self.weight_bits)

    @property
    def operand_bits(self) -> int:
        return self._lms.operand_bits

    def loaded(self, word: Any) -> Any:
        return word.as_signed()

    @property
    def gap(self) -> int:
        return self._lms.correction_latency + 1

    @property
    def sample_lead(self) -> int:
        return self._heights.latency(1) if self._heights else 0

    @property
    def _answer_bits(self) -> list[int]:
        code = self.network.addressing.code
        if not (self._heights and isinstance(code, Lattice)):
            return []
        fields = zip(self.generator.features, self.ports.input.fields, strict=True)
        return [
            b for f, field in fields for b in range(field.lsb + code.step_bits[f], field.span.stop)
        ]

    @property
    def answer_latency(self) -> int:
        return self._lms.estimate_latency + 1

    def answer(self, m: Module, platform: Any, words: Sequence[Any], sample: Sample) -> Answer:
        heights = {}
        if self._heights:
            kernel = Module()
            keep(m, f"kernel_{LEVEL + 2}", kernel)
            fields = zip(self.generator.features, self.ports.input.fields, strict=True)
            codes = {f"x{f}": sample(field, self.sample_lead) for f, field in fields}
            heights = self._heights.build(kernel, codes, 1)
        estimate, word, corrections = self._lms.build(m, words, heights, sample(self.target, 0))
        value = Signal(self._answer_fields[0].width)
        m.d.comb += value.eq(estimate + self._baseline)
        return Answer(delayed(m, value, 1), delayed(m, word, 1), corrections=corrections)
