"""The design of kind ``boxes``."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Cat, Module
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Booleans, Integers
from fanin.golden.boxes.network import BoxNetwork
from fanin.golden.threshold import formulas
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.hdl.circuit import Circuit
from fanin.hdl.classifier import FanInDesign
from fanin.hdl.pipeline import Plan
from fanin.hdl.specification import Step, named
from fanin.hdl.threshold import place

_LANES = 256
# What lies beyond a face may have the box's own class in places.
_ROWS_PER_SIDE = 4


@dataclass(frozen=True, eq=False)
class BoxDesign(FanInDesign):
    """A :class:`BoxNetwork` in threshold gates of at most ``fan_in`` inputs."""

    kind: ClassVar[str] = "boxes"

    network: BoxNetwork

    @property
    def _score_bits(self) -> int:
        return 1

    @cached_property
    def gates(self) -> ThresholdNetwork:
        widths = [field.width for field in self.ports.input.fields]
        return self.network.gates(widths, self.sources.tolist(), self.cuts.tolist(), self.fan_in)

    @property
    def theory(self) -> formulas.Theory:
        """The paper's bound is for one number. Here that is the widest field."""
        bits = max(field.width for field in self.ports.input.fields)
        groups, known = -(-len(self.cuts) // 2), self.fan_in <= formulas.MAX_FAN_IN
        bound = formulas.interval_bounds(bits, groups, self.fan_in) if known else None
        return formulas.Theory(bound, self.gates.cost)

    @cached_property
    def plan(self) -> Plan:
        circuit = Circuit(input_bits=self.gates.inputs)
        outputs = place(circuit, self.gates, circuit.inputs, stages=True)
        scores, winner = outputs[: len(self.labels)], outputs[len(self.labels) :]
        results = winner + scores if self.scores_out else winner
        return Plan(circuit, results, {"scores": scores}, self.logic_depth)

    @property
    def specification(self) -> Sequence[Step]:
        def classify(m: Module, beat: Any) -> Any:
            network, fields = self.network, self.ports.input.fields
            pairs = zip(self.sources.tolist(), self.cuts.tolist(), strict=True)
            passed = [named(m, beat[fields[at].span] >= cut) for at, cut in pairs]
            sides = zip(network.faces.tolist(), network.above.tolist(), strict=True)
            faces = [passed[face] if above else ~passed[face] for face, above in sides]
            owned: list[list[Any]] = [[] for _ in self.labels]
            for owner, ends in zip(network.owners, itertools.pairwise(network.starts), strict=True):
                owned[owner].append(Cat(*faces[slice(*ends)]).all())
            scores = [named(m, Cat(*boxes).any()) for boxes in owned]
            scores[network.default] = ~Cat(*scores).any()
            return self.decision(m, named(m, Cat(*scores)))

        return [Step("answer", "the class is the first that has a box around the input", classify)]

    @property
    def summary(self) -> str:
        return (
            f"{self._comparisons_summary}; {len(self.network.owners):,} boxes for "
            f"{len(self.labels)} classes, in gates of fan-in {self.fan_in}"
        )

    def score(self, codes: Integers) -> Integers:
        network = self.network
        faces = self.sources[network.faces], self.cuts[network.faces], network.above
        scores = _inside(codes, *faces, network.starts, network.owners, network.classes)
        scores[:, network.default] = ~scores.any(axis=1)
        return scores

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield from super().corners(rng)
        boxes = (self._around(rng, *ends) for ends in itertools.pairwise(self.network.starts))
        step = max(self.batch_rows // (32 * _ROWS_PER_SIDE), 1)
        while batch := list(itertools.islice(boxes, step)):
            yield "box faces", self._stimuli.values(np.concatenate(batch))

    def _around(self, rng: np.random.Generator, first: int, end: int) -> Integers:
        """Rows within one box but for one face, which they lie just inside and just outside."""
        faces, above = self.network.faces[first:end], self.network.above[first:end]
        features, cuts = self.network.features[faces], self.cuts[faces]
        least = np.zeros(len(self.features), np.int64)
        most = self._stimuli.top.astype(np.int64)
        np.maximum.at(least, features[above], cuts[above])
        np.minimum.at(most, features[~above], cuts[~above] - 1)
        at_face = np.tile(np.concatenate([cuts, cuts - 1]), _ROWS_PER_SIDE)
        codes = self._stimuli.random_codes(rng, len(at_face) + 1)
        spans = np.maximum(most - least + 1, 1)
        codes[:, features] = least[features] + codes[:, features] % spans[features]
        codes[np.arange(len(at_face)), np.resize(features, len(at_face))] = at_face
        return codes


@njit(cache=True, nogil=True)
def _inside(
    codes: Integers,
    sources: Integers,
    cuts: Integers,
    above: Booleans,
    starts: Integers,
    owners: Integers,
    classes: int,
) -> Integers:
    """Whether each row lies in some box of each class, a lane of rows at a time."""
    scores = np.zeros((len(codes), classes), np.int64)
    inside = np.empty(_LANES, np.bool_)
    for first in range(0, len(codes), _LANES):
        columns = np.ascontiguousarray(codes[first : first + _LANES].T)
        lanes = columns.shape[1]
        for box in range(len(owners)):
            inside[:] = True
            for face in range(starts[box], starts[box + 1]):
                column, cut, side = columns[sources[face]], cuts[face], above[face]
                for lane in range(lanes):
                    inside[lane] &= (column[lane] >= cut) == side
            for lane in range(lanes):
                if inside[lane]:
                    scores[first + lane, owners[box]] = 1
    return scores
