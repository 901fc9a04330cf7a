"""The design of kind ``solnn``: counters for each cluster, of which the winner's learn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.ram.solnn import Solnn
from fanin.hdl.argmax import arg_max, winners
from fanin.hdl.beats import Field
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.design import OUTPUT
from fanin.hdl.pipeline import Plan, delayed
from fanin.hdl.ram.commands import Words
from fanin.hdl.ram.core import Answer, RamCore, Sample
from fanin.hdl.ram.counters import CounterDesign, carries, counted_up, sum_of
from fanin.hdl.ram.nodes import LEVEL, Rule
from fanin.hdl.threshold import at_least
from fanin.hdl.verilog import keep

if TYPE_CHECKING:
    from fanin.golden.ram.clusterer import SolnnClusterer


@dataclass(frozen=True)
class _Follow(Rule):
    """Counters of ``bits``. The operand has a number for each, and then a bit that says to fade.

    A counter that is given 0 stays. To fade, one that is over its number falls by 1, and one at 0
    becomes 1. Otherwise the number is added, up to the top.
    """

    bits: int

    def update(self, m: Module, word: Any, operand: Any) -> Any:
        new = []
        for lsb in range(0, len(word), self.bits):
            count, given = word[lsb : lsb + self.bits], operand[lsb : lsb + self.bits]
            # A counter that is not 0 is only ever given 0, 1 or the top to add.
            risen = counted_up(count, given) | given.all()
            over = given.any() & _over(count, given)
            faded = count ^ carries(over, ~count) | given.any() & ~count.any()
            new.append(Mux(operand[-1], faded, risen))
        return Cat(*new)


def _over(a: Any, b: Any) -> Any:
    """``a > b`` in gates, since a carry chain this short is larger and slower."""
    over: Any = 0
    for one, other in zip(a, b, strict=True):
        over = Mux(one == other, over, one)
    return over


@dataclass(frozen=True, eq=False)
class _Verdict(Answer):
    """``lesson`` says which cluster takes the sample, should it be learnt, and how."""

    lesson: Any = None


class _SolnnCore(RamCore):
    """Holds a prediction's verdict through the sweep, which changes the words that gave it."""

    def _corrections(self, m: Module, answer: Any, access: Sequence[Any]) -> Sequence[Any]:
        learning, design = Module(), self._design
        keep(m, f"learning_{4 * LEVEL}", learning)
        held: Any = Signal(answer.lesson.shape(), reset_less=True)
        with learning.If(access[-1].answers):
            learning.d.sync += held.eq(answer.lesson)
        with learning.Else():
            learning.d.sync += held.dice.eq(held.dice + 1)
        fades, top = access[self.words_at(design) - 2].clears, design.network.top
        given = Signal.like(held.dice)
        learning.d.comb += given.eq(
            Mux(fades, Mux(held.founds, 1, held.dice), Mux(held.founds, top, 1))
        )
        operand = Cat(*(Mux(takes, given, 0) for takes in held.takers), fades)
        return [delayed(learning, operand, 1)] * design.tables.nodes


@dataclass(frozen=True, eq=False)
class SolnnDesign(CounterDesign):
    """A :class:`Solnn` on integer codes. The two agree exactly, while they learn too.

    The answer is ``cluster`` and ``outside``, followed by every score if ``scores_out``.
    """

    kind: ClassVar[str] = "solnn"
    unsupervised: ClassVar[bool] = True
    sweeps: ClassVar[bool] = True
    advice: ClassVar[str] = "Train with fewer --nodes, --clusters or --counter-bits."

    network: Solnn
    features: tuple[str, ...]
    lut_inputs: int = 4
    scores_out: bool = False

    @classmethod
    def lower(cls, estimator: SolnnClusterer, features: tuple[str, ...]) -> Self:
        design = cls(estimator.network_, features, estimator.lut_inputs_)
        return design.with_network(estimator.network_.copy())

    @property
    def summary(self) -> str:
        network = self.network
        return (
            f"{network.addressing.summary}; {network.counter_bits}-bit counters for "
            f"{network.clusters} clusters of radius {network.radius:g}, {network.in_use} in use"
        )

    @property
    def clusters(self) -> int:
        return self.network.clusters

    @property
    def _target(self) -> None:
        return None

    def _target_codes(self, y: NDArray[Any]) -> tuple[Integers, int]:
        return np.zeros((len(y), 0), np.int64), 0

    def random_targets(self, rng: np.random.Generator, count: int) -> Floats:
        return np.zeros(count)

    @cached_property
    def _scores(self) -> list[Field]:
        width = (self.tables.nodes * self.network.top).bit_length()
        return [Field(f"score{c}", width) for c in range(self.clusters)]

    @property
    def _answer_fields(self) -> list[Field]:
        cluster = Field("cluster", (self.clusters - 1).bit_length())
        return [cluster, Field("outside", 1), *self._scores * self.scores_out]

    @cached_property
    def _least(self) -> int:
        """The lowest score that is inside the radius."""
        return math.ceil(self.network.threshold)

    def _present(
        self, words: Words, codes: Integers, addresses: Any, targets: Integers, learns: Booleans
    ) -> Mapping[str, Integers]:
        scores = _organise(words, addresses, learns, self._least, self.network.counter_bits)
        outside = ~(scores >= self._least).any(axis=1)
        return {OUTPUT: self._outputs(winners(scores), outside, scores), "scores": scores}

    def answers(self, responses: Floats) -> Floats:
        return self._outputs(*self.network.decide(responses), responses)

    def _outputs(self, clusters: Any, outside: Any, scores: NDArray[Any]) -> NDArray[Any]:
        columns = [clusters, outside, *[scores] * self.scores_out]
        return np.column_stack(columns).astype(scores.dtype)

    def brims(self, rng: np.random.Generator, count: int) -> Integers:
        """At either end, or about a node's share of the radius. Some clusters are left free."""
        top, share = self.network.top, self._least // self.tables.nodes
        marks = rng.choice([1, share, share, top - 1], size=self.clusters)
        words: Integers = marks + rng.integers(2, size=(count, self.clusters))
        return np.minimum(words, top) * (rng.random(self.clusters) < 0.7)

    @property
    def rule(self) -> _Follow:
        return _Follow(self.tables.word_bits, self.network.counter_bits)

    @property
    def operand_bits(self) -> int:
        return self.tables.word_bits + 1

    @property
    def gap(self) -> int:
        """The verdict is held, then becomes an operand, and that comes a cycle before its word."""
        return self.answer_latency + 3

    @cached_property
    def _plan(self) -> Plan:
        """From every node's word to the lesson, the word that is read, and the answer."""
        circuit, words = self._words_circuit()
        circuit.begin("counts")
        scores = [sum_of(circuit, [word[field.span] for word in words]) for field in self.word]
        score_bits = [bit for score in scores for bit in score]
        # With the other nodes blank, the sums are the word.
        read = [bit for score in scores for bit in score[: self.network.counter_bits]]
        circuit.begin("argmax")
        nearest = arg_max(circuit, scores)
        near = [at_least(circuit, score, self._least) for score in scores]
        outside = circuit.equals(near, 0)
        answer = [*nearest, outside, *score_bits * self.scores_out]
        lesson = self._lesson(circuit, scores, nearest, outside)
        return Plan(circuit, [*lesson, *read, *answer], {"scores": score_bits})

    def _lesson(
        self, circuit: Circuit, scores: Sequence[Sequence[Net]], nearest: list[Net], outside: Net
    ) -> list[Net]:
        free = [circuit.equals(score, 0) for score in scores]
        founds = circuit.function([outside, circuit.equals(free, 0)], lambda x: x[0] > x[1])
        takers = [
            circuit.function(
                [founds, circuit.equals(free[: c + 1], 1 << c), circuit.equals(nearest, c)],
                lambda x: np.where(x[0], x[1], x[2]),
            )
            for c in range(self.clusters)
        ]
        places = list(zip(*scores, strict=True))[self.network.counter_bits - 1 :: -1]
        return [*takers, founds, *(circuit.reduce(np.bitwise_xor, bits)[0] for bits in places)]

    def answer(self, m: Module, platform: Any, words: Sequence[Any], sample: Sample) -> Answer:
        outputs, probes = self._planned(m, platform, words)
        parts = {"takers": self.clusters, "founds": 1, "dice": self.network.counter_bits}
        lesson = data.StructLayout(parts)
        rest, width = outputs[lesson.size :], self.tables.word_bits
        return _Verdict(rest[width:], rest[:width], probes, lesson=lesson(outputs[: lesson.size]))

    def component(self) -> RamCore:
        return _SolnnCore(self)


@njit(cache=True, nogil=True)
def _organise(words: Words, addresses: Any, learns: Booleans, least: int, bits: int) -> Integers:
    """Access by access, as the core does it."""
    nodes, depth, width = words.shape
    scores, top = np.zeros((len(learns), width), np.int64), (1 << bits) - 1
    for row in range(len(learns)):
        nearest, free, mixed = 0, -1, 0
        for c in range(width):
            for k in range(nodes):
                scores[row, c] += words[k, addresses[row, k], c]
            nearest = c if scores[row, c] > scores[row, nearest] else nearest
            free = c if free < 0 and not scores[row, c] else free
            mixed ^= scores[row, c]
        if not learns[row]:
            continue
        founds = free >= 0 and scores[row, nearest] < least
        c, dice = free if founds else nearest, 0
        for place in range(bits):
            dice |= (mixed >> place & 1) << bits - 1 - place
        for k in range(nodes):
            for entry in range(depth):
                given, count = 1 if founds else dice + entry & top, words[k, entry, c]
                if given:
                    words[k, entry, c] = count + (count == 0) - (count > given)
            word = words[k, addresses[row, k]]
            word[c] = min(word[c] + (top if founds else 1), top)
    return scores
