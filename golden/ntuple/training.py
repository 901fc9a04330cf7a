"""Fitting a classifier's wiring and tables to a budget of LUTs."""

import bisect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fanin import progress
from fanin.errors import FitError
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.ntuple.augment import Variation
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.descent import Bits, refit_class, score_rows
from fanin.golden.ntuple.network import MAX_NODES, LutNetwork


@dataclass(frozen=True)
class Effort:
    sweeps: int
    #: A small table is repeated, with fresh variations, up to this many rows in a sweep.
    rows: int
    #: Rows drawn to choose each input of a node.
    draws: int


EFFORTS = {
    "low": Effort(sweeps=8, rows=16_000, draws=2_000),
    "normal": Effort(sweeps=24, rows=40_000, draws=4_000),
    "high": Effort(sweeps=64, rows=80_000, draws=8_000),
}

# A sweep holds two bytes for each row and candidate, while the next is prepared on another core.
# Larger tables are sampled afresh for each sweep.
_MOST_CELLS = 160_000_000
_MOST_ROWS = 200_000
_MOST_REPEATS = 20

#: The candidates on a sweep's rows, by row and by candidate, and those rows' classes.
_Batch = tuple[Bits, Bits, Integers]


def sharpness(nodes: int, tuple_size: int) -> float:
    """The softmax's α: what one vote is worth. Many nodes, or larger ones, each count for less."""
    return float(23 / tuple_size**0.8 / nodes**0.75)


def suggested_luts(rows: int, classes: int, candidates: Candidates, costs: CostTable) -> int:
    """A budget past which accuracy tends to rise only slowly, for a table of this size."""
    nodes = int(np.clip(np.sqrt(rows / classes) * (6 / costs.tuple_size) ** 1.5, 7, 127))
    comparisons = min(classes * nodes, len(candidates.luts))
    return costs.voting(classes, nodes) + int(comparisons * candidates.luts.mean())


def train(
    y: Integers,
    vary: Variation,
    candidates: Candidates,
    *,
    luts: int,
    costs: CostTable,
    effort: Effort,
    rng: np.random.Generator,
) -> LutNetwork:
    """Learn a network that costs at most ``luts``. ``y`` numbers the classes from 0."""
    classes = int(y.max()) + 1
    least = costs.voting(classes, 1) + int(candidates.luts[1:].min())
    if luts < least:
        raise FitError(f"A classifier of {classes} classes needs {least} LUTs or more, not {luts}")

    def nodes_within(budget: float) -> int:
        sizes = range(1, MAX_NODES // classes + 1)
        return max(bisect.bisect_right(sizes, budget, key=lambda n: costs.voting(classes, n)), 1)

    state = _State(classes, costs.tuple_size, candidates)
    state.resize(nodes_within(0.75 * luts))
    count = max(len(y), min(effort.rows, max(_MOST_REPEATS * len(y), 4_000)))
    count = min(count, _MOST_ROWS, _MOST_CELLS // len(candidates.luts))
    descent_rng = rng.spawn(1)[0]

    def prepare(sweep: int) -> _Batch:
        rows = np.sort(np.resize(rng.permutation(len(y)), count))
        varied = vary(rows, 1 - 0.6 * sweep / effort.sweeps)
        return *candidates.evaluate(varied), y[rows]

    with (
        progress.step(f"Training within {luts:,} LUTs", effort.sweeps) as advance,
        ThreadPoolExecutor(1) as helper,
    ):
        coming = helper.submit(prepare, 0)
        for sweep in range(effort.sweeps):
            batch = coming.result()
            if sweep + 1 < effort.sweeps:
                coming = helper.submit(prepare, sweep + 1)
            # For the first half, comparisons take what they earn and nodes get the rest.
            # After that the nodes are fixed, and comparisons may use only what is left.
            settled = 2 * sweep >= effort.sweeps
            if sweep and 2 * (sweep - 1) < effort.sweeps:
                state.resize(nodes_within(luts - state.comparison_luts()))
            allowance = luts - costs.voting(classes, state.nodes if settled else 1)
            state.scatter_idle_nodes(descent_rng)
            state.sweep(
                batch,
                luts=luts,
                allowance=allowance if settled else min(allowance, int(0.6 * luts)),
                moves=2 if sweep else costs.tuple_size,
                draws=min(effort.draws, max(count // 4, 1)),
                rng=descent_rng,
            )
            advance(1)
    return state.network()


class _State:
    """A network in training, wired to candidates."""

    def __init__(self, classes: int, tuple_size: int, candidates: Candidates) -> None:
        self._candidates = candidates
        self._wiring: Integers = np.zeros((classes, 0, tuple_size), np.int64)
        self._tables: Booleans = np.zeros((classes, 0, 2**tuple_size), bool)

    @property
    def nodes(self) -> int:
        return int(self._wiring.shape[1])

    def resize(self, nodes: int) -> None:
        """Drop each class's last nodes, or add unwired ones."""
        extra = ((0, 0), (0, max(nodes - self.nodes, 0)), (0, 0))
        self._wiring = np.pad(self._wiring[:, :nodes], extra)
        self._tables = np.pad(self._tables[:, :nodes], extra)

    def comparison_luts(self) -> int:
        return int(self._candidates.luts[np.unique(self._wiring)].sum())

    def scatter_idle_nodes(self, rng: np.random.Generator) -> None:
        """Wire each node that says nothing to random comparisons that cost nothing more.

        Descent changes one input at a time, so from no inputs it cannot find a rule such as XOR,
        in which no input helps alone.
        """
        idle = (self._tables == self._tables[:, :, :1]).all(axis=2)
        pool = np.union1d(np.flatnonzero(self._candidates.luts == 0), self._wiring[~idle])[1:]
        if len(pool):
            tuple_size = self._wiring.shape[2]
            for c, n in np.argwhere(idle):
                picks = rng.choice(pool, min(tuple_size, len(pool)), replace=False)
                self._wiring[c, n] = np.pad(picks, (0, tuple_size - len(picks)))

    def sweep(
        self,
        batch: _Batch,
        *,
        luts: int,
        allowance: int,
        moves: int,
        draws: int,
        rng: np.random.Generator,
    ) -> None:
        """Visit every node once."""
        by_row, by_candidate, y = batch
        scores = score_rows(by_candidate, self._wiring, self._tables)
        users = np.bincount(self._wiring.ravel(), minlength=len(self._candidates.luts))
        alpha = sharpness(self.nodes, self._wiring.shape[2])
        top = scores.max(axis=0)
        weights = np.exp(alpha * (scores - top))
        total = weights.sum(axis=0)
        # Spent on nodes, a LUT would remove about this share of the loss, so a comparison must
        # do as well. Before the first sweep the loss says nothing yet, hence the cap.
        loss = min(np.sum(1 - weights[y, np.arange(len(y))] / total), 0.2 * len(y))
        price = 0.8 * loss / luts / alpha
        for c in range(len(scores)):
            others = np.maximum(total - weights[c], 1e-12 * total)
            refit_class(
                by_row,
                by_candidate,
                y == c,
                weights[c] / others,
                self._wiring[c],
                self._tables[c],
                scores[c],
                users,
                self._candidates.luts,
                alpha,
                price,
                allowance,
                moves,
                draws,
                rng.random(self.nodes),
            )
            total = others + np.exp(alpha * (scores[c] - top))

    def network(self) -> LutNetwork:
        """The network without candidate 0, or any comparison that no table heeds."""
        wiring, tables = self._wiring.copy(), self._tables.copy()
        addresses = np.arange(tables.shape[2])
        heeded = np.empty(wiring.shape, bool)
        for k in range(wiring.shape[2]):
            cleared = tables[:, :, addresses & ~(1 << k)]
            tables = np.where(wiring[:, :, k, None] == 0, cleared, tables)
            heeded[:, :, k] = (tables != cleared).any(axis=2)
        # An idle address bit still needs a wire, and any comparison in use will do.
        wiring[~heeded] = wiring[heeded][0] if heeded.any() else 1
        used, renumbered = np.unique(wiring, return_inverse=True)
        return LutNetwork(
            self._candidates.features[used],
            self._candidates.thresholds[used],
            renumbered.reshape(wiring.shape),
            np.ascontiguousarray(tables),
        )
