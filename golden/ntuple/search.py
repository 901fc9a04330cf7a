"""One search for a classifier's wiring and tables, within a budget of LUTs."""

import bisect
import enum
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from fanin.golden.arrays import Integers
from fanin.golden.ntuple import descent
from fanin.golden.ntuple.bits import score_rows
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.descent import Nodes, Rules
from fanin.golden.ntuple.network import MAX_NODES, MAX_TUPLE_SIZE, LutNetwork
from fanin.golden.ntuple.pool import Block, accuracy, distances, hard_rows, scored

_THROWS = 2**16
_MOVES = 2
# The shares of a search at which the problem's hardness is judged, the number of nodes is fixed,
# the loss turns bold, and the draws are back at their most.
_JUDGED, _SETTLED, _BOLD, _COLD = 0.12, 0.4, 0.7, 0.9
# Errors on the pool at which a problem counts as wholly easy, and wholly hard.
_EASY_HARD = 0.025, 0.08
_FEWEST_NODES = (6, 0.72), (3, 0.85)
_INERTIA = 0.05
_PRICE = 0.9


class Style(enum.Enum):
    PLAIN = enum.auto()
    #: Votes count for less, so that more must agree. That suits noisy labels.
    SOFT = enum.auto()
    #: The pool's targets are a teacher's.
    TAUGHT = enum.auto()


def _sharpness(classes: int, nodes: int, tuple_size: int, hardness: float) -> float:
    """The softmax's α: what one vote is worth.

    Many nodes, or larger ones, each count for less, and less again where classes overlap. But all
    of a class's votes must be enough to lift it clear of the others.
    """
    usual = 21 / tuple_size**0.8 / nodes**0.6
    return float(np.clip(4.3 * math.log(classes) / nodes, usual * 0.6**hardness, usual))


class Search:
    """A network in training. A higher ``thrift`` spends less of ``luts`` on comparisons."""

    def __init__(
        self,
        classes: int,
        candidates: Candidates,
        costs: CostTable,
        luts: int,
        style: Style,
        thrift: float,
        rng: np.random.Generator,
    ) -> None:
        self._classes, self._candidates, self._costs = classes, candidates, costs
        self._luts, self._style, self._thrift, self._rng = luts, style, thrift, rng
        self._dice, self._swept, self._settled = np.empty(0, np.float32), 0, False
        self._hardness: float | None = None
        #: As of the last round: the softmax's α, and the share of the pool's targets missed.
        self.sharpness, self.error = 1.0, 1.0
        prices = np.full(candidates.padded, luts + 1)
        prices[: len(candidates.luts)] = candidates.luts
        self.nodes = Nodes(
            np.zeros((classes, 0, MAX_TUPLE_SIZE), np.int64),
            np.zeros((classes, 0), np.uint64),
            np.zeros((classes, 0), np.float32),
            np.zeros_like(prices),
            prices,
        )
        # One LUT's worth of bits is the cheapest to count. Comparisons that were bought early must
        # not push a small network under that.
        fitting = (n for n, share in _FEWEST_NODES if costs.voting(classes, n) <= share * luts)
        self._fewest = next(fitting, 1)
        self._resize(0.8 * luts)

    @property
    def _count(self) -> int:
        """The nodes of one class."""
        return int(self.nodes.tables.shape[1])

    @property
    def _spent(self) -> int:
        """On comparisons."""
        return int(self.nodes.luts[np.unique(self.nodes.wiring)].sum())

    def _resize(self, luts: float) -> None:
        """Drop each class's least useful nodes, or add unwired ones, to fill ``luts``."""
        sizes = range(1, MAX_NODES // self._classes + 1)
        count = bisect.bisect_right(sizes, luts, key=lambda n: self._costs.voting(self._classes, n))
        while count > 1 and self._costs.voting(self._classes, count) > luts:
            count -= 1
        count = max(count, self._fewest)
        best = np.sort(np.argsort(-self.nodes.worth, axis=1, kind="stable")[:, :count], axis=1)
        extra = [(0, 0), (0, count - best.shape[1]), (0, 0)]
        parts: Any = self.nodes[:3]
        wiring, tables, worth = (
            np.pad(part[np.arange(self._classes)[:, None], best], extra[: part.ndim])
            for part in parts
        )
        self.nodes = self.nodes._replace(wiring=wiring, tables=tables, worth=worth)

    def advance(self, blocks: Sequence[Block], rows: int, sweeps: int, *, out_of: int) -> None:
        """Make ``sweeps`` of the search's ``out_of``, on ``rows`` hard ones from ``blocks``."""
        done, self._swept = self._swept / out_of, self._swept + sweeps
        allowance = self._share_out(done)
        later = scored(blocks, self.nodes)
        first = next(later)
        self.error = 1 - accuracy(blocks[:1], [first])
        # Judged once, since a lower α raises the error, which would lower α again.
        if self._hardness is None and done >= _JUDGED:
            self._hardness = float(np.interp(np.log(self.error + 1e-9), np.log(_EASY_HARD), [0, 1]))
        hardness = self._hardness or 0.0
        self.sharpness = _sharpness(self._classes, self._count, self._costs.tuple_size, hardness)
        self.sharpness = min(self.sharpness, descent.MOST_SHARPNESS)
        self.sharpness *= 0.55 if self._style is Style.SOFT else 1
        # With a teacher's endless rows, the end can be spent on accuracy itself. Without one, that
        # learns the rows by heart.
        boldness = (
            (self._style is Style.TAUGHT) * hardness * float(np.clip(10 * (done - _BOLD), 0, 1))
        )
        alpha = min(self.sharpness * 1.8**boldness, descent.MOST_SHARPNESS)
        batch = hard_rows(blocks, chain([first], later), alpha, boldness, rows, self._rng)
        if len(self._dice) < rows + _THROWS:
            self._dice = self._rng.random(rows + _THROWS, np.float32)
        # Few draws make the choice of inputs noisy, which anneals it.
        fewest = min(max(self.nodes.tables.size**0.5 / 400, 2 / out_of), 1)
        draws = min(rows, descent.MOST_DRAWS) * fewest ** np.interp(
            done, [_JUDGED, _COLD], [1, 0], left=0
        )

        for _ in range(sweeps):
            self._scatter_idle_nodes()
            nodes = self.nodes
            nodes.users[:] = np.bincount(nodes.wiring.ravel(), minlength=len(nodes.users))
            scores = score_rows(batch.planes, nodes.wiring, nodes.tables)
            powers = descent.exponentials(scores, alpha)
            # Before the first sweep the loss says nothing yet, hence the cap.
            loss = float(
                min(
                    distances(powers, batch.targets, batch.weights).sum(), 0.2 * batch.weights.sum()
                )
            )
            rules = Rules(
                tuple_size=self._costs.tuple_size,
                sharpness=alpha,
                boldness=boldness,
                inertia=_INERTIA * alpha * loss / self._classes / rows,
                # Spent on nodes, a LUT would remove about this share of the loss.
                price=_PRICE * self._thrift * loss / self._luts,
                allowance=allowance,
                moves=_MOVES,
                draws=math.ceil(draws),
            )
            throws = self._rng.integers(_THROWS, size=nodes.tables.shape)
            descent.sweep(batch, nodes, rules, powers, self._dice, throws)

    def _share_out(self, done: float) -> int:
        """The LUTs that comparisons may take.

        At first they take what they earn, and nodes get the rest. After that the nodes are fixed,
        and the price follows what is left, so that in the end it is all spent.
        """
        if done and not self._settled:
            self._resize(self._luts - self._spent)
        self._settled = done >= _SETTLED
        if not self._settled:
            return min(
                self._luts - self._costs.voting(self._classes, self._fewest), int(0.6 * self._luts)
            )
        allowance = self._luts - self._costs.voting(self._classes, self._count)
        slack = (allowance - self._spent) / (4 + 0.1 * allowance)
        self._thrift *= float(np.exp(0.3 * np.clip(0.5 * (done < _COLD) - slack, -1, 1)))
        self._thrift = max(self._thrift, 0.05)
        return allowance

    def _scatter_idle_nodes(self) -> None:
        """Wire each node that says nothing to random candidates that cost nothing more.

        Descent changes one input at a time, so from no inputs it cannot find a rule such as XOR,
        in which no input helps alone.
        """
        wiring, tables, worth, _, luts = self.nodes
        idle = worth == 0
        free = np.union1d(np.flatnonzero(luts == 0), wiring[~idle])[1:]
        size = min(self._costs.tuple_size, len(free))
        for c, n in np.argwhere(idle):
            wiring[c, n], tables[c, n] = 0, 2**64 - 1 if tables[c, n] else 0
            wiring[c, n, :size] = self._rng.choice(free, size, replace=False)

    def network(self) -> LutNetwork:
        """The network without candidate 0, or any comparison that no table heeds."""
        wiring: Integers = self.nodes.wiring[:, :, : self._costs.tuple_size].copy()
        addresses = np.arange(2**self._costs.tuple_size)
        tables = (self.nodes.tables[:, :, None] >> addresses.astype(np.uint64) & 1).astype(bool)
        heeded = np.empty(wiring.shape, bool)
        for k in range(wiring.shape[2]):
            cleared = tables[:, :, addresses & ~(1 << k)]
            tables = np.where(wiring[:, :, k, None] == 0, cleared, tables)
            heeded[:, :, k] = (tables != cleared).any(axis=2)
        # An idle address bit still needs a wire, and any comparison in use will do.
        wiring[~heeded] = (
            wiring[heeded][0] if heeded.any() else 1 + self._candidates.luts[1:].argmin()
        )
        used, renumbered = np.unique(wiring, return_inverse=True)
        comparisons = np.isin(self._candidates.toggles, used)
        toggles = np.searchsorted(used, self._candidates.toggles[comparisons])
        return LutNetwork(
            self._candidates.features[comparisons],
            self._candidates.thresholds[comparisons],
            renumbered.reshape(wiring.shape),
            np.ascontiguousarray(tables),
            toggles if len(toggles) > len(used) else None,
        )
