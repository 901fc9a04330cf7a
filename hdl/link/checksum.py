"""The CRC-32 of zlib, a bit at a time."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import crc, wiring
from amaranth.lib.wiring import In, Out

_ALGORITHM = crc.catalog.CRC32_ISO_HDLC
_TAPS = int(f"{_ALGORITHM.polynomial:032b}"[::-1], 2)


class Checksum(wiring.Component):
    """After ``start``, it is ``busy`` for the 8 cycles in which it takes in ``byte``.

    With ``drain`` it takes nothing in, and moves the next of its own bytes to ``lowest``.
    ``matches`` says that the bytes since ``clear`` end in their own CRC.

    Amaranth's processor can start and take data in one cycle, which costs a LUT for each bit.
    """

    clear: Any
    start: Any
    byte: Any
    drain: Any
    busy: Any
    lowest: Any
    matches: Any

    def __init__(self) -> None:
        inputs = {"clear": In(1), "start": In(1), "byte": In(8), "drain": In(1)}
        super().__init__(inputs | {"busy": Out(1), "lowest": Out(8), "matches": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # It is kept inverted, so that it starts from 0 and is ready to send.
        inverse, index, feedback = Signal(32), Signal(3), Signal()
        m.d.comb += [
            feedback.eq(~self.drain & (~inverse[0] ^ self.byte.bit_select(index, 1))),
            self.lowest.eq(inverse),
        ]
        m.d.sync += self.matches.eq(inverse == _ALGORITHM().residue() ^ 0xFFFFFFFF)
        m.d.sync += self.busy.eq(self.start | self.busy & (index != 7))
        with m.If(self.busy):
            m.d.sync += index.eq(index + 1)
            m.d.sync += inverse.eq((inverse[1:] | 1 << 31) ^ (feedback.replicate(32) & _TAPS))
        with m.If(self.clear):
            m.d.sync += inverse.eq(0)
        return m
