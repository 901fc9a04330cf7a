"""The end of both architectures: a queue, each neuron's first pulse, and the time signature."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.beats import Stream
from fanin.hdl.framing import PLACE
from fanin.hdl.queue import Queue
from fanin.hdl.threshold.gates import balanced_sum


class Readout(wiring.Component):
    """Pixels' pulses in, with no handshake, and the beats of ``layout`` out.

    What feeds it never stalls. It must start no pixel without ``room``, which leaves space in the
    queue for the ``in_flight`` that it has started. The latency is 4 cycles.
    """

    valid: Any
    place: Any
    pulses: Any
    room: Any
    o: Any

    latency = Queue.latency + 1

    def __init__(self, layout: Stream, *, bands: int, steps: int, in_flight: int) -> None:
        self._layout, self._bands, self._steps, self._in_flight = layout, bands, steps, in_flight
        super().__init__(
            {
                "valid": In(1),
                "place": In(PLACE),
                "pulses": In(bands * steps),
                "room": Out(1),
                "o": Out(stream.Signature(unsigned(layout.beat_bits))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        entry = Cat(self.pulses, self.place.more_columns, self.place.more_rows)
        m.submodules.queue = queue = Queue(width=len(entry), in_flight=self._in_flight)
        advance, held, item = queue.advance, queue.held, queue.item
        m.d.comb += [
            queue.valid.eq(self.valid),
            queue.entry.eq(entry),
            self.room.eq(queue.room),
            advance.eq(self.o.ready | ~self.o.valid),
        ]
        more_columns, more_rows = item[-2], item[-1]
        trains = [item.word_select(band, self._steps) for band in range(self._bands)]
        fields = [
            Signal(field.width, name="field", reset_less=True) for field in self._layout.fields
        ]
        firsts, pulses, counts = (
            fields[: self._bands],
            fields[self._bands : 2 * self._bands],
            fields[2 * self._bands :],
        )
        fresh, starts, ends = Signal(init=1), Signal(), Signal()
        with m.If(advance):
            m.d.sync += self.o.valid.eq(held)
        with m.If(advance & held):
            m.d.sync += [
                starts.eq(fresh),
                ends.eq(~more_columns),
                fresh.eq(~more_columns & ~more_rows),
            ]
            for first, kept, train in zip(firsts, pulses, trains, strict=True):
                m.d.sync += [first.eq(0), kept.eq(train)]
                for step in reversed(range(self._steps)):
                    with m.If(train[step]):
                        m.d.sync += first.eq(step + 1)
            for step, count in enumerate(counts):
                fired = Signal(range(self._bands + 1))
                m.d.comb += fired.eq(balanced_sum([train[step] for train in trains]))
                m.d.sync += count.eq(Mux(fresh, fired, count + fired))
        m.d.comb += self.o.payload[: self._layout.data_bits].eq(Cat(*fields))
        m.d.comb += self.o.payload[-2:].eq(Cat(starts, ends))
        return m
