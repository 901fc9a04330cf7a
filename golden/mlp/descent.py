"""One network in training: its start, its schedule, and its weights so far."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special
from threadpoolctl import ThreadpoolController

from fanin.errors import InputError
from fanin.golden.arrays import Floats
from fanin.golden.mlp import kernels
from fanin.golden.mlp.kernels import Rows, Rules
from fanin.golden.mlp.network import ACTIVATIONS
from fanin.tools.process import check_cancelled

# No training value is more spreads than this from its centre, which keeps words short.
_REACH = 6
# About the multiplications in one call of the kernel, during which Ctrl-C is not heard.
_WORK_A_CALL = 100_000_000
_MOST_ROWS_A_CALL = 200_000
_MOST_BATCH_VALUES = 50_000_000


class Layers(NamedTuple):
    """Each of ``weights`` is inputs × units."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Training sees ``(x − centre) / spread`` of the columns that vary."""

    centre: Floats
    spread: Floats
    varying: NDArray[np.bool_]

    @classmethod
    def of(cls, X: NDArray[Any], *, standardise: bool = True) -> Self:
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        varying = high - low > np.finfo(np.float64).tiny
        if not standardise:
            return cls(np.zeros_like(low), np.ones_like(low), varying)
        # Within ±1 first, so that squares neither overflow nor vanish.
        middle, half = low + high, np.where(varying, high - low, 1)
        unit = X - middle
        unit /= half
        mean = unit.mean(axis=0)
        unit -= mean
        deviation = np.sqrt(np.einsum("ij,ij->j", unit, unit) / len(X))
        spread = half * np.maximum(deviation, (1 + np.abs(mean)) / _REACH)
        return cls(middle + half * mean, np.where(varying, spread, 1), varying)

    def inputs(self, X: NDArray[Any]) -> Floats:
        inputs: Floats = np.subtract(X, self.centre, order="C")
        inputs /= self.spread
        inputs[:, ~self.varying] = 0
        return inputs


@functools.cache
def _libraries() -> Any:
    # The kernel calls SciPy's BLAS, which is found only once it is loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """More would slow products this small, and the model would depend on how many there were."""
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1, user_api="blas")
    return limit


@dataclass(frozen=True)
class Descent:
    """``rate`` stays as it is for plain descent. Adam's falls to 0 along a half cosine."""

    rules: Rules
    rate: float
    epochs: int
    penalty: float
    #: Weights and biases start uniform within ± this. None is Glorot's range, and biases of 0.
    initial_range: float | None

    def stages(
        self, sizes: Sequence[int], rows: Rows, rng: np.random.Generator, every: int
    ) -> Iterator[tuple[int, Layers]]:
        """The epochs done and the layers: at the start, after ``every`` more, and at the end."""
        count = len(rows.inputs)
        if self.rules.batch * sum(sizes) > _MOST_BATCH_VALUES:
            raise InputError(
                f"A batch of {self.rules.batch:,} rows through {sum(sizes):,} units holds more "
                f"than {_MOST_BATCH_VALUES:,} values. Give a smaller batch_size."
            )
        state, shape = self._start(sizes, rng), np.array(sizes, np.int64)
        batches = math.ceil(count / self.rules.batch)
        at_once = max(1, min(_WORK_A_CALL // state.shape[1], _MOST_ROWS_A_CALL) // count)
        # Apart, so that the draws do not depend on how the epochs are grouped into calls.
        shuffler, noise = rng.spawn(2)
        done, age, decay = 0, 0, self.penalty / count
        yield done, _layers(state[0], sizes)
        while done < self.epochs:
            check_cancelled()
            epochs = min(at_once, self.epochs - done, every - done % every)
            orders = shuffler.permuted(
                np.tile(np.arange(count, dtype=np.int64), (epochs, 1)), axis=1
            )
            elapsed = (age + np.arange(epochs * batches)) / (self.epochs * batches)
            shares = (1 + np.cos(np.pi * elapsed * self.rules.adam)) / 2
            rates = self.rate * shares.reshape(epochs, batches)
            with one_blas_thread():
                age = kernels.descend(
                    state, shape, rows, orders, rates, decay, age, self.rules, noise
                )
            done += epochs
            if not np.abs(state[0]).max() < 1e30:
                raise InputError(
                    f"Training diverged within {done:,} epochs at a learning rate of "
                    f"{self.rate:g}. Give a smaller one."
                )
            if done % every == 0 or done == self.epochs:
                yield done, _layers(state[0], sizes)

    def misses(self, layers: Layers, rows: Rows) -> Floats:
        """Each output less its target, as rows × outputs."""
        activation = ACTIVATIONS[list(kernels.HIDDEN_FUNCTIONS)[self.rules.activation]]
        sums = rows.inputs @ layers.weights[0] + layers.biases[0]
        for weights, biases in zip(layers.weights[1:], layers.biases[1:], strict=True):
            sums = activation(sums) @ weights + biases
        targets = rows.targets[:, None]
        if self.rules.output != kernels.LINEAR:
            targets = (targets == np.arange(sums.shape[1])).astype(np.float64)
            softmax = self.rules.output == kernels.SOFTMAX
            sums = special.softmax(sums, axis=1) if softmax else special.expit(sums)
        return sums - targets

    def _start(self, sizes: Sequence[int], rng: np.random.Generator) -> Floats:
        parts = []
        for inputs, units in pairwise(sizes):
            limit = self.initial_range or math.sqrt(6 / (inputs + units))
            parts.append(rng.uniform(-limit, limit, inputs * units))
            parts.append(rng.uniform(-1, 1, units) * (self.initial_range or 0))
        state = np.zeros((3, sum(map(len, parts))))
        state[0] = np.concatenate(parts)
        if self.rules.fixed:
            kernels.snap(state[0], kernels.WEIGHT_STEP, -kernels.LIMIT, kernels.LIMIT)
        return state


def _layers(parameters: Floats, sizes: Sequence[int]) -> Layers:
    weights, biases, first = [], [], 0
    for inputs, units in pairwise(sizes):
        middle = first + inputs * units
        weights.append(parameters[first:middle].reshape(units, inputs).T.copy())
        biases.append(parameters[middle : middle + units].copy())
        first = middle + units
    return Layers(tuple(weights), tuple(biases))
