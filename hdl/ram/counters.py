"""What the two designs share whose words hold a counter for each class or cluster."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from amaranth.hdl import Cat, Module, Signal

from fanin.errors import InputError
from fanin.hdl.beats import Field, Stream, side_by_side
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.compressor import weighted_sum
from fanin.hdl.design import OUTPUT, Golden
from fanin.hdl.pipeline import Built, Plan, unstalled
from fanin.hdl.ram.commands import Lesson, Words
from fanin.hdl.ram.design import RamDesign
from fanin.hdl.ram.nodes import LEVEL


def carries(carry: Any, count: Any) -> Any:
    """The bits that flip when ``carry`` is added to ``count``."""
    return Cat(*(carry & count[:place].all() for place in range(len(count))))


def counted_up(count: Any, given: Any) -> Any:
    """Their sum, which stops at the top. Unless ``count`` is 0, ``given`` must be 0 or 1."""
    return count ^ carries(given[0] & ~count.all(), count) | Cat(0, given[1:])


def sum_of(circuit: Circuit, counters: Sequence[Sequence[Net]]) -> list[Net]:
    terms = [(bit, 1 << place) for counter in counters for place, bit in enumerate(counter)]
    return weighted_sum(circuit, terms, sum(weight for _, weight in terms))


class CounterDesign(RamDesign):
    """The network's ``counts`` are the words as they are, so the two agree exactly.

    The probe ``scores`` has a score for each counter. So has the answer, if ``scores_out``.
    """

    scores_out: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if int(self.network.counts.max()) >> self.network.counter_bits:
            raise InputError(f"A count does not fit {self.network.counter_bits} bits")

    @property
    @abstractmethod
    def _scores(self) -> list[Field]: ...

    @property
    @abstractmethod
    def _plan(self) -> Plan:
        """The answer's logic, on the inputs of :meth:`_words_circuit`."""

    def with_scores(self) -> Self:
        return replace(self, scores_out=True)  # type: ignore[type-var]

    @cached_property
    def word(self) -> tuple[Field, ...]:
        counters = range(self.network.counts.shape[2])
        return side_by_side(Field(f"count{c}", self.network.counter_bits) for c in counters)

    @cached_property
    def _probes(self) -> Mapping[str, Stream]:
        return {"scores": Stream.of(self._scores)}

    def _to_words(self) -> Words:
        return np.asarray(self.network.counts)

    def _to_network(self, words: Words) -> Any:
        return replace(self.network, counts=words.astype(np.uint16))

    def _judge(self, network: Any, lesson: Lesson) -> Mapping[str, Golden]:
        scores = network.step(lesson.X, lesson.y, lesson.learns)
        return {OUTPUT: Golden(self.answers(scores)), "scores": Golden(scores)}

    def _words_circuit(self) -> tuple[Circuit, list[Sequence[Net]]]:
        """A circuit whose inputs are a word from each node, and those words."""
        width = self.tables.word_bits
        circuit = Circuit(input_bits=self.tables.nodes * width, lut_inputs=self.lut_inputs)
        starts = range(0, len(circuit.inputs), width)
        return circuit, [circuit.inputs[lsb : lsb + width] for lsb in starts]

    @property
    def answer_latency(self) -> int:
        return self._plan.latency

    def _planned(self, m: Module, platform: Any, words: Sequence[Any]) -> Built:
        bits = Signal(len(self._plan.circuit.inputs))
        m.d.comb += bits.eq(Cat(*words))
        return unstalled(m, platform, self._plan, bits, 2 * LEVEL)
