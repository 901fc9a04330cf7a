"""What a folded perceptron keeps in its memories: a word of weights for each cycle of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fanin.golden.arrays import Integers
from fanin.hdl.fixed import Formula, Word, total
from fanin.hdl.mlp.network import FixedNetwork
from fanin.hdl.sigmoid import SigmoidTable

#: Cycles from the reading of a word of weights to the multiplying of it.
FETCH_CYCLES = 4

#: A weight is in base 4, with these digits, and with their negatives in the top place. So a row of
#: a multiplier is one four-input LUT a bit, and there are half as many rows as bits.
_DIGITS = (0, 1, 2, -1)


def _digits(weights: Integers, places: int) -> Integers:
    """The code of each digit on a new last axis, which is its index in :data:`_DIGITS`."""
    codes = []
    for _ in range(places - 1):
        codes.append(weights % 4)
        weights = (weights - np.take(_DIGITS, codes[-1])) // 4
    return np.stack([*codes, -weights % 4], axis=-1)


def _row(operand: Word, digit: Word, *, negated: bool) -> Word:
    """A digit times ``operand``. Where that is negative, it is given as a complement."""
    ones = 2 * operand.high + 1

    def rule(value: Any, code: Any) -> Any:
        multiples = [-each if negated else each for each in _DIGITS]
        result = 0
        for at, multiple in enumerate(multiples[1:], 1):
            term = value << abs(multiple) - 1
            result |= (term ^ ones if multiple < 0 else term) & (code == at).replicate(
                len(value) + 1
            )
        return result

    return Word(0, 0, ones, 0.0, (operand, digit), rule)


@dataclass(frozen=True, eq=False)
class Unit:
    """``weights`` are steps × multipliers, for the words of activations from ``start`` on.

    ``layer`` counts from 1. A unit of layer 0 only passes time.
    """

    weights: Integers
    layer: int = 0
    bias: int = 0
    start: int = 0


class Program:
    """``macs`` multipliers work on neighbouring inputs of one unit, and one unit follows another.

    A unit past the first layer skips the words at either end in which it has no weight.
    """

    def __init__(self, fixed: FixedNetwork, macs: int) -> None:
        self.fixed, self.macs = fixed, macs
        layers = fixed.layers
        self.operand_bits = max(layer.inputs.bits for layer in layers)
        low = min(int(layer.weights.min()) for layer in layers)
        high = max(int(layer.weights.max()) for layer in layers)
        self.places = 1
        while (
            not -(7 * 4 ** (self.places - 1) // 3) <= low <= high <= 5 * 4 ** (self.places - 1) // 3
        ):
            self.places += 1
        least = min(int(layer.low.min()) for layer in layers)
        most = max(int(layer.high.max()) for layer in layers)
        #: Sums are signed. They may wrap on the way, but never at the end.
        self.sum_bits = max(
            max(most, -least - 1, 1).bit_length() + 1, *(layer.shift + 1 for layer in layers)
        )
        #: The words of activations that each layer reads.
        self.words = [-(-len(layer.weights) // macs) for layer in layers]

    @cached_property
    def dot(self) -> Formula:
        """The sum of products, from ``operand{lane}`` and ``digit{lane}_{place}``."""
        inputs, sums = {}, []
        for lane in range(self.macs):
            inputs[f"operand{lane}"] = Word(0, 0, (1 << self.operand_bits) - 1)
        for place in range(self.places):
            rows = []
            for lane in range(self.macs):
                inputs[f"digit{lane}_{place}"] = digit = Word(0, 0, 3)
                rows.append(_row(inputs[f"operand{lane}"], digit, negated=place == self.places - 1))
            sums.append(total(rows).shifted(2 * place))
        return Formula(inputs, {"sum": total(sums)})

    @property
    def activation_cycles(self) -> int:
        return SigmoidTable.latency if self.fixed.layers[0].squashing else 1

    @property
    def sum_cycles(self) -> int:
        """From the reading of a unit's last word of weights to its sum."""
        return FETCH_CYCLES + self.dot.latency(1) + 1

    @cached_property
    def units(self) -> list[Unit]:
        return list(self._units())

    def _units(self) -> Iterator[Unit]:
        def nothing(steps: int, layer: int = 0) -> Unit:
            return Unit(np.zeros((steps, self.macs), np.int64), layer)

        # An idle core stands on the first step, which therefore must not end a unit.
        yield nothing(2)
        for at, layer in enumerate(self.fixed.layers):
            spare = -len(layer.weights) % self.macs
            padded = np.pad(layer.weights, [(0, spare), (0, 0)]).T
            for weights, bias in zip(padded, layer.biases.tolist(), strict=True):
                words = weights.reshape(-1, self.macs)
                used = np.flatnonzero(words.any(axis=1) | (at == 0)).tolist() or [0]
                start = sum(self.words[1:at]) + used[0]
                yield Unit(words[used[0] : used[-1] + 1], at + 1, bias, start)
            if at + 1 < len(self.fixed.layers):
                # These fill the layer's last word, and then wait until it has been written.
                yield from [nothing(1, at + 1)] * (-len(layer.biases) % self.macs)
                yield nothing(self.sum_cycles + self.activation_cycles)

    @cached_property
    def steps(self) -> int:
        return sum(len(unit.weights) for unit in self.units)

    @property
    def latency(self) -> int:
        return self.steps + self.sum_cycles + 2

    @property
    def start_bits(self) -> int:
        return max(sum(self.words[1:]) - 1, 0).bit_length()

    @property
    def layer_bits(self) -> int:
        return len(self.fixed.layers).bit_length()

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """The words and the bits of each memory."""
        shapes = {
            "weights": (self.steps + FETCH_CYCLES, 2 * self.places * self.macs + 1),
            "starts": (len(self.units) + 1, self.start_bits + 1),
            "biases": (len(self.units) + 1, self.sum_bits + self.layer_bits),
        }
        if len(self.words) > 1:
            bits = max(layer.outputs.bits for layer in self.fixed.layers[:-1])
            shapes["activations"] = 1 << self.start_bits, self.macs * bits
        if squashing := self.fixed.layers[0].squashing:
            shapes["sigmoid"] = len(squashing.table.half), squashing.table.bits - 1
        return shapes

    @property
    def estimated_luts(self) -> int:
        rows = self.macs * self.places * (2 * self.operand_bits + 3)
        inputs = (self.words[0] + 1) * self.macs * self.fixed.layers[0].inputs.bits
        weights = self.shapes["weights"]
        # Deep memories are several blocks, with a multiplexer behind them.
        return rows + inputs + weights[1] * min(weights[0] // 512, 4) + 6 * self.sum_bits + 60

    def contents(self) -> dict[str, list[int]]:
        """Of the memories that are only read.

        Bit 0 of a word of ``weights`` says that a step ends its unit. The digits above it are
        those of an earlier step, so that they need no registers to wait in.
        """
        ends = np.cumsum([len(unit.weights) for unit in self.units])
        codes = _digits(np.concatenate([unit.weights for unit in self.units]), self.places)
        bits = np.zeros(self.shapes["weights"], np.uint8)
        bits[ends - 1, 0] = 1
        bits[FETCH_CYCLES:, 1:] = (codes[..., None] >> np.arange(2) & 1).reshape(len(codes), -1)

        # What the complements leave over comes out of the biases.
        complemented = codes == _DIGITS.index(-1)
        complemented[..., -1] = (codes[..., -1] != 0) & ~complemented[..., -1]
        excess = np.add.reduceat(complemented.sum(axis=1), [0, *ends[:-1]]).tolist()
        ones, biases = (2 << self.operand_bits) - 1, []
        for unit, counts in zip(self.units, excess, strict=True):
            bias = unit.bias - ones * sum(count << 2 * at for at, count in enumerate(counts))
            biases.append(bias % (1 << self.sum_bits) << self.layer_bits | unit.layer)
        starts = [1 if unit.layer == 1 else unit.start << 1 for unit in self.units]
        packed = np.packbits(bits, axis=1, bitorder="little")
        return {
            "weights": [int.from_bytes(word.tobytes(), "little") for word in packed],
            "starts": [*starts, 0],
            "biases": [*biases, 0],
        }
