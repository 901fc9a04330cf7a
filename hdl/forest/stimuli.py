"""Rows of input codes that exercise a forest. Random ones seldom reach a deep node."""

from collections.abc import Iterator

import numpy as np

from fanin.golden.arrays import Booleans, Integers
from fanin.golden.forest.network import Forest
from fanin.golden.threshold.numbers import near
from fanin.hdl.stimuli import FeatureStimuli

# A fault in one tree shows in the scores, but only if the branch's two sides differ.
_ROWS_PER_SIDE = 2
_ROWS_PER_BIT = 4
_MOST_ROWS = 2**18
_CONTESTS = 8192


class ForestStimuli:
    """``cuts`` is the code of each threshold, and ``weights`` are what the leaves add up."""

    def __init__(
        self, forest: Forest, cuts: Integers, weights: Integers, base: FeatureStimuli
    ) -> None:
        self._forest, self._weights, self._base = forest, weights, base
        self._features, self._cuts = forest.features[forest.tests], cuts[forest.tests]

    def branches(self, rng: np.random.Generator) -> Iterator[Integers]:
        """Rows that reach each branch: on either side of its cut, and near it."""
        forest, top = self._forest, self._base.top.astype(np.int64)
        places = np.full(len(forest.owners), -1)
        places[forest.children.ravel()] = np.arange(forest.children.size)
        widths = np.frexp(top[self._features])[1]
        repeats = np.minimum(_ROWS_PER_BIT * widths, _MOST_ROWS // forest.branches)
        every = np.arange(forest.branches)
        aims = np.concatenate([np.tile(every, 2 * _ROWS_PER_SIDE), every.repeat(repeats)])
        wanted = self._cuts[aims]
        wanted[: _ROWS_PER_SIDE * forest.branches] -= 1
        for width in np.unique(widths).tolist():
            loose = widths[aims] == width
            loose[: 2 * _ROWS_PER_SIDE * forest.branches] = False
            wanted[loose] = near(rng, wanted[loose], width)

        for first in range(0, len(aims), self._base.rows):
            batch = slice(first, first + self._base.rows)
            boxes = _Boxes(len(aims[batch]), top)
            rows, nodes = np.arange(len(aims[batch])), aims[batch]
            while (inner := places[nodes] >= 0).any():
                rows, (nodes, sides) = rows[inner], np.divmod(places[nodes[inner]], 2)
                boxes.narrow(rows, self._features[nodes], self._cuts[nodes], sides > 0)
            codes = boxes.inside(self._base.random_codes(rng, len(aims[batch])))
            codes[np.arange(len(codes)), self._features[aims[batch]]] = wanted[batch]
            yield codes

    def contests(self, rng: np.random.Generator) -> Iterator[Integers]:
        """Rows on which the trees favour one of two classes, in every proportion.

        Each tree in turn takes the better branch wherever the earlier ones have left it a choice.
        """
        forest, top = self._forest, self._base.top.astype(np.int64)
        liking = np.vstack([np.zeros((forest.branches, forest.classes)), self._weights])
        if forest.classes == 1:
            liking = np.hstack([liking, -liking])
        for branch in reversed(range(forest.branches)):
            liking[branch] = liking[forest.children[branch]].mean(axis=0)
        for first in range(0, _CONTESTS, self._base.rows):
            count = min(self._base.rows, _CONTESTS - first)
            boxes, shares = _Boxes(count, top), rng.random(count)
            pairs = rng.integers(liking.shape[1], size=(2, count))
            for root in rng.permutation(forest.roots):
                favoured = np.where(rng.random(count) < shares, *pairs)
                rows, nodes = np.arange(count), np.full(count, root)
                while (inner := nodes < forest.branches).any():
                    rows, nodes = rows[inner], nodes[inner]
                    features, cuts = self._features[nodes], self._cuts[nodes]
                    low, high = liking[forest.children[nodes].T, favoured[rows]]
                    above = (high > low) | (boxes.least[rows, features] >= cuts)
                    above &= boxes.most[rows, features] >= cuts
                    boxes.narrow(rows, features, cuts, above)
                    nodes = forest.children[nodes, above.astype(np.intp)]
            yield boxes.inside(self._base.random_codes(rng, count))


class _Boxes:
    """For each row and feature, the least and the greatest code that it may have."""

    def __init__(self, count: int, top: Integers) -> None:
        self.least, self.most = np.zeros((count, len(top)), np.int64), np.tile(top, (count, 1))

    def narrow(self, rows: Integers, features: Integers, cuts: Integers, above: Booleans) -> None:
        at = rows, features
        self.least[at] = np.where(above, np.maximum(self.least[at], cuts), self.least[at])
        self.most[at] = np.where(above, self.most[at], np.minimum(self.most[at], cuts - 1))

    def inside(self, noise: Integers) -> Integers:
        return self.least + noise % np.maximum(self.most - self.least + 1, 1)
