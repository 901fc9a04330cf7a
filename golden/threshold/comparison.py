"""COMPARISON, ``a > b``, as Beiu's tree and as the circuits that it is measured against."""

import functools
import itertools
from collections.abc import Callable, Sequence
from numbers import Integral

from fanin.errors import InputError, choose
from fanin.golden.threshold.builder import FALSE, Builder, Digit, Literal, either
from fanin.golden.threshold.lookahead import lookahead
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.tree import against_constant, digit_inputs, safe_fan_in, tree

MAX_BITS = 1024
MIN_FAN_IN = 3
#: One gate of this fan-in compares the widest operands.
MAX_FAN_IN = 2 * MAX_BITS


def check_fan_in(fan_in: int) -> None:
    if not (isinstance(fan_in, Integral) and MIN_FAN_IN <= fan_in <= MAX_FAN_IN):
        raise InputError(
            f"A tree needs a fan-in of at least {MIN_FAN_IN} and at most {MAX_FAN_IN:,}, "
            f"not {fan_in!r}"
        )


def check_bits(bits: int) -> None:
    if not 1 <= bits <= MAX_BITS:
        raise InputError(f"A number has at least 1 bit and at most {MAX_BITS:,}, not {bits}")


def number_range(bits: int, signed: bool) -> tuple[int, int]:
    """The least and the greatest number of this many bits."""
    least = -(1 << bits - 1) if signed else 0
    return least, least + (1 << bits) - 1


def bounded_tree(
    builder: Builder, digits: Sequence[Digit], fan_in: int, spare_depth: int = 0
) -> Literal:
    """Beiu's tree, with every weight within 2^(Δ/2)."""
    paired = digit_inputs(digits) == 2
    return tree(builder, digits, fan_in if paired else safe_fan_in(fan_in), spare_depth)


def at_least(builder: Builder, bits: Sequence[Literal], constant: int, fan_in: int) -> Literal:
    """Unsigned ``bits >= constant``. One spare level makes the usual widths as small as can be."""
    if not 0 < constant < 1 << len(bits):
        return int(constant <= 0)
    return bounded_tree(builder, against_constant(bits, constant - 1), fan_in, spare_depth=1)


def feature_tests(
    builder: Builder,
    widths: Sequence[int],
    sources: Sequence[int],
    cuts: Sequence[int],
    fan_in: int,
) -> list[Literal]:
    """Whether field ``sources[t]`` is at least ``cuts[t]``, where the inputs are the fields."""
    starts = list(itertools.accumulate(widths, initial=0))
    return [
        at_least(builder, builder.inputs[starts[source] : starts[source + 1]], cut, fan_in)
        for source, cut in zip(sources, cuts, strict=True)
    ]


@functools.lru_cache(maxsize=4096)
def threshold_test(*, bits: int, constant: int, fan_in: int) -> ThresholdNetwork:
    """:func:`at_least` as a network of its own."""
    builder = Builder(bits)
    return builder.finish([at_least(builder, builder.inputs, constant, fan_in)])


def _boolean(builder: Builder, digits: Sequence[Digit], fan_in: int) -> Literal:
    """ANDs and ORs alone: a Δ-ary tree of Beiu's f_Δ, written out as its sum of products."""
    level = [builder.verdict([digit])[:2] for digit in digits]
    while len(level) > 1:
        merged = []
        for first in range(0, len(level), fan_in):
            g, e = zip(*level[first : first + fan_in], strict=True)
            terms = (builder.all_of([g[j], *e[j + 1 :]], fan_in) for j in range(len(g)))
            merged.append((builder.any_of(terms, fan_in), builder.all_of(e, fan_in)))
        level = merged
    return level[0][0] if level else FALSE


def _ripple(builder: Builder, digits: Sequence[Digit]) -> Literal:
    """A majority gate for each bit, which passes the verdict so far to the next."""
    verdict = FALSE
    for digit in digits:
        verdict = builder.judge([either(verdict), digit], strict=True)
    return verdict


def logarithmic_fan_in(bits: int) -> int:
    return max((bits - 1).bit_length(), MIN_FAN_IN)


#: Circuits whose gates have at most the fan-in that they are given.
BOUNDED: dict[str, Callable[[Builder, Sequence[Digit], int], Literal]] = {
    "tree": bounded_tree,
    "lookahead": lookahead,
    "boolean": _boolean,
}
#: Circuits whose fan-in follows from the operands' bits, which is what they are given.
BASELINES: dict[str, Callable[[Builder, Sequence[Digit], int], Literal]] = {
    "wide": lambda builder, digits, bits: builder.judge(digits, strict=True),
    "ripple": lambda builder, digits, bits: _ripple(builder, digits),
    "log": lambda builder, digits, bits: bounded_tree(builder, digits, logarithmic_fan_in(bits)),
    # Siu, Roychowdhury and Kailath's depth 3 is the sum of products over all the bits at once.
    "srk": lambda builder, digits, bits: _boolean(builder, digits, bits),
}


def check_comparison(bits: int, signed: bool, constant: int | None) -> None:
    check_bits(bits)
    least, most = number_range(bits, signed)
    if constant is not None and not least <= constant <= most:
        sign = "signed" if signed else "unsigned"
        raise InputError(f"The constant must fit in {bits} {sign} bits, not {constant}")


@functools.lru_cache(maxsize=256)
def comparison(
    *,
    bits: int,
    fan_in: int | None = None,
    circuit: str = "tree",
    signed: bool = False,
    constant: int | None = None,
) -> ThresholdNetwork:
    """The network for ``a > b``. A baseline takes no ``fan_in``.

    Its inputs are the bits of ``a``, lowest first, then those of ``b`` unless that is a
    ``constant``. Signed numbers are in two's complement.
    """
    build = choose("circuit", circuit, BOUNDED | BASELINES)
    check_comparison(bits, signed, constant)
    if (circuit in BASELINES) != (fan_in is None):
        needs = "sets its own fan-in" if fan_in is not None else "needs a fan-in"
        raise InputError(f"The circuit {circuit!r} {needs}, and was given {fan_in}")
    if fan_in is not None:
        check_fan_in(fan_in)
    builder = Builder(2 * bits if constant is None else bits)
    # Two's complement with its top bit inverted is in the order of unsigned numbers.
    literals = [x ^ (signed and at % bits == bits - 1) for at, x in enumerate(builder.inputs)]
    a, b = literals[:bits], literals[bits:]
    if constant is None:
        digits = [Digit(x, y ^ 1, raw=True) for x, y in zip(a, b, strict=True)]
    else:
        digits = against_constant(a, constant - number_range(bits, signed)[0])
    return builder.finish([build(builder, digits, fan_in or bits)])
