"""What the classifiers share: real features in, comparisons with constants, and a class out."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from amaranth.hdl import Cat, Module
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Integers
from fanin.golden.quantiser import Quantiser, cut_codes
from fanin.golden.threshold.comparison import check_fan_in
from fanin.hdl.beats import Field
from fanin.hdl.design import OUTPUT, Golden, Label
from fanin.hdl.pipeline import LOGIC_DEPTH, PlannedDesign
from fanin.hdl.scoring import ScoringDesign
from fanin.hdl.specification import first_largest


def labels_of(estimator: Any) -> tuple[Label, ...]:
    # scikit-learn takes floats as classes only if they are whole.
    numeric = estimator.classes_.dtype.kind in "iuf"
    return tuple(int(label) if numeric else str(label) for label in estimator.classes_)


class ClassifierDesign(ScoringDesign, PlannedDesign):
    """A golden ``network`` on integer codes. The two agree exactly on every finite input.

    The input has a field for each feature that the network compares.
    """

    advice: ClassVar[str] = "Train with a smaller --luts."

    #: It has ``features`` and ``thresholds`` to compare, ``classes``, and ``scores(X)``.
    network: Any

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

    @property
    def _score_field(self) -> Field:
        return Field("score", self._score_bits)

    @cached_property
    def _columns(self) -> list[int]:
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
    def used_bits(self) -> tuple[int, ...]:
        live = self.plan.live()
        used = tuple(bit for bit, net in enumerate(self.plan.circuit.inputs) if net in live)
        # Even a core that always gives one answer must be told when to give it.
        return used or (0,)

    @property
    def _comparisons_summary(self) -> str:
        return (
            f"{counted(len(self.cuts), 'comparison')} on {len(self._columns):,} of "
            f"{counted(len(self.features), 'feature')}"
        )

    def decision(self, m: Module, scores: Any) -> Any:
        """The output beat as a plain Amaranth value of all the ``scores``, side by side."""
        each = [scores.word_select(at, self._score_bits) for at in range(len(self.labels))]
        return Cat(first_largest(m, each), *each * self.scores_out)

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        scores = self.network.scores(values)
        output = self._outputs(scores.argmax(axis=1).astype(np.float64), scores)
        return {OUTPUT: Golden(output), "scores": Golden(scores)}

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        return self._stimuli.corners(rng, self.network.features, self.network.thresholds)


@dataclass(frozen=True, eq=False)
class FanInDesign(ClassifierDesign):
    """A classifier that is built of threshold gates of at most ``fan_in`` inputs."""

    network: Any
    quantisers: tuple[Quantiser, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    fan_in: int
    scores_out: bool = False
    logic_depth: int | None = LOGIC_DEPTH

    @classmethod
    def lower(cls, estimator: Any, features: tuple[str, ...]) -> Self:
        labels = labels_of(estimator)
        return cls(
            estimator.network_, estimator.quantisers_, features, labels, int(estimator.fan_in)
        )

    def __post_init__(self) -> None:
        check_fan_in(self.fan_in)
        super().__post_init__()
