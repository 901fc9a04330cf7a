"""A trained classifier of hyper-boxes, in float64 and as threshold gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Booleans, Floats, Integers, divides
from fanin.golden.comparisons import check_comparisons, check_rows, compare_rows
from fanin.golden.threshold.builder import Builder, Literal, both, either
from fanin.golden.threshold.comparison import bounded_tree, feature_tests
from fanin.golden.threshold.network import ThresholdNetwork

MAX_BOXES = 20_000

_CHUNK = 256


@dataclass(frozen=True, eq=False)
class BoxNetwork:
    """Three layers of threshold gates.

    Comparison ``t`` is ``x[features[t]] >= thresholds[t]``. Box ``b`` has the faces from
    ``starts[b]`` up to ``starts[b + 1]``, and holds ``x`` if for each of them comparison
    ``faces[f]`` equals ``above[f]``. A class scores 1 if a box that it ``owns`` holds ``x``. The
    ``default`` class has no boxes, and scores 1 if no other does. The lowest class wins a tie.
    """

    features: Integers
    thresholds: Floats
    starts: Integers
    faces: Integers
    above: Booleans
    owners: Integers
    classes: int
    default: int

    def __post_init__(self) -> None:
        arrays = (self.features, self.thresholds, self.starts, self.faces, self.above, self.owners)
        if any(array.ndim != 1 for array in arrays) or len(self.owners) > MAX_BOXES:
            raise InputError(f"A network has lists of its parts, and at most {MAX_BOXES:,} boxes")
        check_comparisons(self.features, self.thresholds)
        if not divides(self.starts, len(self.owners), self.faces, self.above):
            raise InputError("The faces do not divide among the boxes")
        if ((self.faces < 0) | (self.faces >= len(self.thresholds))).any():
            raise InputError("A face names a comparison that does not exist")
        owners = np.append(self.owners, self.default)
        if self.classes < 2 or owners.min() < 0 or owners.max() >= self.classes:
            raise InputError(
                f"A box's class must be one of 2 or more, and there are {self.classes}"
            )
        if self.default in self.owners:
            raise InputError("The default class can have no boxes")

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's OR gate, for each row of ``X``."""
        check_rows(X, self.features)
        weights = np.where(self.above, 1.0, -1.0)
        held = np.zeros((len(X), self.classes))
        layers = self.features, self.thresholds, self.starts, self.faces, weights, self.owners
        _count_boxes(X, *layers, held)
        scores = (held >= 1).astype(np.float64)
        scores[:, self.default] = -scores.sum(axis=1) >= 0
        return scores

    def gates(
        self, widths: Sequence[int], sources: Sequence[int], cuts: Sequence[int], fan_in: int
    ) -> ThresholdNetwork:
        """The whole classifier on the bits of fields of these ``widths``, in bounded gates.

        Comparison ``t`` is whether field ``sources[t]`` is at least ``cuts[t]``. The outputs are
        the scores, and then the bits of the winner.
        """
        builder = Builder(sum(widths))
        builder.stage = "thresholds"
        passed = feature_tests(builder, widths, sources, cuts, fan_in)

        builder.stage = "boxes"
        sides = (np.array(passed)[self.faces] ^ ~self.above).tolist()
        uses = np.bincount(sides).tolist() if sides else []
        members: list[list[Literal]] = [[] for _ in range(self.classes)]
        for first, end, owner in zip(self.starts, self.starts[1:], self.owners, strict=False):
            # With the commonest faces first, boxes can share the gates that take them.
            faces = sorted(sides[first:end], key=lambda side: (-uses[side], side))
            members[owner].append(builder.all_of(faces, fan_in))

        builder.stage = "classes"
        scores = [builder.any_of(boxes, fan_in) for boxes in members]
        builder.stage = "winner"
        # The lowest class that fires sets each bit, as the highest digit settles a comparison.
        winner = []
        for bit in range((self.classes - 1).bit_length()):
            digits = [
                either(score) if index >> bit & 1 else both(score ^ 1)
                for index, score in reversed(list(enumerate(scores)))
                if index != self.default
            ]
            winner.append(bounded_tree(builder, [either(self.default >> bit & 1), *digits], fan_in))
        scores[self.default] = builder.any_of(scores, fan_in) ^ 1
        return builder.finish([*scores, *winner])


@njit(cache=True, nogil=True)
def _count_boxes(
    X: NDArray[Any],
    features: Integers,
    thresholds: Floats,
    starts: Integers,
    faces: Integers,
    weights: Floats,
    owners: Integers,
    held: Floats,
) -> None:
    """Add to ``held`` how many of each class's boxes hold each row."""
    reached = np.zeros((len(thresholds), _CHUNK), np.uint8)
    total = np.empty(_CHUNK)
    count = np.empty((held.shape[1], _CHUNK))
    for start in range(0, len(X), _CHUNK):
        rows = min(_CHUNK, len(X) - start)
        compare_rows(X[start : start + rows], features, thresholds, reached)
        count[:] = 0
        for box in range(len(owners)):
            total[:] = 0
            needed = 0.0
            for face in range(starts[box], starts[box + 1]):
                bit, weight = reached[faces[face]], weights[face]
                needed += max(weight, 0.0)
                for row in range(_CHUNK):
                    total[row] += weight * bit[row]
            mine = count[owners[box]]
            for row in range(_CHUNK):
                mine[row] += total[row] >= needed
        held[start : start + rows] += count[:, :rows].T
