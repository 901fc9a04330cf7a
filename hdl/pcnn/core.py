"""What both architectures are around their neurons: video in, and the readout."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from amaranth.hdl import Cat, Module
from amaranth.lib import wiring

from fanin.hdl.core import Core
from fanin.hdl.fixed import layout
from fanin.hdl.framing import Framer
from fanin.hdl.pcnn.readout import Readout

if TYPE_CHECKING:
    from fanin.hdl.pcnn.design import PcnnDesign


class PcnnCore(Core):
    """Pixels in and pulses out, as the design's ports describe them."""

    def __init__(self, design: PcnnDesign) -> None:
        super().__init__(design)
        self._design, self._datapath = design, design.datapath
        self._state = layout(self._datapath.state)

    @staticmethod
    @abstractmethod
    def in_flight(design: PcnnDesign) -> int:
        """Cycles from the decision to send a pixel until it is in the readout's queue."""

    @abstractmethod
    def _neurons(self, m: Module, platform: Any, framer: Framer, readout: Readout) -> None: ...

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        bits = design.bands * design.pixel_bits
        m.submodules.framer = framer = Framer(
            height=design.height, width=design.width, pixel_bits=bits
        )
        m.submodules.readout = readout = Readout(
            design.ports.output,
            bands=design.bands,
            steps=design.steps,
            in_flight=self.in_flight(design),
        )
        m.d.comb += [
            framer.i.payload.eq(Cat(self.i.payload[:bits], self.i.payload[-2:])),
            framer.i.valid.eq(self.i.valid),
            self.i.ready.eq(framer.i.ready),
        ]
        wiring.connect(m, readout.o, wiring.flipped(self.o))
        self._neurons(m, platform, framer, readout)
        return m
