"""Fitting a classifier to a budget of LUTs: how much to search, and on which rows."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from fanin import progress
from fanin.errors import FitError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.ntuple import augment
from fanin.golden.ntuple.bits import LANES
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.pool import Block, accuracy, scored
from fanin.golden.ntuple.search import Search, Style
from fanin.golden.ntuple.teacher import MOST_ROWS, Teacher
from fanin.tools import process


@dataclass(frozen=True)
class Effort:
    #: A search makes about this many visits to nodes, in from ``sweeps[0]`` to ``sweeps[1]``.
    visits: int
    sweeps: tuple[int, int]
    #: A network that needs fewer visits is searched for up to this many times.
    starts: int
    #: The pool has up to this many batches' worth of rows, and is drawn afresh ``eras`` times.
    batches: int
    eras: int
    #: Whether each style is tried first.
    tries: bool
    block_rows: int = 16_384


EFFORTS = {
    "low": Effort(2_000, (10, 20), starts=1, batches=2, eras=1, tries=False),
    "normal": Effort(12_000, (24, 120), starts=2, batches=8, eras=2, tries=True),
    "high": Effort(60_000, (144, 360), starts=6, batches=20, eras=6, tries=True),
}
_TRIAL = Effort(1_000, (8, 16), starts=1, batches=3, eras=1, tries=False, block_rows=6144)

_MOST_BLOCKS_IN_A_BATCH = 3
_MOST_REPEATS = 30
_POOL_BYTES = 640 * 2**20
_BLOCK_BYTES = 128 * 2**20
_FEWEST_TO_TRY = 50
_FOLDS, _MOST_FOLDS, _ROWS_HELD = 5, 3, 2400
#: Each start prices comparisons differently, and so has its own share of nodes.
_THRIFTS = (1.0, 1.5, 0.7, 2.2, 1.2, 1.8)
# Pictures are bent until the network misses this share of them, within these strengths.
_AIMED_ERROR, _STRENGTHS = 0.007, (0.4, 2.0)


def suggested_luts(rows: int, classes: int, candidates: Candidates, costs: CostTable) -> int:
    """A budget past which accuracy tends to rise only slowly, for a table of this size."""
    nodes = int(np.clip(np.sqrt(rows / classes) * (6 / costs.tuple_size) ** 1.5, 7, 127))
    comparisons = min(classes * nodes, len(candidates.luts))
    return costs.voting(classes, nodes) + int(comparisons * candidates.luts.mean())


@dataclass(frozen=True)
class _Schedule:
    """In each of an era's ``rounds``, ``sweeps`` go over a ``batch`` from ``mined`` blocks."""

    block_rows: int
    blocks: int
    mined: int
    batch: int
    starts: int
    rounds: int
    sweeps: int

    @classmethod
    def plan(cls, effort: Effort, shape: tuple[int, ...], row_bytes: int, nodes: int) -> Self:
        rows = min(
            effort.block_rows, _MOST_REPEATS * shape[0], _BLOCK_BYTES // (row_bytes + 16 * shape[1])
        )
        rows = -(-rows // LANES) * LANES
        in_a_batch = min(max(shape[0] // rows, 1), _MOST_BLOCKS_IN_A_BATCH)
        blocks = max(
            min(effort.batches * in_a_batch, _POOL_BYTES // (rows * row_bytes)), in_a_batch
        )
        total = int(np.clip(effort.visits // nodes, *effort.sweeps))
        # Finding a batch would take longer than one sweep of a small network.
        sweeps = max(min(200 // nodes, 3, total // 20), 1)
        return cls(
            block_rows=rows,
            blocks=blocks,
            mined=min(blocks, 10 * in_a_batch),
            batch=rows * in_a_batch,
            starts=int(
                np.clip(
                    2 * (effort.visits // (total * nodes)), min(effort.starts, 2), effort.starts
                )
            ),
            rounds=total // (sweeps * effort.eras),
            sweeps=sweeps,
        )


@dataclass(frozen=True, eq=False)
class Trainer:
    """Learns networks that cost at most ``luts``. Rows are pictures if there is an ``image``."""

    classes: int
    candidates: Candidates
    costs: CostTable
    luts: int
    image: tuple[int, int] | None
    #: Of each class.
    weights: Floats | None

    def train(
        self, X: NDArray[Any], y: Integers, effort: Effort, rng: np.random.Generator
    ) -> Search:
        """The best of the searches. ``y`` numbers the classes from 0."""
        least = self.costs.voting(self.classes, 1) + int(self.candidates.luts[1:].min())
        if self.luts < least:
            raise FitError(
                f"A classifier of {self.classes} classes needs {least} LUTs or more, "
                f"not {self.luts}"
            )
        # A product's rounding depends on how it is split, and the model must not.
        with threadpool_limits(1, user_api="blas"):
            style = self._best_style(X, y, rng) if effort.tries else Style.PLAIN
            return self._search(X, y, style, effort, rng)

    def _best_style(self, X: NDArray[Any], y: Integers, rng: np.random.Generator) -> Style:
        """The one in which quick networks do best, on folds of the rows."""
        if self.image or len(X) < _FEWEST_TO_TRY or np.bincount(y).max() < _FOLDS:
            return Style.PLAIN
        styles = [Style.PLAIN, Style.SOFT]
        styles += [Style.TAUGHT] * (self.weights is None and len(X) <= MOST_ROWS)
        order = rng.permutation(len(X))
        order = order[np.argsort(y[order], kind="stable")]
        count = min(math.ceil(_FOLDS * _ROWS_HELD / len(X)), _MOST_FOLDS)
        # A class's only row is never held out.
        spared = order[np.bincount(y)[y[order]] > 1]
        folds = [spared[fold::_FOLDS] for fold in range(count)]
        trials = list(itertools.product(styles, folds))

        def right(job: tuple[tuple[Style, Integers], np.random.Generator]) -> Any:
            (style, held), rng = job
            kept = np.setdiff1d(order, held)
            search = self._search(X[kept], y[kept], style, _TRIAL, rng)
            return search.network().scores(X[held]).argmax(axis=1) == y[held]

        with progress.step("Trying ways to train", len(trials)) as advance:
            found = process.each(
                right, list(zip(trials, rng.spawn(len(trials)), strict=True)), advance
            )
        labels = y[np.concatenate(folds)]
        worth = np.ones(len(labels)) if self.weights is None else self.weights[labels]
        plain, soft, *taught = np.concatenate(found).reshape(len(styles), -1) * worth
        style, best = (Style.SOFT, soft) if soft.sum() > plain.sum() else (Style.PLAIN, plain)
        # A teacher gains more from a long search than from a quick one, so it may be a standard
        # error behind. But it must not owe its place to giving up a rare class.
        for gains in (each - best for each in taught):
            shares = gains / np.bincount(labels)[labels]
            if gains.sum() >= -np.hypot.reduce(gains) and shares.sum() >= -2 * np.hypot.reduce(
                shares
            ):
                return Style.TAUGHT
        return style

    def _search(
        self, X: Any, y: Integers, style: Style, effort: Effort, rng: np.random.Generator
    ) -> Search:
        teacher = Teacher(X, y, self.classes) if style is Style.TAUGHT else None
        start = functools.partial(
            Search, self.classes, self.candidates, self.costs, self.luts, style
        )
        row_bytes = self.candidates.padded // 4 + 4 * self.classes
        plan = _Schedule.plan(effort, X.shape, row_bytes, start(1, rng).nodes.tables.size)
        searches = list(map(start, _THRIFTS, rng.spawn(plan.starts), strict=False))
        noise = None if self.image else augment.noise(X, y, rng, teacher)
        strength, blocks = 1.0, list[Block]()
        rounds = effort.eras * plan.rounds

        with progress.step(f"Training within {self.luts:,} LUTs", rounds * plan.starts) as advance:

            def era(search: Search) -> None:
                for turn in range(plan.rounds):
                    process.check_cancelled()
                    some = [
                        blocks[(turn * plan.mined + at) % len(blocks)] for at in range(plan.mined)
                    ]
                    search.advance(some, plan.batch, plan.sweeps, out_of=rounds * plan.sweeps)
                    advance(1)

            for _ in range(effort.eras):
                # A teacher is slow, and its pool has little noise to learn by heart.
                if not (teacher and blocks):
                    blocks.clear()
                    vary = noise or augment.warps(X, y, self.image or (0, 0), strength)
                    blocks += self._pool(y, vary, plan, rng)
                process.each(era, searches)
                error = min(search.error for search in searches) + 1e-4
                strength = float(np.clip(strength * (_AIMED_ERROR / error) ** 0.4, *_STRENGTHS))
        judged = blocks[: plan.mined]
        return max(searches, key=lambda search: accuracy(judged, scored(judged, search.nodes)))

    def _pool(
        self, y: Integers, vary: augment.Variation, plan: _Schedule, rng: np.random.Generator
    ) -> list[Block]:
        """Each row appears as nearly as can be in proportion to its class's weight."""
        order, count = rng.permutation(len(y)), plan.blocks * plan.block_rows
        reach = np.cumsum(np.ones(len(y)) if self.weights is None else self.weights[y[order]])
        rows = order[np.searchsorted(reach, (np.arange(count) + 0.5) * reach[-1] / count)]
        parts = zip(
            np.split(rng.permutation(rows), plan.blocks), rng.spawn(plan.blocks), strict=True
        )
        return process.each(
            lambda job: Block.draw(job[0], vary, self.candidates, job[1]), list(parts)
        )
