"""The architecture ``array``: a circuit for each neuron, all stepping in one clock."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from fanin.hdl.fixed import Formula, layout
from fanin.hdl.framing import Framer, Raster
from fanin.hdl.pcnn.core import PcnnCore
from fanin.hdl.pcnn.neuron import FIRED, PIXEL, PULSE
from fanin.hdl.pcnn.readout import Readout
from fanin.hdl.verilog import Block, keep_cell

if TYPE_CHECKING:
    from fanin.hdl.pcnn.design import PcnnDesign

#: Cycles of a frame that neither load it nor step it.
OVERHEAD = 2


@dataclass(frozen=True)
class _Neuron(Block):
    formula: Formula

    def build(self, m: Module, bits: Value) -> Any:
        given = layout(self.formula.inputs)(bits)
        codes = {name: given[name] for name in self.formula.inputs}
        return Cat(*self.formula.build(m, codes).values())


class ArrayCore(PcnnCore):
    """Pixels shift in, every neuron takes its steps, and the pulses shift out.

    The next frame loads while the pulses leave. Under fast linking, a step lasts until a cycle in
    which no further neuron fires.
    """

    @staticmethod
    def in_flight(design: PcnnDesign) -> int:
        return 1

    def _neurons(self, m: Module, platform: Any, framer: Framer, readout: Readout) -> None:
        design, datapath, formula = self._design, self._datapath, self._datapath.formula
        loaded, running, reading, commit, shift = (
            Signal(name=name) for name in ("loaded", "running", "reading", "commit", "shift")
        )
        left = Signal(range(max(design.steps, 2)))
        raster = Raster(m, design.height, design.width, shift)
        m.d.comb += [framer.go.eq(~loaded), shift.eq(reading & readout.room)]
        with m.If(framer.ending):
            m.d.sync += loaded.eq(1)
        with m.If(loaded & ~reading & ~running):
            m.d.sync += [running.eq(1), left.eq(design.steps - 1)]
        with m.If(commit):
            m.d.sync += left.eq(left - 1)
            with m.If(left == 0):
                m.d.sync += [loaded.eq(0), running.eq(0), reading.eq(1)]
        with m.If(shift & raster.last_column & raster.last_row):
            m.d.sync += reading.eq(0)

        sites = list(
            itertools.product(range(design.height), range(design.width), range(design.bands))
        )
        pixels = {site: Signal(design.pixel_bits, name="pixel", reset_less=True) for site in sites}
        # Pulses enter at the top bit. Reading leaves zeros behind, which start the next frame.
        trains = {site: Signal(design.steps, name="train") for site in sites}
        settled = {site: Signal(name="settled") for site in sites if design.neuron.fast_linking}
        load, results = Signal(), {}
        m.d.comb += load.eq(framer.tick & framer.place.real)
        for index, site in enumerate(sites):
            state = Signal(self._state, init=datapath.initial, reset_less=True)
            codes = {PIXEL: pixels[site], FIRED: trains[site][-1]}
            codes |= {name: state[name] for name in datapath.state}
            for at, tap in enumerate(datapath.taps):
                other = site[0] + tap.down, site[1] + tap.right, (site[2] + tap.band) % design.bands
                codes[f"heard{at}"] = trains[other][-1] if other in trains else Const(0, 1)
                codes[f"settled{at}"] = settled.get(other, Const(0, 1))
            result = results[site] = Signal(layout(formula.outputs), name=f"neuron{index}")
            bits = Cat(*(codes[name] for name in formula.inputs))
            keep_cell(m, platform, "neurons", 0, _Neuron(formula), bits, Value.cast(result))

            after = Cat(*(result[name][: len(state[name])] for name in datapath.state))
            start = Value.cast(self._state.const(datapath.initial))
            following = sites[index + design.bands] if index + design.bands < len(sites) else None
            arriving = (
                pixels[following]
                if following
                else framer.pixel.word_select(site[2], design.pixel_bits)
            )
            train, stepped = trains[site], Cat(trains[site][1:], result[PULSE])
            m.d.sync += [
                state.eq(Mux(running, Mux(commit, after, Value.cast(state)), start)),
                pixels[site].eq(Mux(load, arriving, pixels[site])),
                train.eq(
                    Mux(
                        commit | shift,
                        Mux(running, stepped, trains[following] if following else 0),
                        train,
                    )
                ),
            ]

        spreading = [results[site][PULSE] & ~fired for site, fired in settled.items()]
        m.d.comb += commit.eq(running & ~Cat(*spreading).any())
        m.d.sync += [
            fired.eq(running & ~commit & results[site][PULSE]) for site, fired in settled.items()
        ]
        m.d.comb += [
            readout.valid.eq(shift),
            readout.place.eq(raster.place()),
            readout.pulses.eq(Cat(*(trains[site] for site in sites[: design.bands]))),
        ]
        for row in range(design.height):
            shown = (
                results[site][name] for site in sites if site[0] == row for name in datapath.shown
            )
            probe = self.probes[f"row{row}"]
            m.d.comb += [probe.payload.eq(Cat(*shown)), probe.valid.eq(commit)]
