"""The scikit-learn estimator of kind ``discrete``."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from fanin.golden.arrays import Floats
from fanin.golden.hard.bisection import Bisection, Layer, Layers, train
from fanin.golden.hard.estimator import HardClassifier, Patterns
from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.options import check_number, check_whole

MAX_UNITS, MAX_LAYERS, MAX_EPOCHS = 512, 4, 10_000
#: So a weight is one bit in one column of an adder.
LARGEST_WEIGHT = 2

_HIDDEN_GAIN, _OUTPUT_GAIN = 1.0, 0.7
_INPUTS_PER_UNIT, _INPUTS_PER_OUTPUT = 12, 16
_BATCHES, _SMALLEST_BATCH, _LARGEST_BATCH = 16, 4, 256
# What a real weight loses in a step, as a share of the learning rate: an L1 penalty.
_DECAY = 0.3
# The spread of the first weights, and the decay. Small weights that decay generalise best, but die
# out where no input tells the class alone, as in XOR. Then the other starts are tried.
_STARTS = ((0.3, _DECAY), (1.5, 0.0), (1.5, 0.0), (1.5, 0.0))
# The first has failed if it leaves this share of the errors of always giving the commonest class.
_FAILED = 0.9


@dataclass(kw_only=True, eq=False, repr=False)
class DiscreteClassifier(HardClassifier):
    """Layers of hard units on comparisons of the features, with weights from −2 to 2.

    The pseudo-gradient chooses the connections. Then Magoulas's bisection moves the weights, and
    falls back on the pseudo-gradient when an iteration fails. It has the parameters of
    :class:`HardClassifier`, and these.

    Parameters
    ----------
    hidden : int, tuple of int, or None
        The most units in each hidden layer. None is one layer, to suit the classes and the budget.
    epochs : int
        Passes of the pseudo-gradient at the start. A fallback takes a tenth as many. With 0, the
        connections are random, and bisection works alone.
    learning_rate : float
        About how far a weight moves in a step of the pseudo-gradient.
    iterations : int
        Of bisection, each over every weight.

    Attributes
    ----------
    network_ : HardNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    """

    hidden: int | tuple[int, ...] | None = None
    epochs: int = 100
    learning_rate: float = 0.05
    iterations: int = 6

    @property
    def _sizes(self) -> list[int]:
        return list(self.hidden) if isinstance(self.hidden, tuple | list) else [self.hidden]  # type: ignore[list-item]

    def _check_parameters(self) -> None:
        if self.hidden is not None:
            check_whole("The number of hidden layers", len(self._sizes), 1, MAX_LAYERS)
            for size in self._sizes:
                check_whole("hidden", size, 1, MAX_UNITS)
        check_whole("epochs", self.epochs, 0, MAX_EPOCHS)
        check_whole("iterations", self.iterations, 0, MAX_EPOCHS)
        check_number("learning_rate", self.learning_rate, most=1, above=True)

    def _network(self, patterns: Patterns, thrift: float, budget: int, seed: int) -> HardNetwork:
        rng, count, found = np.random.default_rng(seed), len(patterns.features), []
        guessed = len(patterns.index) - np.bincount(patterns.index).max()
        for spread, decay in _STARTS:
            network = self._trained(patterns, thrift, spread, decay, rng)
            on_bits = HardNetwork.of(np.arange(count), np.ones(count), *network)
            errors = int((on_bits.scores(patterns.bits).argmax(axis=1) != patterns.index).sum())
            found.append((errors, network))
            if not errors or found[0][0] < _FAILED * guessed:
                break
        units, scores = min(found, key=lambda pair: pair[0])[1]
        return HardNetwork.of(patterns.features, patterns.thresholds, units, scores)

    def _trained(
        self,
        patterns: Patterns,
        thrift: float,
        spread: float,
        decay: float,
        rng: np.random.Generator,
    ) -> tuple[list[Sum], list[Sum]]:
        """The units and the scores from one start."""
        classes = patterns.classes
        means = patterns.bits.mean(axis=0)
        # Of two classes, the second has the only output.
        inputs, targets = (
            patterns.bits - means,
            np.eye(classes)[patterns.index, int(classes == 2) :],
        )
        usual = min(max(4 * classes, 8), MAX_UNITS // 4)
        hidden = self._sizes if self.hidden else [math.ceil(usual / thrift**0.5)]
        sizes = [len(means), *hidden, targets.shape[1]]
        each = [_INPUTS_PER_UNIT] * len(hidden) + [min(_INPUTS_PER_OUTPUT, hidden[-1])]
        thinning = thrift if self.hidden else thrift**0.5
        connections = [
            math.ceil(n * size / thinning) for n, size in zip(each, sizes[1:], strict=True)
        ]
        gains = [_HIDDEN_GAIN] * len(hidden) + [_OUTPUT_GAIN]
        layers = [
            Layer(rng.normal(0, spread, (size, width + 1)), np.ones((size, width + 1), bool), gain)
            for (width, size), gain in zip(itertools.pairwise(sizes), gains, strict=True)
        ]
        layers[-1].weights[:, -1] = -math.log(classes - 1) / _OUTPUT_GAIN
        descent = _Descent(inputs, targets, float(self.learning_rate), decay, rng)
        network = descent.wire(Layers(tuple(layers)), connections, int(self.epochs))
        network, _ = train(
            network,
            inputs,
            targets,
            Bisection(reach=2 * LARGEST_WEIGHT, accuracy=0.25, largest=LARGEST_WEIGHT),
            (lambda stuck: descent.run(stuck, -(-self.epochs // 10))) if self.epochs else None,
            iterations=int(self.iterations),
            least_fall=0.01,
        )
        units, scores = _sums(network, means)
        return units, [Sum({}, 0)] * (classes == 2) + scores


def _sums(network: Layers, centres: Floats) -> tuple[list[Sum], list[Sum]]:
    """The units and the scores on signals of 0 and 1, where training had inputs less ``centres``.

    A whole sum and a real bias reach 0 just when they do with the bias rounded down.
    """
    units: list[Sum] = []
    first = 0
    for layer in network.layers:
        weights = layer.weights[:, :-1]
        biases = layer.weights[:, -1] - weights @ centres
        scored = layer is network.layers[-1] and len(weights) > 1
        biases = np.rint(biases) if scored else np.floor(biases)
        sums = [Sum.of(row, bias, first) for row, bias in zip(weights, biases, strict=True)]
        if scored:
            return units, sums
        units += sums
        first, centres = first + len(centres), np.full(len(weights), -network.false)
    return units, [Sum({first: 1}, 0)]


@dataclass
class _Descent:
    """The pseudo-gradient method, in batches and with Adam's step sizes."""

    inputs: Floats
    targets: Floats
    rate: float
    decay: float
    rng: np.random.Generator

    def wire(self, network: Layers, connections: list[int], epochs: int) -> Layers:
        """Train with real weights while the least are cut, and then with whole ones."""
        rounds = 10
        for done in range(1, rounds + 1):
            network = self.run(network, -(-epochs // (2 * rounds)), whole=False)
            pairs = zip(network.layers, connections, strict=True)
            layers = (_thinned(layer, count, done / rounds) for layer, count in pairs)
            network = replace(network, layers=tuple(layers))
        if not epochs:
            network = network.with_weights([np.sign(layer.weights) for layer in network.layers])
        return self.run(network, -(-epochs // 2))

    def run(self, network: Layers, epochs: int, *, whole: bool = True) -> Layers:
        """If ``whole``, steps add up in real weights, and the network uses them rounded."""
        real = [layer.weights.copy() for layer in network.layers]
        means, squares = ([np.zeros_like(weights) for weights in real] for _ in range(2))
        count = len(self.inputs)
        batches = max(_BATCHES, -(-count // _LARGEST_BATCH))
        # A small table is gone through several times an epoch, or there would be too few steps.
        drawn = np.tile(np.arange(count), -(-_SMALLEST_BATCH * batches // count))
        draws = (np.array_split(self.rng.permutation(drawn), batches) for _ in range(epochs))

        def current() -> Layers:
            rounded = (np.column_stack([np.rint(w[:, :-1]), w[:, -1]]) for w in real)
            return network.with_weights(list(rounded) if whole else real)

        for step, rows in enumerate(itertools.chain.from_iterable(draws)):
            rate = self.rate * (1 - whole * step / (epochs * batches))
            slopes = current().downhill(self.inputs[rows], self.targets[rows])
            for at, (weights, slope) in enumerate(zip(real, slopes, strict=True)):
                means[at] += 0.1 * (slope - means[at])
                squares[at] += max(0.01, 1 / (step + 1)) * (slope**2 - squares[at])
                weights += rate * network.layers[at].wired * means[at] / (squares[at] ** 0.5 + 1e-9)
                inner = weights[:, :-1]
                if not whole:
                    inner -= np.clip(inner, -rate * self.decay, rate * self.decay)
                inner.clip(-LARGEST_WEIGHT - 0.49, LARGEST_WEIGHT + 0.49, out=inner)
        return current()


def _thinned(layer: Layer, connections: int, progress: float) -> Layer:
    """With only its largest weights, whose number falls geometrically to ``connections``."""
    sizes = abs(layer.weights[:, :-1])
    kept = round(sizes.size * min(connections / sizes.size, 1) ** progress)
    wired = np.zeros(sizes.size, bool)
    wired[np.argsort(-sizes, axis=None, kind="stable")[:kept]] = True
    both = np.column_stack([wired.reshape(sizes.shape), np.ones(len(sizes), bool)])
    return replace(layer, weights=layer.weights * both, wired=both)
