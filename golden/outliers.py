"""The range of a feature, for models that would spend all their resolution on a stray value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TAIL = 0.01
_FAR = 3


def usual_range(column: NDArray[Any]) -> tuple[float, float]:
    """Its least and greatest values, but for an end that is far from the middle 98% of them.

    Far is over three widths of that middle, and such an end is brought in to one width.
    """
    least, most = float(column.min()), float(column.max())
    low = float(np.quantile(column, _TAIL, method="higher"))
    high = float(np.quantile(column, 1 - _TAIL, method="lower"))
    if (width := high - low) <= 0:
        return least, most
    return (
        low - width if least < low - _FAR * width else least,
        high + width if most > high + _FAR * width else most,
    )
