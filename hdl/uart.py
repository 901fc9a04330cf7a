"""A serial line: 8 data bits, lowest first, no parity and 1 stop bit."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError


def _check(divisor: int) -> int:
    if divisor < 6:
        raise InputError(f"A UART needs at least 6 clocks a bit, not {divisor}")
    return divisor


class UartReceiver(wiring.Component):
    """Bytes from ``rx``, at ``divisor`` clocks a bit, each sampled in its middle.

    A byte waits on ``o`` until it is taken or the next one is complete. A byte with no stop bit
    is dropped.
    """

    rx: Any
    o: Any

    def __init__(self, *, divisor: int) -> None:
        self._divisor = _check(divisor)
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(unsigned(8)))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, before = Signal(init=1), Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        timer, remaining, bits = Signal(range(self._divisor)), Signal(range(11)), Signal(8)
        m.d.sync += before.eq(line)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        with m.If(remaining == 0):
            m.d.sync += timer.eq(self._divisor // 2 - 1)
            with m.If(before & ~line):
                m.d.sync += remaining.eq(10)
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [
                timer.eq(self._divisor - 1),
                remaining.eq(remaining - 1),
                bits.eq(Cat(bits[1:], line)),
            ]
            # A start bit that has gone by its middle was a glitch.
            with m.If((remaining == 10) & line):
                m.d.sync += remaining.eq(0)
            with m.If((remaining == 1) & line):
                m.d.sync += [self.o.payload.eq(bits), self.o.valid.eq(1)]
        return m


class UartTransmitter(wiring.Component):
    """Bytes to ``tx``, at ``divisor`` clocks a bit, with no gap between them."""

    i: Any
    tx: Any

    def __init__(self, *, divisor: int) -> None:
        self._divisor = _check(divisor)
        super().__init__({"i": In(stream.Signature(unsigned(8))), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer, remaining, bits = Signal(range(self._divisor)), Signal(range(10)), Signal(8)
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(remaining != 0):
            m.d.sync += [
                timer.eq(self._divisor - 1),
                remaining.eq(remaining - 1),
                Cat(self.tx, bits).eq(Cat(bits, 1)),
            ]
        with m.Else():
            m.d.comb += self.i.ready.eq(1)
            with m.If(self.i.valid):
                m.d.sync += [
                    timer.eq(self._divisor - 1),
                    remaining.eq(9),
                    Cat(self.tx, bits).eq(Cat(0, self.i.payload)),
                ]
        return m
