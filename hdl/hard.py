"""The designs of kinds ``upstart`` and ``discrete``, which differ only in how they are trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal
from numba import njit
from numpy.typing import NDArray

from fanin.errors import counted
from fanin.golden.arrays import Floats, Integers
from fanin.golden.hard.gates import Gates
from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.threshold.formulas import Estimate, Theory
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.hdl.circuit import MAX_TABLE_INPUTS, Circuit, Net
from fanin.hdl.classifier import FanInDesign
from fanin.hdl.pipeline import Plan
from fanin.hdl.specification import Step, named
from fanin.hdl.threshold.gates import balanced_sum
from fanin.hdl.threshold.packed import place_packed

_LANES = 256
_ROWS_PER_SUM = 256


@dataclass(frozen=True, eq=False)
class HardDesign(FanInDesign):
    """A :class:`HardNetwork` in threshold gates of at most ``fan_in`` inputs.

    Its weights are the golden model's own, so the two agree exactly on every finite input.
    """

    network: HardNetwork

    @cached_property
    def _score_bits(self) -> int:
        return self.network.score_bits

    @cached_property
    def gates(self) -> Gates:
        return Gates(self.network, self.quantisers, self.fan_in)

    @property
    def theory(self) -> Theory:
        """Equation 2 on the sums as they were trained, and on the whole core's bounded gates."""
        network = self.network
        area = sum(abs(network.weights).tolist()) + sum(abs(network.biases).tolist())
        source = "equation 2 on the units and scores as trained"
        return Theory(Estimate.of(source, area, max(network.layers) + 1), self.gates.core.cost)

    @property
    def summary(self) -> str:
        network = self.network
        return (
            f"{self._comparisons_summary}; {counted(network.units, 'hard unit')} and "
            f"{counted(len(network.weights), 'connection')} for {len(self.labels)} classes, "
            f"in gates of fan-in {self.fan_in}"
        )

    def _placed(self, gates: ThresholdNetwork) -> tuple[Circuit, list[Net]]:
        circuit = Circuit(input_bits=self.ports.input.beat_bits)
        return circuit, place_packed(circuit, gates, self.gates.tables(gates))

    @cached_property
    def plan(self) -> Plan:
        circuit, outputs = self._placed(self.gates.core)
        count = len(self.labels) * self._score_bits
        scores, winner = outputs[:count], outputs[count:]
        results = winner + scores if self.scores_out else winner
        return Plan(circuit, results, {"scores": scores}, self.logic_depth)

    @property
    def specification(self) -> Sequence[Step]:
        network, fields = self.network, self.ports.input.fields
        layers, last = network.layers, max(network.layers)
        readers = zip(
            network.sums, layers[len(self.cuts) :] + [last + 1] * network.classes, strict=True
        )
        # What each layer hands on: its own signals and earlier ones, if a later sum reads them.
        read = {(signal, layer) for each, layer in readers for signal in each.weights}
        handed = [
            sorted({0} | {signal for signal, layer in read if layers[signal] <= at < layer})
            for at in range(last + 1)
        ]

        def total(m: Module, each: Sum, layer: int, bits: Any) -> Any:
            places = {signal: at for at, signal in enumerate(handed[layer - 1])}
            terms = [Mux(bits[places[signal]], w, 0) for signal, w in each.weights.items()]
            return named(m, balanced_sum([Const(each.bias), *terms]))

        def compare(m: Module, beat: Any) -> Any:
            sources, cuts = self.sources.tolist(), self.cuts.tolist()
            return Cat(*(beat[fields[sources[t]].span] >= cuts[t] for t in handed[0]))

        def fire(layer: int, m: Module, bits: Any) -> Any:
            return Cat(
                total(m, network.sums[signal - len(self.cuts)], layer, bits) >= 0
                if layers[signal] == layer
                else bits[handed[layer - 1].index(signal)]
                for signal in handed[layer]
            )

        def add(m: Module, bits: Any) -> Any:
            scores = [Signal(self._score_bits) for _ in self.labels]
            for score, each in zip(scores, network.sums[network.units :], strict=True):
                m.d.comb += score.eq(total(m, each, last + 1, bits))
            return Cat(*scores)

        fires = "each unit fires just when its weighted sum reaches its threshold"
        parts: list[tuple[str, str, Any]] = [
            ("thresholds", "each comparison is code ≥ cut", compare),
            *((f"layer {at}", fires, partial(fire, at)) for at in range(1, last + 1)),
            ("scores", "each score is its weighted sum", add),
        ]
        decide = Step("arg-max", "the class is the first with the largest score", self.decision)
        if self.gates.by_stage and self.fan_in <= MAX_TABLE_INPUTS:
            circuit, nets = self._placed(self.gates.opened)
            made = [[nets[signal] for signal in signals] for signals in handed]
            marks = zip(parts, [*made, nets[len(layers) :]], strict=True)
            return [*(Step(*part, circuit, landmarks) for part, landmarks in marks), decide]

        def classify(m: Module, bits: Any) -> Any:
            for _, _, logic in parts:
                bits = named(m, logic(m, bits))
            return self.decision(m, bits)

        return [Step("answer", "the class is the first with the largest weighted sum", classify)]

    def score(self, codes: Integers) -> Integers:
        network = self.network
        sums = network.starts, network.sources, network.weights, network.biases
        return _score(codes, self.sources, self.cuts, *sums, network.classes)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield from super().corners(rng)
        pulls, step = self._pulls(), max(self.batch_rows // _ROWS_PER_SUM, 1)
        for first in range(0, len(pulls), step):
            rows = self._swept(rng, np.repeat(pulls[first : first + step], _ROWS_PER_SUM, axis=0))
            yield "sums from least to most", self._stimuli.values(rows)

    def _pulls(self) -> Floats:
        """For each sum, which way each comparison moves it, by all its paths together."""
        count = len(self.cuts)
        pulls = np.eye(count + len(self.network.sums), count)
        for pull, each in zip(pulls[count:], self.network.sums, strict=True):
            for signal, weight in each.weights.items():
                pull += np.sign(weight) * pulls[signal]
        return np.sign(pulls[count:])

    def _swept(self, rng: np.random.Generator, pulls: Floats) -> Integers:
        """Codes right beside the cuts that pull. Each row has its own chance that one helps."""
        codes = self._stimuli.random_codes(rng, len(pulls))
        helps = rng.random(pulls.shape) < rng.beta(0.7, 0.7, (len(pulls), 1))
        for t in rng.permutation(len(self.cuts)):
            rows, feature, cut = np.flatnonzero(pulls[:, t]), self.network.features[t], self.cuts[t]
            passes, now = helps[rows, t] == (pulls[rows, t] > 0), codes[rows, feature]
            codes[rows, feature] = np.where(passes, np.maximum(now, cut), np.minimum(now, cut - 1))
        return codes


@dataclass(frozen=True, eq=False)
class UpstartDesign(HardDesign):
    kind: ClassVar[str] = "upstart"


@dataclass(frozen=True, eq=False)
class DiscreteDesign(HardDesign):
    kind: ClassVar[str] = "discrete"


@njit(cache=True, nogil=True)
def _score(
    codes: Integers,
    fields: Integers,
    cuts: Integers,
    starts: Integers,
    sources: Integers,
    weights: Integers,
    biases: Integers,
    classes: int,
) -> Integers:
    """Each class's sum, a lane of rows at a time. A signal is a mask of all ones, or 0."""
    scores = np.empty((len(codes), classes), np.int64)
    masks = np.zeros((len(cuts) + len(biases), _LANES), np.int8)
    total = np.empty(_LANES, np.int64)
    for first in range(0, len(codes), _LANES):
        lanes = min(_LANES, len(codes) - first)
        for lane in range(lanes):
            for t in range(len(cuts)):
                masks[t, lane] = (cuts[t] - 1 - codes[first + lane, fields[t]]) >> 63
        for at in range(len(biases)):
            total[:] = biases[at]
            for connection in range(starts[at], starts[at + 1]):
                mask, weight = masks[sources[connection]], weights[connection]
                for lane in range(_LANES):
                    total[lane] += weight & mask[lane]
            for lane in range(_LANES):
                masks[len(cuts) + at, lane] = ~total[lane] >> 63
            if at >= len(biases) - classes:
                scores[first : first + lanes, at + classes - len(biases)] = total[:lanes]
    return scores
