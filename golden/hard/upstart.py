"""The upstart algorithm, version II, after West and Saad; and the estimator of kind ``upstart``."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fanin.errors import FitError, InputError
from fanin.golden.arrays import Booleans, Floats
from fanin.golden.hard.estimator import HardClassifier, Patterns
from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.hard.perceptron import Perceptron, sparse_perceptron
from fanin.golden.options import check_number, check_whole

#: The output unit's weights grow as Fibonacci numbers, and must add up to less than 2^52.
MAX_HIDDEN = 64

# Pairs are more accurate than a tree, unless there are so many that each is starved.
_PAIRED_CLASSES, _LUTS_PER_PAIR = range(4, 17), 9

#: Trains a unit on patterns and their targets.
Learner = Callable[[NDArray[Any], Booleans], Perceptron]


class Daughter(NamedTuple):
    """Where it fires, it overrules all before it: D⁺ turns the output on, and D⁻ off."""

    unit: Perceptron
    excites: bool


def grow(
    bits: NDArray[Any], targets: Booleans, learn: Learner, *, most: int, price: float = 0
) -> list[Daughter]:
    """D₀ and its daughters, until no error is left or there are ``most`` units.

    A daughter is kept if she mends more errors than she makes, by over ``price`` a connection.
    Growth also ends when neither sort of daughter does.
    """
    hidden = [Daughter(learn(bits, targets), True)]
    output = hidden[0].unit.fires(bits)
    while len(hidden) < most:
        wrongly = {True: targets & ~output, False: ~targets & output}
        errors = {excites: int(wrong.sum()) for excites, wrong in wrongly.items()}
        before, earlier = len(hidden), output
        for excites in sorted(errors, key=lambda sort: -errors[sort]):
            served = len(hidden) > before and errors[True] != errors[False]
            if served or not errors[excites] or len(hidden) == most:
                break
            # Table 1: she is not trained where her firing would only confirm a right answer.
            trained = (earlier != excites) | (targets != excites)
            unit = learn(bits[trained], wrongly[excites][trained])
            after = np.where(unit.fires(bits), excites, output)
            mended = int((output != targets).sum() - (after != targets).sum())
            if mended > price * np.count_nonzero(unit.weights):
                hidden.append(Daughter(unit, excites))
                output = after
        if len(hidden) == before:
            break
    return hidden


def output_unit(hidden: list[Daughter], first: int) -> Sum:
    """The threshold of 1, and the least weights by which each daughter overrules those before."""
    output = Sum({}, -1)
    for signal, daughter in enumerate(hidden, first):
        weight = -output.least if daughter.excites else -1 - output.most
        output = Sum({**output.weights, signal: weight}, output.bias)
    return output


@dataclass(kw_only=True, eq=False, repr=False)
class UpstartClassifier(HardClassifier):
    """Upstart networks on comparisons of the features, one for each dichotomy of the classes.

    It has the parameters of :class:`HardClassifier`, and these.

    Parameters
    ----------
    pruning : float or None
        About how many training rows a connection must put right to be kept. None suits the
        number of rows. With 0, growth goes on until no error is left, as in the paper.
    hidden : int
        The most hidden units for one dichotomy (K).
    dichotomies : "pairs", "tree" or None
        Every pair of classes votes, or the classes are halved until one is left. None takes pairs
        for 4 to 16 classes, if the budget has room for them.

    Attributes
    ----------
    network_ : HardNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    """

    pruning: float | None = None
    hidden: int = 16
    dichotomies: str | None = None

    def _check_parameters(self) -> None:
        check_whole("hidden", self.hidden, 1, MAX_HIDDEN)
        if self.pruning is not None:
            check_number("pruning", self.pruning, most=math.inf)
        if self.dichotomies not in (None, "pairs", "tree"):
            raise InputError(f"dichotomies must be pairs or tree, not {self.dichotomies!r}")

    def _network(self, patterns: Patterns, thrift: float, budget: int, seed: int) -> HardNetwork:
        rng, classes, first = np.random.default_rng(seed), patterns.classes, len(patterns.features)
        units: list[Sum] = []

        def dichotomy(off: list[int], on: list[int]) -> int:
            """Add a network that tells these classes apart, and return its signal."""
            rows = np.isin(patterns.index, off + on)
            usual = math.sqrt(rows.sum()) / 16
            price = (usual if self.pruning is None else self.pruning) + (thrift - 1) * usual
            price = min(price, int(rows.sum()))
            hidden = grow(
                patterns.bits[rows],
                np.isin(patterns.index[rows], on),
                lambda bits, targets: sparse_perceptron(bits, targets, price, rng),
                most=self.hidden,
                price=price,
            )
            output = output_unit(hidden, first + len(units))
            units.extend(Sum.of(unit.weights, unit.bias) for unit, _ in hidden)
            units.extend([output] * (len(hidden) > 1))
            return first + len(units) - 1

        pairs = list(itertools.combinations(range(classes), 2))
        roomy = classes in _PAIRED_CLASSES and _LUTS_PER_PAIR * len(pairs) <= budget
        if self.dichotomies == "pairs" or (self.dichotomies is None and roomy):
            if 2 * len(pairs) > budget:
                raise FitError(f"The votes of {len(pairs):,} pairs cannot fit in {budget:,} LUTs")
            votes: list[dict[int, int]] = [{} for _ in range(classes)]
            for low, high in pairs:
                signal = dichotomy([low], [high])
                votes[low][signal], votes[high][signal] = -1, 1
            scores = [Sum(weights, classes - 1 - at) for at, weights in enumerate(votes)]
        else:
            paths: list[dict[int, int]] = [{} for _ in range(classes)]
            means = [patterns.bits[patterns.index == at].mean(axis=0) for at in range(classes)]
            for off, on in _halves(np.array(means)):
                signal = dichotomy(off, on)
                for at in off + on:
                    paths[at][signal] = 1 if at in on else -1
            # Class 0 wins a tie, so it needs no unit of its own.
            scores = [Sum({}, 0)]
            for path in paths[1:]:
                if list(path.values()) == [1]:
                    scores.append(Sum(path, 0))
                else:
                    scores.append(Sum({first + len(units): 1}, 0))
                    units.append(Sum(path, -Sum(path, 0).most))
        return HardNetwork.of(patterns.features, patterns.thresholds, units, scores)


def _halves(means: Floats) -> Iterator[tuple[list[int], list[int]]]:
    """Each division in a tree of the classes, by Ward's clustering of their mean patterns."""
    from scipy.cluster.hierarchy import linkage

    groups = [[each] for each in range(len(means))]
    for left, right in linkage(means, "ward")[:, :2].astype(int):
        groups.append(groups[left] + groups[right])
        yield groups[left], groups[right]
