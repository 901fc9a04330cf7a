"""Networks of hard units: the two papers' results beside ours, and area beside the kind lut."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import njit
from scipy.special import expit

import fanin
from benchmarks.datasets import SATIMAGE
from benchmarks.measure import Workspace
from fanin.golden.hard.bisection import Bisection, Layer, Layers, train
from fanin.golden.hard.perceptron import Perceptron, sparse_perceptron
from fanin.golden.hard.upstart import grow

Row = dict[str, str]

_FALSE, _TRUE = 0.2, 0.8
_XOR = np.where([[0, 0], [0, 1], [1, 0], [1, 1]], _TRUE, _FALSE)
_WANTED = np.where([[0], [1], [1], [0]], _TRUE, _FALSE)
_RUNS, _MOST_ITERATIONS, _STEP = 40, 2000, 0.75
# The chapter gives no goal. Back-propagation's mean final error of 0.0396 suggests this one.
_GOAL = 0.04
_STALLED = 100


def _start(seed: int, hidden: int) -> Layers:
    rng, shapes = np.random.default_rng(seed), [(hidden, 3), (1, hidden + 1)]
    layers = (Layer(rng.uniform(-10, 10, shape), np.ones(shape, bool)) for shape in shapes)
    return Layers(tuple(layers), _FALSE, _TRUE)


class _Soft(Layers):
    """With sigmoid hidden units, the pseudo-gradient is the gradient."""

    def states(self, net: Any) -> Any:
        return expit(net)


def _descended(network: Layers, steps: int) -> tuple[Layers, list[float]]:
    network = network.copy()
    errors = [network.error(_XOR, _WANTED)]
    while len(errors) <= steps and errors[-1] > _GOAL:
        for layer, slope in zip(network.layers, network.downhill(_XOR, _WANTED), strict=True):
            layer.weights[:] += _STEP * slope
        errors.append(network.error(_XOR, _WANTED))
    return network, errors


def xor(workspace: Workspace) -> Iterator[Row]:
    """Magoulas's table 1. The means are over the runs that reach the goal."""

    def bisected(network: Layers, fallback: Any = None) -> tuple[list[float], int]:
        bisection = Bisection()
        found = train(
            network,
            _XOR,
            _WANTED,
            bisection,
            fallback,
            iterations=_STALLED,
            goal=_GOAL,
            least_fall=0.01,
        )
        return found[1], bisection.signs

    methods: dict[str, Callable[[Layers], tuple[list[float], int]]] = {
        "Back-propagation": lambda n: (_descended(_Soft(n.layers), _MOST_ITERATIONS)[1], 0),
        "Pseudo-gradient": lambda n: (_descended(n, _MOST_ITERATIONS)[1], 0),
        "Bisection": bisected,
        "Bisection with fallback": lambda n: bisected(n, lambda stuck: _descended(stuck, 20)[0]),
    }
    published = {
        "Back-propagation": "561 ± 550 iterations, error 0.0396",
        "Pseudo-gradient": "over 2,000 iterations",
        "Bisection": "40.6 ± 4.2 iterations, error 8e-07, 240 ± 54 signs",
    }
    for hidden in 2, 4:
        for name, method in methods.items():
            runs = [method(_start(seed, hidden)) for seed in range(_RUNS)]
            good = [(len(e) - 1, e[-1], signs) for e, signs in runs if e[-1] <= _GOAL]
            mean, spread = (f(good, axis=0) if good else [math.nan] * 3 for f in (np.mean, np.std))
            yield {
                "Hidden": str(hidden),
                "Method": name,
                "Converged": f"{len(good)} of {len(runs)}",
                "Iterations": f"{mean[0]:,.1f} ± {spread[0]:,.1f}" if good else "–",
                "Error": f"{mean[1]:.4f}" if good else "–",
                "Signs": f"{mean[2]:,.0f} ± {spread[2]:,.0f}" if mean[2] > 0 else "–",
                "The chapter": published.get(name, "–"),
            }


@njit(cache=True)
def _thermal(patterns: Any, signs: Any, epochs: int, seed: int) -> Any:
    """The thermal perceptron rule, cooled to 0, and the best weights that an epoch ended with."""
    np.random.seed(seed)  # noqa: NPY002
    weights = np.zeros(patterns.shape[1])
    best, fewest = weights.copy(), len(signs) + 1
    for epoch in range(epochs):
        cooled = 1 - epoch / epochs
        for row in np.random.permutation(len(signs)):  # noqa: NPY002
            field = signs[row] * (patterns[row] @ weights)
            if field <= 0:
                step = signs[row] * cooled * math.exp(field / cooled / len(weights) ** 0.5 / 4)
                for at in range(len(weights)):
                    weights[at] += step * patterns[row, at]
        errors = np.count_nonzero(signs * (patterns @ weights) <= 0)
        if errors < fewest:
            best[:] = weights
            fewest = errors
        if not fewest:
            break
    return best


def _thermal_perceptron(bits: Any, targets: Any, rng: np.random.Generator) -> Perceptron:
    patterns = np.column_stack([2.0 * bits - 1, np.ones(len(bits))])
    weights = _thermal(patterns, 2.0 * targets - 1, 300, rng.integers(2**31))
    unit = Perceptron(2 * weights[:-1], weights[-1] - weights[:-1].sum())
    # The theory takes the best unit, and the thermal rule is poor where few patterns should fire.
    found = unit, sparse_perceptron(bits, targets, 0, rng)
    return min(found, key=lambda each: (each.fires(bits) != targets).sum())


def growth(workspace: Workspace) -> Iterator[Row]:
    """The units K that learn αN random patterns of N bits. West and Saad's capacity is α / K."""
    inputs, trials = 50, 3
    learners: dict[str, Any] = {
        "real weights": _thermal_perceptron,
        "whole weights": lambda bits, targets, rng: sparse_perceptron(bits, targets, 0, rng),
    }
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in learners}
    for load in 1, 2, 4, 8, 16, 32:
        row = {"α": str(load)}
        for name, learner in learners.items():
            counts, learnt = [], 0
            for trial in range(trials):
                rng = np.random.default_rng([load, trial])
                bits = rng.integers(2, size=(load * inputs, inputs), dtype=np.uint8)
                targets = rng.random(len(bits)) < 0.5
                hidden = grow(bits, targets, lambda b, t: learner(b, t, rng), most=len(bits))  # noqa: B023
                output = np.zeros(len(bits), bool)
                for unit, excites in hidden:
                    output[unit.fires(bits)] = excites
                counts.append(len(hidden))
                learnt += (output == targets).all()
            units = float(np.mean(counts))
            points[name] += [(math.log(units), load / units)] * (load >= 8)
            row[f"K, {name}"] = f"{units:.1f}" + f" ({learnt} of {trials} learnt)" * int(
                learnt < trials
            )
            row[f"α / K, {name}"] = f"{load / units:.2f}"
        yield row
    slopes = {name: np.polyfit(*zip(*found, strict=True), 1)[0] for name, found in points.items()}
    row = {"α": "Slope on ln K, from α = 8; theirs is 0.3595"}
    for name, slope in slopes.items():
        row |= {f"K, {name}": "", f"α / K, {name}": f"{slope:.3f}"}
    yield row


def hardware(workspace: Workspace) -> Iterator[Row]:
    """Both kinds by their defaults on iCE40, and the kind lut within the LUTs that upstart took."""
    satimage = SATIMAGE.files(workspace.data)
    tables = {name: (name, None) for name in ("wine", "breast_cancer", "digits")}
    for name, (rows, test) in (tables | {SATIMAGE.name: satimage}).items():
        luts = None
        # On Satimage the kind lut would take as long as all the rest.
        for kind in ["upstart", "discrete"] + ["lut"] * (test is None):
            started = time.process_time()
            model = fanin.train(rows, test=test, kind=kind, luts=luts if kind == "lut" else None)
            seconds = time.process_time() - started
            luts = luts or model.training.luts
            design, theory = model.design, model.design.theory
            yield {
                "Data": name,
                "Kind": kind,
                "Accuracy": f"{model.evaluation.accuracy:.1%}",
                "LUTs": f"{model.training.luts:,}",
                "Cycles": str(design.latency),
                "Equation 2, as trained": f"{theory.estimate.area:,}" if theory else "–",
                "As built": f"{theory.counted.area:,}" if theory else "–",
                "Training": f"{seconds:.1f} s",
            }
