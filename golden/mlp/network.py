"""A trained perceptron in float64, whichever way it was trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError, choose
from fanin.golden.arrays import Floats

MAX_LAYERS = 8
#: Weights of zero count, since a model file holds them.
MAX_WEIGHTS = 2_000_000

_SAMPLE_ROWS = 1024

#: None of them ever falls, which bounds on their error rely on.
ACTIVATIONS: Mapping[str, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "logistic": lambda sums: 0.5 + 0.5 * np.tanh(0.5 * sums),
    "relu": lambda sums: np.maximum(sums, 0),
    "identity": np.asarray,
}


def check_size(sizes: list[int]) -> None:
    """``sizes`` are the features, and then the units of each layer."""
    if not 1 <= len(sizes) - 1 <= MAX_LAYERS:
        raise InputError(f"A perceptron has 1 to {MAX_LAYERS} layers, not {len(sizes) - 1}")
    weights = sum(inputs * units for inputs, units in pairwise(sizes))
    if not 0 < weights <= MAX_WEIGHTS or min(sizes) < 1:
        raise InputError(
            f"Layers of {' × '.join(map(str, sizes))} have {weights:,} weights. Each needs a "
            f"unit, and the limit is {MAX_WEIGHTS:,} weights."
        )


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Layers of weighted sums, the first of them on ``(x − centre) / spread``.

    Each of ``weights`` is inputs × units, and a weight of 0 is no connection. The ``activation``
    follows every layer but the last, whose sums are the scores: squashing them would change no
    winner, and would make ties.
    """

    centre: Floats
    spread: Floats
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: str

    def __post_init__(self) -> None:
        choose("activation", self.activation, ACTIVATIONS)
        sizes = [self.centre.size, *(biases.size for biases in self.biases)]
        check_size(sizes)
        arrays = (self.centre, self.spread, *self.weights, *self.biases)
        shapes = [(sizes[0],)] * 2 + [*pairwise(sizes)]
        if [array.shape for array in arrays] != shapes + [(size,) for size in sizes[1:]]:
            raise InputError("The weights do not join one layer to the next")
        if not (all(np.isfinite(array).all() for array in arrays) and self.spread.all()):
            raise InputError("A perceptron's parameters must be finite, and no spread may be 0")

    @property
    def sizes(self) -> tuple[int, ...]:
        """The features, and then the units of each layer."""
        return len(self.centre), *map(len, self.biases)

    def sums(self, X: NDArray[Any]) -> list[Floats]:
        """Each layer's weighted sums, as rows × units."""
        found: list[Floats] = []
        for weights, biases in zip(self.weights, self.biases, strict=True):
            if found:
                inputs = ACTIVATIONS[self.activation](found[-1])
            else:
                inputs = (X - self.centre) / self.spread
            found.append(inputs @ weights + biases)
        return found

    def scores(self, X: NDArray[Any]) -> Floats:
        """A score for each class, or a regression's one value."""
        return self.sums(X)[-1]


def sample_of(X: NDArray[Any]) -> Floats:
    """What word lengths are chosen on: each column's least and greatest, then some of the rows.

    If a column has a fraction anywhere, it has one here, and so is not taken for whole numbers.
    """
    chosen = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
    if X.dtype.kind == "f":
        unsure = np.flatnonzero((X[chosen] == np.floor(X[chosen])).all(axis=0))
        fractions = (np.flatnonzero(X[:, at] != np.floor(X[:, at]))[:1] for at in unsure)
        chosen = np.concatenate([chosen, np.unique(np.concatenate([chosen[:0], *fractions]))])
    return np.vstack([X.min(axis=0), X.max(axis=0), X[chosen]]).astype(np.float64)
