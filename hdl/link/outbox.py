"""From a stream of bytes to the board's frames. A byte is kept until the host acknowledges it."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.link import frames
from fanin.hdl.link.checksum import Checksum
from fanin.hdl.link.inbox import NEWS, buffer


class Outbox(wiring.Component):
    """A frame goes out when there are bytes to send, or when the host's frames are all finished.

    ``i.ready`` is stale in the cycle after a byte is given, so give one every other cycle at most.
    """

    i: Any
    o: Any
    news: Any

    def __init__(self) -> None:
        octets = stream.Signature(unsigned(8))
        super().__init__({"i": In(octets), "o": Out(octets), "news": In(NEWS)})

    def elaborate(self, platform: Any) -> Module:
        m, news = Module(), self.news
        writer, reader = buffer(m)
        written, sent, waiting = (
            Signal(frames.POSITION_BITS),
            Signal(frames.POSITION_BITS),
            Signal(),
        )
        m.d.sync += [
            self.i.ready.eq(written != news.acknowledged ^ frames.BUFFER_BYTES),
            waiting.eq(written != sent),
        ]
        m.d.comb += [
            writer.addr.eq(written),
            writer.data.eq(self.i.payload),
            writer.en.eq(self.i.valid & self.i.ready),
            reader.addr.eq(sent),
        ]
        with m.If(writer.en):
            m.d.sync += written.eq(written + 1)
        with m.If(~news.open):
            m.d.sync += written.eq(0)

        # One bit for each byte of a frame, but one for the whole payload. None is the first byte.
        place = Signal(2 + frames.CRC_BYTES + 1)
        first, second, payload, end = Signal(init=1), place[0], place[1], place[-1]
        owed, damaged, rewind, long = (Signal(name=n) for n in ("owed", "bad", "rewind", "long"))
        m.submodules.checksum = checksum = Checksum()
        byte, held = Signal(8), Signal()
        m.d.comb += [checksum.byte.eq(byte), checksum.clear.eq(first)]

        # Each step is decided a cycle before it is taken.
        free, more = ~held & ~checksum.start, waiting & ~rewind & ~long
        due, moving = ~rewind & (waiting | owed & news.drained), Signal()
        step = free & ~moving
        m.d.sync += [
            checksum.start.eq(step & Mux(first, due, ~payload | more)),
            moving.eq(step & Mux(first, due, ~payload | ~more)),
        ]
        with m.If(moving):
            m.d.sync += Cat(first, place).eq(Cat(end, first, place))
        header = Cat(sent, news.finished, news.open, damaged)
        with m.If(checksum.start):
            in_header = first | second
            chosen = Mux(payload, reader.data, checksum.lowest)
            m.d.sync += [
                byte.eq(
                    Mux(end, frames.END, Mux(in_header, header.word_select(second, 8), chosen))
                ),
                checksum.drain.eq(~in_header & ~payload),
                held.eq(1),
                long.eq(payload & sent[: frames.REPLY_PAYLOAD.bit_length() - 1].all()),
            ]
            with m.If(first & news.drained):
                m.d.sync += owed.eq(0)
            with m.If(second):
                m.d.sync += damaged.eq(0)
            with m.If(payload):
                m.d.sync += sent.eq(sent + 1)
        # The position in a header must be that of the payload, so it moves only between frames.
        with m.If(first & rewind & ~moving):
            m.d.sync += [sent.eq(news.acknowledged), rewind.eq(0)]
        with m.If(news.rewind):
            m.d.sync += rewind.eq(1)
        with m.If(news.heard | news.damaged):
            m.d.sync += owed.eq(1)
        with m.If(news.damaged):
            m.d.sync += damaged.eq(1)

        special, escaped = Signal(), Signal()
        m.d.sync += special.eq(((byte == frames.END) | (byte == frames.ESCAPE)) & ~first & ~escaped)
        flipped = byte & ~(escaped.replicate(8) & frames.FLIP)
        m.d.comb += [
            # The two special bytes differ only in their lowest two bits.
            self.o.payload.eq(Cat(Mux(special, frames.ESCAPE & 3, byte[:2]), flipped[2:8])),
            self.o.valid.eq(held & ~checksum.busy),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [escaped.eq(special), held.eq(special)]
        return m
