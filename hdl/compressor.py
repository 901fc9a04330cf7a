"""Counting ones with a compressor tree.

Bits stand in columns by weight. A counter takes up to one LUT's worth of bits from the lowest
unfinished column and its neighbours, and puts back their sum, at one LUT for each bit of the sum.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from fanin.errors import InputError
from fanin.hdl.circuit import ZERO, Circuit, Net, address_bits
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan

#: How many bits a counter takes from the lowest unfinished column, and from the next.
Counter = tuple[int, int]


def count_ones(circuit: Circuit, bits: Sequence[Net]) -> list[Net]:
    """How many of ``bits`` are 1, in ``len(bits).bit_length()`` bits, lowest first."""
    return weighted_sum(circuit, [(bit, 1) for bit in bits], len(bits))


def weighted_sum(circuit: Circuit, terms: Sequence[tuple[Net, int]], most: int) -> list[Net]:
    """The sum of the weights of the bits that are 1, which must never be over ``most``."""
    varying = [(bit, weight) for bit, weight in terms if bit != ZERO]
    # Each bit goes with the level at which it is ready, so that early ones are taken first.
    columns = [
        [(0, bit) for bit, weight in varying if weight >> place & 1]
        for place in range(min(most, sum(weight for _, weight in varying)).bit_length())
    ]
    total: list[Net] = []
    while columns:
        if len(columns[0]) <= 1:
            total += [net for _, net in columns.pop(0)] or [ZERO]
            continue
        counter = _next_counter(tuple(map(len, columns)), circuit.lut_inputs)
        taken: list[tuple[int, Net]] = []
        for column, count in zip(columns, counter, strict=False):
            column.sort()
            taken += column[:count]
            del column[:count]
        sums = np.repeat([1, 2], counter) @ address_bits(len(taken))
        ready, inputs = 1 + max(taken)[0], [net for _, net in taken]
        for weight in range(_sum_width(counter, len(columns))):
            columns[weight].append((ready, circuit.lookup(inputs, sums >> weight & 1)))
    return total + [ZERO] * (most.bit_length() - len(total))


def _sum_width(counter: Counter, columns: int) -> int:
    # The count cannot overflow its last column, so carries out of that are never built.
    return min((counter[0] + 2 * counter[1]).bit_length(), columns)


def _next_counter(heights: tuple[int, ...], lut_inputs: int) -> Counter:
    if max(heights) > 3 * lut_inputs:
        # Far from the end, take the counter that removes the most bits for each LUT.
        return min(heights[0], lut_inputs if lut_inputs >= 6 else 3), 0
    return _cheapest(heights, lut_inputs)[1]


@functools.cache
def _cheapest(heights: tuple[int, ...], lut_inputs: int) -> tuple[int, Counter]:
    """The fewest LUTs that leave one bit in each column, and the first counter on the way."""
    if not heights:
        return 0, (0, 0)
    if heights[0] <= 1:
        return _cheapest(heights[1:], lut_inputs)[0], (0, 0)
    options = []
    above = heights[1] if len(heights) > 1 else 0
    for counter in itertools.product(range(2, heights[0] + 1), range(min(above, 2) + 1)):
        if sum(counter) <= lut_inputs and counter[0] >= min(heights[0], 3):
            width = _sum_width(counter, len(heights))
            after = tuple(
                height - taken + (column < width)
                for column, (height, taken) in enumerate(
                    zip(heights, itertools.chain(counter, itertools.repeat(0)), strict=False)
                )
            )
            options.append((width + _cheapest(after, lut_inputs)[0], -counter[0], counter))
    luts, _, counter = min(options)
    return luts, counter


class CompressorTree(Pipeline):
    """How many of ``count`` bits are 1: about ``count`` 6-input LUTs, or twice as many of 4."""

    def __init__(self, *, count: int, lut_inputs: int = 4, logic_depth: int = LOGIC_DEPTH) -> None:
        if count < 1:
            raise InputError(f"CompressorTree needs at least 1 bit, not {count}")
        circuit = Circuit(input_bits=count, lut_inputs=lut_inputs)
        super().__init__(
            Plan(circuit, count_ones(circuit, circuit.inputs), {}, logic_depth),
            input_shape=count,
            output_shape=count.bit_length(),
        )
