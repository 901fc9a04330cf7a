"""The chapter's four learning rules. Each yields the network after every epoch."""

from collections.abc import Callable, Iterator

import numpy as np

from fanin.errors import InputError
from fanin.golden.arrays import Floats
from fanin.golden.hypernet import cubes
from fanin.golden.hypernet.network import HyperNet, sigmoid
from fanin.golden.hypernet.task import Task

#: The share of the fall that the slope promises, which a step must bring. With a third, the step
#: on a parabola is within a third of the best one. With 0, any fall will do.
SUFFICIENT_FALL = 1 / 3

_LEAST_STEP, _GREATEST_STEP = 2.0**-40, 2.0**40
_DIVERGED = 2.0**40


def reward_penalty(
    network: HyperNet,
    task: Task,
    *,
    rate: float,
    penalty: float,
    rng: np.random.Generator,
    one_draw: bool = False,
) -> Iterator[HyperNet]:
    """ΔS = α·[r·(ỹ − y) + (1 − r)·λ·(1 − ỹ − y)] after each row, in a random order.

    The reward r is 1 with probability 1 − e. A site takes the share P(μ) of the change, which on
    binary inputs is all of it for the one that is addressed.

    Every unit hears the same e, and draws its own r. The chapter has ``one_draw`` for them all,
    but hidden units that start alike then only ever change sides together.
    """
    while True:
        network = network.with_sites(network.sites)
        for row in rng.permutation(task.z.shape[1]):
            inputs, wanted = task.z[:, [row]], task.targets[:, [row]]
            inner, scores = network.forward(inputs)
            outer = sigmoid(scores)
            error, shared = np.mean((outer - wanted) ** 2), rng.random()
            nearest = np.where(inner == 0.5, rng.random(inner.shape), inner) > 0.5
            for layer, sources, y, aim in (
                (network.hidden, inputs, inner, nearest),
                (network.output, inner, outer, wanted),
            ):
                rewarded = (shared if one_draw else rng.random(y.shape)) >= error
                change = rate * np.where(rewarded, aim - y, penalty * (1 - aim - y))
                layer.sites[:] += cubes.site_adjoints(sources, layer.inputs, change)
        yield network


def gradient_descent(network: HyperNet, task: Task, *, rate: float) -> Iterator[HyperNet]:
    """ΔS = −α·S̄, with the gradient of all the rows."""
    while True:
        sites = network.sites - rate * task.gradient(network)
        if not abs(sites).max() < _DIVERGED * network.rho:
            raise InputError(
                f"Gradient descent diverged at a rate of {rate:g}. Give a smaller --learning-rate."
            )
        network = network.with_sites(sites)
        yield network


def line_searches(
    network: HyperNet,
    task: Task,
    *,
    conjugate: bool,
    sufficient: float = SUFFICIENT_FALL,
) -> Iterator[HyperNet]:
    """Steepest descent, or Polak and Ribière's ``conjugate`` gradient.

    It ends when no step down the gradient lowers the error.
    """

    def along(distance: float) -> float:
        return task.error(network.with_sites(sites + distance * direction))

    error, step = task.error(network), 1.0
    sites, before = network.sites, None
    direction = np.zeros_like(sites)
    while True:
        gradient = task.gradient(network)
        beta = polak_ribiere(gradient, before) if conjugate and before is not None else 0.0
        # After an inexact search, the conjugate direction may not lead down.
        for share in (beta, 0.0) if beta else (0.0,):
            direction = share * direction - gradient
            if found := armijo(along, error, float(gradient @ direction), step, sufficient):
                break
        else:
            return
        step, error = found
        sites, before = sites + step * direction, gradient
        network = network.with_sites(sites)
        yield network


def polak_ribiere(gradient: Floats, before: Floats) -> float:
    """β, or 0 where it would be negative, which starts the directions afresh."""
    return max(float(gradient @ (gradient - before) / (before @ before)), 0.0)


def armijo(
    along: Callable[[float], float], error: float, slope: float, step: float, sufficient: float
) -> tuple[float, float] | None:
    """A step that lowers ``error`` enough while its double does not, and the error after it.

    The search doubles or halves ``step``. It gives None if it finds none.
    """

    def tried(step: float) -> tuple[float, float] | None:
        after = along(step)
        return (step, after) if after < error + sufficient * step * slope else None

    if not slope < 0:
        return None
    if found := tried(step):
        while found[0] < _GREATEST_STEP and (longer := tried(2 * found[0])):
            found = longer
    while not found and step > _LEAST_STEP:
        step /= 2
        found = tried(step)
    return found
