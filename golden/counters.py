"""Which counters add up columns of bits in the fewest LUTs.

Bits stand in columns by weight. A counter takes up to one LUT's worth of bits from the lowest
unfinished column and the next, and puts back their sum, at one LUT for each bit of the sum. Both
the hardware and a trainer's table of costs follow this plan.
"""

import functools
import itertools

#: How many bits a counter takes from the lowest unfinished column, and from the next.
Counter = tuple[int, int]


def sum_width(counter: Counter, columns: int) -> int:
    # The count cannot overflow its last column, so carries out of that are never built.
    return min((counter[0] + 2 * counter[1]).bit_length(), columns)


def next_counter(heights: tuple[int, ...], lut_inputs: int) -> Counter:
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
            width, after = sum_width(counter, len(heights)), _after(heights, counter)
            options.append((width + _cheapest(after, lut_inputs)[0], -counter[0], counter))
    luts, _, counter = min(options)
    return luts, counter


def _after(heights: tuple[int, ...], counter: Counter) -> tuple[int, ...]:
    width = sum_width(counter, len(heights))
    taken = itertools.chain(counter, itertools.repeat(0))
    return tuple(height - next(taken) + (column < width) for column, height in enumerate(heights))


@functools.cache
def count_luts(bits: int, lut_inputs: int) -> int:
    """The LUTs that count how many of ``bits`` are 1."""
    luts, heights = 0, (bits, *[0] * (bits.bit_length() - 1))
    while heights:
        if heights[0] <= 1:
            heights = heights[1:]
        else:
            counter = next_counter(heights, lut_inputs)
            luts, heights = luts + sum_width(counter, len(heights)), _after(heights, counter)
    return luts
