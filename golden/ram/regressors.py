"""The scikit-learn estimators of kinds ``regression`` and ``sllup``."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin import progress
from fanin.errors import InputError
from fanin.golden.arrays import Floats
from fanin.golden.estimator import ROW_FORM
from fanin.golden.options import check_number, check_whole
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.estimator import RamEstimator
from fanin.golden.ram.regression import MAX_COUNTER_BITS, Regression
from fanin.golden.ram.room import Tables
from fanin.golden.ram.sllup import Sllup

_PRESENTATIONS = 100_000
_STEP_ROWS = 2000


class _RamRegressor(RegressorMixin, RamEstimator):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = self._training_rows(X, y, reset=True)
        self.network_, rng = self._start(rows, targets, more_to_come=False)
        self._teach(self.network_, rows, targets, rng)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn each row once, in order, as the chip does."""
        first = not hasattr(self, "network_")
        rows, targets = self._training_rows(X, y, reset=first)
        if first:
            self.network_, _ = self._start(rows, targets, more_to_come=True)
        low, high = self._range(np.append(targets, [self.network_.low, self.network_.high]))
        self.network_ = replace(self.network_, low=low, high=high)
        self.network_.learn(rows, targets)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return np.ascontiguousarray(self._respond(X)[:, 0])

    def _respond(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        response: Floats = self.network_.respond(validate_data(self, X, reset=False, **ROW_FORM))
        return response

    def _training_rows(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Any, Floats]:
        check_whole("target_bits", self.target_bits, 2, 24)
        rows, targets = validate_data(self, X, y, reset=reset, y_numeric=True, **ROW_FORM)
        low, high = self._range(targets)
        outside = int(((targets < low) | (targets > high)).sum())
        if reset and outside == len(targets):
            raise InputError(
                f"Every target lies outside the range given, {low:g} to {high:g}. They run from "
                f"{targets.min():g} to {targets.max():g}."
            )
        if outside:
            progress.note(
                f"{outside:,} of the targets lie outside {low:g} to {high:g}, and are learnt as "
                "the nearer of those."
            )
        return rows, targets.astype(np.float64)

    def _range(self, y: Floats) -> tuple[float, float]:
        if self.target_range is None:
            return float(y.min()), float(y.max())
        ends = list(np.ravel(np.array(self.target_range, object)))
        if not (len(ends) == 2 and all(isinstance(e, Real) for e in ends) and ends[0] < ends[1]):
            raise InputError(f"target_range must be (low, high), not {self.target_range!r}")
        return float(ends[0]), float(ends[1])

    def _loss(self, network: Any, X: NDArray[Any], y: Floats) -> float:
        # Scaled, so that the squares of huge or tiny targets stay within float64.
        errors = (network.respond(X)[:, 0] - y) / (network.high - network.low or 1)
        return float(errors @ errors)


@dataclass(kw_only=True, eq=False, repr=False)
class TupleRegressor(_RamRegressor):
    """The N-tuple regression network: a kernel estimate that is learnt in one pass.

    It has the parameters of :class:`RamEstimator`, and these.

    Parameters
    ----------
    counter_bits : 1 to 24
        An entry learns ``2 ** counter_bits - 1`` rows, and then no more.
    target_bits : int
        The width of a target on the chip.
    target_range : (low, high) or None
        Targets are held within it. With None it is that of the targets seen. The chip's range
        covers it, and is up to twice as wide.

    Attributes
    ----------
    network_ : Regression
    """

    counter_bits: int = 11
    target_bits: int = 10
    target_range: tuple[float, float] | None = None

    def unaddressed(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Where no training row shares an address, so that ``predict`` gives 0 and no estimate."""
        return self._respond(X)[:, 1].astype(bool)

    def _words(self) -> list[Tables]:
        check_whole("counter_bits", self.counter_bits, 1, MAX_COUNTER_BITS)
        return [Tables(1, 1, int(2 * self.counter_bits + self.target_bits), 16)]

    def _node_luts(self, word: Tables) -> int:
        return 90 + 6 * word.word_bits

    def _empty(self, addressing: Addressing, word: Tables, X: Any, y: Floats) -> Regression:
        sums, counts = np.zeros(addressing.shape), np.zeros(addressing.shape, np.int64)
        return Regression(addressing, *self._range(y), sums, counts, int(self.counter_bits))

    def _teach(self, network: Regression, X: Any, y: Floats, rng: np.random.Generator) -> None:
        # An entry that fills keeps the rows that came first, so a sorted table would bias it.
        order = rng.permutation(len(X)) if len(X) >> network.counter_bits else slice(None)
        network.learn(X[order], y[order])


@dataclass(kw_only=True, eq=False, repr=False)
class SllupRegressor(_RamRegressor):
    """The single-layer lookup perceptron. With the code "cmac" it is a CMAC.

    It has the parameters of :class:`RamEstimator`, and these. With a kernel the code is "cmac".

    Parameters
    ----------
    kernel : None, "gaussian", or the B-spline "linear", "quadratic" or "cubic"
        Of these only "linear" can become hardware.
    normalised : bool
        Equation 23 in place of equation 22.
    learning_rate : float up to 1
        About the share of a row's error that learning it removes. The step is a power of two.
    epochs : int or None
        Shuffled passes in ``fit``. None is 3 to 40, by the number of rows.
    weight_bits, target_bits, target_range
        The widths on the chip, and the range within which targets are held.

    Attributes
    ----------
    network_ : Sllup
    """

    _most_nodes = 32

    kernel: str | None = None
    normalised: bool = False
    learning_rate: float = 0.25
    epochs: int | None = None
    weight_bits: int = 16
    target_bits: int = 12
    target_range: tuple[float, float] | None = None

    @property
    def _codes(self) -> tuple[str, ...]:
        return ("cmac",) if self.kernel and self.code is None else super()._codes

    @property
    def _most_sides(self) -> int:  # type: ignore[override]
        # Each side lengthens the kernel's word, and both of a node's multipliers.
        return 3 if self.kernel else 16

    def _words(self) -> list[Tables]:
        check_whole("weight_bits", self.weight_bits, 4, 28)
        check_whole("epochs", self.epochs, 1, 100_000, optional=True)
        check_number("learning_rate", self.learning_rate, 1e-6, 1)
        return [Tables(1, 1, int(self.weight_bits), 8)]

    def _node_luts(self, word: Tables) -> int:
        return 70 + (70 if self.kernel else 7) * word.word_bits

    def _empty(self, addressing: Addressing, word: Tables, X: Any, y: Floats) -> Sllup:
        low, high = self._range(y)
        baseline, weights = float(np.clip(y, low, high).mean()), np.zeros(addressing.shape)
        network = Sllup(
            addressing, low, high, weights, baseline, 0, self.kernel, bool(self.normalised)
        )
        heights, divisors = network.heights(X[:: math.ceil(len(X) / _STEP_ROWS)])
        # The share of its error that a step of 1 removes from each row. No row may overshoot.
        gains = (heights**2).sum(axis=0) / divisors
        exponent = min(round(math.log2(self.learning_rate / gains.mean())), -math.log2(gains.max()))
        return replace(network, step_exponent=math.floor(exponent))

    def _teach(self, network: Sllup, X: Any, y: Floats, rng: np.random.Generator) -> None:
        epochs = self.epochs or int(np.clip(_PRESENTATIONS // len(X), 3, 40))
        network.train(X, y, epochs, rng)
