"""The scikit-learn estimator of kind ``solnn``."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin import progress
from fanin.errors import FitError, choose
from fanin.golden.arrays import Booleans, Integers
from fanin.golden.estimator import ROW_FORM, draw_seed
from fanin.golden.options import check_whole
from fanin.golden.outliers import usual_range
from fanin.golden.ram import solnn
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.estimator import SizedEstimator
from fanin.golden.ram.room import Tables, machine
from fanin.golden.ram.sampling import QuantileSampler, UniformSampler
from fanin.golden.ram.solnn import Solnn
from fanin.golden.ram.trials import Trials


class _UsualSampler(UniformSampler):
    """Divides each feature's usual range evenly. A stray value would leave the rest one height."""

    def _range(self) -> Integers:
        return self._codes(np.array([usual_range(column) for column in self._X.T]).T)


_SAMPLERS = {"uniform": _UsualSampler, "quantile": QuantileSampler}
_MOST_UNASKED = 10
_USUAL_TUPLE_SIZE, _USUAL_ADDRESS_BITS = 6, 8
_WIRINGS, _COPIES = 8, 6
_SCOUTS, _SCOUT_NODES = 2, 48
# Of silhouettes this close, the one with more clusters tells more.
_NEAR_TIE = 0.03
# Many of the core's flip-flops take a cell to themselves, and a device that full may not route.
_SHARE_OF_ROOM = 0.75
_MOST_EPOCHS = 10_000
_MOST_TRIAL_ROWS, _FEWEST_TRIAL_ROWS, _MOST_TRIAL_CELLS = 2000, 200, 4_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class SolnnClusterer(ClusterMixin, SizedEstimator):  # type: ignore[misc]
    """A self-organising logic neural network, which learns by the same rule as its chip.

    ``fit`` runs that rule on several wirings, radii and orders of the rows, and keeps the tables
    whose clusters were tightest. It never sees a label. It has the parameters of
    :class:`SizedEstimator`, and these.

    Parameters
    ----------
    clusters : 2 to 256, or None
        The discriminators, and so the most clusters that can form. None is 10 if there is a
        ``radius``, and otherwise the number up to 10 that has the best silhouette.
    radius : float or None
        A row that differs from every cluster in more than about this share of the retina's bits
        founds a new one. None tries the largest that put all the discriminators to use.
    code : "uniform" or "quantile"
    tuple_size, address_bits : int or None
        6, and the tuple size up to 8. Learning a row takes a cycle for each entry of a table.
    counter_bits : 2 to 8
        m. A cluster remembers about its last 2^m rows.
    epochs : int
        Shuffled passes in each trial. The tables are judged after each.

    Attributes
    ----------
    network_ : Solnn
    labels_ : the cluster of each row that was last fitted
    radius_ : float, the radius that was used
    """

    clusters: int | None = None
    radius: float | None = None
    code: str = "uniform"
    counter_bits: int = 3
    epochs: int = 5

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = validate_data(self, X, **ROW_FORM)
        network = self._search(rows)
        # A cluster that has lost all its rows is set free, so that the labels have no gaps.
        winners, self.labels_ = np.unique(network.respond(rows).argmax(axis=1), return_inverse=True)
        self.network_ = network.cleared()
        self.network_.counts[:, :, : len(winners)] = network.counts[:, :, winners]
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn each row once and in order, as the chip does.

        The first call settles the wiring and the radius on its rows, and starts from empty tables.
        """
        first = not hasattr(self, "network_")
        rows = validate_data(self, X, reset=first, **ROW_FORM)
        if first:
            self.network_ = self._search(rows).cleared()
        self.network_.learn(rows)
        self.labels_ = self.network_.respond(rows).argmax(axis=1)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """Each row's nearest cluster."""
        return self._decide(X)[0]

    def outside(self, X: ArrayLike) -> Booleans:
        """Which rows are beyond the radius of every cluster."""
        return self._decide(X)[1]

    @property
    def radius_(self) -> float:
        return self.network_.radius

    def _decide(self, X: ArrayLike) -> tuple[NDArray[np.intp], Booleans]:
        check_is_fitted(self, "network_")
        rows = validate_data(self, X, reset=False, **ROW_FORM)
        return self.network_.decide(self.network_.respond(rows))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        bits = solnn.LEAST_COUNTER_BITS, solnn.MOST_COUNTER_BITS
        check_whole("clusters", self.clusters, 2, solnn.MAX_CLUSTERS, optional=True)
        check_whole("counter_bits", self.counter_bits, *bits)
        check_whole("epochs", self.epochs, 1, _MOST_EPOCHS)
        if self.radius is not None:
            solnn.check_radius(self.radius)

    def _node_luts(self, word: Tables) -> int:
        return 36 + 12 * word.word_bits

    def _search(self, X: NDArray[Any]) -> Solnn:
        self._check_parameters()
        self.luts_, self.lut_inputs_ = self.luts, self.lut_inputs
        rng = np.random.default_rng(draw_seed(self.random_state))
        options = {"levels": self.levels, "steps": 1, "repetition": self.repetition}
        sampler = choose("code", str(self.code), _SAMPLERS)(X, **options)
        most = np.clip(_MOST_TRIAL_CELLS // X.shape[1], _FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS)
        tried, others = np.split(rng.permutation(len(X)), [most])
        trials = Trials(X[tried], sampler, radius=self.radius, epochs=self.epochs, rng=rng)

        clusters = self.clusters or (_MOST_UNASKED if self.radius else self._count(sampler, trials))
        wirings = (self._wiring(sampler, clusters, rng) for _ in range(_WIRINGS))
        network = trials.best(self._empty(wiring, clusters) for wiring in wirings).network
        if len(others):
            for part in network.addressing.batches(X):
                network.learn(X[others[part]])
            network = trials.settle(network).network
        return network

    def _count(self, sampler: UniformSampler, trials: Trials) -> int:
        """How many clusters the rows have. A small device would blur that, so it is set aside."""
        fitting = self._wiring(sampler, 2, trials.rng)
        setting, bits = (fitting.code.bits, 0), fitting.address_bits
        counts = range(2, _MOST_UNASKED + 1)
        silhouettes = {}
        with progress.step("Trying numbers of clusters", len(counts)) as step:
            for count in counts:
                try:
                    self._wiring(sampler, count, trials.rng)
                except FitError:
                    break
                seeds = trials.rng.integers(2**31, size=_SCOUTS)
                wirings = (self._draw(sampler, setting, _SCOUT_NODES, bits, s) for s in seeds)
                best = trials.best(self._empty(wiring, count) for wiring in wirings)
                silhouettes[max(best.found, 2)] = trials.silhouette(best)
                step(1)
        most = max(silhouettes.values())
        count = max(n for n, each in silhouettes.items() if each >= most - _NEAR_TIE * abs(most))
        progress.note(f"By silhouette the rows form {count} clusters. --clusters sets the number.")
        return count

    def _wiring(
        self, sampler: UniformSampler, clusters: int, rng: np.random.Generator
    ) -> Addressing:
        size = self.tuple_size or min(_USUAL_TUPLE_SIZE, sampler.retina)
        sizes = size, self.address_bits or min(size, _USUAL_ADDRESS_BITS)
        solnn.check_depth(min(sizes))
        word = Tables(1, 1, int(clusters * self.counter_bits), int(2 * clusters))
        nodes, seed = self.nodes or self._most_nodes, int(rng.integers(2**31))
        if self.room and not (self.nodes or self.luts):
            nodes = min(nodes, max(int(_SHARE_OF_ROOM * self.room / self._node_luts(word)), 1))
        addressing, _ = self._trials([sampler], [word], nodes, seed, sizes)[0]
        # The trials hold several sets of tables at once.
        held = _COPIES * word.word_bytes
        machine().require(Tables(addressing.nodes, addressing.address_bits, word.word_bits, held))
        return addressing

    def _empty(self, addressing: Addressing, clusters: int) -> Solnn:
        """Its radius is left to the trials."""
        counts = np.zeros((*addressing.shape, clusters), np.uint16)
        return Solnn(addressing, counts, int(self.counter_bits), 1.0)
