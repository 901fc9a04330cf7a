"""The arithmetic of a lookup perceptron, as logic and in integers.

All weights and values are codes of one step. Heights are exact, and have ``fraction`` bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal, signed
from numba import njit

from fanin.golden.arrays import Booleans, Integers
from fanin.hdl.divider import Divider
from fanin.hdl.fixed import Formula, Word, total
from fanin.hdl.pipeline import delayed
from fanin.hdl.ram.nodes import LEVEL, Rule
from fanin.hdl.verilog import keep

#: The bits under a weight's last that the scaled error keeps, until it has met the height.
GUARD = 2
_DEPTH = 1


@dataclass(frozen=True)
class Saturate(Rule):
    """A signed sum that stops at either end of the word."""

    def update(self, m: Module, word: Any, operand: Any) -> Any:
        moved = Signal(signed(len(operand) + 1))
        m.d.comb += moved.eq(word.as_signed() + operand.as_signed())
        top, sign = moved[self.word_bits - 1 :], moved[-1]
        most = 2 ** (self.word_bits - 1) - 1
        return Mux(top.all() | ~top.any(), moved, Mux(sign, -most - 1, most))


@dataclass(frozen=True, eq=False)
class Lms:
    """``heights`` is None with no kernel. A target's code times 2^``coarser``, plus ``lift``, is
    what the weights should add up to.
    """

    nodes: int
    weight_bits: int
    heights: Sequence[Word] | None
    normalised: bool
    target_bits: int
    coarser: int
    lift: int
    step_exponent: int

    @cached_property
    def fraction(self) -> int:
        return max((word.fraction for word in self.heights or ()), default=0)

    def _fresh_heights(self) -> dict[str, Word]:
        return {
            f"height{k}": Word(word.fraction, word.low, word.high)
            for k, word in enumerate(self.heights or ())
        }

    @cached_property
    def _sums(self) -> Formula:
        half, heights = 2 ** (self.weight_bits - 1), self._fresh_heights()
        weights = {f"weight{k}": Word(0, -half, half - 1) for k in range(self.nodes)}
        plain = total(list(weights.values()))
        outputs = {"word": plain, "sum": plain}
        if heights:
            products = [w * h for w, h in zip(weights.values(), heights.values(), strict=True)]
            outputs["sum"] = total(products).at(0)
        if self.normalised:
            # Half the weights' range is added to the mean, so that the divider needs no sign.
            heights_sum = total(list(heights.values()))
            outputs["sum"] = total(products) + heights_sum.shifted(self.weight_bits - 1)
            outputs["heights"] = heights_sum
        return Formula(weights | heights, outputs)

    @property
    def estimate(self) -> Word:
        """The range of the weights' sum, or of their mean."""
        half, found = 2 ** (self.weight_bits - 1), self._sums.outputs["sum"]
        return Word(0, -half, half - 1) if self.normalised else Word(0, found.low, found.high)

    @cached_property
    def _corrections(self) -> Formula:
        estimate, heights = self.estimate, self._fresh_heights()
        wanted = Word(0, self.lift, self.lift + (2**self.target_bits - 1 << self.coarser))
        scaled = (wanted - estimate).shifted(self.step_exponent).at(GUARD)
        moves = [scaled * height for height in heights.values()] or [scaled]
        outputs = {f"correction{k}": _rounded(move) for k, move in enumerate(moves)}
        return Formula({"wanted": wanted, "estimate": estimate, **heights}, outputs)

    @property
    def operand_bits(self) -> int:
        words = self._corrections.outputs.values()
        return max(self.weight_bits, *(word.shape.width + 1 - word.shape.signed for word in words))

    @property
    def estimate_latency(self) -> int:
        return self._sums.latency(_DEPTH) + self.weight_bits * self.normalised

    @property
    def correction_latency(self) -> int:
        return self.estimate_latency + self._corrections.latency(_DEPTH)

    def build(
        self, m: Module, words: Sequence[Any], heights: dict[str, Any], target: Any
    ) -> tuple[Any, Any, list[Any]]:
        """The estimate, the sum of the words beside it, and later each node's correction.

        The heights and the target come with the words, and must stay until the corrections.
        """
        sums, learning = Module(), Module()
        keep(m, f"sums_{2 * LEVEL}", sums)
        keep(m, f"learning_{4 * LEVEL}", learning)
        weights = {f"weight{k}": word.as_signed() for k, word in enumerate(words)}
        found = self._sums.build(sums, weights | heights, _DEPTH)
        estimate, word = found["sum"], found["word"][: self.weight_bits]
        if self.normalised:
            divider = Divider(divisor_bits=len(found["heights"]), quotient_bits=self.weight_bits)
            keep(m, f"divider_{3 * LEVEL}", divider)
            m.d.comb += [divider.dividend.eq(estimate), divider.divisor.eq(found["heights"])]
            estimate = Cat(divider.quotient[:-1], ~divider.quotient[-1]).as_signed()
            word = delayed(m, word, divider.latency)
        wanted = delayed(learning, (target << self.coarser) + self.lift, 1)
        given = {"wanted": wanted, "estimate": estimate, **heights}
        corrections = list(self._corrections.build(learning, given, _DEPTH).values())
        return estimate, word, corrections * (self.nodes // len(corrections))

    def present(
        self,
        words: Integers,
        addresses: Any,
        heights: Integers,
        targets: Integers,
        learns: Booleans,
    ) -> Integers:
        """The estimate for each row. ``heights`` are rows × nodes, all with ``fraction`` bits."""
        divisors = (
            heights.sum(axis=1) if self.normalised else np.full(len(heights), 2**self.fraction)
        )
        wanted = (targets << self.coarser) + self.lift
        shifts = self.step_exponent + GUARD, self.fraction + GUARD
        return _lms(
            words,
            addresses,
            heights,
            divisors,
            wanted,
            learns,
            *shifts,
            2 ** (self.weight_bits - 1),
        )


def _rounded(word: Word) -> Word:
    """To the nearest whole number, and up from a half."""
    halves = word.at(1)
    bounds = halves.low + 1 >> 1, halves.high + 1 >> 1
    return replace(
        halves, fraction=0, low=bounds[0], high=bounds[1], operands=(halves,), rule=_half, cost=1
    )


def _half(code: Any) -> Any:
    return code + 1 >> 1


@njit(cache=True, nogil=True)
def _lms(
    words: Integers,
    addresses: Any,
    heights: Integers,
    divisors: Integers,
    wanted: Integers,
    learns: Booleans,
    up: int,
    down: int,
    half: int,
) -> Integers:
    estimates = np.empty(len(wanted), np.int64)
    for row in range(len(wanted)):
        products = 0
        for k in range(len(words)):
            products += words[k, addresses[row, k], 0] * heights[row, k]
        estimates[row] = products // divisors[row]
        if learns[row]:
            error = wanted[row] - estimates[row]
            scaled = error << up if up > 0 else error >> -up
            for k in range(len(words)):
                word = words[k, addresses[row, k]]
                moved = word[0] + (scaled * heights[row, k] + (1 << down - 1) >> down)
                word[0] = min(max(moved, -half), half - 1)
    return estimates
