"""The scikit-learn estimator of kind ``wisard``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError
from fanin.golden.estimator import VotingClassifier
from fanin.golden.options import check_whole
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.estimator import RamEstimator
from fanin.golden.ram.room import Tables
from fanin.golden.ram.wisard import MAX_COUNTER_BITS, Wisard, check_bleaching

_COUNTER_BITS = (1, 3, 6)
# Each further bit in a counter must remove this share of the errors to be worth its logic.
_PRICE_OF_A_BIT = 0.04


@dataclass(kw_only=True, eq=False, repr=False)
class WisardClassifier(VotingClassifier, RamEstimator):
    """A WiSARD: each node counts how often each class has had each address.

    It has the parameters of :class:`RamEstimator`, and these.

    Parameters
    ----------
    counter_bits : 1 to 16, or None
        1 gives binary nodes. None tries 1, 3 and 6.
    bleaching : "auto", "off", an int or rising ints
        A node votes if its count reaches the first threshold, and later ones break ties. "auto"
        tries b, 2b and 4b for each power of two b. "off" sums the counts, as equation 35 does.

    Attributes
    ----------
    network_ : Wisard
    """

    counter_bits: int | None = None
    bleaching: str | int | Sequence[int] = "auto"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, self.classes_, index = self._training_rows(X, y)
        self.network_, _ = self._start(rows, index, more_to_come=False)
        self.network_.learn(rows, index)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. The first call names all the ``classes``, if its rows lack any."""
        first = not hasattr(self, "network_")
        if not first and classes is not None and set(np.ravel(classes)) != set(self.classes_):
            raise InputError(f"The classes are {self.classes_.tolist()}, and cannot change")
        known = classes if first else self.classes_
        rows, self.classes_, index = self._training_rows(X, y, known, reset=first)
        if first:
            self.network_, _ = self._start(rows, index, more_to_come=True)
        self.network_.learn(rows, index)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's share of the scores, or equal shares where nothing was addressed.

        For binary nodes, and with bleaching off, this is equation 35.
        """
        return _shares(self.votes(X))

    def frequencies(self, X: ArrayLike) -> NDArray[np.float64]:
        """The class probabilities of equation 35, from the counts as they are before bleaching."""
        rows = self._rows(X)
        return _shares(replace(self.network_, bleaching=()).respond(rows))

    @property
    def _thresholds(self) -> tuple[int, ...] | None:
        """None if they are to be chosen."""
        if isinstance(self.bleaching, str) and self.bleaching in ("auto", "off"):
            return None if self.bleaching == "auto" else ()
        given = list(np.ravel(np.array(self.bleaching, object)))
        if not (given and all(isinstance(value, Integral) for value in given)):
            raise InputError(
                f"bleaching must be auto, off or whole thresholds, not {self.bleaching!r}"
            )
        return tuple(map(int, given))

    def _words(self) -> list[Tables]:
        check_whole("counter_bits", self.counter_bits, 1, MAX_COUNTER_BITS, optional=True)
        needed = max(self._thresholds or (1,)).bit_length()
        usual = [bits for bits in _COUNTER_BITS if bits >= needed] or [needed]
        sizes = [int(self.counter_bits)] if self.counter_bits else usual
        check_bleaching(self._thresholds or (), min(sizes[0], MAX_COUNTER_BITS))
        classes = len(self.classes_)
        return [Tables(1, 1, classes * bits, 2 * classes) for bits in sizes]

    def _node_luts(self, word: Tables) -> int:
        return 70 + 6 * word.word_bits

    def _empty(self, addressing: Addressing, word: Tables, X: Any, y: Any) -> Wisard:
        classes = len(self.classes_)
        counts = np.zeros((*addressing.shape, classes), np.uint16)
        return Wisard(addressing, counts, word.word_bits // classes, self._thresholds or ())

    def _readings(self, network: Wisard) -> list[Wisard]:
        if self._thresholds is not None or network.counter_bits == 1:
            return [network]
        powers = tuple(2**bit for bit in range(network.counter_bits))
        return [replace(network, bleaching=powers[at : at + 3]) for at in range(len(powers))]

    def _loss(self, network: Wisard, X: NDArray[Any], y: NDArray[Any]) -> float:
        errors = int((network.respond(X).argmax(axis=1) != y).sum())
        return (errors + 1) * (1 + _PRICE_OF_A_BIT * network.counter_bits)


def _shares(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    scores[~scores.any(axis=1)] = 1
    shares: NDArray[np.float64] = scores / scores.sum(axis=1, keepdims=True)
    return shares
