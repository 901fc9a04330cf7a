"""A core between the two ends of a bus."""

from typing import TYPE_CHECKING, Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib.fifo import SyncFIFOBuffered

from fanin.hdl.bus.gearing import Gatherer, Splitter
from fanin.hdl.core import Core

if TYPE_CHECKING:
    from fanin.hdl.bus.design import BusDesign

#: Cycles through a ``SyncFIFOBuffered``.
FIFO_LATENCY = 2


class BusCore(Core):
    """gatherer → core → splitter. Unless the core carries ``tlast``, that travels beside it."""

    def __init__(self, design: BusDesign) -> None:
        super().__init__(design)
        self._design, self._core = design, design.core.component()
        self.probes = self._core.probes if design.ports.probes else {}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, ports, video = self._design, self._design.ports, self._design.frame is not None
        m.submodules.gatherer = gatherer = Gatherer(
            wide=design.samples, bus=ports.input, video=video
        )
        m.submodules.core = core = self._core
        m.submodules.splitter = splitter = Splitter(wide=design.replies, bus=ports.output)
        room = Signal(init=1)
        m.d.comb += [
            gatherer.i.payload.as_value().eq(self.i.payload),
            gatherer.i.valid.eq(self.i.valid),
            self.i.ready.eq(gatherer.i.ready),
            Value.cast(core.i.payload).eq(gatherer.o.payload),
            core.i.valid.eq(gatherer.o.valid & room),
            gatherer.o.ready.eq(core.i.ready & room),
            self.o.payload.eq(splitter.o.payload),
            self.o.valid.eq(splitter.o.valid),
            splitter.o.ready.eq(self.o.ready),
        ]
        last = [] if video else [self._carried(m, gatherer.o.payload.last, room)]
        reply, valid, ready = Cat(core.o.payload, *last), core.o.valid, core.o.ready
        if design.spare_replies:
            m.submodules.spare = fifo = SyncFIFOBuffered(
                width=len(reply), depth=design.spare_replies
            )
            m.d.comb += [fifo.w_data.eq(reply), fifo.w_en.eq(valid), ready.eq(fifo.w_rdy)]
            reply, valid, ready = fifo.r_data, fifo.r_rdy, fifo.r_en
        m.d.comb += [
            splitter.i.payload.as_value().eq(reply),
            splitter.i.valid.eq(valid),
            ready.eq(splitter.i.ready),
        ]
        return m

    def _carried(self, m: Module, last: Any, room: Signal) -> Any:
        """``last`` of the sample whose reply the core offers. ``room`` is high if one more fits."""
        core, latency = self._core, self._design.core.latency
        if not latency:
            return last
        # With fewer, `room` would fall at full rate.
        depth = latency + 2
        lasts, owed = Signal(depth, reset_less=True), Signal(range(depth + 1))
        enters, leaves = core.i.valid & core.i.ready, core.o.valid & core.o.ready
        with m.If(enters):
            m.d.sync += lasts.eq(Cat(last, lasts))
        with m.If(enters & ~leaves):
            m.d.sync += [owed.eq(owed + 1), room.eq(owed != depth - 1)]
        with m.Elif(leaves & ~enters):
            m.d.sync += [owed.eq(owed - 1), room.eq(1)]
        return Cat(0, lasts).bit_select(owed, 1)
