"""The outside of a core that is written as a component, and not planned as a circuit."""

from typing import Any

from amaranth.hdl import unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.hdl.design import Design


class Core(wiring.Component):
    """The streams, the probes and the latency that ``design`` declares."""

    i: Any
    o: Any

    def __init__(self, design: Design) -> None:
        ports = design.ports
        sink, source = (
            stream.Signature(unsigned(port.beat_bits)) for port in (ports.input, ports.output)
        )
        super().__init__({"i": In(sink), "o": Out(source)})
        self.latency = design.latency
        self.probes = {
            name: stream.Signature(unsigned(probe.beat_bits), always_ready=True).create(
                path=(name,)
            )
            for name, probe in ports.probes.items()
        }
