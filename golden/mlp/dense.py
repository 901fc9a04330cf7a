"""The estimators that train one fully connected network."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin import progress
from fanin.golden.arrays import Floats
from fanin.golden.estimator import ROW_FORM, draw_seed
from fanin.golden.mlp.descent import Layers, Scaling, one_blas_thread
from fanin.golden.mlp.estimator import USUAL_WEIGHTS, PerceptronClassifier, PerceptronEstimator
from fanin.golden.mlp.network import MAX_WEIGHTS, check_size
from fanin.golden.mlp.penalty import best_penalty
from fanin.golden.options import check_whole

_FEWEST_UNITS, _MOST_UNITS = 8, 256
_REPORTS = 50


def _usual_units(rows: int, weights_each: int, spent: int = 0) -> int:
    """About the root of the rows, if the weights allow."""
    wanted = 4 * math.ceil(math.sqrt(rows) / 4)
    return max(min(wanted, (USUAL_WEIGHTS - spent) // weights_each, _MOST_UNITS), _FEWEST_UNITS)


class DenseEstimator(PerceptronEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for _ in self.stages(X, y):
            pass
        return self

    def stages(self, X: ArrayLike, y: ArrayLike, *, every: int | None = None) -> Iterator[int]:
        """Fit, with a pause at the start, after ``every`` so many epochs, and at the end.

        Yields the epochs done. The estimator is then fitted, with the network so far.
        """
        check_whole("every", every, 1, 2**31, optional=True)
        table, targets, weights, outputs = self._table(X, y)
        count, features = table.shape
        sizes = [features, *self._units(count, features, outputs), outputs]
        check_size(sizes)
        descent = self._descent(count, outputs)
        rows, scaling = self._scaled(table, targets, weights)
        seed = draw_seed(self.random_state)
        if self.penalty is None and descent.rules.adam:
            with progress.step("Trying penalties"), one_blas_thread():
                descent = replace(descent, penalty=best_penalty(descent, sizes, rows, seed))
        self.penalty_ = descent.penalty
        rng, before = np.random.default_rng(seed), 0
        every = every or math.ceil(descent.epochs / _REPORTS)
        with progress.step("Training", descent.epochs) as advance:
            for done, layers in descent.stages(sizes, rows, rng, every):
                self._keep(layers, scaling)
                advance(done - before)
                self.epochs_ = before = done
                yield done

    @abstractmethod
    def _table(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], Floats, Floats, int]:
        """The rows, their targets, their weights and the number of outputs."""

    def _units(self, rows: int, features: int, outputs: int) -> list[int]:
        return self._hidden() or [_usual_units(rows, features + outputs)]


class MlpClassifier(PerceptronClassifier, DenseEstimator):
    """A multilayer perceptron, trained by back-propagation. This is the kind ``mlp``.

    It has the parameters of :class:`PerceptronEstimator` and :class:`PerceptronClassifier`.

    Attributes
    ----------
    network_ : Perceptron
    sample_ : rows on which the hardware's word lengths are chosen
    epochs_, penalty_ : those that were used
    """


class MlpRegressor(RegressorMixin, DenseEstimator):  # type: ignore[misc]
    """A multilayer perceptron with one linear output. This is the kind ``mlp-regression``.

    It has the parameters of :class:`PerceptronEstimator`, and ``standardise`` covers the target.

    Attributes
    ----------
    network_ : Perceptron, whose one score is in the target's units
    sample_ : rows on which the hardware's word lengths are chosen
    epochs_, penalty_ : those that were used
    """

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        return self.network_.scores(validate_data(self, X, reset=False, **ROW_FORM)).ravel()

    def _table(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], Floats, Floats, int]:
        rows, targets = validate_data(self, X, y, y_numeric=True, **ROW_FORM)
        column = targets.astype(np.float64)[:, None]
        self._target = Scaling.of(column, standardise=bool(self.standardise))
        scaled = (column - self._target.centre) / self._target.spread
        return rows, scaled.ravel(), np.ones(len(rows)), 1

    def _keep(self, layers: Layers, scaling: Scaling) -> None:
        weights, biases = layers
        gain = self._target.spread * (self._target.varying | (not self.standardise))
        weights = (*weights[:-1], gain * weights[-1])
        biases = (*biases[:-1], gain * biases[-1] + self._target.centre)
        super()._keep(Layers(weights, biases), scaling)


class TreeSharedClassifier(PerceptronClassifier, DenseEstimator):
    """The Tree-Like Shared network. This is the kind ``tree-shared``.

    Every output reads every hidden unit, and trains only ``hidden`` units of its own. It has the
    parameters of :class:`MlpClassifier`.

    Parameters
    ----------
    hidden : int or None
        The hidden units that each output trains. Every output reads them all. None suits the data
        and a small FPGA.

    Attributes
    ----------
    network_ : Perceptron
    sample_ : rows on which the hardware's word lengths are chosen
    epochs_, penalty_ : those that were used
    """

    _modular: ClassVar[bool] = True

    def _units(self, rows: int, features: int, outputs: int) -> list[int]:
        usual = max(_usual_units(rows, features + outputs) // outputs, 1)
        return [outputs * (self._one_hidden() or usual)]


@dataclass(kw_only=True, eq=False, repr=False)
class CodingLayerClassifier(PerceptronClassifier, DenseEstimator):
    """A narrow layer codes the features for the hidden layer. This is the kind ``coding-layer``.

    It has the parameters of :class:`MlpClassifier`, and this.

    Parameters
    ----------
    coding : int or None
        The coding units. None is two thirds of the features, and at most 16.

    Attributes
    ----------
    network_ : Perceptron
    sample_ : rows on which the hardware's word lengths are chosen
    epochs_, penalty_ : those that were used
    """

    coding: int | None = None

    def _units(self, rows: int, features: int, outputs: int) -> list[int]:
        check_whole("coding", self.coding, 1, MAX_WEIGHTS, optional=True)
        narrow = min(math.ceil(features * 2 / 3), 16, max(USUAL_WEIGHTS * 7 // 8 // features, 2))
        coding = int(self.coding or narrow)
        usual = _usual_units(rows, coding + outputs, spent=features * coding)
        return [coding, *(self._hidden() or [usual])]
