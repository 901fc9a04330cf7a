"""External kernels: how much a node counts, by where the input lies in its cell (section 2.4)."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Floats
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.codes import Lattice


def _b_spline(degree: int, position: Floats | float) -> Any:
    """By the formula of truncated powers, on knots that divide the cell evenly."""
    return sum(
        (-1) ** knot
        * math.comb(degree + 1, knot)
        * np.maximum((degree + 1) * position - knot, 0) ** degree
        for knot in range(degree + 2)
    )


def _spline(degree: int, position: Floats) -> Floats:
    # The near half keeps its precision where the terms of the far half would cancel.
    near = np.minimum(position, 1 - position)
    heights: Floats = _b_spline(degree, near) / _b_spline(degree, 0.5)
    return heights


def _gaussian(position: Floats) -> Floats:
    """Cut off at the cell's edge, which is two standard deviations from its centre."""
    return np.exp(-8 * (position - 0.5) ** 2)


#: Each goes from a position in the cell, 0 to 1, to a height that is 1 at the centre.
KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": _gaussian,
    "linear": functools.partial(_spline, 1),
    "quadratic": functools.partial(_spline, 2),
    "cubic": functools.partial(_spline, 3),
}


def heights(addressing: Addressing, kernel: str | None, X: NDArray[Any]) -> Floats:
    """φ, as nodes × rows: the product of the kernel along each side of the node's box."""
    product = np.ones((addressing.nodes, len(X)))
    if kernel is None:
        return product
    code = addressing.code
    assert isinstance(code, Lattice)
    widths = 2**code.cell_bits
    within = (code.steps(X, addressing.quantisers) % widths[:, None]).astype(np.intp)
    # An input stands for the middle of its lattice step.
    shapes = {w: np.tile(KERNELS[kernel]((np.arange(w) + 0.5) / w), 2) for w in set(widths)}
    for node, sides in zip(product, code.sides, strict=True):
        for feature, offset in sides:
            node *= shapes[widths[feature]][offset:][within[feature]]
    return product
