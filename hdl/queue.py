"""The queue at the end of a pipeline that never stalls."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.memories import simple_memory

_SPARE_ENTRIES = 8


def queue_depth(in_flight: int) -> int:
    return 1 << (in_flight + _SPARE_ENTRIES).bit_length()


class Queue(wiring.Component):
    """Takes an ``entry`` whenever it is ``valid``, and offers each as ``item`` while ``held``.

    What feeds it must start nothing without ``room``, which leaves space for the ``in_flight``
    that it has started. The far side moves on in each cycle of ``advance``.
    """

    valid: Any
    entry: Any
    room: Any
    advance: Any
    held: Any
    item: Any

    latency = 3

    def __init__(self, *, width: int, in_flight: int) -> None:
        self._in_flight = in_flight
        super().__init__(
            {
                "valid": In(1),
                "entry": In(width),
                "room": Out(1),
                "advance": In(1),
                "held": Out(1),
                "item": Out(width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        depth = queue_depth(self._in_flight)
        write, read = simple_memory(m, len(self.entry), depth)
        tail, head, waiting = (
            Signal(range(depth), name=name) for name in ("tail", "head", "waiting")
        )
        # The proof of the stream rules finds the queue's state by these names.
        fetched, fetched_item = Signal(name="fetched"), Signal(len(self.item), name="fetched_item")
        item = Signal(len(self.item), reset_less=True)
        m.d.comb += [
            write.addr.eq(tail),
            write.data.eq(self.entry),
            write.en.eq(self.valid),
            read.addr.eq(head),
            read.en.eq(self.advance),
            fetched_item.eq(read.data),
            self.item.eq(item),
        ]
        # The count is two cycles old by the time it stops anything.
        m.d.sync += [
            tail.eq(tail + self.valid),
            waiting.eq(tail - head),
            self.room.eq(waiting < depth - self._in_flight - 4),
        ]
        with m.If(self.advance):
            m.d.sync += [fetched.eq(head != tail), self.held.eq(fetched)]
            # An entry that was never written is X in a simulator, and must not reach the port.
            with m.If(fetched):
                m.d.sync += item.eq(fetched_item)
            with m.If(head != tail):
                m.d.sync += head.eq(head + 1)
        return m
