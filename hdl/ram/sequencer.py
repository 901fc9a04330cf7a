"""The commands of a core that learns, and the logic that turns each into accesses."""

from enum import IntEnum
from typing import Any

from amaranth.hdl import Module, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.beats import Field, Stream


class Code(IntEnum):
    """``tuser``. Any other value predicts."""

    PREDICT = 0
    LEARN = 1
    CLEAR = 2
    READ = 3
    LOAD = 4


CODE_BITS = 3

#: What an access does. One that ``answers`` is a prediction. One that ``learns`` and
#: ``clears`` is a step of a sweep: it goes where a clear would, and updates the word that is there.
ACCESS = data.StructLayout(dict.fromkeys(("answers", "learns", "clears", "reads", "loads"), 1))


class Sequencer(wiring.Component):
    """Starts one access a cycle, on ``data`` or at ``address``, and says if it ``replies``.

    A clear takes an access for each address. With a ``gap``, a sample that is learnt is accessed
    twice, that many cycles apart: to predict, and then to write. If it ``sweeps``, an access for
    each address comes just before that write. A reset only cancels replies, so a command that has
    been taken is always carried out whole.
    """

    i: Any
    room: Any
    data: Any
    address: Any
    access: Any
    replies: Any

    def __init__(self, layout: Stream, *, address: Field, gap: int, sweeps: bool = False) -> None:
        self._layout, self._address, self._gap, self._sweeps = layout, address, gap, sweeps
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(layout.beat_bits))),
                "room": In(1),
                "data": Out(layout.data_bits),
                "address": Out(address.width),
                "access": Out(ACCESS),
                "replies": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, payload = Module(), self.i.payload
        held, address, access = (
            Signal.like(port, name=name, reset_less=True)
            for name, port in (("held", self.data), ("at", self.address), ("now", self.access))
        )
        idle, owed = Signal(init=1, reset_less=True), Signal()
        waited = Signal(range(self._gap + 1), reset_less=True)
        m.d.comb += [self.data.eq(held), self.address.eq(address), self.access.eq(access)]
        m.d.comb += self.i.ready.eq(self.room & idle)
        m.d.sync += [access.eq(0), self.replies.eq(0)]

        with m.If(idle):
            m.d.sync += [held.eq(payload), address.eq(payload[self._address.span]), waited.eq(1)]
            with m.If(self.i.valid & self.room):
                m.d.sync += self.replies.eq(1)
                with m.Switch(payload[self._layout.data_bits :]):
                    with m.Case(Code.LEARN):
                        m.d.sync += access.answers.eq(1)
                        m.d.sync += idle.eq(0) if self._gap else access.learns.eq(1)
                    with m.Case(Code.CLEAR):
                        m.d.sync += [access.clears.eq(1), address.eq(0), idle.eq(0)]
                        m.d.sync += [self.replies.eq(0), owed.eq(1)]
                    with m.Case(Code.READ):
                        m.d.sync += access.reads.eq(1)
                    with m.Case(Code.LOAD):
                        m.d.sync += access.loads.eq(1)
                    with m.Default():
                        m.d.sync += access.answers.eq(1)
        if self._sweeps:
            with m.Elif(access.clears & access.learns):
                m.d.sync += [access.learns.eq(1), address.eq(address + 1)]
                m.d.sync += [access.clears.eq(~address.all()), idle.eq(address.all())]
        with m.Elif(access.clears | (self._gap == 0)):
            m.d.sync += [access.clears.eq(1), address.eq(address + 1)]
            with m.If(address == 2 ** len(address) - 2):
                m.d.sync += [idle.eq(1), self.replies.eq(owed)]
        with m.Else():
            m.d.sync += waited.eq(waited + 1)
            with m.If(waited == self._gap):
                then = [access.clears.eq(1), address.eq(0)] if self._sweeps else [idle.eq(1)]
                m.d.sync += [*then, access.learns.eq(1)]
        return m
