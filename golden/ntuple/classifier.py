"""The scikit-learn estimator of kind ``lut``."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin.errors import InputError
from fanin.golden.ntuple import augment, training
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.quantiser import Quantiser

MAX_LUTS = 100_000

# Bytes stay bytes, so that pictures do not grow eightfold. Both types convert exactly.
_FORM: dict[str, Any] = {"dtype": [np.float64, np.uint8], "order": "C"}


class LutClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Threshold comparisons address N-tuple RAM nodes, whose votes are counted by class.

    Parameters
    ----------
    luts : int or None
        The most LUTs that the whole core may take. None picks a size from the table's.
    room : int
        The most that ``luts=None`` may pick.
    tuple_size : 4 or 6
        Inputs to a node (N), which is the size of the target's LUT.
    effort : "low", "normal" or "high"
    image : (height, width) or None
        Rows are pictures, so training may shift and turn them slightly.
    random_state : int, RandomState or None

    Attributes
    ----------
    network_ : LutNetwork
    quantisers_ : tuple of Quantiser, one for each feature
    luts_ : int, the budget that was used
    """

    def __init__(
        self,
        *,
        luts: int | None = None,
        room: int = MAX_LUTS,
        tuple_size: int = 4,
        effort: str = "normal",
        image: tuple[int, int] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.luts = luts
        self.room = room
        self.tuple_size = tuple_size
        self.effort = effort
        self.image = image
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, **_FORM)
        check_classification_targets(labels)
        self._check_parameters(rows.shape[1])
        classes, index = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"A classifier needs 2 classes or more, not 1 class: {classes[0]}")

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        costs = CostTable(self.tuple_size)
        quantisers = tuple(Quantiser.fit(np.ascontiguousarray(column)) for column in rows.T)
        candidates = Candidates.choose(rows, quantisers, costs)
        suggested = training.suggested_luts(len(rows), len(classes), candidates, costs)
        luts = self.luts or min(suggested, self.room)
        if self.image is None:
            vary = augment.noise(rows, index, rng)
        else:
            vary = augment.warps(rows, self.image, rng)
        self.network_ = training.train(
            index,
            vary,
            candidates,
            luts=int(luts),
            costs=costs,
            effort=training.EFFORTS[self.effort],
            rng=rng,
        )
        self.classes_, self.quantisers_, self.luts_ = classes, quantisers, luts
        return self

    def votes(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's score: how many of its nodes fire."""
        check_is_fitted(self, "network_")
        return self.network_.scores(validate_data(self, X, reset=False, **_FORM))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.votes(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The softmax of the votes that training fitted."""
        votes = self.votes(X)
        alpha = training.sharpness(*self.network_.wiring.shape[1:])
        weights: NDArray[np.float64] = np.exp(alpha * (votes - votes.max(axis=1, keepdims=True)))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _check_parameters(self, features: int) -> None:
        luts = self.luts
        if luts is not None and not (isinstance(luts, Integral) and 0 < luts <= MAX_LUTS):
            raise InputError(f"luts must be a whole number from 1 to {MAX_LUTS:,}, not {luts!r}")
        if self.effort not in training.EFFORTS:
            raise InputError(f"effort must be low, normal or high, not {self.effort!r}")
        if self.image is not None:
            if np.shape(self.image) != (2,):
                raise InputError(f"image must be (height, width), not {self.image!r}")
            height, width = self.image
            if height < 1 or height * width != features:
                raise InputError(
                    f"A picture of {height}x{width} has {height * width} pixels, "
                    f"but the rows have {features} features"
                )
