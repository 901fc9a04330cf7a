"""What the two classifiers of hard units share: their inputs, and keeping within a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fanin import progress
from fanin.errors import FitError, InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.estimator import VotingClassifier, draw_seed
from fanin.golden.hard.gates import Gates
from fanin.golden.hard.network import HardNetwork
from fanin.golden.ntuple.costs import handshake_luts
from fanin.golden.options import MAX_LUTS, check_luts, check_whole
from fanin.golden.quantiser import Quantiser, fit_columns, round_cuts
from fanin.golden.threshold.comparison import check_fan_in

MAX_ROWS = 20_000
MAX_CLASSES = 256

_WANTED, _LEVELS, _MOST_LEVELS = 256, (3, 31), 255
_MOST_CANDIDATES = 1024
_HALVINGS, _REFINEMENTS = 16, 3

Bits = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Patterns:
    """Training rows as the ``bits`` of the comparisons on offer, with each class's ``index``."""

    features: Integers
    thresholds: Floats
    bits: Bits
    index: Integers
    classes: int

    @classmethod
    def of(
        cls, X: NDArray[Any], index: Integers, quantisers: tuple[Quantiser, ...], levels: int
    ) -> Self:
        """Up to ``levels`` comparisons a feature. Of too many, those that best tell the classes."""
        members = np.eye(index.max() + 1, dtype=np.float32)[index]
        sizes = np.bincount(index)
        features, thresholds, telling = [], [], []
        for feature, quantiser in enumerate(quantisers):
            codes = quantiser.codes(X[:, feature])
            cuts = round_cuts(codes, levels)
            features += [feature] * len(cuts)
            thresholds += quantiser.least(cuts).tolist()
            passed = ((codes >= np.array(cuts)[:, None]) @ members).astype(np.float64)
            between = (passed**2 / sizes).sum(axis=1) - passed.sum(axis=1) ** 2 / len(X)
            telling += between.tolist()
        if not features:
            raise InputError("Every feature is constant, so there is nothing to learn from")
        best = np.sort(np.argsort(-np.array(telling), kind="stable")[:_MOST_CANDIDATES])
        columns, least = np.array(features)[best], np.array(thresholds)[best]
        bits = np.ascontiguousarray(X[:, columns] >= least).view(np.uint8)
        return cls(columns, least, bits, index, len(sizes))


@dataclass(kw_only=True, eq=False, repr=False)
class HardClassifier(VotingClassifier):
    """``fit`` sets a ``network_`` whose whole-number weights are the hardware's.

    Parameters
    ----------
    levels : int or None
        The most thresholds on a feature. None suits the number of features.
    luts : int or None
        Prune or thin the network, if need be, until the core has at most this many tables.
    room : int
        The budget if ``luts`` is None.
    fan_in : int
        The most inputs to a gate (Δ). At the size of the target's LUT, a table is one LUT.
    random_state : int, RandomState or None
    """

    levels: int | None = None
    luts: int | None = None
    room: int = MAX_LUTS
    fan_in: int = 4
    random_state: Any = 0

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _network(self, patterns: Patterns, thrift: float, budget: int, seed: int) -> HardNetwork:
        """Train a network, which is smaller as ``thrift`` rises from 1."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, index = self._training_rows(X, y)
        check_luts(self.luts)
        check_whole("room", self.room, 1, MAX_LUTS, optional=self.luts is not None)
        check_fan_in(self.fan_in)
        self._check_parameters()
        check_whole("levels", self.levels, 1, _MOST_LEVELS, optional=True)
        if len(classes) > MAX_CLASSES:
            raise InputError(f"Hard units take at most {MAX_CLASSES} classes, not {len(classes):,}")
        seed = draw_seed(self.random_state)
        quantisers = fit_columns(rows)
        drawn = _drawn(index, np.random.default_rng(seed))
        levels = self.levels or int(np.clip(_WANTED // rows.shape[1], *_LEVELS))
        patterns = Patterns.of(rows[drawn], index[drawn], quantisers, int(levels))
        budget = int(self.luts or self.room)
        if budget <= (handshake := handshake_luts(len(classes))):
            raise FitError(f"The handshake alone takes {handshake} of the {budget} LUTs")

        def attempt(thrift: float) -> tuple[HardNetwork, int]:
            network = self._network(patterns, thrift, budget, seed)
            luts = Gates(network, quantisers, int(self.fan_in)).luts
            return network, luts + handshake

        with progress.step("Training"):
            network, thrift = _within(budget, attempt)
        if thrift > 1 and not np.ptp(network.scores(rows[drawn]).argmax(axis=1)):
            raise FitError(f"No network that tells any classes apart fits in {budget:,} LUTs")
        self.network_, self.classes_, self.quantisers_ = network, classes, quantisers
        self.luts_, self.lut_inputs_ = budget, self.fan_in
        return self


def _drawn(index: Integers, rng: np.random.Generator) -> NDArray[np.bool_]:
    """About ``MAX_ROWS`` rows at most, with the same share of each class and none left out."""
    drawn = np.zeros(len(index), bool)
    for members in (np.flatnonzero(index == each) for each in range(index.max() + 1)):
        drawn[rng.permutation(members)[: -(-len(members) * MAX_ROWS // len(index))]] = True
    return drawn


def _within(
    budget: int, attempt: Callable[[float], tuple[HardNetwork, int]]
) -> tuple[HardNetwork, float]:
    """The network of about the least thrift that fits ``budget``, and that thrift."""
    low = high = 1.0
    while (found := attempt(high))[1] > budget:
        if high > 2**_HALVINGS:
            raise FitError(f"The smallest network takes {found[1]:,} LUTs, not {budget:,}")
        low, high = high, high * max(found[1] / budget, 2)
    for _ in range(_REFINEMENTS):
        if low == high or found[1] > 0.93 * budget:
            break
        middle = math.sqrt(low * high)
        if (trial := attempt(middle))[1] <= budget:
            found, high = trial, middle
        else:
            low = middle
    return found[0], high
