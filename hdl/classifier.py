"""What the classifiers share: real features in, comparisons with constants, and a class out."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Module
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Integers
from fanin.golden.quantiser import Quantiser, cut_codes, quantise
from fanin.hdl.argmax import winners
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.design import OUTPUT, Golden, Label, Ports, Response, Stimulus
from fanin.hdl.pipeline import PlannedDesign
from fanin.hdl.specification import first_largest
from fanin.hdl.stimuli import FeatureStimuli


def labels_of(estimator: Any) -> tuple[Label, ...]:
    # scikit-learn takes floats as classes only if they are whole.
    numeric = estimator.classes_.dtype.kind in "iuf"
    return tuple(int(label) if numeric else str(label) for label in estimator.classes_)


class ClassifierDesign(PlannedDesign):
    """A golden ``network`` on integer codes. The two agree exactly on every finite input.

    The input has a field for each feature that the network compares. The output is ``class``,
    followed by every score if ``scores_out``. The probe ``scores`` has them in any case.
    """

    advice: ClassVar[str] = "Train with a smaller --luts."

    #: It has ``features`` and ``thresholds`` to compare, ``classes``, and ``scores(X)``.
    network: Any
    quantisers: tuple[Quantiser, ...]
    labels: tuple[Label, ...]
    scores_out: bool

    def __post_init__(self) -> None:
        if not self.network.features.max() < len(self.features) == len(self.quantisers):
            raise InputError("A design needs a name and a quantiser for each feature")
        if len(self.labels) != self.network.classes:
            raise InputError(
                f"{self.network.classes} classes cannot have {len(self.labels)} labels"
            )
        self.cuts  # noqa: B018

    @property
    @abstractmethod
    def _score_bits(self) -> int: ...

    @abstractmethod
    def score(self, codes: Integers) -> Integers:
        """Each class's score, for rows of input codes."""

    @cached_property
    def _columns(self) -> list[int]:
        """The feature behind each input field."""
        return [int(feature) for feature in np.unique(self.network.features)]

    @cached_property
    def sources(self) -> Integers:
        """The input field of each comparison."""
        return np.asarray(np.searchsorted(self._columns, self.network.features))

    @cached_property
    def cuts(self) -> Integers:
        """The least code that passes each comparison."""
        return cut_codes(self.quantisers, self.network.features, self.network.thresholds)

    @cached_property
    def ports(self) -> Ports:
        classes = len(self.labels)
        inputs = (
            Field(self.features[column], quantiser.width, quantiser.offset, quantiser.scale)
            for column in self._columns
            for quantiser in [self.quantisers[column]]
        )
        winner = Field("class", (classes - 1).bit_length())
        scores = [Field(f"score{index}", self._score_bits) for index in range(classes)]
        output = Stream.of([winner, *scores] if self.scores_out else [winner])
        return Ports(Stream.of(inputs), output, {"scores": Stream.of(scores)})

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
    def _comparisons_summary(self) -> str:
        return (
            f"{len(self.cuts):,} comparisons on {len(self._columns):,} of "
            f"{len(self.features):,} features"
        )

    def decision(self, m: Module, scores: Any) -> Any:
        """The output beat as a plain Amaranth value of all the ``scores``, side by side."""
        each = [scores.word_select(at, self._score_bits) for at in range(len(self.labels))]
        return Cat(first_largest(m, each), *each * self.scores_out)

    def with_scores(self) -> Self:
        return replace(self, scores_out=True)  # type: ignore[type-var]

    def encode(self, values: NDArray[Any]) -> Stimulus:
        quantisers = [self.quantisers[column] for column in self._columns]
        codes, saturated = quantise(values, self._columns, quantisers)
        return Stimulus(self.ports.input.pack(codes), values, saturated)

    def run(self, state: None, beats: Beats) -> tuple[None, Response]:
        scores = self.score(self.ports.input.unpack(beats))
        return None, {
            OUTPUT: self.ports.output.pack(self._outputs(winners(scores), scores)),
            "scores": self.ports.probes["scores"].pack(scores),
        }

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        scores = self.network.scores(values)
        output = self._outputs(scores.argmax(axis=1).astype(np.float64), scores)
        return {OUTPUT: Golden(output), "scores": Golden(scores)}

    def _outputs(self, winners: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([winners, scores]) if self.scores_out else winners[:, None]

    @cached_property
    def _stimuli(self) -> FeatureStimuli:
        return FeatureStimuli(self.quantisers, self.batch_rows)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return self._stimuli.random(rng, count)

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        return self._stimuli.corners(rng, self.network.features, self.network.thresholds)
