"""A serial line: 8 data bits, lowest first, no parity and 1 stop bit."""

import itertools
from typing import Any

from amaranth.hdl import Cat, Module, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError

#: A bit is sampled up to a clock from its middle, which at this rate leaves 2.5% to spare.
LEAST_CLOCKS_PER_BIT = 4

_RATE_ERROR = 0.002


def _accumulator(clocks_per_bit: float) -> tuple[int, int]:
    """The least width, and the step, of a phase that overflows once a bit."""
    if clocks_per_bit < LEAST_CLOCKS_PER_BIT:
        raise InputError(
            f"A UART needs at least {LEAST_CLOCKS_PER_BIT} clocks a bit, not {clocks_per_bit:g}"
        )
    return next(
        (width, step)
        for width in itertools.count(2)
        for step in [round(2**width / clocks_per_bit)]
        if abs(step * clocks_per_bit / 2**width - 1) <= _RATE_ERROR
    )


class UartReceiver(wiring.Component):
    """Bytes from ``rx``, at ``clocks_per_bit``, which need not be whole.

    A byte is on ``o`` for one cycle, in its stop bit. One with no stop bit is dropped.
    """

    rx: Any
    o: Any

    def __init__(self, *, clocks_per_bit: float) -> None:
        self._width, self._step = _accumulator(clocks_per_bit)
        bytes_out = stream.Signature(unsigned(8), always_ready=True)
        super().__init__({"rx": In(1, init=1), "o": Out(bytes_out)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, busy, begun = Signal(init=1), Signal(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        phase, bits = Signal(self._width + 1), Signal(9)
        # The start bit marks how far the others have been shifted.
        whole, tick = ~bits[0], busy & phase[-1]
        m.d.comb += [self.o.payload.eq(bits[1:]), self.o.valid.eq(tick & whole & line)]
        with m.If(~busy):
            # Half a bit, less the two clocks that it takes to see the edge and to act on a tick.
            middle = 2 ** (self._width - 1) + 2 * self._step
            m.d.sync += [busy.eq(~line), begun.eq(0), phase.eq(middle), bits.eq(-1)]
        with m.Else():
            m.d.sync += phase.eq(phase[:-1] + self._step)
            with m.If(tick):
                glitch = ~begun & line
                m.d.sync += [bits.eq(Cat(bits[1:], line)), begun.eq(1), busy.eq(~whole & ~glitch)]
        return m


class UartTransmitter(wiring.Component):
    """Bytes to ``tx``, at ``clocks_per_bit``, with no gap between them."""

    i: Any
    tx: Any

    def __init__(self, *, clocks_per_bit: float) -> None:
        self._width, self._step = _accumulator(clocks_per_bit)
        super().__init__({"i": In(stream.Signature(unsigned(8))), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phase, bits, space = Signal(self._width + 1), Signal(9), Signal()
        # The stop bit is the last 1 to be shifted out.
        idle = Signal()
        m.d.sync += [phase.eq(phase[:-1] + self._step), idle.eq(bits == 0)]
        m.d.comb += [self.i.ready.eq(phase[-1] & idle), self.tx.eq(~space)]
        with m.If(phase[-1] & ~idle):
            m.d.sync += [space.eq(~bits[0]), bits.eq(bits[1:])]
        with m.Elif(phase[-1] & self.i.valid):
            m.d.sync += [space.eq(1), bits.eq(Cat(self.i.payload, 1))]
        return m
