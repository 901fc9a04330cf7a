"""Many variations of the training rows, from which each sweep takes those that are hard."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple.augment import Variation
from fanin.golden.ntuple.bits import Words, score_rows, transpose
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.descent import MOST_WEIGHT, Batch, Nodes, Singles, exponentials

#: The votes on a block, as classes × rows.
Scores = NDArray[np.uint16]

# An easy row may turn hard during a sweep, so each keeps this share of the mean chance.
_FLOOR = 0.05


class Block(NamedTuple):
    by_row: Words
    planes: Words
    #: Classes × rows.
    targets: Singles

    @classmethod
    def draw(
        cls, rows: Integers, vary: Variation, candidates: Candidates, rng: np.random.Generator
    ) -> Self:
        columns, targets = vary(rows, rng)
        planes = candidates.planes(columns)
        return cls(transpose(planes), planes, targets)


def scored(blocks: Sequence[Block], nodes: Nodes) -> Iterator[Scores]:
    """One block at a time, since those of a whole pool would take much memory."""
    return (score_rows(block.planes, nodes.wiring, nodes.tables) for block in blocks)


def accuracy(blocks: Sequence[Block], scores: Iterable[Scores]) -> float:
    """The share of the targets that the winning classes earn."""
    earned = [
        np.take_along_axis(block.targets, votes.argmax(axis=0)[None], axis=0).mean(dtype=np.float64)
        for block, votes in zip(blocks, scores, strict=True)
    ]
    return float(np.mean(earned))


def hard_rows(
    blocks: Sequence[Block],
    scores: Iterable[Scores],
    sharpness: float,
    boldness: float,
    count: int,
    rng: np.random.Generator,
) -> Batch:
    """``count`` rows, drawn by how wrong the network is and weighted to stand for all.

    A bold loss learns little from a row that is quite wrong, so it draws fewer of those.
    """
    ones = np.ones(len(blocks[0].by_row), np.float32)
    errors = [
        distances(exponentials(votes, sharpness), block.targets, ones)
        for block, votes in zip(blocks, scores, strict=True)
    ]
    wrong = np.concatenate(errors)
    rows, weights = _thin(wrong * (1 - 0.9 * boldness * wrong), count, rng.random())
    size = len(ones)
    ends = np.searchsorted(rows, size * np.arange(1, len(blocks)))
    parts = list(zip(blocks, np.split(rows % size, ends), strict=True))
    by_row = np.concatenate([block.by_row.take(part, axis=0) for block, part in parts])
    targets = np.concatenate([block.targets.take(part, axis=1) for block, part in parts], axis=1)
    return Batch(by_row, transpose(by_row), targets * weights, weights)


@njit(cache=True, nogil=True, error_model="numpy")
def distances(powers: Singles, targets: Singles, weights: Singles) -> Singles:
    """How much of each row's weight the softmax puts where its targets do not."""
    total, errors = np.zeros(powers.shape[1], np.float32), np.zeros(powers.shape[1], np.float32)
    for c in range(len(powers)):
        for row in range(len(total)):
            total[row] += powers[c, row]
    for c in range(len(powers)):
        for row in range(len(total)):
            errors[row] += max(weights[row] * powers[c, row] / total[row] - targets[c, row], 0)
    return errors


@njit(cache=True, nogil=True, error_model="numpy")
def _thin(errors: Singles, count: int, phase: float) -> tuple[Integers, Singles]:
    """Systematic sampling, in which no row is taken twice. Spare places get a weight of 0."""
    chances: Floats = errors.astype(np.float64)
    chances += _FLOOR * chances.mean() + 1e-9
    scale = count / float(chances.sum())
    for _ in range(4):
        sure, rest = 0, 0.0
        for chance in chances:
            sure += chance * scale >= 1
            rest += 0.0 if chance * scale >= 1 else chance
        scale = (count - sure) / rest if rest else scale
    rows, weights = np.full(count, len(errors) - 1), np.zeros(count, np.float32)
    taken = 0
    for row in range(len(errors)):
        chance = min(chances[row] * scale, 1.0)
        phase += chance
        if phase >= 1 and taken < count:
            rows[taken], weights[taken] = row, min(1 / chance, MOST_WEIGHT)
            phase, taken = phase - 1, taken + 1
    return rows, weights
