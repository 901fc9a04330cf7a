"""The design of kind ``lut``: comparison trees, RAM nodes, compressor trees and an arg-max."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Integers
from fanin.golden.ntuple.network import LutNetwork
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.argmax import arg_max
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.circuit import ZERO, Circuit
from fanin.hdl.compressor import count_ones
from fanin.hdl.design import OUTPUT, Design, Golden, Label, Ports, Response, Stimulus
from fanin.hdl.ntuple.stimuli import Stimuli
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan
from fanin.hdl.threshold import at_least

if TYPE_CHECKING:
    from fanin.golden.ntuple.classifier import LutClassifier

_LANES = 256


@dataclass(frozen=True, eq=False)
class LutDesign(Design):
    """A :class:`LutNetwork` on integer codes. It agrees with it exactly on every finite input.

    The input has a field for each feature that the network compares. The output is ``class``,
    followed by every score if ``scores_out``. The probe ``scores`` has them in any case.
    """

    kind: ClassVar[str] = "lut"

    network: LutNetwork
    quantisers: tuple[Quantiser, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    scores_out: bool = False
    logic_depth: int = LOGIC_DEPTH

    @classmethod
    def lower(cls, estimator: "LutClassifier", features: tuple[str, ...]) -> Self:
        # scikit-learn takes floats as classes only if they are whole.
        numeric = estimator.classes_.dtype.kind in "iuf"
        labels = [int(label) if numeric else str(label) for label in estimator.classes_]
        return cls(estimator.network_, estimator.quantisers_, features, tuple(labels))

    def __post_init__(self) -> None:
        if not self.network.features.max() < len(self.features) == len(self.quantisers):
            raise InputError("A design needs a name and a quantiser for each feature")
        if len(self.labels) != len(self.network.wiring):
            raise InputError(
                f"{len(self.network.wiring)} classes cannot have {len(self.labels)} labels"
            )
        self._cuts  # noqa: B018

    @cached_property
    def _columns(self) -> list[int]:
        """The feature behind each input field."""
        return [int(feature) for feature in np.unique(self.network.features)]

    @cached_property
    def _sources(self) -> Integers:
        """The input field of each comparison."""
        return np.searchsorted(self._columns, self.network.features)

    @cached_property
    def _cuts(self) -> Integers:
        """The least code that passes each comparison."""
        cuts = np.empty(len(self._sources), np.int64)
        for column in self._columns:
            quantiser, mine = self.quantisers[column], self.network.features == column
            thresholds = self.network.thresholds[mine]
            codes = np.floor((thresholds - quantiser.offset) / quantiser.scale)
            inside = (codes >= 1) & (codes <= quantiser.top)
            if not inside.all() or (quantiser.least(codes) != thresholds).any():
                raise InputError(
                    f"Each threshold on {self.features[column]!r} must be the least value of a "
                    f"code from 1 to {quantiser.top}, unlike some of {thresholds.tolist()[:8]}"
                )
            cuts[mine] = codes
        return cuts

    @cached_property
    def _words(self) -> NDArray[np.uint64]:
        """Each node's table as one word, address 0 lowest."""
        addresses = np.arange(self.network.tables.shape[2], dtype=np.uint64)
        words: NDArray[np.uint64] = (self.network.tables.astype(np.uint64) << addresses).sum(axis=2)
        return words

    @cached_property
    def ports(self) -> Ports:
        classes, nodes, _ = self.network.wiring.shape
        inputs = (
            Field(self.features[column], quantiser.width, quantiser.offset, quantiser.scale)
            for column in self._columns
            for quantiser in [self.quantisers[column]]
        )
        winner = Field("class", (classes - 1).bit_length())
        scores = [Field(f"score{index}", nodes.bit_length()) for index in range(classes)]
        output = Stream.of([winner, *scores] if self.scores_out else [winner])
        return Ports(Stream.of(inputs), output, {"scores": Stream.of(scores)})

    @cached_property
    def plan(self) -> Plan:
        wiring, stream = self.network.wiring, self.ports.input
        circuit = Circuit(input_bits=stream.beat_bits, lut_inputs=max(wiring.shape[2], 4))
        fields = [circuit.inputs[field.lsb : field.lsb + field.width] for field in stream.fields]
        circuit.begin("thresholds")
        passed = [
            at_least(circuit, fields[source], cut)
            for source, cut in zip(self._sources.tolist(), self._cuts.tolist(), strict=True)
        ]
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
        return Plan(circuit, outputs, {"scores": score_bits}, self.logic_depth)

    @cached_property
    def latency(self) -> int:
        return self.plan.latency

    @property
    def class_labels(self) -> tuple[Label, ...]:
        return self.labels

    @cached_property
    def used_bits(self) -> tuple[int, ...]:
        live = self.plan.live()
        used = tuple(bit for bit, net in enumerate(self.plan.circuit.inputs) if net in live)
        # Even a core that always gives one answer must be told when to give it.
        return used or (0,)

    @property
    def summary(self) -> str:
        classes, nodes, tuple_size = self.network.wiring.shape
        return (
            f"{len(self._cuts):,} comparisons on {len(self._columns):,} of {len(self.features):,} "
            f"features; {classes} classes × {nodes} nodes of {tuple_size} inputs"
        )

    def component(self) -> Pipeline:
        ports = self.ports
        return Pipeline(
            self.plan, input_shape=ports.input.beat_bits, output_shape=ports.output.beat_bits
        )

    def with_scores(self) -> Self:
        return replace(self, scores_out=True)

    def encode(self, values: NDArray[Any]) -> Stimulus:
        quantisers = [self.quantisers[column] for column in self._columns]
        codes, saturated = quantise(values, self._columns, quantisers)
        return Stimulus(self.ports.input.pack(codes), values, saturated)

    def run(self, state: None, beats: Beats) -> tuple[None, Response]:
        codes = self.ports.input.unpack(beats)
        scores = _score(codes, self._sources, self._cuts, self.network.wiring, self._words)
        # Ranking the lowest index highest among equal scores settles ties.
        ranks = (scores * len(self.labels) - np.arange(len(self.labels))).max(axis=1)
        return None, {
            OUTPUT: self.ports.output.pack(self._outputs(-ranks % len(self.labels), scores)),
            "scores": self.ports.probes["scores"].pack(scores),
        }

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        scores = self.network.scores(values)
        output = self._outputs(scores.argmax(axis=1).astype(np.float64), scores)
        return {OUTPUT: Golden(output), "scores": Golden(scores)}

    def _outputs(self, winners: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([winners, scores]) if self.scores_out else winners[:, None]

    @cached_property
    def _stimuli(self) -> Stimuli:
        return Stimuli(self.network, self.quantisers, self._cuts, self.batch_rows)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return self._stimuli.random(rng, count)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield "extremes", self._stimuli.extremes(rng)
        yield from (("thresholds", rows) for rows in self._stimuli.thresholds(rng))
        yield from (("table entries", rows) for rows in self._stimuli.table_entries(rng))
        yield from (("contests", rows) for rows in self._stimuli.contests(rng))


@njit(cache=True, nogil=True)
def _score(
    codes: Integers, sources: Integers, cuts: Integers, wiring: Integers, words: NDArray[np.uint64]
) -> Integers:
    """Each class's count of firing nodes, a lane of rows at a time so that loops vectorise."""
    scores = np.empty((len(codes), len(wiring)), np.int64)
    passed = np.zeros((len(cuts), _LANES), np.uint8)
    address = np.empty(_LANES, np.uint8)
    count = np.empty(_LANES, np.uint64)
    for first in range(0, len(codes), _LANES):
        block = codes[first : first + _LANES]
        for lane in range(len(block)):
            for t in range(len(cuts)):
                passed[t, lane] = block[lane, np.uint64(sources[t])] >= cuts[t]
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
