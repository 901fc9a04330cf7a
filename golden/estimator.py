"""What the scikit-learn classifiers of this package share."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin.errors import InputError
from fanin.golden.arrays import Integers

MAX_LUTS = 100_000

# Bytes stay bytes, so that pictures do not grow eightfold. Both types convert exactly.
_FORM: dict[str, Any] = {"dtype": [np.float64, np.uint8], "order": "C"}


def check_luts(luts: object) -> None:
    if luts is not None and not (isinstance(luts, Integral) and 0 < int(luts) <= MAX_LUTS):
        raise InputError(f"luts must be a whole number from 1 to {MAX_LUTS:,}, not {luts!r}")


class VotingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """``fit`` sets ``classes_``, and a ``network_`` that gives each class a score."""

    def _training_rows(
        self, X: ArrayLike, y: ArrayLike
    ) -> tuple[NDArray[Any], NDArray[Any], Integers]:
        """The rows, the classes, and the index of each row's class."""
        rows, labels = validate_data(self, X, y, **_FORM)
        check_classification_targets(labels)
        classes, index = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"A classifier needs 2 classes or more, not 1 class: {classes[0]}")
        return rows, classes, index

    def votes(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's score. The highest wins, and the lowest class among equals."""
        check_is_fitted(self, "network_")
        scores: NDArray[np.float64] = self.network_.scores(
            validate_data(self, X, reset=False, **_FORM)
        )
        return scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.votes(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels
