"""Division, at one result a cycle."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError
from fanin.hdl.pipeline import delayed


class Divider(wiring.Component):
    """``dividend // divisor``, unsigned, where that is known to fit ``quotient_bits``.

    Restoring division, with a subtraction for each bit of the quotient. The latency is
    ``quotient_bits`` cycles, and it never stalls. A divisor of 0 gives all ones if the dividend
    is 0 too.
    """

    dividend: Any
    divisor: Any
    quotient: Any

    def __init__(self, *, divisor_bits: int, quotient_bits: int) -> None:
        if min(divisor_bits, quotient_bits) < 1:
            raise InputError(
                f"Divider needs words of 1 bit or more, not {divisor_bits} and {quotient_bits}"
            )
        self.latency = quotient_bits
        super().__init__(
            {
                "dividend": In(divisor_bits + quotient_bits),
                "divisor": In(divisor_bits),
                "quotient": Out(quotient_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The dividend's bits leave one end of `digits` as the quotient's enter the other.
        digits, remainder = self.dividend[: self.latency], self.dividend[self.latency :]
        divisor = self.divisor
        for _ in range(self.latency):
            doubled = Cat(digits[-1], remainder)
            difference = Signal(len(doubled) + 1)
            m.d.comb += difference.eq(doubled - divisor)
            borrows = difference[-1]
            remainder = delayed(m, Mux(borrows, doubled, difference)[: len(divisor)], 1)
            digits = delayed(m, Cat(~borrows, digits[:-1]), 1)
            divisor = delayed(m, divisor, 1)
        m.d.comb += self.quotient.eq(digits)
        return m
