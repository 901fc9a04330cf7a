"""The designs of kinds ``forest`` and ``forest-regression``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import FitError, InputError, counted
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.forest.network import SMALLER, Forest
from fanin.golden.options import MAX_LUTS, check_whole
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.argmax import winners
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.circuit import MAX_TABLE_INPUTS
from fanin.hdl.classifier import ClassifierDesign, labels_of
from fanin.hdl.design import OUTPUT, Golden, Label, Ports, Response
from fanin.hdl.forest import logic
from fanin.hdl.forest.fields import MAX_INPUT_BITS, cuts_of, field_for
from fanin.hdl.forest.leaves import MAX_LEAF_BITS, Leaves
from fanin.hdl.forest.stimuli import ForestStimuli
from fanin.hdl.pipeline import LOGIC_DEPTH, Plan, check_logic_depth
from fanin.hdl.specification import Step

# Added to the usual leaf_bits, where that gets more rows right.
_MORE_BITS = (0, 2, 4)


@dataclass(frozen=True, eq=False)
class ForestDesign(ClassifierDesign):
    """A :class:`Forest` on integer codes, with its probabilities to ``leaf_bits`` binary places.

    A score is the sum of the trees' probabilities. The thresholds need not be those of codes, so
    the golden model may differ for a value that lies between a threshold and its code.
    """

    kind: ClassVar[str] = "forest"
    advice: ClassVar[str] = f"{SMALLER} Or convert with fewer input_bits or leaf_bits."
    #: For leaves that no fewer bits hold exactly.
    usual_leaf_bits: ClassVar[int] = 12

    network: Forest
    quantisers: tuple[Quantiser, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    leaf_bits: int
    lut_inputs: int = 4
    scores_out: bool = False
    logic_depth: int | None = LOGIC_DEPTH

    @classmethod
    def lower(
        cls,
        estimator: Any,
        features: tuple[str, ...],
        *,
        input_bits: int | None = None,
        leaf_bits: int | None = None,
        fractions: bool = False,
        lut_inputs: int = 4,
        logic_depth: int | None = LOGIC_DEPTH,
    ) -> Self:
        """``estimator`` has a ``network_``, its ``rows_``, and which columns are ``whole_``."""
        forest, rows = estimator.network_, estimator.rows_
        check_whole("input_bits", input_bits, 2, MAX_INPUT_BITS, optional=True)
        check_whole("leaf_bits", leaf_bits, 0, MAX_LEAF_BITS, optional=True)
        check_whole("lut_inputs", lut_inputs, 3, MAX_TABLE_INPUTS)
        check_whole("logic_depth", logic_depth, 1, MAX_LUTS, optional=True)
        quantisers = [Quantiser(1)] * len(features)
        for at in np.unique(forest.features).tolist():
            quantisers[at] = field_for(
                rows[:, at],
                forest.thresholds[forest.features == at],
                whole=bool(estimator.whole_[at]) and not fractions,
                most_bits=input_bits,
            )
        labels = () if cls.continuous else labels_of(estimator)
        parts = forest, tuple(quantisers), features, labels
        design = cls(*parts, int(leaf_bits or 0), int(lut_inputs), logic_depth=logic_depth)
        while leaf_bits is None and design.leaves.error and design.leaf_bits < cls.usual_leaf_bits:
            design = replace(design, leaf_bits=design.leaf_bits + 1)
        if leaf_bits is input_bits is None and design.leaves.error and not cls.continuous:
            longer = (replace(design, leaf_bits=design.leaf_bits + more) for more in _MORE_BITS)
            design = min(longer, key=lambda each: each.changed_classes(rows))
        if (luts := design.rough_luts) > MAX_LUTS:
            raise FitError(
                f"The core would have about {round(luts, -3):,} LUTs, and the limit is "
                f"{MAX_LUTS:,}. It has {design.summary}. {cls.advice}"
            )
        return design

    def __post_init__(self) -> None:
        check_whole("leaf_bits", self.leaf_bits, 0, MAX_LEAF_BITS)
        check_whole("lut_inputs", self.lut_inputs, 3, MAX_TABLE_INPUTS)
        check_logic_depth(self.logic_depth)
        self._check_outputs()
        if not self.network.features.max() < len(self.features) == len(self.quantisers):
            raise InputError("A design needs a name and a quantiser for each feature")
        self.cuts  # noqa: B018

    def _check_outputs(self) -> None:
        values = self.network.values
        if not 2 <= len(self.labels) == values.shape[1]:
            raise InputError(f"{values.shape[1]} classes cannot have {len(self.labels)} labels")
        if values.min() < 0 or np.abs(values.sum(axis=1) - 1).max() > 1e-9:
            raise InputError("The values of a leaf must be probabilities that add up to 1")

    @cached_property
    def leaves(self) -> Leaves:
        return Leaves.of_votes(self.network, self.leaf_bits)

    @cached_property
    def cuts(self) -> Integers:
        network, cuts = self.network, np.empty(len(self.network.features), np.int64)
        for column in self._columns:
            mine = network.features == column
            cuts[mine] = cuts_of(self.quantisers[column], network.thresholds[mine])
        return cuts

    @property
    def trees(self) -> int:
        return len(self.network.roots)

    @cached_property
    def most(self) -> int:
        """No score is greater."""
        return max(self.trees * int(self.leaves.weights.max()), 1)

    @property
    def _score_bits(self) -> int:
        return self.most.bit_length()

    @property
    def _score_field(self) -> Field:
        return Field("score", self._score_bits, scale=self.leaves.step)

    @cached_property
    def summed(self) -> list[int]:
        """The scores that the core works out. One of two is enough, and a lone tree needs none."""
        classes = list(range(self.network.classes))
        if self.scores_out or self.continuous:
            return classes
        return [] if self.trees == 1 else [1] if len(classes) == 2 else classes

    @cached_property
    def ports(self) -> Ports:
        ports = super().ports
        probes = {
            name: Stream.of(probe.fields[at] for at in self.summed)
            for name, probe in ports.probes.items()
            if self.summed
        }
        return replace(ports, probes=probes)

    @cached_property
    def words(self) -> Booleans:
        """For each leaf, the bits of the weights that are summed, or else those of its class."""
        weights = self.leaves.weights
        numbers = weights[:, self.summed] if self.summed else winners(weights)[:, None]
        width = int(numbers.max()).bit_length() if self.summed else self._class_bits
        planes = [numbers >> place & 1 > 0 for place in range(max(width, 1))]
        return np.stack(planes, axis=2).reshape(len(numbers), -1)

    @property
    def _class_bits(self) -> int:
        return (self.network.classes - 1).bit_length()

    @property
    def rough_luts(self) -> int:
        """An estimate of the core's size that takes no time."""
        network, size = self.network, self.lut_inputs
        widths = np.array([quantiser.width for quantiser in self.quantisers])[network.features]
        used = np.zeros((self.trees, self.words.shape[1]), bool)
        np.logical_or.at(used, network.owners[network.branches :], self.words)
        reduced = 0.7 * widths.sum() + 2 * network.branches + 0.7 * self.words.sum()
        return int(reduced / (size - 1) + used.sum() * (2 if size < 6 else 1) * (self.trees > 1))

    @cached_property
    def plan(self) -> Plan:
        return logic.plan(self)

    @property
    def specification(self) -> Sequence[Step]:
        return logic.specification(self)

    @property
    def summary(self) -> str:
        leaves = f"{len(self.network.values):,} leaves"
        if self.summed and self.leaf_bits:
            leaves += f" of {counted(self.leaf_bits, 'bit')}"
        classes = "" if self.continuous else f" for {len(self.labels)} classes"
        return f"{self._comparisons_summary}; {counted(self.trees, 'tree')} with {leaves}{classes}"

    def score(self, codes: Integers) -> Integers:
        network = self.network
        branches = self.sources[network.tests], self.cuts[network.tests], network.children
        return _score(codes, *branches, network.roots, self.leaves.weights)

    def run(self, state: None, beats: Beats) -> tuple[None, Response]:
        scores = self.score(self.ports.input.unpack(beats))
        probes = {name: to.pack(scores[:, self.summed]) for name, to in self.ports.probes.items()}
        output = self.ports.output.pack(self._outputs(winners(scores), scores))
        return None, {OUTPUT: output, **probes}

    def predict(self, values: NDArray[Any]) -> Floats:
        scores = self.network.scores(values)
        means = self.network.means(scores)
        return means if self.continuous else self._outputs(1.0 * means.argmax(axis=1), scores)

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        """The core sees the value that a code stands for, so the bound starts from that one's."""
        network, error = self.network, self.leaves.error
        codes = quantise(values, range(len(self.features)), self.quantisers)[0]
        scores, seen = network.scores(values), network.scores(self._stimuli.values(codes))
        if error or self.continuous:
            # What float64 can lose in a sum.
            error += self.trees**2 * float(np.abs(network.values).max()) * 2.0**-50
        bound = np.abs(scores - seen) + error
        if self.continuous:
            return {OUTPUT: Golden(network.means(scores), network.means(bound))}
        winner = network.means(scores).argmax(axis=1)
        unsure = winner != network.means(seen).argmax(axis=1)
        if error and self.trees > 1:
            second, first = np.partition(seen, -2, axis=1)[:, -2:].T
            unsure |= first - second <= 2 * error
        output = self._outputs(1.0 * winner, scores)
        probe = Golden(scores[:, self.summed], bound[:, self.summed])
        return {
            OUTPUT: Golden(output, self._outputs(np.where(unsure, np.inf, 0), bound)),
            **dict.fromkeys(self.ports.probes, probe),
        }

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield from super().corners(rng)
        aimed = ForestStimuli(self.network, self.cuts, self.leaves.weights, self._stimuli)
        yield from (("branches", self._stimuli.values(rows)) for rows in aimed.branches(rng))
        if self.trees > 1:
            yield from (("contests", self._stimuli.values(rows)) for rows in aimed.contests(rng))


@dataclass(frozen=True, eq=False)
class ForestRegressionDesign(ForestDesign):
    """The mean of the trees' estimates, whose range is cut into ``2**leaf_bits`` steps at most.

    The output is their sum, and its scale does the division.
    """

    kind: ClassVar[str] = "forest-regression"
    continuous: ClassVar[bool] = True
    usual_leaf_bits: ClassVar[int] = 16

    def _check_outputs(self) -> None:
        if self.network.classes != 1 or self.labels or self.scores_out:
            raise InputError("A regression has one value for each leaf, and no labels or scores")

    @cached_property
    def leaves(self) -> Leaves:
        return Leaves.of_estimates(self.network, self.leaf_bits)

    @property
    def _score_field(self) -> Field:
        return Field("value", self._score_bits, self.leaves.origin, self.leaves.step / self.trees)


@njit(cache=True, nogil=True)
def _score(
    codes: Integers,
    sources: Integers,
    cuts: Integers,
    children: Integers,
    roots: Integers,
    weights: Integers,
) -> Integers:
    scores = np.zeros((len(codes), weights.shape[1]), np.int64)
    for row in range(len(codes)):
        for node in roots:
            while node < len(cuts):
                node = children[node, 0 if codes[row, sources[node]] < cuts[node] else 1]
            for column in range(weights.shape[1]):
                scores[row, column] += weights[node - len(cuts), column]
    return scores
