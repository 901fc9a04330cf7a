"""Runs of a self-organising network's learning rule, judged with no labels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import silhouette_score

from fanin.golden.ram.sampling import UniformSampler
from fanin.golden.ram.solnn import Solnn

# Radii are tried from the top down, at these quantiles of the distances between rows.
_RUNGS = (0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0.02, 0)
_FULL_RUNGS = 3
_PAIRS = 2000


@dataclass(frozen=True, eq=False)
class Outcome:
    """``labels`` number the clusters that have rows. ``tightness`` is Caliński and Harabasz's."""

    network: Solnn
    labels: NDArray[np.intp]
    tightness: float

    @property
    def found(self) -> int:
        return int(self.labels.max()) + 1


class Trials:
    """Rows are judged as the retina sees them, by the height of each feature's thermometer.

    With no ``radius`` several are tried, and to put more discriminators to use comes first.
    """

    def __init__(
        self,
        rows: NDArray[Any],
        sampler: UniformSampler,
        *,
        radius: float | None,
        epochs: int,
        rng: np.random.Generator,
    ) -> None:
        self.rng = rng
        self._rows, self._epochs, self._radius = rows, epochs, radius
        self._heights = sampler.heights(rows)
        self._squares = (self._heights**2).sum()
        self._radii = [float(radius)] if radius else self._ladder(sampler.retina)

    def best(self, empties: Iterable[Solnn]) -> Outcome:
        return max((each for empty in empties for each in self._descend(empty)), key=self._merit)

    def settle(self, network: Solnn) -> Outcome:
        """Teach ``network`` for some epochs, and give the best that it was at the end of one."""
        addresses = network.addressing.addresses(self._rows)
        learns = np.ones(len(self._rows), bool)

        def epoch() -> Outcome:
            network.compete(addresses.take(self.rng.permutation(len(learns)), axis=1), learns)
            winners = network.compete(addresses, ~learns).argmax(axis=1)
            labels = np.unique(winners, return_inverse=True)[1]
            return Outcome(network.copy(), labels, self._tightness(labels))

        return max((epoch() for _ in range(self._epochs)), key=self._merit)

    def silhouette(self, outcome: Outcome) -> float:
        if not 1 < outcome.found < len(self._rows):
            return -1
        return float(silhouette_score(self._heights, outcome.labels))

    def _ladder(self, retina: int) -> list[float]:
        """From the largest down, in three figures so that one can be typed back."""
        one, other = self._heights[self.rng.integers(len(self._rows), size=(2, _PAIRS))]
        distances = np.maximum(np.abs(one - other).sum(axis=1), 0.5) / retina
        return sorted({float(f"{r:.3g}") for r in np.quantile(distances, _RUNGS)}, reverse=True)

    def _descend(self, empty: Solnn) -> Iterator[Outcome]:
        """Each radius in turn, until a few have put every discriminator to use."""
        full = 0
        for radius in self._radii:
            outcome = self.settle(replace(empty.copy(), radius=radius))
            yield outcome
            full += outcome.found == empty.clusters
            if full == _FULL_RUNGS:
                return

    def _merit(self, outcome: Outcome) -> tuple[float, ...]:
        """Of radii that do equally well, the largest leaves the fewest rows outside."""
        return 0 if self._radius else outcome.found, outcome.tightness, outcome.network.radius

    def _tightness(self, labels: NDArray[np.intp]) -> float:
        """The variance between clusters over that within. Sums of heights are exact."""
        members = labels == np.arange(labels.max() + 1)[:, None]
        sums = members @ self._heights
        explained = math.fsum((sums**2).sum(axis=1) / members.sum(axis=1))
        between = explained - (sums.sum(axis=0) ** 2).sum() / len(labels)
        within = self._squares - explained
        if len(sums) == 1 or within <= 0:
            return 0 if len(sums) == 1 else math.inf
        return float(between / (len(sums) - 1) / within * (len(labels) - len(sums)))
