"""From labelled rows to hyper-boxes.

A decision tree divides the rows until each leaf has one class, and each leaf is a box. Widening
the boxes until they overlap would save gates, but pruning saves as many for less accuracy.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from fanin.errors import InputError
from fanin.golden.arrays import Integers
from fanin.golden.boxes.network import BoxNetwork
from fanin.golden.quantiser import MAX_WIDTH, Quantiser, fit_columns, roundest

#: A feature, a code, and whether the box lies at or above that code.
_Face = tuple[int, int, bool]


def resolving_quantisers(X: NDArray[Any], y: Integers, *, exact: bool) -> list[Quantiser]:
    """The usual quantisers, made finer where they would give rows of two classes the same codes.

    If they must be ``exact`` and cannot be made fine enough, that is an error.
    """
    quantisers = list(fit_columns(X))
    while X.dtype != np.uint8:
        group = np.zeros(len(X), np.int64)
        for column, quantiser in zip(X.T, quantisers, strict=True):
            group = _ranks(group * len(X) + _ranks(quantiser.codes(column)))
            if group.max() == len(X) - 1:
                return quantisers
        first = np.unique(group, return_index=True)[1][group]
        mixed = np.isin(group, group[y != y[first]])
        X, y, others, foreign = X[mixed], y[mixed], X[first[mixed]], (y != y[first])[mixed]
        # One feature at a time, since the first may be enough.
        clashes = (others != X).sum(axis=0) * [q.width < MAX_WIDTH for q in quantisers]
        if not clashes.any():
            for row, feature in np.argwhere((others != X) & foreign[:, None] & exact)[:1]:
                raise InputError(
                    f"Feature {feature} (counting from 0) tells two classes apart by "
                    f"{X[row, feature]} and {others[row, feature]}, which {MAX_WIDTH} bits over "
                    "its range cannot. Take its logarithm, clip its outliers, or give --pruning."
                )
            break
        coarse = quantisers[clashes.argmax()]
        quantisers[clashes.argmax()] = Quantiser(coarse.width + 1, coarse.offset, coarse.scale / 2)
    return quantisers


def _ranks(values: NDArray[Any]) -> Integers:
    return np.unique(values, return_inverse=True)[1]


class Construction:
    """A full tree on the rows, from which the boxes for any amount of pruning follow."""

    def __init__(
        self, X: NDArray[Any], y: Integers, quantisers: Sequence[Quantiser], seed: int
    ) -> None:
        self._quantisers, self._classes = quantisers, int(y.max()) + 1
        # The tree works in float32, which holds every rank but not every code.
        ranks = np.empty(X.shape, np.float32, order="F")
        self._codes: list[Integers] = []
        for feature, quantiser in enumerate(quantisers):
            column = quantiser.codes(X[:, feature])
            codes, ranks[:, feature] = np.unique(column, return_inverse=True)
            self._codes.append(codes)
        learner = DecisionTreeClassifier(criterion="entropy", random_state=seed)
        self._tree = learner.fit(ranks, y).tree_
        if self._tree.node_count == 1:
            raise InputError("Every feature is constant, so there is nothing to learn from")

    def boxes(self, pruning: float) -> int:
        """How many leaves the pruned tree has."""
        return self._prune(pruning)[1]

    def network(self, pruning: float) -> BoxNetwork:
        """The class with the most faces is the default, and so needs none of them."""
        leaves = list(self._leaves(self._prune(pruning)[0]))
        faces = np.zeros(self._classes, int)
        for owner, box in leaves:
            faces[owner] += len(box) + 1
        default = int(faces.argmax())
        return self._assemble([leaf for leaf in leaves if leaf[0] != default], default)

    def _prune(self, pruning: float) -> tuple[list[bool], int]:
        """Which nodes stay divided if a leaf costs as much as ``pruning`` wrong rows."""
        tree = self._tree
        left, right = tree.children_left.tolist(), tree.children_right.tolist()
        # Half of Gini's impurity is near the share of wrong rows, and has fewer ties.
        impurity = 1 - (tree.value[:, 0] ** 2).sum(axis=1)
        cost = (tree.n_node_samples * impurity / 2 + pruning).tolist()
        split, leaves = [False] * len(left), [1] * len(left)
        for node in reversed(range(len(left))):
            if left[node] >= 0:
                divided = cost[left[node]] + cost[right[node]]
                split[node] = not pruning or divided < cost[node]
            if split[node]:
                cost[node], leaves[node] = divided, leaves[left[node]] + leaves[right[node]]
        return split, leaves[0]

    def _leaves(self, split: list[bool]) -> Iterator[tuple[int, list[_Face]]]:
        """The class and the faces of each leaf."""
        tree, owners = self._tree, self._tree.value[:, 0].argmax(axis=1).tolist()
        stack: list[tuple[int, list[_Face]]] = [(0, [])]
        while stack:
            node, faces = stack.pop()
            if not split[node]:
                yield owners[node], faces
                continue
            feature, middle = int(tree.feature[node]), tree.threshold[node]
            # The tree cuts half-way between two ranks, which are neighbours or have some between.
            gap = self._codes[feature][[math.ceil(middle) - 1, math.floor(middle) + 1]]
            cut = _round_cut(*gap.tolist())
            for child, above in (
                (tree.children_right[node], True),
                (tree.children_left[node], False),
            ):
                others = [face for face in faces if face[::2] != (feature, above)]
                stack.append((child, [*others, (feature, cut, above)]))

    def _assemble(self, boxes: list[tuple[int, list[_Face]]], default: int) -> BoxNetwork:
        faces = [face for _, box in boxes for face in box]
        # A port needs a field, even if pruning has left no box to read it.
        spare = int(self._tree.feature[0]), 1
        cuts = sorted({face[:2] for face in faces}) or [spare]
        index = {cut: at for at, cut in enumerate(cuts)}
        return BoxNetwork(
            features=np.array([feature for feature, _ in cuts]),
            thresholds=np.array([self._quantisers[f].least(code)[0] for f, code in cuts]),
            starts=np.cumsum([0, *(len(box) for _, box in boxes)]),
            faces=np.array([index[face[:2]] for face in faces], np.int64),
            above=np.array([face[2] for face in faces], bool),
            owners=np.array([owner for owner, _ in boxes], np.int64),
            classes=self._classes,
            default=default,
        )


def _round_cut(below: int, above: int) -> int:
    """The cheapest cut in the middle half of a gap between two codes."""
    margin = (above - below) // 4
    return roundest(below + margin, above - margin)
