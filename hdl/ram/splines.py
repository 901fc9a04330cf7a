"""The linear B-spline of each node of a CMAC, exactly."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from fanin.errors import InputError
from fanin.golden.ram.codes import Lattice
from fanin.hdl.fixed import Formula, Word

MOST_BITS = 20


def linear_heights(code: Lattice, widths: Sequence[int]) -> Formula:
    """``height{k}`` from each ``x{feature}``, a code of that feature's width.

    A cell is a power of two steps wide, so no height is rounded.
    """
    needed = max(sum(int(code.cell_bits[feature]) for feature, _ in box) for box in code.sides)
    if needed > MOST_BITS:
        raise InputError(
            f"The kernel's heights would have {needed} bits, and hardware takes {MOST_BITS}. Give "
            "a smaller --tuple-size or fewer --steps."
        )
    codes = {f: Word(0, 0, 2 ** widths[f] - 1) for box in code.sides for f, _ in box}

    @functools.cache
    def side(feature: int, offset: int) -> Word:
        drop, bits = int(code.step_bits[feature]), int(code.cell_bits[feature])
        last = 2**bits - 1
        within = Word(0, 0, last, 0, (codes[feature],), lambda x: (x >> drop) + offset & last)

        def fold(step: Any) -> Any:
            """Twice the distance from the middle of the step to the nearer edge."""
            return ((step ^ -(step >> bits - 1)) << 1 | 1) & last

        return Word(bits, 1, last, 0, (within,), fold)

    heights = {}
    for k, box in enumerate(code.sides):
        # A cell of one step has only its middle, where the height is 1.
        sides = [side(*pair) for pair in box if code.cell_bits[pair[0]]]
        one = Word(0, 1, 1, rule=lambda: 1, cost=0)
        heights[f"height{k}"] = functools.reduce(operator.mul, sides) if sides else one
    return Formula({f"x{feature}": word for feature, word in codes.items()}, heights)
