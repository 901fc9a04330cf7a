"""All that stands between the serial pins and a core's two streams."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.link import frames
from fanin.hdl.link.codec import Codec
from fanin.hdl.link.inbox import Inbox
from fanin.hdl.link.outbox import Outbox
from fanin.hdl.link.selftest import SelfTest, Tester
from fanin.hdl.uart import UartReceiver, UartTransmitter


class Bridge(wiring.Component):
    """``requests`` carries the used bits of each beat to the core, which it may ``reset``.

    ``writes`` are the values of ``tuser`` that change the core's tables. With no ``test``, the
    greeting says that the self-test failed: that form is for measuring the link's own area.
    """

    rx: Any
    tx: Any
    led: Any
    reset: Any
    requests: Any
    replies: Any

    def __init__(
        self,
        codec: Codec,
        identity: frames.Identity,
        *,
        writes: Sequence[int],
        test: SelfTest | None,
        clock_hz: float,
        baud: int,
    ) -> None:
        self._codec, self._identity, self._writes, self._test = codec, identity, writes, test
        self._clock_hz, self._clocks_per_bit = clock_hz, clock_hz / baud
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "led": Out(1),
                "reset": Out(1),
                "requests": Out(stream.Signature(unsigned(len(codec.request_bits)))),
                "replies": In(stream.Signature(unsigned(codec.ports.output.beat_bits))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, codec = Module(), self._codec
        m.submodules.receiver = receiver = UartReceiver(clocks_per_bit=self._clocks_per_bit)
        m.submodules.transmitter = sender = UartTransmitter(clocks_per_bit=self._clocks_per_bit)
        m.submodules.inbox = inbox = Inbox()
        m.submodules.outbox = outbox = Outbox()
        wiring.connect(m, receiver.o, inbox.i)
        wiring.connect(m, inbox.news, outbox.news)
        wiring.connect(m, outbox.o, sender.i)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(sender.tx)]

        # Both buffers move a byte every other cycle, so that their flags can be registers.
        turn, serving, taught = Signal(), Signal(), Signal()
        m.d.sync += turn.eq(~turn)
        tester = self._tester(m)
        m.d.comb += self.reset.eq(~serving & ~tester.running)

        said = Signal(range(frames.GREETING_BYTES + 1))
        greeted = (said & frames.GREETING_BYTES) == frames.GREETING_BYTES
        echoing = said < frames.NONCE_BYTES
        digests = self._identity.design + self._identity.tables
        greeting = Cat(
            inbox.o.payload.replicate(frames.NONCE_BYTES),
            Const(int.from_bytes(digests, "little"), 8 * len(digests)),
            tester.cycles,
            tester.passed,
            taught,
        )
        # The outbox is empty until the greeting is in it, so there is always room.
        says = turn & tester.done & ~greeted & (inbox.o.valid | ~echoing)
        m.d.sync += serving.eq(greeted)
        with m.If(says):
            m.d.sync += said.eq(said + 1)
        with m.If(~inbox.news.open):
            m.d.sync += said.eq(0)

        request, full, takes = Signal(8 * codec.request_bytes), Signal(), Signal()
        taken = self.requests.valid & self.requests.ready
        m.d.comb += takes.eq(turn & serving & inbox.o.valid & ~full)
        m.d.comb += inbox.o.ready.eq(takes | says & echoing)
        with m.If(takes | tester.valid & self.requests.ready):
            byte = Mux(tester.running, tester.noise, inbox.o.payload)
            m.d.sync += request.eq(Cat(request[8:], byte) ^ tester.pattern)
        gathered = self._count(m, codec.request_bytes, takes, serving)[1]
        m.d.sync += full.eq(serving & (takes & gathered | full & ~self.requests.ready))
        data = sum(bit < codec.ports.input.data_bits for bit in codec.request_bits)
        side_band = Mux(tester.running, tester.marks, request[data:])
        m.d.comb += [
            self.requests.payload.eq(Cat(request[:data], side_band)),
            self.requests.valid.eq(full & serving | tester.valid),
        ]
        command = self.requests.payload[data : data + codec.ports.input.user_bits]
        with m.If(taken & command.matches(*self._writes)):
            m.d.sync += taught.eq(1)

        gives = turn & serving & self.replies.valid
        moves = gives & outbox.i.ready
        index, last = self._count(m, codec.reply_bytes, moves, serving)
        reply = Cat(self.replies.payload[bit] for bit in codec.reply_bits).word_select(index, 8)
        # The nonce goes from one block RAM to another, which is too far for a cycle.
        spoken, spoke = Signal(8, reset_less=True), Signal()
        m.d.sync += [spoken.eq(greeting.word_select(said, 8)), spoke.eq(says & inbox.news.open)]
        m.d.comb += [
            outbox.i.payload.eq(Mux(serving, reply, spoken)),
            outbox.i.valid.eq(gives | spoke),
            self.replies.ready.eq(moves & last | tester.running),
        ]
        return m

    def _tester(self, m: Module) -> Any:
        if self._test is None:
            idle = ("running", "valid", "noise", "pattern", "marks", "passed")
            cycles = Const(0, frames.CYCLE_BITS)
            return SimpleNamespace(done=1, cycles=cycles, **dict.fromkeys(idle, Const(0)))
        m.submodules.tester = tester = Tester(self._test, clock_hz=self._clock_hz)
        m.d.comb += [
            tester.taken.eq(self.requests.ready),
            tester.reply.eq(self.replies.payload),
            tester.replied.eq(self.replies.valid),
            self.led.eq(tester.led),
        ]
        return tester

    @staticmethod
    def _count(m: Module, size: int, step: Any, enabled: Any) -> tuple[Any, Any]:
        """The index of a byte in its beat, and whether it is the last."""
        if size == 1:
            return Const(0), Const(1)
        index = Signal(range(size))
        # Counting up, the first value with these bits set is the one that has no others.
        last = (index & size - 1) == size - 1
        with m.If(step):
            m.d.sync += index.eq(index + 1)
        with m.If(step & last | ~enabled):
            m.d.sync += index.eq(0)
        return index, last
