"""What every design shares that takes real features and works out scores from them."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.argmax import winners
from fanin.hdl.beats import Beats, Field, Stream
from fanin.hdl.design import OUTPUT, Design, Label, Ports, Response, Stimulus
from fanin.hdl.stimuli import FeatureStimuli


class ScoringDesign(Design):
    """The input has a field for each feature that is used.

    The output is ``class``, followed by every score if ``scores_out``. The probe ``scores`` has
    them in any case. A regression has no labels, and its one score is the output ``value``.
    """

    quantisers: tuple[Quantiser, ...]
    labels: tuple[Label, ...]
    scores_out: bool

    @property
    @abstractmethod
    def _columns(self) -> list[int]:
        """The feature behind each input field."""

    @property
    @abstractmethod
    def _score_field(self) -> Field:
        """What each score is like."""

    @abstractmethod
    def score(self, codes: Integers) -> Integers:
        """Each class's score, for rows of input codes."""

    @cached_property
    def ports(self) -> Ports:
        inputs = Stream.of(
            Field(self.features[column], quantiser.width, quantiser.offset, quantiser.scale)
            for column in self._columns
            for quantiser in [self.quantisers[column]]
        )
        if self.continuous:
            return Ports(inputs, Stream.of([replace(self._score_field, name="value")]))
        classes = len(self.labels)
        winner = Field("class", (classes - 1).bit_length())
        scores = [replace(self._score_field, name=f"score{index}") for index in range(classes)]
        output = Stream.of([winner, *scores] if self.scores_out else [winner])
        return Ports(inputs, output, {"scores": Stream.of(scores)})

    @property
    def independent(self) -> bool:
        return True

    @property
    def class_labels(self) -> tuple[Label, ...] | None:
        return None if self.continuous else self.labels

    def with_scores(self) -> Self:
        if self.continuous:
            return super().with_scores()
        return replace(self, scores_out=True)  # type: ignore[type-var]

    def encode(self, values: NDArray[Any]) -> Stimulus:
        quantisers = [self.quantisers[column] for column in self._columns]
        codes, saturated = quantise(values, self._columns, quantisers)
        return Stimulus(self.ports.input.pack(codes), values, saturated)

    def run(self, state: None, beats: Beats) -> tuple[None, Response]:
        scores = self.score(self.ports.input.unpack(beats))
        probes = {name: probe.pack(scores) for name, probe in self.ports.probes.items()}
        output = self.ports.output.pack(self._outputs(winners(scores), scores))
        return None, {OUTPUT: output, **probes}

    def answers(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The class or the value that the hardware gives each of these rows."""
        stimuli = (self.encode(np.ascontiguousarray(b, np.float64)) for b in self.batches(values))
        replies = (self.run(None, stimulus.beats)[1][OUTPUT] for stimulus in stimuli)
        return np.concatenate([self.ports.output.values(beats)[:, 0] for beats in replies])

    def changed_classes(self, values: NDArray[Any]) -> int:
        """How many of these rows the hardware gives another class than the golden model does."""
        changed = 0
        for batch in () if self.continuous else self.batches(values):
            rows = np.ascontiguousarray(batch, np.float64)
            changed += int((self.answers(rows) != self.predict(rows)[:, 0]).sum())
        return changed

    def _outputs(self, winners: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
        if self.continuous:
            return scores
        return np.column_stack([winners, scores]) if self.scores_out else winners[:, None]

    @cached_property
    def _stimuli(self) -> FeatureStimuli:
        return FeatureStimuli(self.quantisers, self.batch_rows)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return self._stimuli.random(rng, count)
