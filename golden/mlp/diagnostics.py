"""Why a perceptron learns or sticks: the measures of the thesis's chapters 2 and 3."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_array

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.mlp.dense import DenseEstimator
from fanin.golden.mlp.network import ACTIVATIONS, Perceptron

MAX_ENTRIES = 20_000_000

#: Each activation's derivative, from its output.
_SLOPES: Mapping[str, Callable[[Floats], Floats]] = {
    "tanh": lambda outputs: 1 - outputs**2,
    "logistic": lambda outputs: outputs * (1 - outputs),
    "relu": np.sign,
    "identity": np.ones_like,
}


def _signals(network: Perceptron, X: ArrayLike) -> list[Floats]:
    """What each layer reads, and then the scores."""
    rows = check_array(X, dtype=np.float64)
    if rows.shape[1] != network.sizes[0]:
        raise InputError(f"The network has {network.sizes[0]} features, not {rows.shape[1]}")
    *hidden, scores = network.sums(rows)
    activation = ACTIVATIONS[network.activation]
    return [(rows - network.centre) / network.spread, *map(activation, hidden), scores]


def system_matrix(network: Perceptron, X: ArrayLike, *, logistic: bool = False) -> Floats:
    """A(W) of equation 2.7: a step of descent is η A e, where e is each target less its output.

    It has a column for each output of each row of ``X``. Its rows go from the last layer to the
    first, unit by unit, with a unit's bias after its weights. Weights of 0, and outputs with no
    others, are left out. ``logistic`` is for the squared error of logistic outputs, which keeps
    their slope. Cross entropy and linear outputs have none.
    """
    *reads, scores = _signals(network, X)
    live = np.count_nonzero(network.weights[-1], axis=0) > 0
    height = sum(weights.size + weights.shape[1] for weights in network.weights)
    width = len(scores) * int(live.sum())
    if not 0 < height * width <= MAX_ENTRIES:
        raise InputError(
            f"The system matrix would be {height:,} × {width:,}, and may have 1 to "
            f"{MAX_ENTRIES:,} entries. Give fewer rows."
        )
    slopes: Floats = (
        special.expit(scores) * special.expit(-scores) if logistic else np.ones_like(scores)
    )
    # Rows × outputs × the layer's units: the derivative of each output by each unit's sum.
    credits = slopes[:, live, None] * np.eye(len(live))[live]
    blocks: list[Floats] = []
    for weights, inputs in zip(network.weights[::-1], reads[::-1], strict=True):
        present = np.column_stack([weights.T != 0, np.ones(weights.shape[1]) if blocks else live])
        units, sources = np.nonzero(present)
        extended = np.column_stack([inputs, np.ones(len(inputs))])
        blocks.append((credits[:, :, units] * extended[:, None, sources]).reshape(width, -1).T)
        credits = credits @ weights.T * _SLOPES[network.activation](inputs)[:, None]
    return np.vstack(blocks)


def condition_number(network: Perceptron, X: ArrayLike, *, logistic: bool = False) -> float:
    """The greatest singular value of :func:`system_matrix` over its least."""
    return float(np.linalg.cond(system_matrix(network, X, logistic=logistic)))


def representation_rank(
    network: Perceptron, X: ArrayLike, *, tolerance: float | None = None
) -> int:
    """How many units of the last hidden layer have linearly independent outputs over ``X``.

    Singular values under ``tolerance`` times the greatest count as 0. None allows for rounding.
    """
    if len(network.weights) < 2:
        raise InputError("A network with no hidden layer has no internal representation")
    return int(np.linalg.matrix_rank(_signals(network, X)[-2], rtol=tolerance))


@dataclass(frozen=True, eq=False)
class History:
    """Measures of one network after each number of ``epochs``."""

    epochs: Integers
    #: Half the sum of the squared errors of the outputs.
    errors: Floats
    condition_numbers: Floats
    ranks: Integers


def history(estimator: Any, X: ArrayLike, y: ArrayLike, *, every: int | None = None) -> History:
    """Train a copy of ``estimator``, and measure it at each of its ``stages``."""
    if not isinstance(estimator, DenseEstimator):
        raise InputError(
            f"A history is that of one perceptron, such as an MlpClassifier, not of a "
            f"{type(estimator).__name__}"
        )
    copy, labels = clone(estimator), np.ravel(y)
    logistic = is_classifier(copy) and str(copy.loss).lower() == "squared"
    found = []
    for epochs in copy.stages(X, y, every=every):
        network = copy.network_
        if is_classifier(copy):
            outputs = special.expit(copy.votes(X)) if logistic else copy.predict_proba(X)
            misses = (outputs - (labels[:, None] == copy.classes_))[:, network.weights[-1].any(0)]
        else:
            misses = copy.predict(X) - labels
        condition = condition_number(network, X, logistic=logistic)
        found.append((epochs, (misses**2).sum() / 2, condition, representation_rank(network, X)))
    return History(*map(np.array, zip(*found, strict=True)))
