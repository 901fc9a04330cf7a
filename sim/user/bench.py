"""The bench around a user's circuit, whose timing need not be known."""

from dataclasses import asdict, dataclass, replace

import jinja2

from fanin.hdl.design import Ports
from fanin.sim import build
from fanin.sim.bench import Bench
from fanin.sim.engine import Limits
from fanin.sim.scoreboard import Scoreboard
from fanin.sim.simulation import Simulator
from fanin.sim.user.circuit import SOURCE, Circuit
from fanin.sim.user.layout import Layout
from fanin.sim.user.pinout import Pinout

_WRAPPER = "fanin_wrapper"
_PATIENCE = 100_000
_DRAIN = 256


@dataclass(frozen=True)
class _GrowingLimits(Limits):
    #: The drain also lasts this many times the longest wait that the circuit has caused.
    drain_waits: int = 2


@dataclass(frozen=True, eq=False)
class UserBench(Bench):
    """Holds a circuit only to what is ``declared`` of its latency and its interval."""

    declared: tuple[int | None, int | None] = (None, None)

    def limits(self, seed: int) -> Limits:
        usual = super().limits(seed)
        longer = replace(usual, drain=usual.drain + _DRAIN, patience=usual.patience + _PATIENCE)
        return _GrowingLimits(**asdict(longer))

    def scoreboard(self) -> Scoreboard:
        return Scoreboard(self.engine.ports, self.declared, self.behaviour.titles)


def simulator(
    circuit: Circuit, pinout: Pinout, inputs: Layout, outputs: Layout, reset_cycles: int
) -> Simulator:
    sides = ((pinout.input, inputs), (pinout.output, outputs))
    wrapper = jinja2.Template(build.source("user/wrapper.sv.jinja")).render(
        name=_WRAPPER,
        circuit=circuit,
        pinout=pinout,
        inputs=inputs,
        outputs=outputs,
        reset_cycles=reset_cycles,
        bits=max(sum(pins[signal].width for signal in side.starts) for pins, side in sides),
        mask=sum((1 << field.width) - 1 << field.lsb for field in outputs.stream.fields),
        wiring=_wiring(pinout, inputs, outputs),
    )
    sources = {SOURCE: circuit.verilog, "wrapper.sv": wrapper}
    return Simulator(sources, _WRAPPER, Ports(inputs.stream, outputs.stream), circuit.files)


def _wiring(pinout: Pinout, inputs: Layout, outputs: Layout) -> dict[str, str]:
    """What each pin is joined to in the wrapper."""
    wiring = dict.fromkeys(pinout.clocks, "clk")
    wiring |= {name: "!resetting" if low else "resetting" for name, low in pinout.resets.items()}
    wiring |= {pin.name: f"{pin.width}'h{value:x}" for pin, value in pinout.constants.items()}
    sink = {
        "tvalid": "s_axis_tvalid && open",
        "tready": "ready",
        "tkeep": "'1",
        "tstrb": "'1",
    }
    source = {"tvalid": "valid", "tready": "m_axis_tready"}
    for pins, layout, beat, fixed, unused in (
        (pinout.input, inputs, "sent", sink, "'0"),
        (pinout.output, outputs, "given", source, ""),
    ):
        for signal, pin in pins.items():
            start = layout.starts.get(signal)
            part = f"{beat}[{start}+:{pin.width}]"
            wiring[pin.name] = fixed.get(signal, unused) if start is None else part
    return wiring
