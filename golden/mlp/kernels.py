"""Back-propagation in numba: the one loop that trains every perceptron.

All parameters lie in one vector: for each layer its weights, as units × inputs, and then its
biases. A batch goes through BLAS. A single row does not, since BLAS would copy the weights first.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from fanin.golden.arrays import Floats, Integers

LOGISTIC, TANH, RELU, SOFTMAX, LINEAR = range(5)
HIDDEN_FUNCTIONS = {"logistic": LOGISTIC, "tanh": TANH, "relu": RELU}

#: The emulated machine has 16-bit weights. Nothing in it is past ±LIMIT.
WEIGHT_STEP, LIMIT = 2.0**-12, 8.0

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8
# Holds Adam's averages off the denormal numbers, on which a processor crawls.
_TRACE = 1e-30
_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))

# Sums may be reordered, so that they vectorise. Infinities must survive, to show a divergence.
_kernel = njit(
    cache=True,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "nsz"},
)


class Rules(NamedTuple):
    activation: int
    #: LOGISTIC, SOFTMAX or LINEAR.
    output: int
    #: Squared error keeps the slope of a logistic output, and cross entropy cancels it.
    squared: bool
    #: Each output owns an equal run of the last hidden units, and gives credit only to those.
    modular: bool
    batch: int
    adam: bool
    credit_scale: float
    derivative_noise: float
    #: Whether to emulate 16-bit weights and 8-bit activations.
    fixed: bool


class Rows(NamedTuple):
    """A target is the index of the output that should be on, or the value of a LINEAR one."""

    inputs: Floats
    targets: Floats
    weights: Floats

    def take(self, chosen: Integers) -> Rows:
        return Rows(*(column[chosen] for column in self))


@njit(inline="always")
def _exp(x: float) -> float:
    """To 13 digits, and flat past ±40. Unlike the C library's, a loop over it vectorises."""
    x = min(max(x, -40.0), 40.0) / 64
    power = 0.0
    for coefficient in _SERIES:
        power = power * x + coefficient
    for _ in range(6):
        power *= power
    return power


@_kernel
def snap(values: Floats, step: float, low: float, high: float) -> None:
    """Round ``values`` to the multiples of ``step`` from ``low`` to under ``high``."""
    density = 1 / step
    for i in range(len(values)):
        values[i] = min(max(np.floor(values[i] * density + 0.5) * step, low), high - step)


@_kernel
def _weigh(weights: Floats, biases: Floats, inputs: Floats, sums: Floats) -> None:
    if len(inputs) == 1:
        for j in range(len(weights)):
            total = 0.0
            for i in range(weights.shape[1]):
                total += weights[j, i] * inputs[0, i]
            sums[0, j] = total
    else:
        np.dot(inputs, weights.T, sums)
    for row in range(len(sums)):
        for j in range(sums.shape[1]):
            sums[row, j] += biases[0, j]


@_kernel
def _activate(sums: Floats, function: int, fixed: bool) -> None:
    values = sums.ravel()
    low, high = -1.0 if function == TANH else 0.0, LIMIT if function == RELU else 1.0
    if function == RELU:
        for i in range(len(values)):
            values[i] = max(values[i], 0.0)
    elif function == SOFTMAX:
        for row in range(len(sums)):
            top = sums[row, 0]
            for j in range(sums.shape[1]):
                top = max(top, sums[row, j])
            for j in range(sums.shape[1]):
                sums[row, j] -= top
        for i in range(len(values)):
            values[i] = _exp(values[i])
        for row in range(len(sums)):
            total = 0.0
            for j in range(sums.shape[1]):
                total += sums[row, j]
            for j in range(sums.shape[1]):
                sums[row, j] *= 1 / total
    elif function != LINEAR:
        # tanh x = 2 logistic(2x) − 1
        span = high - low
        for i in range(len(values)):
            values[i] = low + span / (1 + _exp(-span * values[i]))
    if fixed and function != LINEAR:
        snap(values, (high - low) / 256, low, high)


@_kernel
def _slope(
    credits: Floats, outputs: Floats, function: int, noise: float, rng: np.random.Generator
) -> None:
    """Multiply each credit by the derivative of ``function``, which its output gives."""
    low = -1.0 if function == TANH else 0.0
    for i in range(len(credits)):
        y = outputs[i]
        slope = (1.0 if y > 0 else 0.0) if function == RELU else (y - low) * (1 - y)
        credits[i] *= slope + noise * rng.random() if noise else slope


@_kernel
def _pass_back(weights: Floats, credits: Floats, earlier: Floats, modular: bool) -> None:
    units, inputs = weights.shape
    if modular:
        own = inputs // units
        for row in range(len(credits)):
            for j in range(units):
                for i in range(np.uint64(j * own), np.uint64((j + 1) * own)):
                    earlier[row, i] = credits[row, j] * weights[j, i]
    elif len(credits) == 1:
        for i in range(inputs):
            earlier[0, i] = 0.0
        for j in range(units):
            credit = credits[0, j]
            for i in range(inputs):
                earlier[0, i] += credit * weights[j, i]
    else:
        np.dot(credits, weights, earlier)


@_kernel
def _add_outer(
    matrix: Floats, keep: float, scale: float, credits: Floats, inputs: Floats, fixed: bool
) -> None:
    """``keep`` times the matrix, plus ``scale`` times the outer product of one row's vectors."""
    reach = 0.0
    for i in range(matrix.shape[1] if fixed else 0):
        reach = max(reach, abs(inputs[0, i]))
    for j in range(len(matrix)):
        credit = scale * credits[0, j]
        # Rounding would undo these steps.
        if fixed and keep == 1 and abs(credit) * reach < WEIGHT_STEP / 2:
            continue
        for i in range(matrix.shape[1]):
            matrix[j, i] = keep * matrix[j, i] + credit * inputs[0, i]
        if fixed:
            snap(matrix[j], WEIGHT_STEP, -LIMIT, LIMIT)


@_kernel
def _step(
    state: Floats, first: int, last: int, gradient: Floats, rate: float, decay: float, age: int
) -> None:
    """Move some parameters: by Adam at its step number ``age``, or plainly if that is 0."""
    values, means, squares = state[0, first:last], state[1, first:last], state[2, first:last]
    if not age:
        for i in range(len(values)):
            values[i] -= rate * (gradient[i] + decay * values[i])
        return
    rate *= math.sqrt(1 - _MEMORY ** float(age)) / (1 - _MOMENTUM ** float(age))
    for i in range(len(values)):
        slope = gradient[i] + decay * values[i]
        mean = _MOMENTUM * means[i] + (1 - _MOMENTUM) * slope + _TRACE
        square = _MEMORY * squares[i] + (1 - _MEMORY) * slope * slope + _TRACE
        means[i], squares[i] = mean, square
        values[i] -= rate * mean / (math.sqrt(square) + _EPSILON)


@_kernel
def descend(
    state: Floats,
    sizes: Integers,
    rows: Rows,
    orders: Integers,
    rates: Floats,
    decay: float,
    age: int,
    rules: Rules,
    rng: np.random.Generator,
) -> int:
    """An epoch for each of ``orders``, with a row of ``rates`` that has one for each batch.

    ``state`` is the parameters, over Adam's two averages. The mean loss has ``decay / 2`` times the
    sum of the squared weights added. Returns ``age`` plus the steps taken.
    """
    depth = len(sizes) - 1
    starts, scratch = np.zeros(depth + 1, np.int64), np.zeros(state.shape[1])
    weights, biases, gradients = [], [], []
    for layer in range(depth):
        inputs, units, first = sizes[layer], sizes[layer + 1], starts[layer]
        middle = first + units * inputs
        starts[layer + 1] = middle + units
        weights.append(state[0][first:middle].reshape(units, inputs))
        biases.append(state[0][middle : middle + units].reshape(1, units))
        gradients.append(scratch[: units * inputs].reshape(units, inputs))
    outputs = [np.empty((rules.batch, size)) for size in sizes]
    credits = [np.empty((rules.batch, size)) for size in sizes]
    noise, fixed = rules.derivative_noise, rules.fixed

    for epoch in range(len(orders)):
        for batch in range(rates.shape[1]):
            chosen = orders[epoch][batch * rules.batch : (batch + 1) * rules.batch]
            count, age = len(chosen), age + 1
            below = outputs[0][:count]
            for row in range(count):
                source = chosen[row]
                for i in range(below.shape[1]):
                    below[row, i] = rows.inputs[source, i]
            for layer in range(depth):
                above = outputs[layer + 1][:count]
                _weigh(weights[layer], biases[layer], below, above)
                _activate(above, rules.activation if layer < depth - 1 else rules.output, fixed)
                below = above

            credit = credits[depth][:count]
            for row in range(count):
                target, share = rows.targets[chosen[row]], rows.weights[chosen[row]] / count
                for j in range(credit.shape[1]):
                    credit[row, j] = share * below[row, j]
                if rules.output == LINEAR:
                    credit[row, 0] -= share * target
                elif target >= 0:
                    credit[row, int(target)] -= share
            if rules.squared and rules.output == LOGISTIC:
                _slope(credit.ravel(), below.ravel(), rules.output, noise, rng)

            for layer in range(depth - 1, -1, -1):
                below, earlier = outputs[layer][:count], credits[layer][:count]
                if layer:
                    _pass_back(
                        weights[layer], credit, earlier, rules.modular and layer == depth - 1
                    )
                    _slope(earlier.ravel(), below.ravel(), rules.activation, noise, rng)
                rate = rates[epoch, batch] * (rules.credit_scale if layer < depth - 1 else 1.0)
                units, last = sizes[layer + 1], starts[layer + 1]
                first, middle, number = starts[layer], last - units, age if rules.adam else 0
                direct = count == 1 and not rules.adam
                if direct:
                    _add_outer(weights[layer], 1 - rate * decay, -rate, credit, below, fixed)
                else:
                    if count == 1:
                        _add_outer(gradients[layer], 0.0, 1.0, credit, below, False)
                    else:
                        np.dot(credit.T, below, gradients[layer])
                    _step(state, first, middle, scratch, rate, decay, number)
                for j in range(units):
                    scratch[j] = credit[0, j]
                for row in range(1, count):
                    for j in range(units):
                        scratch[j] += credit[row, j]
                _step(state, middle, last, scratch, rate, 0.0, number)
                if fixed:
                    snap(state[0][middle if direct else first : last], WEIGHT_STEP, -LIMIT, LIMIT)
                credit = earlier
    return age
