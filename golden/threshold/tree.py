"""Beiu's constant fan-in tree, in which each run of bits gets a g gate and an e gate."""

import functools
import math
from collections.abc import Sequence

from fanin.golden.threshold.builder import FALSE, TRUE, Builder, Digit, Literal, both, either


def against_constant(bits: Sequence[Literal], constant: int) -> list[Digit]:
    """The digits of ``bits > constant``, both unsigned and lowest first."""
    digits = [both(x) if constant >> place & 1 else either(x) for place, x in enumerate(bits)]
    # No bit under the constant's lowest zero can make a greater.
    return digits[(~constant & constant + 1).bit_length() - 1 :]


def digit_inputs(digits: Sequence[Digit]) -> int:
    """How many gate inputs a digit takes: two, or one beside a constant."""
    return 1 + any(digit.greater != FALSE and digit.at_least != TRUE for digit in digits)


def tree(builder: Builder, digits: Sequence[Digit], fan_in: int, spare_depth: int = 0) -> Literal:
    """``a > b`` in gates of at most ``fan_in`` (Δ) inputs, as shallow as that allows.

    A gate needs only one of its lowest digit's two signals, so an odd fan-in has no spare input.
    Each level of ``spare_depth`` lets more bits go straight into the lowest run's chain of gates,
    which needs no e, and so saves gates.
    """
    inputs = digit_inputs(digits)

    @functools.cache
    def capacity(depth: int) -> int:
        if depth == 1:
            return fan_in // inputs
        pairs, odd = divmod(fan_in - 1, 2)
        below = capacity(depth - 1)
        return below + max((fan_in - 1) // inputs, pairs * below + odd // inputs)

    def judge(run: Sequence[Digit], depth: int) -> Digit:
        if len(run) <= capacity(1):
            return builder.verdict(run)
        # As few subtrees as will let the rest of the run enter this gate directly.
        size, direct = capacity(depth - 1), (fan_in - 1) // inputs
        subtrees = 1
        while subtrees * size + direct < len(run):
            subtrees += 1
            direct = (fan_in + 1 - 2 * subtrees) // inputs
        handed = run[: len(run) - direct]
        judged = [judge(handed[:size], depth - 1)]
        for first in range(size, len(handed), size):
            part = handed[first : first + size]
            judged.append(part[0] if len(part) == 1 else judge(part, depth - 1))
        return builder.verdict([*judged, *run[len(handed) :]])

    depth = 1
    while capacity(depth) < len(digits):
        depth += 1
    return judge(digits, depth + spare_depth).greater


def heaviest_allowed(fan_in: int) -> int:
    """The bound on a weight, 2^(Δ/2), rounded down."""
    return math.isqrt(1 << fan_in)


@functools.cache
def safe_fan_in(fan_in: int) -> int:
    """How many of ``fan_in`` inputs a gate may use if they do not come in (g, e) pairs.

    Alternate ANDs and ORs need Fibonacci numbers as weights, which pass 2^(Δ/2) from Δ = 7.
    """
    bound, inputs, weight, following = heaviest_allowed(fan_in), 1, 1, 1
    while following <= bound and inputs < fan_in:
        inputs, weight, following = inputs + 1, following, weight + following
    return inputs
