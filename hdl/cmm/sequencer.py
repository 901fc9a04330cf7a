"""The logic that turns a command into one access to the matrix a cycle."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.beats import Stream
from fanin.hdl.ram.sequencer import Code


class LineSequencer(wiring.Component):
    """Gives the ``address`` of each of a cue's lines in turn, or for a clear, of every row.

    The first comes one cycle after the command is taken, with ``starts``. A reset only cancels
    ``replies``, so a command that has been taken is always carried out whole.
    """

    i: Any
    room: Any
    address: Any
    write: Any
    blank: Any
    starts: Any
    replies: Any
    recalls: Any
    stores: Any

    def __init__(self, layout: Stream) -> None:
        self._layout = layout
        flags = ("write", "blank", "starts", "replies", "recalls", "stores")
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(layout.beat_bits))),
                "room": In(1),
                "address": Out(layout.fields[0].width - 1),
                **dict.fromkeys(flags, Out(1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, payload, fields = Module(), self.i.payload, self._layout.fields
        lines = Signal(len(fields) * fields[0].width, reset_less=True)
        step, idle = Signal(len(self.address), reset_less=True), Signal(init=1, reset_less=True)
        starts, recalls, stores, clears = (
            Signal(name=name, reset_less=True) for name in ("first", "reads", "sets", "clears")
        )
        # A line is signed, and is unused if it is negative.
        row, unused = lines[: len(step)], lines[len(step)]
        m.d.comb += [
            self.i.ready.eq(self.room & idle),
            self.address.eq(Mux(clears, step, row)),
            self.write.eq(clears | stores & ~unused),
            self.blank.eq(~(recalls | stores) | unused),
            Cat(self.starts, self.recalls, self.stores).eq(Cat(starts, recalls, stores)),
        ]
        m.d.sync += [starts.eq(0), self.replies.eq(0)]
        with m.If(idle):
            m.d.sync += lines.eq(Cat(*(payload[field.span] for field in fields)))
            m.d.sync += [step.eq(0), Cat(recalls, stores, clears).eq(0)]
            with m.If(self.i.valid & self.room):
                m.d.sync += [idle.eq(0), starts.eq(1), self.replies.eq(1)]
                with m.Switch(payload[self._layout.data_bits :]):
                    with m.Case(Code.LEARN):
                        m.d.sync += stores.eq(1)
                    with m.Case(Code.CLEAR):
                        m.d.sync += clears.eq(1)
                    with m.Default():
                        m.d.sync += recalls.eq(1)
        with m.Else():
            m.d.sync += [lines.eq(lines[fields[0].width :]), step.eq(step + 1)]
            m.d.sync += idle.eq(Mux(clears, step == 2 ** len(step) - 2, step == len(fields) - 2))
        return m
