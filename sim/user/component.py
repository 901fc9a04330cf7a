"""A user's Amaranth component, as a circuit with AXI4-Stream ports."""

import weakref
from typing import Any

from amaranth.hdl import AlreadyElaborated, ClockDomain, Const, Fragment, Module, Signal, Value
from amaranth.lib import wiring

from fanin.errors import InputError
from fanin.hdl.verilog import convert
from fanin.sim.user.circuit import SOURCE, Circuit
from fanin.sim.user.module import inspect

_TOP, _CLOCK, _RESET = "fanin_component", "fanin_clk", "fanin_rst"
_SIGNALS = {"payload": "tdata", "valid": "tvalid", "ready": "tready"}

#: Each port of a component by its dotted path, with its member of the signature and its value.
Members = dict[str, tuple[Any, Any]]

_converted = weakref.WeakKeyDictionary[Any, str]()


def read_component(component: Any) -> Circuit:
    title = type(component).__name__
    members: Members = {
        ".".join(map(str, path)): (member, value)
        for path, member, value in component.signature.flatten(component)
    }
    sink, source = (_stream(title, members, flow) for flow in (wiring.In, wiring.Out))
    try:
        _converted[component] = _verilog(component, members, sink, source)
    except AlreadyElaborated:
        # A memory made in a constructor takes no new port in a second elaboration.
        if component not in _converted:
            raise
    verilog = _converted[component]
    return Circuit(
        title,
        verilog,
        inspect({SOURCE: verilog}, _TOP),
        input_shape=members[f"{sink}.payload"][0].shape,
        output_shape=members[f"{source}.payload"][0].shape,
        clock=_CLOCK,
        reset=_RESET,
    )


def _stream(title: str, members: Members, flow: wiring.Flow) -> str:
    """The name of the one stream whose payload goes this way."""
    found = [
        name
        for name in dict.fromkeys(path.rpartition(".")[0] for path in members)
        if all(f"{name}.{signal}" in members for signal in _SIGNALS)
        and members[f"{name}.payload"][0].flow == flow
    ]
    if len(found) != 1:
        raise InputError(
            f"{title} must have one {flow.name}(stream.Signature(...)), and has "
            f"{', '.join(found) or 'none'}"
        )
    if isinstance(members[f"{found[0]}.valid"][1], Const):
        raise InputError(
            f"{title}.{found[0]} is always valid, so its stream has no start or end to compare"
        )
    if not len(Value.cast(members[f"{found[0]}.payload"][1])):
        raise InputError(f"The payload of {title}.{found[0]} must have at least 1 bit, not 0")
    return found[0]


def _verilog(component: Any, members: Members, sink: str, source: str) -> str:
    # As in Amaranth's own simulator, the component sees no platform.
    fragment = Fragment.get(component, None)
    m = Module()
    m.domains.sync = domain = ClockDomain()
    pins: list[Any] = [domain.clk, domain.rst]
    pins[0].name, pins[1].name = _CLOCK, _RESET
    m.submodules.component = fragment
    names = {
        f"{stream}.{signal}": f"{prefix}_axis_{name}"
        for stream, prefix in ((sink, "s"), (source, "m"))
        for signal, name in _SIGNALS.items()
    }
    for path, (member, value) in members.items():
        inner, inward = Value.cast(value), member.flow == wiring.In
        if (inward or path in names) and len(inner) and not isinstance(inner, Const):
            pins.append(pin := Signal(len(inner), name=names.get(path, path)))
            m.d.comb += inner.eq(pin) if inward else pin.eq(inner)
    return convert(m, top=_TOP, ports=pins)
