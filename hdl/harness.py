"""A top with three pins, in which a core of any width can be routed and timed."""

from collections.abc import Sequence

from amaranth.hdl import Cat, ClockDomain, Module, Signal

from fanin.hdl import verilog
from fanin.hdl.design import Ports


def timing_harness(ports: Ports, used_bits: Sequence[int]) -> str:
    """Verilog that puts a register on every port of the core.

    A router's Fmax leaves out paths from and to pins. Here there are none in the core.
    """
    m = Module()
    m.domains.sync = domain = ClockDomain(reset_less=True)
    # A family's constraints name these.
    pin_in, pin_out = Signal(name="pin_in"), Signal(name="pin_out")
    request, control = Signal(len(used_bits)), Signal(3)
    sink, source = verilog.add_core(m, ports, used_bits, request, control[0])
    m.d.comb += [sink["valid"].eq(control[1]), source["ready"].eq(control[2])]
    m.d.sync += Cat(control, request).eq(Cat(pin_in, control, request))

    outputs = Cat(sink["ready"], source["valid"], verilog.payload(source, ports.output))
    held, folded = Signal(len(outputs)), Signal(len(outputs))
    m.d.sync += [held.eq(outputs), folded.eq(folded << 1 ^ held)]
    m.d.comb += pin_out.eq(folded[-1])
    return verilog.convert(m, top=verilog.TOP, ports=[domain.clk, pin_in, pin_out])
