"""Scores from fixed-point arithmetic, which agree with a golden model's within a bound."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.hdl.design import OUTPUT, Golden
from fanin.hdl.scoring import ScoringDesign

_BLEND_STEPS = 12
_CLOSE_CALLS = 128


class FixedModel(Protocol):
    """A golden model in integers."""

    @property
    def columns(self) -> list[int]:
        """The features that it reads."""

    def scores(self, codes: Integers, /) -> Integers:
        """For rows of the codes of those."""

    def bounds(self, rows: Floats, /) -> Floats:
        """How far each score may be from the golden model's, for rows within the fields."""


class BoundedDesign(ScoringDesign):
    """A feature beyond its field saturates, in the golden model as in the hardware.

    The class may differ from the golden model's only where the bounds let another score win.
    """

    #: The golden model. It has ``scores(rows)``, for rows of all the features.
    network: Any

    @property
    @abstractmethod
    def fixed(self) -> FixedModel: ...

    @property
    def _columns(self) -> list[int]:
        return self.fixed.columns

    def score(self, codes: Integers) -> Integers:
        return self.fixed.scores(codes)

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        """The least and the greatest value that each feature's field stands for."""
        offset, scale, top = np.array([(q.offset, q.scale, q.top) for q in self.quantisers]).T
        return offset, offset + scale * (top + 1)

    def _saturated(self, values: NDArray[Any]) -> Floats:
        return np.clip(np.asarray(values, np.float64), *self._ends)

    def predict(self, values: NDArray[Any]) -> Floats:
        scores = self.network.scores(self._saturated(values))
        return self._outputs(scores.argmax(axis=1).astype(np.float64), scores)

    def golden(self, state: None, values: NDArray[Any]) -> Mapping[str, Golden]:
        values = self._saturated(values)
        scores, bounds = self.network.scores(values), self.fixed.bounds(values)
        rivals = (scores + bounds >= (scores - bounds).max(axis=1, keepdims=True)).sum(axis=1)
        output = Golden(
            self._outputs(scores.argmax(axis=1).astype(np.float64), scores),
            self._outputs(np.where(rivals > 1, np.inf, 0), bounds),
        )
        return {OUTPUT: output} | dict.fromkeys(self.ports.probes, Golden(scores, bounds))

    def corners(self, rng: np.random.Generator) -> Iterator[tuple[str, NDArray[Any]]]:
        yield "extremes", self._stimuli.extremes(rng)
        if not self.continuous:
            yield "close calls", self._close_calls(rng)

    def _close_calls(self, rng: np.random.Generator) -> Floats:
        """Rows either side of a change of class, found by halving the way between two rows."""
        near, far = (self.random_values(rng, _CLOSE_CALLS).astype(np.float64) for _ in range(2))
        wanted = self.predict(near)[:, :1]
        for _ in range(_BLEND_STEPS):
            middle = near / 2 + far / 2
            same = self.predict(middle)[:, :1] == wanted
            near, far = np.where(same, middle, near), np.where(same, far, middle)
        return np.concatenate([near, far])
