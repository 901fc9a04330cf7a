"""From the host's frames to a stream of bytes, each of which is given exactly once."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, unsigned
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.link import frames
from fanin.hdl.link.checksum import Checksum
from fanin.hdl.link.frames import Kind

HEADER = data.StructLayout(
    {"position": frames.POSITION_BITS, "number": frames.NUMBER_BITS, "flags": 2}
)

#: What the inbox tells the outbox. ``heard`` and ``damaged`` each last a cycle after a frame.
NEWS = wiring.Signature(
    {
        "heard": Out(1),
        "damaged": Out(1),
        "rewind": Out(1),
        "acknowledged": Out(frames.POSITION_BITS),
        "finished": Out(frames.NUMBER_BITS),
        "drained": Out(1),
        "open": Out(1),
    }
)


def buffer(m: Module) -> tuple[Any, Any]:
    """The write port and the read port of a block RAM. No byte is read as it is written."""
    attrs = {"no_rw_check": 1, "ram_style": "block"}
    m.submodules.buffer = ram = memory.Memory(
        shape=8, depth=frames.BUFFER_BYTES, init=[], attrs=attrs
    )
    return ram.write_port(), ram.read_port()


def _after(address: Any, steps: int = 1) -> Any:
    """Addresses follow x⁹ + x⁵ + 1, so that a step costs one LUT and not nine."""
    bits = list(address)
    for _ in range(steps):
        bits = [*bits[1:], ~(bits[0] ^ bits[4])]
    return Cat(bits)


def _before(address: Any, steps: int) -> Any:
    bits = list(address)
    for _ in range(steps):
        bits = [~(bits[-1] ^ bits[3]), *bits[:-1]]
    return Cat(bits)


class Inbox(wiring.Component):
    """A payload is written as it comes, but can be read only once its frame has passed.

    A byte on ``o`` is stale in the cycle after one is taken, so take one every other cycle at most.
    """

    i: Any
    o: Any
    news: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(8), always_ready=True)),
                "o": Out(stream.Signature(unsigned(8))),
                "news": Out(NEWS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, news = Module(), self.news
        byte, got, ended = self._unescape(m)
        m.submodules.checksum = checksum = Checksum()
        m.d.comb += [checksum.byte.eq(byte), checksum.start.eq(got), checksum.clear.eq(ended)]

        # Bit k says that the frame has more than k bytes.
        longer = Signal(frames.HEADER_BYTES + frames.CRC_BYTES + 1)
        header: Any = Signal(HEADER)
        in_payload, good = longer[frames.HEADER_BYTES - 1], Signal()
        with m.If(got):
            m.d.sync += longer.eq(Cat(1, longer))
            with m.If(~in_payload):
                m.d.sync += header.eq(Cat(header.as_value()[8:], byte))
        sound = checksum.matches & longer[-2]
        m.d.sync += [good.eq(ended & sound), news.damaged.eq(ended & longer[0] & ~sound)]

        writer, reader = buffer(m)
        written, passed, read = (Signal.like(writer.addr, name=n) for n in ("w", "passed", "r"))
        full, spilled = Signal(), Signal()
        m.d.sync += [full.eq(_after(written) == read), self.o.valid.eq(read != passed)]
        m.d.comb += [
            writer.addr.eq(written),
            writer.data.eq(byte),
            writer.en.eq(got & in_payload & ~full),
            reader.addr.eq(read),
            self.o.payload.eq(reader.data),
            news.drained.eq(~self.o.valid),
        ]
        with m.If(got & ~in_payload):
            m.d.sync += written.eq(passed)
        with m.Elif(got & ~full):
            m.d.sync += written.eq(_after(written))
        with m.If(got):
            m.d.sync += spilled.eq(in_payload & (spilled | full))
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += read.eq(_after(read))

        expected, fresh = Signal(frames.NUMBER_BITS), Signal()
        wanted, accepted, counted, reset = (Signal(name=n) for n in ("wanted", "ok", "ok2", "rst"))
        welcome = (header.flags == Kind.DATA) & news.open | (header.flags == Kind.HELLO) & fresh
        m.d.sync += [
            wanted.eq(welcome & (header.number == expected) & longer[-1] & ~spilled),
            accepted.eq(ended & sound & wanted),
            # A frame is counted a cycle late, once `valid` has risen for its bytes.
            counted.eq(accepted),
            reset.eq(good & (header.flags == Kind.RESET)),
            news.rewind.eq(good & ((header.flags == Kind.REWIND) | (header.flags == Kind.RESET))),
            news.heard.eq(good),
        ]
        with m.If(ended):
            m.d.sync += longer.eq(0)
        with m.If(good):
            m.d.sync += news.acknowledged.eq(header.position)
        with m.If(accepted):
            m.d.sync += passed.eq(_before(written, frames.CRC_BYTES))
            m.d.sync += [news.open.eq(1), fresh.eq(0)]
        with m.If(counted):
            m.d.sync += expected.eq(expected + 1)
        with m.If(news.drained):
            m.d.sync += news.finished.eq(expected)
        with m.If(reset):
            m.d.sync += [each.eq(0) for each in (passed, read, expected, news.open, self.o.valid)]
            m.d.sync += fresh.eq(1)
        return m

    def _unescape(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """A byte that holds still, and strobes for its coming and for a frame's end."""
        byte, got, ended, escaped = Signal(8), Signal(), Signal(), Signal()
        ends, escapes = self.i.payload == frames.END, self.i.payload == frames.ESCAPE
        m.d.sync += [got.eq(self.i.valid & ~ends & ~escapes), ended.eq(self.i.valid & ends)]
        with m.If(self.i.valid):
            flip = escaped.replicate(8) & frames.FLIP
            m.d.sync += [byte.eq(self.i.payload ^ flip), escaped.eq(escapes)]
        return byte, got, ended
