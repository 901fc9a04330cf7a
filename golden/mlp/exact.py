"""Proposition 3.1 of the thesis: how many units learn any targets, and a network that does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.utils.validation import check_array, check_X_y

from fanin.errors import FitError, InputError
from fanin.golden.arrays import Floats
from fanin.golden.mlp.descent import Scaling

MAX_PATTERNS = 2000

_DIRECTIONS = 32
# A unit's sum at the patterns on either side of its step. From 1 up, the steps are independent.
_STEEPNESS = 2.0
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class ExactNetwork:
    """One layer of tanh units and linear outputs, which also read the inputs directly."""

    scaling: Scaling
    hidden_weights: Floats
    hidden_biases: Floats
    output_weights: Floats
    direct_weights: Floats
    output_biases: Floats

    @property
    def hidden(self) -> int:
        return len(self.hidden_biases)

    def predict(self, X: ArrayLike) -> Floats:
        rows, features = check_array(X, dtype=np.float64), len(self.direct_weights)
        if rows.shape[1] != features:
            raise InputError(f"The network has {features} features, not {rows.shape[1]}")
        inputs = self.scaling.inputs(rows)
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_biases)
        return hidden @ self.output_weights + inputs @ self.direct_weights + self.output_biases


def _free_vectors(inputs: Floats, direct: bool) -> tuple[Floats, int]:
    """What the outputs read with no hidden unit's help, and its rank."""
    free = np.column_stack([inputs * direct, np.ones(len(inputs))])
    return free, int(np.linalg.matrix_rank(free))


def hidden_bound(X: ArrayLike, *, direct: bool = True) -> int:
    """The tanh units with which any targets can be learnt: the distinct rows less rank [X 1].

    With no ``direct`` connections from inputs to outputs it is the rows less 1 (theorem 3.2).
    """
    patterns = np.unique(check_array(X, dtype=np.float64), axis=0)
    return len(patterns) - _free_vectors(Scaling.of(patterns).inputs(patterns), direct)[1]


def learn_exactly(X: ArrayLike, y: ArrayLike, *, direct: bool = True) -> ExactNetwork:
    """A network of :func:`hidden_bound` units that gives ``y``, of one column or several.

    The patterns are laid on a line on which they all differ (lemma 3.2). A step between each two
    neighbours, and the constant, make a complete basis. Pivoting picks the steps that the inputs
    leave to be supplied, and the output weights solve a linear system.
    """
    rows, targets = check_X_y(X, y, dtype=np.float64, multi_output=True, y_numeric=True)
    patterns, first, index = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    if len(patterns) > MAX_PATTERNS:
        raise InputError(f"The limit is {MAX_PATTERNS:,} distinct rows, not {len(patterns):,}")
    if len(clashes := np.nonzero(targets != targets[first][index])[0]):
        row = clashes[0]
        raise InputError(f"Rows {first[index[row]]} and {row} are equal, but their targets differ")

    scaling = Scaling.of(patterns)
    inputs = scaling.inputs(patterns)
    weights, biases = _steps(inputs)
    steps = np.tanh(inputs @ weights + biases)
    free, rank = _free_vectors(inputs, direct)
    span = linalg.svd(free, full_matrices=False)[0][:, :rank]
    pivots = linalg.qr(steps - span @ (span.T @ steps), mode="r", pivoting=True)[1]
    kept = np.sort(pivots[: len(patterns) - rank])
    solution = np.linalg.lstsq(np.hstack([steps[:, kept], free]), targets[first])[0]
    output, directly = solution[: len(kept)], solution[len(kept) : -1] * direct
    network = ExactNetwork(scaling, weights[:, kept], biases[kept], output, directly, solution[-1])
    worst = np.abs(network.predict(rows) - targets).max()
    if not worst <= _TOLERANCE * np.abs(targets).max():
        raise FitError(
            f"Some rows are too close together for float64: an error of {worst:.3g} stays"
        )
    return network


def _steps(inputs: Floats) -> tuple[Floats, Floats]:
    """A unit between each two neighbours, along the best of some random directions."""
    directions = np.random.default_rng(0).normal(size=(inputs.shape[1], _DIRECTIONS))
    lines = np.sort(inputs @ directions, axis=0)
    best = np.diff(lines, axis=0).min(axis=0, initial=np.inf).argmax()
    line = lines[:, best]
    if not np.diff(line).all():
        raise FitError("Some rows are too close together for float64 to tell them apart")
    gains = 2 * _STEEPNESS / np.diff(line)
    return np.outer(directions[:, best], gains), -gains * (line[:-1] + line[1:]) / 2
