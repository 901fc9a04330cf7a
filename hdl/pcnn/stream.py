"""The architecture ``stream``: a stage for each step, with line buffers between them."""

from typing import TYPE_CHECKING, Any

from amaranth.hdl import Cat, Const, Module, Signal, Value

from fanin.hdl.framing import PLACE, Framer
from fanin.hdl.pcnn.core import PcnnCore
from fanin.hdl.pcnn.neuron import FIRED, PIXEL, PULSE
from fanin.hdl.pcnn.readout import Readout
from fanin.hdl.window import Window

if TYPE_CHECKING:
    from fanin.hdl.pcnn.design import PcnnDesign

# Two adders in a row are about as slow as a block RAM's output, which sets the clock anyway.
_LEVELS_PER_CYCLE = 2


def stage_cycles(design: PcnnDesign) -> int:
    return design.datapath.formula.latency(_LEVELS_PER_CYCLE)


def lag(design: PcnnDesign, step: int) -> int:
    """How many later pixels must have come before a pixel can take ``step``."""
    return (step - 1) * design.radius * (design.width + 1)


class StreamCore(PcnnCore):
    """A pixel a clock. Nothing in it stalls: each pixel has a ``tick`` that travels beside it."""

    @staticmethod
    def in_flight(design: PcnnDesign) -> int:
        windows = design.steps - 1 if design.radius else 0
        return 1 + windows + design.steps * stage_cycles(design)

    def _neurons(self, m: Module, platform: Any, framer: Framer, readout: Readout) -> None:
        design, bands = self._design, range(self._design.bands)
        m.d.comb += framer.go.eq(readout.room)
        tick, place, pixel = framer.tick, framer.place, framer.pixel
        states: list[Any] = [self._state.const(self._datapath.initial) for _ in bands]
        # Each step's pulses, a bit for each band.
        history: list[Any] = []
        for step in range(1, design.steps + 1):
            m.submodules[f"step{step}"] = stage = Module()
            around: Any = [[history[-1] if history else Const(0, design.bands)] * 5] * 5
            if history and design.radius:
                carried = [pixel, *states, *history[:-1]]
                stage.submodules.window = window = Window(
                    width=design.width,
                    radius=design.radius,
                    item_bits=len(Cat(*carried)),
                    shared_bits=design.bands,
                )
                stage.d.comb += [
                    window.tick.eq(tick),
                    window.place.eq(place),
                    window.item.eq(Cat(*carried)),
                    window.shared.eq(history[-1]),
                ]
                pixel, *rest = later = [Signal(part.shape(), name="carried") for part in carried]
                stage.d.comb += Cat(*later).eq(window.o_item)
                tick, place, around = window.o_tick, window.o_place, window.around
                states, history = (
                    rest[: design.bands],
                    [*rest[design.bands :], around[design.radius][design.radius]],
                )

            results = [self._neuron(stage, pixel, states[band], around, band) for band in bands]
            tick = self._wait(stage, tick, resets=True)
            place = PLACE(self._wait(stage, place))
            pixel, history = self._wait(stage, pixel), [self._wait(stage, bits) for bits in history]
            history.append(Cat(*(result[PULSE] for result in results)))
            states = [Signal(self._state, name="state") for _ in bands]
            for state, result in zip(states, results, strict=True):
                stage.d.comb += [state[name].eq(result[name]) for name in self._datapath.state]
            probe = self.probes[f"step{step}"]
            shown = (result[name] for result in results for name in self._datapath.shown)
            m.d.comb += [probe.payload.eq(Cat(*shown)), probe.valid.eq(tick & place.real)]

        m.d.comb += [
            readout.valid.eq(tick & place.real),
            readout.place.eq(place),
            readout.pulses.eq(Cat(*(bits[band] for band in bands for bits in history))),
        ]

    def _neuron(self, m: Module, pixel: Any, state: Any, around: Any, band: int) -> dict[str, Any]:
        design, middle = self._design, self._design.radius
        codes = {
            PIXEL: pixel.word_select(band, design.pixel_bits),
            FIRED: around[middle][middle][band],
        }
        codes |= {name: state[name] for name in self._datapath.state}
        for at, tap in enumerate(self._datapath.taps):
            pulses = around[middle + tap.down][middle + tap.right]
            codes[f"heard{at}"] = pulses[(band + tap.band) % design.bands]
        return self._datapath.formula.build(m, codes, _LEVELS_PER_CYCLE)

    def _wait(self, m: Module, value: Any, *, resets: bool = False) -> Any:
        """``value`` once a neuron's result is ready."""
        for _ in range(stage_cycles(self._design)):
            value, earlier = (
                Signal(len(Value.cast(value)), name="waiting", reset_less=not resets),
                value,
            )
            m.d.sync += value.eq(earlier)
        return value
