"""The first layer of a classifier: comparison ``t`` is ``x[features[t]] >= thresholds[t]``."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers


def check_comparisons(features: Integers, thresholds: Floats) -> None:
    if not (features.size and features.shape == thresholds.shape):
        raise InputError("A network needs comparisons, with one feature for each threshold")
    if features.min() < 0 or not np.isfinite(thresholds).all():
        raise InputError("Features are numbered from 0, and thresholds are finite")


def check_rows(X: NDArray[Any], features: Integers) -> None:
    if X.ndim != 2 or X.shape[1] <= features.max():
        raise InputError(f"Rows need {features.max() + 1} features, not shape {X.shape}")


@njit(cache=True, nogil=True, inline="always")
def compare_rows(
    X: NDArray[Any], features: Integers, thresholds: Floats, reached: NDArray[np.uint8]
) -> None:
    """Fill ``reached``, as comparisons × rows, so that later loops vectorise across rows."""
    for row in range(len(X)):
        x = X[row]
        for t in range(len(thresholds)):
            reached[t, row] = np.float64(x[np.uint64(features[t])]) >= thresholds[t]
