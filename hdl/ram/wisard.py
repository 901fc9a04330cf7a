"""The design of kind ``wisard``: counters for each class, their scores, and an arg-max."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Module
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.ram.wisard import Wisard
from fanin.hdl.argmax import arg_max, winners
from fanin.hdl.beats import Field
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.classifier import labels_of
from fanin.hdl.compressor import count_ones
from fanin.hdl.design import OUTPUT, Label
from fanin.hdl.pipeline import Plan
from fanin.hdl.ram.commands import Words
from fanin.hdl.ram.core import Answer, Sample
from fanin.hdl.ram.counters import CounterDesign, counted_up, sum_of
from fanin.hdl.ram.nodes import Rule
from fanin.hdl.threshold import at_least

if TYPE_CHECKING:
    from fanin.golden.ram.classifier import WisardClassifier


@dataclass(frozen=True)
class _Count(Rule):
    """Counters of ``bits`` that stop at their top. A counter that is not 0 is given 0 or 1."""

    bits: int

    def update(self, m: Module, word: Any, operand: Any) -> Any:
        new = []
        for lsb in range(0, len(word), self.bits):
            count, given = word[lsb : lsb + self.bits], operand[lsb : lsb + self.bits]
            new.append(counted_up(count, given))
        return Cat(*new)


@dataclass(frozen=True, eq=False)
class WisardDesign(CounterDesign):
    """A :class:`Wisard` on integer codes. The two agree exactly, while they learn too.

    The answer is ``class``, followed by every score if ``scores_out``.
    """

    kind: ClassVar[str] = "wisard"

    network: Wisard
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    lut_inputs: int = 4
    scores_out: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.labels) != self.network.classes:
            raise InputError(
                f"{self.network.classes} classes cannot have {len(self.labels)} labels"
            )

    @classmethod
    def lower(cls, estimator: WisardClassifier, features: tuple[str, ...]) -> Self:
        design = cls(estimator.network_, features, labels_of(estimator), estimator.lut_inputs_)
        return design.with_network(estimator.network_.copy())

    @property
    def summary(self) -> str:
        network = self.network
        counters = f"{network.counter_bits}-bit counters" if network.counter_bits > 1 else "bits"
        bleached = f", bleached at {', '.join(map(str, network.bleaching))}" * bool(
            network.bleaching
        )
        return f"{network.addressing.summary}; {counters} for {network.classes} classes{bleached}"

    @property
    def class_labels(self) -> tuple[Label, ...]:
        return self.labels

    @property
    def _target(self) -> Field:
        return Field("label", (self.network.classes - 1).bit_length())

    @cached_property
    def _scores(self) -> list[Field]:
        network, nodes = self.network, self.network.addressing.nodes
        if network.bleaching:
            width = nodes.bit_length() * len(network.bleaching)
            scale = 2.0 ** (nodes.bit_length() - width)
        else:
            width, scale = (nodes * (2**network.counter_bits - 1)).bit_length(), 1
        return [Field(f"score{c}", width, scale=scale) for c in range(network.classes)]

    @property
    def _answer_fields(self) -> list[Field]:
        return [replace(self._target, name="class"), *self._scores * self.scores_out]

    def _target_codes(self, y: NDArray[Any]) -> tuple[Integers, int]:
        if not np.isin(y, np.arange(len(self.labels))).all():
            raise InputError(f"A class is given as its index, from 0 to {len(self.labels) - 1}")
        return y.astype(np.int64), 0

    def _present(
        self, words: Words, codes: Integers, addresses: Any, targets: Integers, learns: Booleans
    ) -> Mapping[str, Integers]:
        thresholds = np.array(self.network.bleaching, np.uint16)
        classes = np.where(learns & (targets < len(self.labels)), targets, -1)
        scores = _score(words, addresses, classes, thresholds, 2**self.network.counter_bits - 1)
        return {OUTPUT: self._outputs(winners(scores), scores), "scores": scores}

    def answers(self, responses: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._outputs(responses.argmax(axis=1).astype(np.float64), responses)

    def _outputs(self, classes: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([classes, scores]) if self.scores_out else classes[:, None]

    def brims(self, rng: np.random.Generator, count: int) -> Integers:
        """Also just short of each threshold, and of each carry."""
        marks = [*self.network.bleaching, *(2**bit for bit in range(self.network.counter_bits))]
        marks += [2**self.network.counter_bits - 1] * len(marks)
        shape = count, len(self.labels)
        words: Integers = rng.choice(marks, size=shape) - rng.integers(3, size=shape)
        return words.clip(0)

    def random_targets(self, rng: np.random.Generator, count: int) -> Integers:
        return rng.integers(len(self.labels), size=count)

    @property
    def rule(self) -> _Count:
        return _Count(self.tables.word_bits, self.network.counter_bits)

    def addend(self, target: Any) -> Any:
        spare = [0] * (self.network.counter_bits - 1)
        return Cat(*(Cat(target == c, *spare) for c in range(len(self.labels))))

    @cached_property
    def _plan(self) -> Plan:
        """From every node's word to the answer, and then the word that is read."""
        circuit, words = self._words_circuit()
        circuit.begin("counts")
        scores = [self._count(circuit, [word[field.span] for word in words]) for field in self.word]
        if self.network.bleaching:
            read = [circuit.reduce(np.bitwise_or, bits)[0] for bits in zip(*words, strict=True)]
        else:
            # With the other nodes blank, the sums are the word.
            read = [bit for score in scores for bit in score[: self.network.counter_bits]]
        score_bits = [bit for score in scores for bit in score]
        circuit.begin("argmax")
        outputs = [*arg_max(circuit, scores), *score_bits * self.scores_out, *read]
        return Plan(circuit, outputs, {"scores": score_bits})

    def _count(self, circuit: Circuit, counters: Sequence[Sequence[Net]]) -> list[Net]:
        if not self.network.bleaching:
            return sum_of(circuit, counters)
        return [
            bit
            for threshold in reversed(self.network.bleaching)
            for bit in count_ones(circuit, [at_least(circuit, c, threshold) for c in counters])
        ]

    def answer(self, m: Module, platform: Any, words: Sequence[Any], sample: Sample) -> Answer:
        outputs, probes = self._planned(m, platform, words)
        return Answer(outputs[: -self.tables.word_bits], outputs[-self.tables.word_bits :], probes)


@njit(cache=True, nogil=True)
def _score(
    words: Words, addresses: Any, classes: Integers, thresholds: NDArray[np.uint16], top: int
) -> Integers:
    nodes, _, width = words.shape
    scores = np.zeros((len(classes), width), np.int64)
    radix = 1
    while radix <= nodes:
        radix *= 2
    for row in range(len(classes)):
        score = scores[row]
        for level in range(max(len(thresholds), 1)):
            score *= radix
            for k in range(nodes):
                word = words[k, addresses[row, k]]
                if len(thresholds):
                    for c in range(width):
                        score[c] += word[c] >= thresholds[level]
                else:
                    for c in range(width):
                        score[c] += word[c]
        if classes[row] >= 0:
            for k in range(nodes):
                word = words[k, addresses[row, k]]
                word[classes[row]] += word[classes[row]] != top
    return scores
