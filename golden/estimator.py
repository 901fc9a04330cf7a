"""What the scikit-learn estimators of this package share."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers

# Bytes stay bytes, so that pictures do not grow eightfold. Both types convert exactly.
ROW_FORM: dict[str, Any] = {"dtype": [np.float64, np.uint8], "order": "C"}


def draw_seed(random_state: Any) -> int:
    """A seed for NumPy's generators, from whatever scikit-learn takes as a ``random_state``."""
    return int(check_random_state(random_state).randint(2**31))


def class_weights(given: Any, classes: NDArray[Any], index: Integers) -> Floats | None:
    """The weight of each class, from "balanced" or from weights by label. Others weigh 1."""
    if given is None:
        return None
    if isinstance(given, str) and given == "balanced":
        return len(index) / len(classes) / np.bincount(index)
    if not isinstance(given, Mapping):
        raise InputError(f"class_weight is balanced, or a weight for each label, not {given!r}")
    # A label that is typed is text, though the table's may be numbers.
    names = [str(int(c) if isinstance(c, float) else c) for c in classes.tolist()]
    weights = dict.fromkeys(names, 1.0)
    for label, weight in given.items():
        name = names[classes.tolist().index(label)] if label in classes.tolist() else str(label)
        if name not in weights:
            raise InputError(f"class_weight names {label!r}, and the labels are {names[:20]}")
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise InputError(f"The weight of {label!r} must be 0 or more, not {weight!r}")
        weights[name] = float(weight)
    if not any(weights.values()):
        raise InputError("Some class must have a weight above 0")
    return np.array([weight / max(weights.values()) for weight in weights.values()])


class VotingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """``fit`` sets ``classes_``, and a ``network_`` that gives each class a score."""

    def _training_rows(
        self, X: ArrayLike, y: ArrayLike, known: ArrayLike | None = None, *, reset: bool = True
    ) -> tuple[NDArray[Any], NDArray[Any], Integers]:
        """The rows, the classes (the ``known`` ones, if given), and each row's class's index."""
        rows, labels = validate_data(self, X, y, reset=reset, **ROW_FORM)
        check_classification_targets(labels)
        classes, index = np.unique(labels, return_inverse=True)
        if known is not None:
            present, classes = classes, np.unique(np.asarray(known))
            if strangers := [label for label in present.tolist() if label not in classes.tolist()]:
                raise InputError(f"The label {strangers[0]!r} is not among {classes.tolist()}")
            index = np.searchsorted(classes, present)[index]
        if len(classes) < 2:
            raise InputError(f"A classifier needs 2 classes or more, not 1 class: {classes[0]}")
        return rows, classes, index

    def _rows(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "network_")
        rows: NDArray[Any] = validate_data(self, X, reset=False, **ROW_FORM)
        return rows

    def votes(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's score. The highest wins, and the lowest class among equals."""
        rows = self._rows(X)
        scores: NDArray[np.float64] = self.network_.scores(rows)
        return scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.votes(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels
