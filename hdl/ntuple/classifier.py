"""The design of kind ``lut``: comparison trees, RAM nodes, compressor trees and an arg-max."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Module, Signal
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Integers
from fanin.golden.ntuple.network import MAX_TOGGLE_BITS, LutNetwork
from fanin.golden.quantiser import Quantiser
from fanin.hdl.argmax import arg_max
from fanin.hdl.circuit import ZERO, Circuit, Net, Table
from fanin.hdl.classifier import ClassifierDesign, labels_of
from fanin.hdl.compressor import count_ones
from fanin.hdl.design import Label
from fanin.hdl.ntuple.stimuli import NodeStimuli
from fanin.hdl.pipeline import LOGIC_DEPTH, Plan
from fanin.hdl.specification import Step
from fanin.hdl.threshold import at_least
from fanin.hdl.threshold.gates import balanced_sum

if TYPE_CHECKING:
    from fanin.golden.ntuple.classifier import LutClassifier

_LANES = 256


@dataclass(frozen=True, eq=False)
class LutDesign(ClassifierDesign):
    """A :class:`LutNetwork` on integer codes. It agrees with it exactly on every finite input.

    Comparisons, counts and the arg-max are packed into LUTs of ``lut_inputs`` inputs, or if that
    is None, as many as a node has.
    """

    kind: ClassVar[str] = "lut"

    network: LutNetwork
    quantisers: tuple[Quantiser, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    scores_out: bool = False
    logic_depth: int | None = LOGIC_DEPTH
    lut_inputs: int | None = None

    @classmethod
    def lower(cls, estimator: LutClassifier, features: tuple[str, ...]) -> Self:
        design = cls(estimator.network_, estimator.quantisers_, features, labels_of(estimator))
        return replace(design, lut_inputs=estimator.lut_inputs_)

    @property
    def _score_bits(self) -> int:
        return int(self.network.wiring.shape[1]).bit_length()

    @cached_property
    def _words(self) -> NDArray[np.uint64]:
        """Each node's table as one word, address 0 lowest."""
        addresses = np.arange(self.network.tables.shape[2], dtype=np.uint64)
        words: NDArray[np.uint64] = (self.network.tables.astype(np.uint64) << addresses).sum(axis=2)
        return words

    @cached_property
    def _signals(self) -> list[tuple[int, list[int]]]:
        """The input field of each signal, and the codes at which it changes."""
        starts = np.flatnonzero(np.diff(self.network.signals, prepend=-1))
        groups = np.split(self.cuts, starts[1:])
        return [
            (int(self.sources[at]), cuts.tolist()) for at, cuts in zip(starts, groups, strict=True)
        ]

    @property
    def _comparisons_summary(self) -> str:
        bits = sum(len(cuts) > 1 for _, cuts in self._signals)
        inputs = counted(
            len(self._signals) - bits, "comparison"
        ) + f" and {counted(bits, 'raw bit')}" * (bits > 0)
        return f"{inputs} on {len(self.ports.input.fields):,} of {len(self.features):,} features"

    @cached_property
    def plan(self) -> Plan:
        wiring, stream = self.network.wiring, self.ports.input
        lut_inputs = self.lut_inputs or max(wiring.shape[2], 4)
        circuit = Circuit(input_bits=stream.beat_bits, lut_inputs=lut_inputs)
        fields = [circuit.inputs[field.span] for field in stream.fields]
        circuit.begin("thresholds")
        passed = [_signal(circuit, fields[source], cuts) for source, cuts in self._signals]
        circuit.begin("nodes")
        votes = [
            [
                circuit.lookup([passed[t] for t in wiring[c, n]], table)
                for n, table in enumerate(row)
            ]
            for c, row in enumerate(self.network.tables)
        ]
        circuit.begin("counts")
        scores = [count_ones(circuit, nodes) for nodes in votes]
        score_bits = [bit for score in scores for bit in score]
        circuit.begin("argmax")
        # Top bits that no class can reach would only deepen the comparisons.
        width = max(
            (b + 1 for score in scores for b, n in enumerate(score) if n != ZERO), default=1
        )
        outputs = arg_max(circuit, [score[:width] for score in scores])
        if self.scores_out:
            outputs += score_bits
        landmarks = {
            "thresholds": passed,
            "nodes": [vote for nodes in votes for vote in nodes],
            "count": score_bits,
        }
        return Plan(circuit, outputs, {"scores": score_bits}, self.logic_depth, landmarks=landmarks)

    @property
    def specification(self) -> Sequence[Step]:
        fields, (classes, nodes, size) = self.ports.input.fields, self.network.wiring.shape

        def thresholds(m: Module, beat: Any) -> Any:
            reached = ([beat[fields[at].span] >= cut for cut in cuts] for at, cuts in self._signals)
            return Cat(*(Cat(*bits).xor() for bits in reached))

        def lookups(m: Module, passed: Any) -> Any:
            rows = zip(
                self._words.ravel().tolist(),
                self.network.wiring.reshape(-1, size).tolist(),
                strict=True,
            )
            return Cat(*(Table(word)(Cat(*(passed[t] for t in wires))) for word, wires in rows))

        def count(m: Module, votes: Any) -> Any:
            scores = [Signal(self._score_bits) for _ in range(classes)]
            for at in range(classes):
                m.d.comb += scores[at].eq(balanced_sum(list(votes.word_select(at, nodes))))
            return Cat(*scores)

        def step(name: str, statement: str, logic: Any, tallies: int = 0) -> Step:
            return Step(
                name, statement, logic, self.plan.circuit, self.plan.landmarks[name], tallies
            )

        return [
            step("thresholds", "each comparison is code ≥ cut", thresholds),
            step("nodes", "each node gives the entry of its table that is addressed", lookups),
            step(
                "count", "each score is the number of its class's nodes that fire", count, classes
            ),
            Step("arg-max", "the class is the first with the largest score", self.decision),
        ]

    @property
    def summary(self) -> str:
        classes, nodes, tuple_size = self.network.wiring.shape
        return (
            f"{self._comparisons_summary}; {classes} classes × {nodes} nodes of {tuple_size} inputs"
        )

    def score(self, codes: Integers) -> Integers:
        network = self.network
        return _score(codes, self.sources, self.cuts, network.signals, network.wiring, self._words)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield from super().corners(rng)
        nodes = NodeStimuli(self.network, self.cuts, self._stimuli)
        yield from (("table entries", rows) for rows in nodes.table_entries(rng))
        yield from (("contests", rows) for rows in nodes.contests(rng))


def _signal(circuit: Circuit, field: Sequence[Net], cuts: Sequence[int]) -> Net:
    """Whether an odd number of ``cuts`` are reached. For a bit of the field, that is the bit."""
    if len(cuts) == 1:
        return at_least(circuit, field, cuts[0])
    idle = max(len(field) - MAX_TOGGLE_BITS, 0)
    if any(cut % 2**idle for cut in cuts):
        raise InputError(
            f"A signal may change on the top {MAX_TOGGLE_BITS} bits only, not at {cuts}"
        )
    codes = np.arange(2 ** (len(field) - idle)) << idle
    return circuit.lookup(field[idle:], (codes[:, None] >= cuts).sum(axis=1) % 2)


@njit(cache=True, nogil=True)
def _score(
    codes: Integers,
    sources: Integers,
    cuts: Integers,
    signals: Integers,
    wiring: Integers,
    words: NDArray[np.uint64],
) -> Integers:
    """Each class's count of firing nodes, a lane of rows at a time so that loops vectorise."""
    scores = np.empty((len(codes), len(wiring)), np.int64)
    passed = np.empty((signals[-1] + 1, _LANES), np.uint8)
    address = np.empty(_LANES, np.uint8)
    count = np.empty(_LANES, np.uint64)
    for first in range(0, len(codes), _LANES):
        block = codes[first : first + _LANES]
        passed[:] = 0
        for lane in range(len(block)):
            for t in range(len(cuts)):
                passed[np.uint64(signals[t]), lane] ^= block[lane, np.uint64(sources[t])] >= cuts[t]
        for c in range(len(wiring)):
            count[:] = 0
            for n in range(wiring.shape[1]):
                address[:] = 0
                for k in range(wiring.shape[2]):
                    bits, weight = passed[wiring[c, n, k]], np.uint8(1 << k)
                    for lane in range(_LANES):
                        address[lane] |= weight if bits[lane] else np.uint8(0)
                word = words[c, n]
                for lane in range(_LANES):
                    count[lane] += word >> np.uint64(address[lane]) & np.uint64(1)
            for lane in range(len(block)):
                scores[first + lane, c] = count[lane]
    return scores
