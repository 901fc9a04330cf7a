"""A trained classifier of hard threshold units, in float64."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers, divides
from fanin.golden.comparisons import check_comparisons, check_rows, compare_rows

MAX_CONNECTIONS = 2**18
#: The magnitudes of a sum's weights and bias add up to less, so that float64 holds it exactly.
MAX_SUM = 2**52
MAX_SCORE = 2**24

_CHUNK = 256


class Sum(NamedTuple):
    """A ``bias``, and the weight of each signal that is read."""

    weights: Mapping[int, int]
    bias: int

    @classmethod
    def of(cls, weights: NDArray[Any], bias: float, first: int = 0) -> Self:
        """From a weight for every signal, counting from ``first``."""
        return cls({first + int(at): int(weights[at]) for at in np.flatnonzero(weights)}, int(bias))

    @property
    def least(self) -> int:
        return self.bias + sum(weight for weight in self.weights.values() if weight < 0)

    @property
    def most(self) -> int:
        return self.bias + sum(weight for weight in self.weights.values() if weight > 0)


@dataclass(frozen=True, eq=False)
class HardNetwork:
    """Comparisons, hard units, and a score for each class. Every weight is a whole number.

    Signals are 0 or 1, and are numbered through the comparisons ``x[features[t]] >= thresholds[t]``
    and then through the units. Sum ``s`` is ``biases[s]`` and the ``weights`` of the ``sources``
    from ``starts[s]`` up to ``starts[s + 1]``. The last ``classes`` sums are scores. Each of the
    others is a unit, which reads earlier signals and fires if its sum is 0 or more.
    """

    features: Integers
    thresholds: Floats
    starts: Integers
    sources: Integers
    weights: Integers
    biases: Integers
    classes: int

    @classmethod
    def of(
        cls, features: Integers, thresholds: Floats, units: Sequence[Sum], scores: Sequence[Sum]
    ) -> Self:
        """The part that the scores depend on, with the least that a score can be moved to 0."""
        first, lowest = len(features), min(score.least for score in scores)
        live = {signal for score in scores for signal in score.weights}
        for signal in reversed(range(first, first + len(units))):
            if signal in live:
                live.update(units[signal - first].weights)
        # A core needs an input, even if it always gives one answer.
        compared = sorted(signal for signal in live if signal < first) or [0]
        numbers = {signal: at for at, signal in enumerate(sorted({*compared, *live}))}
        sums = [unit for signal, unit in enumerate(units, first) if signal in live]
        sums += [Sum(score.weights, score.bias - lowest) for score in scores]
        return cls(
            features[compared],
            thresholds[compared],
            np.cumsum([0, *(len(each.weights) for each in sums)]),
            np.array([numbers[signal] for each in sums for signal in each.weights], np.int64),
            np.array([weight for each in sums for weight in each.weights.values()], np.int64),
            np.array([each.bias for each in sums], np.int64),
            len(scores),
        )

    def __post_init__(self) -> None:
        arrays = self.features, self.thresholds, self.starts, self.sources, self.weights
        if any(a.ndim != 1 or len(a) > MAX_CONNECTIONS for a in (*arrays, self.biases)):
            raise InputError(f"A network has lists of its parts, of at most {MAX_CONNECTIONS:,}")
        check_comparisons(self.features, self.thresholds)
        if not 2 <= self.classes <= len(self.biases):
            raise InputError(f"{len(self.biases)} sums cannot score {self.classes} classes")
        if not divides(self.starts, len(self.biases), self.sources, self.weights):
            raise InputError("The connections do not divide among the sums")
        for at, each in enumerate(self.sums):
            known = len(self.features) + min(at, self.units)
            if len(each.weights) != self.starts[at + 1] - self.starts[at] or not all(
                0 <= signal < known for signal in each.weights
            ):
                raise InputError(f"Sum {at} must read different signals, from the first {known}")
            if each.most - each.least + abs(each.bias) >= MAX_SUM:
                raise InputError(f"The weights of sum {at} add up to 2^52 or more")
            if at >= self.units and not 0 <= each.least <= each.most < MAX_SCORE:
                raise InputError(f"A score lies from 0 to 2^24, not {each.least} to {each.most}")

    @property
    def units(self) -> int:
        return len(self.biases) - self.classes

    @cached_property
    def sums(self) -> list[Sum]:
        """The units, and then the scores."""
        terms = list(zip(self.sources.tolist(), self.weights.tolist(), strict=True))
        spans = zip(itertools.pairwise(self.starts.tolist()), self.biases.tolist(), strict=True)
        return [Sum(dict(terms[first:end]), bias) for (first, end), bias in spans]

    @cached_property
    def layers(self) -> list[int]:
        """The layer of each signal. The comparisons are layer 0."""
        layers = [0] * len(self.features)
        for unit in self.sums[: self.units]:
            layers.append(1 + max((layers[signal] for signal in unit.weights), default=0))
        return layers

    @property
    def score_bits(self) -> int:
        return max(max(score.most for score in self.sums[self.units :]).bit_length(), 1)

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's score, for each row of ``X``."""
        check_rows(X, self.features)
        scores = np.empty((len(X), self.classes))
        sums = self.starts, self.sources, self.weights.astype(float), self.biases.astype(float)
        _add_up(X, self.features, self.thresholds, *sums, scores)
        return scores


@njit(cache=True, nogil=True)
def _add_up(
    X: NDArray[Any],
    features: Integers,
    thresholds: Floats,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    biases: Floats,
    scores: Floats,
) -> None:
    units = len(biases) - scores.shape[1]
    signals = np.zeros((len(thresholds) + units, _CHUNK), np.uint8)
    net = np.empty(_CHUNK)
    for start in range(0, len(X), _CHUNK):
        rows = min(_CHUNK, len(X) - start)
        compare_rows(X[start : start + rows], features, thresholds, signals)
        for at in range(len(biases)):
            net[:] = biases[at]
            for connection in range(starts[at], starts[at + 1]):
                signal, weight = signals[sources[connection]], weights[connection]
                for row in range(_CHUNK):
                    net[row] += weight * signal[row]
            if at < units:
                for row in range(_CHUNK):
                    signals[len(thresholds) + at, row] = net[row] >= 0
            else:
                scores[start : start + rows, at - units] = net[:rows]
