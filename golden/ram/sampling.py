"""Laying a retina over the training rows, and drawing each node's tuple from it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.arrays import Floats, Integers
from fanin.golden.quantiser import MAX_WIDTH, Quantiser, fit_columns, quantise
from fanin.golden.ram.addressing import MAX_TUPLE_SIZE, Code
from fanin.golden.ram.codes import MAX_RANKED, Lattice, RankOrder, Thermometer

#: A tuple size, and a number of levels.
Setting = tuple[int, int]

_TUPLE_SIZES = (3, 5, 8, 11, 14, 18, 22, 28, 36, 48, 64)
_QUANTILE_CELLS = 4_000_000


def sample(
    retina: int, nodes: int, tuple_size: int, rng: np.random.Generator, *, repetition: bool
) -> Integers:
    """Nodes × ``tuple_size`` places on a retina.

    Without repetition they are dealt as from a pack of cards: none is used again until all have
    been, and no node has one twice.
    """
    if repetition:
        return rng.integers(retina, size=(nodes, tuple_size))
    dealt: list[Integers] = []
    hand = np.empty(0, np.int64)
    while len(dealt) * retina < nodes * tuple_size:
        pack = rng.permutation(retina)
        # The node that was left unfinished takes the first places that it does not hold yet.
        finishing = np.flatnonzero(~np.isin(pack, hand))[: tuple_size - len(hand)]
        dealt.append(np.concatenate([pack[finishing], np.delete(pack, finishing)]))
        hand = dealt[-1][retina - len(dealt) * retina % tuple_size :]
    return np.concatenate(dealt)[: nodes * tuple_size].reshape(nodes, tuple_size)


class Sampler(ABC):
    """Draws codes of one sort for the rows ``X``. ``levels`` and ``steps`` are the estimators'."""

    def __init__(self, X: NDArray[Any], *, levels: int | None, steps: int, repetition: bool):
        self._X, self._levels, self._steps, self._repetition = X, levels, steps, repetition
        ends = np.array([X.min(axis=0), X.max(axis=0)])
        self.quantisers = self._fit(ends)
        self._low, self._high = self._codes(ends)
        self._varying = np.flatnonzero(self._low < self._high)
        if not len(self._varying):
            raise InputError(
                f"Every feature is constant over the {counted(len(X), 'sample')} given, "
                "so there is no range to lay a code over"
            )

    def _fit(self, ends: NDArray[Any]) -> tuple[Quantiser, ...]:
        return fit_columns(self._X, max(8, (self._levels or 0).bit_length() + 1))

    def _codes(self, X: NDArray[Any]) -> Integers:
        return quantise(X, range(X.shape[1]), self.quantisers)[0]

    @abstractmethod
    def settings(self, tuple_size: int | None, most_sides: int) -> list[Setting]:
        """What is worth trying. A CMAC's boxes get ``most_sides`` unless more are asked for."""

    @abstractmethod
    def draw(self, nodes: int, setting: Setting, rng: np.random.Generator) -> Code: ...

    def _sizes(self, asked: int | None, usual: Sequence[int], most: int, what: str) -> list[int]:
        if asked is None:
            return sorted({min(size, most) for size in usual})
        if asked > most:
            raise InputError(f"The tuple size is {asked}, and {what} allow at most {most}")
        return [asked]

    def _bit_sizes(self, asked: int | None, retina: int) -> list[int]:
        most = MAX_TUPLE_SIZE if self._repetition else retina
        return self._sizes(asked, _TUPLE_SIZES, most, "the retina's bits, without repetition,")


class UniformSampler(Sampler):
    """A thermometer whose thresholds divide each feature's range evenly."""

    def __init__(self, X: NDArray[Any], **options: Any) -> None:
        super().__init__(X, **options)
        self._count = self._levels or int(np.clip(256 // len(self._varying), 7, 127))
        shares = np.arange(1, self._count + 1) / (self._count + 1)
        cuts = np.clip(self._cuts(shares), self._low + 1, self._high).T[self._varying]
        distinct = np.diff(cuts, axis=1, prepend=-1) > 0
        self._features = self._varying[np.nonzero(distinct)[0]]
        self._thresholds = self._least(cuts[distinct])

    def _cuts(self, shares: Floats) -> Integers:
        """The least code above each share of each feature, as shares × features."""
        low, high = self._range()
        cuts: Integers = low + np.round(np.outer(shares, high - low + 1)).astype(np.int64)
        return cuts

    def _range(self) -> Integers:
        """The first and the last code of what is divided, for each feature."""
        return np.array([self._low, self._high])

    def _least(self, cuts: Integers) -> Floats:
        alike = defaultdict(list)
        for place, feature in enumerate(self._features.tolist()):
            alike[self.quantisers[feature]].append(place)
        thresholds = np.empty(len(cuts))
        for quantiser, places in alike.items():
            thresholds[places] = quantiser.least(cuts[places])
        return thresholds

    @property
    def retina(self) -> int:
        """The thresholds of all the features together."""
        return len(self._features)

    def heights(self, X: NDArray[Any]) -> Floats:
        """How many of its thresholds each feature that varies has reached, in each row."""
        columns = np.split(self._thresholds, np.flatnonzero(np.diff(self._features)) + 1)
        pairs = zip(self._varying, columns, strict=True)
        return np.array([np.searchsorted(cuts, X[:, f], "right") for f, cuts in pairs], float).T

    def settings(self, tuple_size: int | None, most_sides: int) -> list[Setting]:
        return [(size, self._count) for size in self._bit_sizes(tuple_size, self.retina)]

    def draw(self, nodes: int, setting: Setting, rng: np.random.Generator) -> Code:
        places = sample(self.retina, nodes, setting[0], rng, repetition=self._repetition)
        return Thermometer(self._features[places], self._thresholds[places])


class QuantileSampler(UniformSampler):
    """A thermometer whose thresholds divide the training rows evenly."""

    def _cuts(self, shares: Floats) -> Integers:
        some = min(len(self._X), max(_QUANTILE_CELLS // self._X.shape[1], 1000))
        # Not every nth row, which could fall in step with a period in the data.
        rows = np.sort(np.random.default_rng(0).choice(len(self._X), some, replace=False))
        ordered = np.sort(self._codes(self._X[rows]), axis=0)
        cuts: Integers = ordered[(shares * (some - 1)).astype(np.intp)] + 1
        return cuts


class GraySampler(Sampler):
    """Concatenated Gray codes: one for each of the offsets that a cell has room for."""

    _LEVELS: tuple[int, ...] = (2, 4, 8)

    def _fit(self, ends: NDArray[Any]) -> tuple[Quantiser, ...]:
        lattice = (self._levels or self._LEVELS[-1]) * self._steps
        return fit_columns(self._X, max(8, lattice.bit_length()))

    def _grid(self, levels: int) -> tuple[Integers, Integers]:
        """The bits of a step and of a cell, for about ``levels`` cells across each feature."""
        spans = self._high - self._low + 1
        bits = np.maximum(np.round(np.log2(spans / max(levels, 2))), 0).astype(np.int64)
        cell_bits = np.minimum(bits, self._steps.bit_length() - 1)
        return bits - cell_bits, cell_bits

    def _places(self, feature: int, offset: int, grid: tuple[Integers, Integers]) -> range:
        """The bits of the Gray code of the last cell."""
        last = (self.quantisers[feature].top >> int(grid[0][feature])) + offset
        return range((last >> int(grid[1][feature])).bit_length())

    def _retina(self, levels: int) -> Integers:
        grid = self._grid(levels)
        return np.array(
            [
                (feature, offset, place)
                for feature in self._varying.tolist()
                for offset in range(1 << grid[1][feature])
                for place in self._places(feature, offset, grid)
            ]
        )

    def settings(self, tuple_size: int | None, most_sides: int) -> list[Setting]:
        return [
            (size, levels)
            for levels in ([self._levels] if self._levels else self._LEVELS)
            for size in self._bit_sizes(tuple_size, len(self._retina(levels)))
        ]

    def draw(self, nodes: int, setting: Setting, rng: np.random.Generator) -> Code:
        retina = self._retina(setting[1])
        places = sample(len(retina), nodes, setting[0], rng, repetition=self._repetition)
        features, offsets, bits = (column[places] for column in retina.T)
        return Lattice(features, offsets, bits, *self._grid(setting[1]), boxes=False)


class CmacSampler(GraySampler):
    """A grid of boxes for each node. The tuple size is the number of features that it spans."""

    _LEVELS = (2, 4, 8, 16, 32)

    def settings(self, tuple_size: int | None, most_sides: int) -> list[Setting]:
        usual = [min(size, most_sides) for size in (1, 2, 3, 4, 6, 8, 12, 16)]
        sizes = self._sizes(tuple_size, usual, len(self._varying), "the features that vary")
        levels = [self._levels] if self._levels else self._LEVELS
        return [(size, count) for size in sizes for count in levels]

    def draw(self, nodes: int, setting: Setting, rng: np.random.Generator) -> Code:
        grid = self._grid(setting[1])
        spanned = _subsets(self._varying, nodes, setting[0], rng, repetition=self._repetition)
        # Each feature's offsets are evenly spread. Orders of their own keep the grids off the
        # diagonal, along which Albus's CMAC generalises more than in any other direction.
        offsets = np.empty_like(spanned)
        for feature in np.unique(spanned):
            users = int((spanned == feature).sum())
            offsets[spanned == feature] = (rng.permutation(users) << grid[1][feature]) // users
        tuples = [
            sorted(
                (place, feature, offset)
                for feature, offset in zip(features, moves, strict=True)
                for place in self._places(feature, offset, grid)
            )
            for features, moves in zip(spanned.tolist(), offsets.tolist(), strict=True)
        ]
        # A short tuple is filled with a bit that no cell's code reaches.
        size = max(map(len, tuples))
        filled = [bits + [(MAX_WIDTH + 1, *bits[0][1:])] * (size - len(bits)) for bits in tuples]
        places, features, moves = np.moveaxis(np.array(filled), 2, 0).copy()
        return Lattice(features, moves, places, *grid, boxes=True)


class RankSampler(Sampler):
    """Rank order. The tuple size is the number of features that a node ranks."""

    def _fit(self, ends: NDArray[Any]) -> tuple[Quantiser, ...]:
        some = self._X[:: math.ceil(self._X.size / _QUANTILE_CELLS)]
        return (Quantiser.fit(np.concatenate([some, ends]).ravel()),) * int(self._X.shape[1])

    def settings(self, tuple_size: int | None, most_sides: int) -> list[Setting]:
        most = min(len(self._varying), MAX_RANKED)
        if min(most, tuple_size or most) < 2:
            raise InputError("A rank order needs 2 features or more that vary, in tuples of 2 up")
        return [(size, 0) for size in self._sizes(tuple_size, range(2, 9), most, "rank orders")]

    def draw(self, nodes: int, setting: Setting, rng: np.random.Generator) -> Code:
        ranked = _subsets(self._varying, nodes, setting[0], rng, repetition=self._repetition)
        return RankOrder(ranked)


def _subsets(
    features: Integers, nodes: int, size: int, rng: np.random.Generator, *, repetition: bool
) -> Integers:
    """Distinct features for each node. With repetition, each draws without regard to the others."""
    if repetition:
        return np.array([rng.choice(features, size, replace=False) for _ in range(nodes)])
    return features[sample(len(features), nodes, size, rng, repetition=False)]


SAMPLERS: dict[str, type[Sampler]] = {
    "quantile": QuantileSampler,
    "uniform": UniformSampler,
    "gray": GraySampler,
    "cmac": CmacSampler,
    "rank": RankSampler,
}
