"""Training layers of hard units by bisection, after Magoulas, Vrahatis, Grapsa and Androulakis.

The error E is the sum over rows and outputs of (d − s(net))², where s is the logistic function.
Hidden units are hard, so E has no gradient in their weights. The pseudo-gradient is what
back-propagation gives if each of them is taken to have the slope of s.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from fanin.golden.arrays import Booleans, Floats


@dataclass(frozen=True, eq=False)
class Layer:
    """A row of ``weights`` for each unit, whose last is its bias. Only ``wired`` ones may change.

    The logistic function is taken of ``gain`` times a unit's net input.
    """

    weights: Floats
    wired: Booleans
    gain: float = 1.0

    def net(self, inputs: Floats) -> Floats:
        return inputs @ self.weights[:, :-1].T + self.weights[:, -1]


@dataclass(frozen=True, eq=False)
class Layers:
    """Hidden units give ``true`` if their net input is 0 or more, and else ``false``."""

    layers: tuple[Layer, ...]
    false: float = -0.5
    true: float = 0.5

    def with_weights(self, weights: list[Floats]) -> Self:
        pairs = zip(self.layers, weights, strict=True)
        return replace(self, layers=tuple(replace(layer, weights=w) for layer, w in pairs))

    def copy(self) -> Self:
        return self.with_weights([layer.weights.copy() for layer in self.layers])

    def states(self, net: Floats) -> Floats:
        return np.where(net >= 0, self.true, self.false)

    def onward(
        self, net: Floats, targets: Floats, at: int
    ) -> tuple[Floats, list[Floats], list[Floats]]:
        """From layer ``at``'s net input: each row's error, and each layer's net input and δ."""
        nets, layers = [net], self.layers[at:]
        for layer in layers[1:]:
            nets.append(layer.net(self.states(nets[-1])))
        soft = [expit(layer.gain * net) for layer, net in zip(layers, nets, strict=True)]
        credit, deltas = targets - soft[-1], list[Floats]()
        errors = (credit**2).sum(axis=1)
        for layer, s in zip(layers[::-1], soft[::-1], strict=True):
            deltas.insert(0, credit * layer.gain * s * (1 - s))
            if layer is not layers[0]:
                credit = deltas[0] @ layer.weights[:, :-1]
        return errors, nets, deltas

    def error(self, inputs: Floats, targets: Floats) -> float:
        return float(self.onward(self.layers[0].net(inputs), targets, 0)[0].sum())

    def downhill(self, inputs: Floats, targets: Floats) -> list[Floats]:
        """Equation 3: δ times the input, for each weight. It points against the pseudo-gradient."""
        _, nets, deltas = self.onward(self.layers[0].net(inputs), targets, 0)
        given = [inputs, *map(self.states, nets[:-1])]
        return [
            np.column_stack([delta.T @ values, delta.sum(axis=0)])
            for delta, values in zip(deltas, given, strict=True)
        ]


@dataclass
class Bisection:
    """The paper's h is ``reach``, its d ``accuracy`` and its γ ``share``.

    With a ``largest`` weight, those other than biases are whole numbers within ± that.
    """

    reach: float = 10.0
    accuracy: float = 1e-10
    share: float = 0.5
    largest: int | None = None
    #: How many signs of a difference in E have been taken.
    signs: int = 0

    def iterate(self, network: Layers, inputs: Floats, targets: Floats) -> None:
        """Move each weight of ``network`` in turn, in place. E never rises."""
        for at, layer in enumerate(network.layers[:-1]):
            following, nets = network.layers[at + 1], layer.net(inputs)
            states = network.states(nets)
            next_nets = following.net(states)
            for unit in np.flatnonzero(following.weights[:, :-1].any(axis=0)).tolist():
                out = following.weights[:, unit]
                rest = next_nets - np.outer(states[:, unit], out)
                # A row's error and δ depend on this unit's weights only through its state.
                off, on = (
                    network.onward(rest + state * out, targets, at + 1)
                    for state in (network.false, network.true)
                )
                response = _Hidden(on[0] - off[0], off[2][0] @ out, on[2][0] @ out, layer.gain)
                net = self._move(layer, unit, inputs, nets[:, unit].copy(), response)
                states[:, unit] = network.states(net)
                next_nets = rest + np.outer(states[:, unit], out)
            inputs = states
        layer = network.layers[-1]
        for unit, net in enumerate(layer.net(inputs).T.copy()):
            self._move(layer, unit, inputs, net, _Output(targets[:, unit].copy(), layer.gain))

    def _move(
        self, layer: Layer, unit: int, inputs: Floats, net: Floats, response: _Hidden | _Output
    ) -> Floats:
        """Move one unit's weights, and return its new net input."""
        weights = layer.weights[unit]
        for at in np.flatnonzero(layer.wired[unit]):
            is_bias = at == inputs.shape[1]
            values = np.ones(len(net)) if is_bias else inputs[:, at].copy()
            level = response.error(net)

            def rises(step: float) -> bool:
                self.signs += 1
                return response.error(net + step * values) > level  # noqa: B023

            way = float(np.sign(response.delta(net) @ values))
            step = self.share * self._root(rises, way * self.reach) if way else 0
            if self.largest and not is_bias:
                step = (
                    np.clip(np.rint(weights[at] + step), -self.largest, self.largest) - weights[at]
                )
            # The paper takes E to be lower between two points of a contour. It need not be.
            if step and not rises(step):
                weights[at] += step
                net = net + step * values
        return net

    def _root(self, rises: Callable[[float], bool], end: float) -> float:
        """A step between 0 and ``end`` at which E comes back up to its present level."""
        step = end / 2
        for halving in range(2, 2 + math.ceil(math.log2(self.reach / self.accuracy))):
            step += (-end if rises(step) else end) / 2**halving
        return step


@dataclass(frozen=True)
class _Hidden:
    """What firing adds to each row's error, and the credit that comes back in either state."""

    harm: Floats
    credit_off: Floats
    credit_on: Floats
    gain: float

    def error(self, net: Floats) -> float:
        return float(self.harm @ (net >= 0))

    def delta(self, net: Floats) -> Floats:
        s = expit(self.gain * net)
        return np.asarray(np.where(net >= 0, self.credit_on, self.credit_off) * s * (1 - s))


@dataclass(frozen=True)
class _Output:
    targets: Floats
    gain: float

    def error(self, net: Floats) -> float:
        errors = self.targets - expit(self.gain * net)
        return float(errors @ errors)

    def delta(self, net: Floats) -> Floats:
        s = expit(self.gain * net)
        return np.asarray((self.targets - s) * s * (1 - s))


def train(
    network: Layers,
    inputs: Floats,
    targets: Floats,
    bisection: Bisection,
    fallback: Callable[[Layers], Layers] | None,
    *,
    iterations: int,
    goal: float = 0.0,
    least_fall: float = 0.0,
) -> tuple[Layers, list[float]]:
    """The best network that was met, and E at the start and after each iteration.

    An iteration fails unless E falls by over the share ``least_fall``. Then ``fallback`` is run.
    """
    errors = [network.error(inputs, targets)]
    met = [(errors[0], network)]
    while len(errors) <= iterations and errors[-1] > goal:
        network = network.copy()
        bisection.iterate(network, inputs, targets)
        met.append((network.error(inputs, targets), network))
        if fallback and met[-1][0] >= (1 - least_fall) * errors[-1]:
            network = fallback(network)
            met.append((network.error(inputs, targets), network))
        errors.append(met[-1][0])
    return min(met, key=lambda pair: pair[0])[1], errors
