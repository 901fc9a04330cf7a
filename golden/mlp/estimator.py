"""What the perceptrons' estimators share: their options, and the way from rows to a network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from sklearn.base import BaseEstimator

from fanin import progress
from fanin.errors import InputError, choose, counted
from fanin.golden.arrays import Floats
from fanin.golden.estimator import VotingClassifier, class_weights
from fanin.golden.mlp import kernels
from fanin.golden.mlp.descent import Descent, Layers, Scaling
from fanin.golden.mlp.kernels import Rows, Rules
from fanin.golden.mlp.network import MAX_WEIGHTS, Perceptron, sample_of
from fanin.golden.mlp.penalty import usual_penalty
from fanin.golden.options import check_number, check_whole

#: Default sizes keep to this many weights, which a small FPGA's block RAM holds at 16 bits each.
USUAL_WEIGHTS = 7000

_SOLVERS = {"adam": True, "sgd": False}
_LOSSES = {"cross-entropy": False, "squared": True}
_PRECISIONS = {"float64": False, "fixed": True}
_EFFORTS = {"low": 0.2, "normal": 1.0, "high": 5.0}

_RATE = 0.01
# The middle half of a normal feature covers 1.35 spreads.
_SQUEEZED = 0.05
_MOST_EPOCHS = 100_000_000
# At normal effort: this many rows are presented, within these epochs, in at least these steps.
_PRESENTATIONS, _EPOCHS, _FEWEST_STEPS = 2_500_000, (5, 300), 2000


def _note_squeezed(inputs: Floats) -> None:
    """A network is all but blind to a feature whose spread comes from a few of its rows."""
    low, middle, high = np.quantile(inputs, [0.25, 0.5, 0.75], axis=0)
    squeezed = np.flatnonzero((low < middle) & (middle < high) & (high - low < _SQUEEZED))
    if len(squeezed):
        progress.note(
            f"Extreme values dwarf the rest in {counted(len(squeezed), 'feature')}, the first "
            f"being feature {squeezed[0] + 1}. A perceptron learns more if they are clipped, or "
            "are given as logarithms."
        )


@dataclass(kw_only=True, eq=False, repr=False)
class PerceptronEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters of every perceptron. ``fit`` sets ``network_`` and ``sample_``.

    Parameters
    ----------
    hidden : int, sequence of int, or None
        The units of each hidden layer. None suits the data and a small FPGA.
    activation : "tanh", "logistic" or "relu"
    solver : "adam" or "sgd"
        Adam's rate falls to 0 over the epochs. "sgd" is the thesis's: one rate, and no momentum.
    learning_rate : float or None
        η, on the mean gradient of a batch. None is 0.01.
    batch_size : int or None
        None is 8 to 128, to suit the rows. More than the rows is all of them.
    epochs : int or None
        None suits the rows and the ``effort``.
    effort : "low", "normal" or "high"
    credit_scale : float
        Hidden credit scaling: the steps of every layer but the last are multiplied by this.
    derivative_noise : float
        Each derivative of an activation has a uniform draw from 0 to this added.
    penalty : float or None
        The loss, summed over the rows, has half this times the sum of the squared weights added.
        None is 0 for "sgd", and otherwise is found by trial. That starts from 0.5, or less for
        under 100 rows, which is what a tree of subnetworks takes.
    standardise : bool
        Whether to centre and scale each feature.
    initial_range : float or None
        Weights and biases start uniform within ± this. None suits each layer's size.
    precision : "float64" or "fixed"
        "fixed" trains with 16-bit weights and 8-bit activations, as the thesis's machine did.
    random_state : int, RandomState or None
    """

    hidden: int | Sequence[int] | None = None
    activation: str = "tanh"
    solver: str = "adam"
    learning_rate: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    effort: str = "normal"
    credit_scale: float = 1.0
    derivative_noise: float = 0.0
    penalty: float | None = None
    standardise: bool = True
    initial_range: float | None = None
    precision: str = "float64"
    random_state: Any = 0

    #: Whether an output gives credit only to hidden units of its own.
    _modular: ClassVar[bool] = False
    #: The share of the usual epochs that one network gets.
    _patience: ClassVar[float] = 1.0

    def _output(self) -> tuple[int, bool]:
        """The output units' function, and whether the loss is squared error."""
        return kernels.LINEAR, True

    def _hidden(self) -> list[int]:
        """``hidden``, checked. It is empty for None."""
        layers = [] if self.hidden is None else np.array(self.hidden, object).ravel().tolist()
        if self.hidden is not None and (not layers or None in layers):
            raise InputError(f"hidden must give each layer's units, not {self.hidden!r}")
        for units in layers:
            check_whole("hidden", units, 1, MAX_WEIGHTS)
        return [int(units) for units in layers]

    def _one_hidden(self) -> int | None:
        layers = self._hidden()
        if len(layers) > 1:
            raise InputError(f"hidden is one number for this kind, not {self.hidden!r}")
        return layers[0] if layers else None

    def _descent(self, rows: int, outputs: int) -> Descent:
        rate = _RATE if self.learning_rate is None else self.learning_rate
        check_number("learning_rate", rate, above=True)
        check_number("credit_scale", self.credit_scale)
        check_number("derivative_noise", self.derivative_noise)
        adam = choose("solver", str(self.solver), _SOLVERS)
        penalty = usual_penalty(rows) * adam if self.penalty is None else self.penalty
        check_number("penalty", penalty)
        if self.initial_range is not None:
            check_number("initial_range", self.initial_range, above=True)
        check_whole("batch_size", self.batch_size, 1, 2**31, optional=True)
        check_whole("epochs", self.epochs, 1, _MOST_EPOCHS, optional=True)
        effort = choose("effort", str(self.effort), _EFFORTS) * self._patience
        output, squared = self._output()

        batch = min(int(self.batch_size or np.clip(math.isqrt(rows), 8, 128)), rows)
        usual = max(np.clip(_PRESENTATIONS / rows, *_EPOCHS), _FEWEST_STEPS / -(-rows // batch))
        rules = Rules(
            activation=choose("activation", str(self.activation), kernels.HIDDEN_FUNCTIONS),
            output=kernels.LOGISTIC if output == kernels.SOFTMAX and outputs == 1 else output,
            squared=squared,
            modular=self._modular,
            batch=batch,
            adam=adam,
            credit_scale=float(self.credit_scale),
            derivative_noise=float(self.derivative_noise),
            fixed=choose("precision", str(self.precision), _PRECISIONS),
        )
        epochs = int(self.epochs or math.ceil(effort * usual))
        return Descent(rules, float(rate), epochs, float(penalty), self.initial_range)

    def _keep(self, layers: Layers, scaling: Scaling) -> None:
        first, *later = layers.weights
        weights = (np.where(scaling.varying[:, None], first, 0), *later)
        self.network_ = Perceptron(
            scaling.centre, scaling.spread, weights, layers.biases, self.activation.lower()
        )

    def _scaled(self, X: NDArray[Any], targets: Floats, weights: Floats) -> tuple[Rows, Scaling]:
        scaling = Scaling.of(X, standardise=bool(self.standardise))
        inputs = scaling.inputs(X)
        if choose("precision", self.precision, _PRECISIONS):
            kernels.snap(inputs.ravel(), kernels.LIMIT / 128, -kernels.LIMIT, kernels.LIMIT)
        self.sample_ = sample_of(X)
        if self.standardise:
            _note_squeezed(scaling.inputs(self.sample_[2:]))
        return Rows(inputs, targets, weights), scaling


@dataclass(kw_only=True, eq=False, repr=False)
class PerceptronClassifier(VotingClassifier, PerceptronEstimator):
    """Two classes share one output: it is the second's score, and the first's is 0.

    It has the parameters of :class:`PerceptronEstimator`, and these.

    Parameters
    ----------
    loss : "cross-entropy" or "squared"
        Squared error is that of logistic outputs, against targets of 0 and 1.
    class_weight : "balanced", a weight for each label, or None
        How much a row of each class counts. "balanced" makes every class count alike.
    """

    loss: str = "cross-entropy"
    class_weight: str | Mapping[Any, float] | None = None

    def _output(self) -> tuple[int, bool]:
        squared = choose("loss", str(self.loss), _LOSSES)
        return kernels.LOGISTIC if squared or self._modular else kernels.SOFTMAX, squared

    def _table(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], Floats, Floats, int]:
        """The rows, their targets, their weights and the number of outputs."""
        rows, self.classes_, index = self._training_rows(X, y)
        by_class = class_weights(self.class_weight, self.classes_, index)
        weights = (
            np.ones(len(rows)) if by_class is None else by_class[index] / by_class[index].mean()
        )
        shared = len(self.classes_) == 2
        return rows, (index - shared).astype(np.float64), weights, len(self.classes_) - shared

    def _keep(self, layers: Layers, scaling: Scaling) -> None:
        weights, biases = layers
        if len(self.classes_) == 2:
            weights = (*weights[:-1], np.insert(weights[-1], 0, 0, axis=1))
            biases = (*biases[:-1], np.insert(biases[-1], 0, 0))
        super()._keep(Layers(weights, biases), scaling)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The softmax of the scores, or each logistic output's share of their sum."""
        scores = self.votes(X)
        if self._output()[0] == kernels.LOGISTIC and len(self.classes_) > 2:
            scores = special.log_expit(scores)
        shares: Floats = special.softmax(scores, axis=1)
        return shares
