"""Counting ones with a compressor tree."""

from collections.abc import Sequence

import numpy as np

from fanin.errors import InputError
from fanin.golden.counters import next_counter, sum_width
from fanin.hdl.circuit import ZERO, Circuit, Net, address_bits
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan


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
        counter = next_counter(tuple(map(len, columns)), circuit.lut_inputs)
        taken: list[tuple[int, Net]] = []
        for column, count in zip(columns, counter, strict=False):
            column.sort()
            taken += column[:count]
            del column[:count]
        sums = np.repeat([1, 2], counter) @ address_bits(len(taken))
        ready, inputs = 1 + max(taken)[0], [net for _, net in taken]
        for weight in range(sum_width(counter, len(columns))):
            columns[weight].append((ready, circuit.lookup(inputs, sums >> weight & 1)))
    return total + [ZERO] * (most.bit_length() - len(total))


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
