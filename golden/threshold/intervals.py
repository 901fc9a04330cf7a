"""F_{n,m}: functions of an n-bit number, given by their m groups of ones (propositions 4 and 5)."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fanin.errors import InputError
from fanin.golden.threshold.builder import Builder, Literal
from fanin.golden.threshold.comparison import bounded_tree, check_bits, check_fan_in
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.tree import against_constant

#: The first and the last number of each group of ones, in order, with gaps between them.
Groups = tuple[tuple[int, int], ...]

MAX_FUNCTIONS = 256
#: The most bits in all the ends of all the groups, which is about four times the gates.
MAX_END_BITS = 2**17


def merged(intervals: Iterable[tuple[int, int]]) -> Groups:
    """The groups that closed ``intervals`` cover, which may overlap and come in any order."""
    groups: list[tuple[int, int]] = []
    for first, last in sorted(intervals):
        if first > last:
            raise InputError(f"An interval runs from its lower end, not from {first} to {last}")
        if groups and first <= groups[-1][1] + 1:
            groups[-1] = groups[-1][0], max(groups[-1][1], last)
        else:
            groups.append((first, last))
    return tuple(groups)


def groups_of_ones(table: ArrayLike) -> Groups:
    """The groups of a truth table, whose entry ``x`` is the function's value at ``x``."""
    edges = np.flatnonzero(np.diff(np.asarray(table, bool), prepend=False, append=False)).tolist()
    return tuple((first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=True))


def check_functions(bits: int, functions: Sequence[Groups]) -> None:
    check_bits(bits)
    if not 1 <= len(functions) <= MAX_FUNCTIONS:
        raise InputError(f"There must be 1 to {MAX_FUNCTIONS} functions, not {len(functions)}")
    count = sum(map(len, functions))
    if 2 * count * bits > MAX_END_BITS:
        raise InputError(
            f"Functions of {bits} bits may have {MAX_END_BITS // (2 * bits):,} groups of ones in "
            f"all, not {count:,}"
        )
    for groups in functions:
        if merged(groups) != groups:
            raise InputError("Groups of ones must be in order, with a gap after each")
        for end in (groups[0][0], groups[-1][1]) if groups else ():
            if not 0 <= end < 1 << bits:
                raise InputError(f"An interval must fit in {bits} unsigned bits, unlike {end}")


def edges(bits: int, functions: Sequence[Groups]) -> list[int]:
    """Each number after which some function changes, and so one for each comparison."""
    ends = {end for groups in functions for first, last in groups for end in (first - 1, last)}
    return sorted(ends - {-1, (1 << bits) - 1})


def add_functions(
    builder: Builder, x: Sequence[Literal], functions: Sequence[Groups], fan_in: int
) -> list[Literal]:
    """Each function of ``x``, on one layer of comparisons that they all share.

    Within a group, the comparison at its start is 1 and the one at its end is 0. Elsewhere they
    agree. So weights of +1 and −1 in turn find the groups: Beiu's alternate addition.
    """
    builder.stage = "comparisons"
    above = {-1: 1, (1 << len(x)) - 1: 0}
    for edge in edges(len(x), functions):
        above[edge] = bounded_tree(builder, against_constant(x, edge), fan_in)
    builder.stage = "groups"
    outputs = []
    for groups in functions:
        terms = [t for first, last in groups for t in ((above[first - 1], 1), (above[last], -1))]
        step = fan_in - fan_in % 2
        sums = [builder.gate(terms[at : at + step], 1) for at in range(0, len(terms), step)]
        outputs.append(builder.any_of(sums, fan_in))
    return outputs


def interval_network(*, bits: int, functions: Sequence[Groups], fan_in: int) -> ThresholdNetwork:
    """The network on the bits of an unsigned number, lowest first, with an output a function."""
    check_functions(bits, functions)
    check_fan_in(fan_in)
    builder = Builder(bits)
    return builder.finish(add_functions(builder, builder.inputs, functions, fan_in))
