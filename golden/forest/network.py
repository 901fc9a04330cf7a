"""Trained decision trees in float64."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import FitError, InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.comparisons import check_comparisons, check_rows

MAX_LEAVES = 50_000
#: A model file holds a value for each leaf and class.
MAX_VALUES = 4_000_000

SMALLER = "Fit fewer trees, or limit their max_depth or max_leaf_nodes."


def check_size(trees: int, leaves: int, classes: int) -> None:
    most = min(MAX_LEAVES, MAX_VALUES // classes)
    if leaves > most:
        raise FitError(
            f"The forest has {leaves:,} leaves in {trees:,} trees, and the limit is {most:,}. "
            + SMALLER
        )


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves' ``values`` are added up: one for each class, or a regression's one.

    Comparison ``t`` is ``x[features[t]] >= thresholds[t]``. The nodes are the branches, and then
    the leaves. Branch ``b`` leads to the node ``children[b, 1]`` if comparison ``tests[b]`` holds,
    and else to ``children[b, 0]``. Each tree starts at one of ``roots``.
    """

    features: Integers
    thresholds: Floats
    tests: Integers
    children: Integers
    roots: Integers
    values: Floats

    def __post_init__(self) -> None:
        lists = self.features, self.thresholds, self.tests, self.roots
        if not (
            all(part.ndim == 1 and part.size for part in lists)
            and len(self.features) == len(self.thresholds)
            and self.children.shape == (self.branches, 2)
            and self.values.ndim == 2
            and self.values.size
        ):
            raise InputError("A forest needs comparisons, branches with two children, and leaves")
        check_size(len(self.roots), *self.values.shape)
        check_comparisons(self.features, self.thresholds)
        if not 0 <= self.tests.min() <= self.tests.max() < len(self.features):
            raise InputError("A branch names a comparison that does not exist")
        reached = np.sort(np.concatenate([self.roots, self.children.ravel()]))
        if not (
            np.array_equal(reached, np.arange(self.branches + len(self.values)))
            and (self.children > np.arange(self.branches)[:, None]).all()
        ):
            raise InputError("Each node must be a root, or the child of one earlier branch")
        if not np.isfinite(self.values).all():
            raise InputError("The values of leaves must be finite")

    @property
    def branches(self) -> int:
        return len(self.tests)

    @property
    def classes(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def owners(self) -> Integers:
        """The tree of each node."""
        owners = np.zeros(self.branches + len(self.values), np.int64)
        owners[self.roots] = np.arange(len(self.roots))
        for branch, children in enumerate(self.children):
            owners[children] = owners[branch]
        return owners

    def scores(self, X: NDArray[Any]) -> Floats:
        """The sums of the values of the leaves that each row reaches."""
        check_rows(X, self.features)
        branches = self.features[self.tests], self.thresholds[self.tests], self.children
        return _add_leaves(X, *branches, self.roots, self.values)

    def means(self, scores: Floats) -> Floats:
        """The classes' probabilities, or a regression's estimate."""
        return scores / len(self.roots)


@njit(cache=True, nogil=True)
def _add_leaves(
    X: NDArray[Any],
    features: Integers,
    thresholds: Floats,
    children: Integers,
    roots: Integers,
    values: Floats,
) -> Floats:
    """In the order of the trees, so that the sums round as scikit-learn's do."""
    sums = np.zeros((len(X), values.shape[1]))
    for root in roots:
        for row in range(len(X)):
            node = root
            while node < len(children):
                node = children[node, int(np.float64(X[row, features[node]]) >= thresholds[node])]
            for column in range(values.shape[1]):
                sums[row, column] += values[node - len(children), column]
    return sums
