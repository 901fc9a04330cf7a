"""The design of kind ``regression``: sums and counts, two adder trees, and a divider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal
from numba import njit

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.ram.regression import Regression
from fanin.hdl.beats import Field, Stream, side_by_side
from fanin.hdl.design import OUTPUT, UNADDRESSED, Golden
from fanin.hdl.divider import Divider
from fanin.hdl.fixed import Formula, Word, total
from fanin.hdl.pipeline import delayed
from fanin.hdl.ram.commands import Lesson, Words
from fanin.hdl.ram.core import Answer, Sample
from fanin.hdl.ram.nodes import LEVEL, Rule
from fanin.hdl.ram.targets import RegressorDesign, number_field, target_grid
from fanin.hdl.verilog import keep

if TYPE_CHECKING:
    from fanin.golden.ram.regressors import TupleRegressor

#: The bits of a quotient that lie under a target's last.
_FINER = 2


@dataclass(frozen=True)
class _Accumulate(Rule):
    """A count of ``bits`` and then a sum, which both stop when the count is full."""

    bits: int

    def update(self, m: Module, word: Any, operand: Any) -> Any:
        count = (word[: self.bits] + operand[: self.bits])[: self.bits]
        return Cat(count, word[self.bits :] + operand[self.bits :])

    def full(self, word: Any) -> Any:
        return word[: self.bits].all()


@dataclass(frozen=True, eq=False)
class RegressionDesign(RegressorDesign):
    """A :class:`Regression` whose sums are of target codes.

    The answer is ``value``, and ``unaddressed``, which is 1 where the value is only equation 31's
    zero. A sum is always under ``count << target_bits``, so the quotient cannot overflow.
    """

    kind: ClassVar[str] = "regression"

    network: Regression
    features: tuple[str, ...]
    target_bits: int
    lut_inputs: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        counts, sums = self.network.counts, self.network.sums
        if counts.min() < 0 or counts.max() >> self.network.counter_bits:
            raise InputError(f"A count does not fit {self.network.counter_bits} bits")
        above = sums / self.scale - counts * self.first_code
        if not ((above >= -0.25 * counts) & (above <= counts << self.target_bits)).all():
            raise InputError("A sum is not one of targets within their range")

    @classmethod
    def lower(cls, estimator: TupleRegressor, features: tuple[str, ...]) -> Self:
        network, bits = estimator.network_, int(estimator.target_bits)
        low, high = target_grid(network.low, network.high, bits)
        design = cls(replace(network, low=low, high=high), features, bits, estimator.lut_inputs_)
        return design.with_network(design.network.copy())

    @property
    def summary(self) -> str:
        return (
            f"{self.network.addressing.summary}; sums of {self.target_bits}-bit targets, and "
            f"{self.network.counter_bits}-bit counters"
        )

    @property
    def error_bound(self) -> float:
        """However much has been learnt.

        The value is a weighted mean of targets, each rounded by at most half a step, and the
        quotient is then rounded down. The last term is for float64's own sums.
        """
        terms = 2**self.network.counter_bits + self.tables.nodes
        size = max(-self.network.low, self.network.high)
        return float(self.scale * (0.5 + 0.5**_FINER) + terms * size * 2.0**-52)

    @cached_property
    def word(self) -> tuple[Field, ...]:
        bits = self.network.counter_bits
        return side_by_side([Field("count", bits), Field("sum", bits + self.target_bits)])

    @cached_property
    def _answer_fields(self) -> list[Field]:
        low = self.first_code << _FINER
        high = low + (1 << self.target_bits + _FINER) - 1
        return [number_field("value", low, high, self.scale / 2**_FINER), Field(UNADDRESSED, 1)]

    @cached_property
    def _probes(self) -> Mapping[str, Stream]:
        totals = self._totals.outputs.items()
        return {"totals": Stream.of(Field(name, word.shape.width) for name, word in totals)}

    def _to_words(self) -> Words:
        counts = self.network.counts
        sums = np.rint(self.network.sums / self.scale - counts * self.first_code).astype(np.int64)
        most = np.maximum((counts << self.target_bits) - 1, 0)
        return np.stack([counts, np.clip(sums, 0, most)], axis=2)

    def _to_network(self, words: Words) -> Regression:
        counts, sums = np.moveaxis(words, 2, 0)
        exact = (sums + counts * self.first_code) * self.scale
        return replace(self.network, sums=exact, counts=counts.copy())

    def _legal(self, words: Integers) -> Integers:
        """A sum too large for its count is no mean of targets, so the entry is left empty."""
        return np.where(words[:, 1:] >> self.target_bits < words[:, :1], words, 0)

    def _present(
        self, words: Words, codes: Integers, addresses: Any, targets: Integers, learns: Booleans
    ) -> Mapping[str, Integers]:
        totals = _total(words, addresses, targets, learns, 2**self.network.counter_bits - 1)
        counts, sums = totals.T
        values = (sums << _FINER) // np.maximum(counts, 1) + (self.first_code << _FINER)
        output = np.column_stack([np.where(counts, values, 0), counts == 0])
        return {OUTPUT: output, "totals": totals}

    def _judge(self, network: Regression, lesson: Lesson) -> Mapping[str, Golden]:
        values = network.step(lesson.X, lesson.y, lesson.learns)
        return {OUTPUT: Golden(values, np.outer(1 - values[:, 1], [self.error_bound, 0]))}

    def brims(self, rng: np.random.Generator, count: int) -> Integers:
        top = 2**self.network.counter_bits - 1
        counts = np.maximum(top - rng.integers(4, size=count), 1)
        shares = np.clip(rng.uniform(-0.5, 1.5, size=count), 0, 1)
        return np.column_stack([counts, (shares * ((counts << self.target_bits) - 1)).astype(int)])

    @property
    def rule(self) -> _Accumulate:
        return _Accumulate(self.tables.word_bits, self.network.counter_bits)

    def addend(self, target: Any) -> Any:
        return Cat(Const(1, self.network.counter_bits), target)

    def loaded(self, word: Any) -> Any:
        count, sum_ = (word[field.span] for field in self.word)
        return Mux(sum_[self.target_bits :] < count, word, 0)

    @cached_property
    def _totals(self) -> Formula:
        nodes = range(self.tables.nodes)
        inputs = {f"{f.name}{k}": Word(0, 0, 2**f.width - 1) for f in self.word for k in nodes}
        return Formula(
            inputs, {f.name: total([inputs[f"{f.name}{k}"] for k in nodes]) for f in self.word}
        )

    @property
    def answer_latency(self) -> int:
        return self._totals.latency(1) + self.target_bits + _FINER + 1

    def answer(self, m: Module, platform: Any, words: Sequence[Any], sample: Sample) -> Answer:
        adders = Module()
        keep(m, f"sums_{2 * LEVEL}", adders)
        parts = {f"{f.name}{k}": word[f.span] for f in self.word for k, word in enumerate(words)}
        count, sum_ = self._totals.build(adders, parts, 1).values()
        divider = Divider(divisor_bits=len(count), quotient_bits=self.target_bits + _FINER)
        keep(m, f"divider_{3 * LEVEL}", divider)
        m.d.comb += [divider.dividend.eq(sum_ << _FINER), divider.divisor.eq(count)]

        unaddressed, value = (
            delayed(m, count == 0, divider.latency),
            Signal(self._answer_fields[0].width),
        )
        m.d.comb += value.eq(Mux(unaddressed, 0, divider.quotient + (self.first_code << _FINER)))
        # With the other nodes blank, the totals are the word.
        word = Cat(count[: self.word[0].width], sum_[: self.word[1].width])
        return Answer(
            delayed(m, Cat(value, unaddressed), 1),
            delayed(m, word, divider.latency + 1),
            {"totals": (Cat(count, sum_), self._totals.latency(1))},
        )


@njit(cache=True, nogil=True)
def _total(words: Words, addresses: Any, targets: Integers, learns: Booleans, top: int) -> Integers:
    totals = np.zeros((len(targets), 2), np.int64)
    for row in range(len(targets)):
        for k in range(len(words)):
            word = words[k, addresses[row, k]]
            totals[row, 0] += word[0]
            totals[row, 1] += word[1]
            if learns[row] and word[0] != top:
                word[0] += 1
                word[1] += targets[row]
    return totals
