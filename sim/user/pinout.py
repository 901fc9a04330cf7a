"""The part that each port of a circuit plays, told from its name and direction."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Integral

from fanin.errors import InputError
from fanin.sim.user.circuit import Circuit

SIDE_BANDS = ("tlast", "tuser", "tkeep", "tstrb", "tid", "tdest")

_WAY = "(?:i|o|in|out)"
_SIGNAL = re.compile(
    rf"(?:{_WAY}_)?(.*?)t?(data|valid|ready|last|user|keep|strb|id|dest)(?:_{_WAY})?"
)
_CLOCK = re.compile(r"(.*_)?[ai]?(clk|clock)(_?i|_in)?")
_RESET = re.compile(r"(.*_)?[ainsh]?(rst|reset)(_?[nbl])?(_?i|_in)?")
_ACTIVE_LOW = re.compile(r"((.*_)?n_?(rst|reset)|.*(rst|reset)_?[nbl]|.*_n)(_?i|_in)?")


@dataclass(frozen=True)
class Pin:
    name: str
    width: int


#: The pins of one stream, by their AXI4-Stream names.
Pins = Mapping[str, Pin]


@dataclass(frozen=True)
class Pinout:
    input: Pins
    output: Pins
    clocks: tuple[str, ...]
    #: Whether each reset is active low.
    resets: Mapping[str, bool]
    constants: Mapping[Pin, int]

    @property
    def can_stall(self) -> bool:
        """A circuit that cannot hold its source back must lose data if its sink stalls."""
        return "tready" in self.input and "tready" in self.output


def find_pinout(
    circuit: Circuit, tie: Mapping[str, object], clock: str | None, reset: str | None
) -> Pinout:
    """``clock`` and ``reset`` name those pins outright. A ``~`` before a reset makes it low."""
    clock, reset = clock or circuit.clock, reset or circuit.reset
    inputs = circuit.module.inputs
    for name in (*tie, *filter(None, [clock, reset and reset.removeprefix("~")])):
        if name not in inputs:
            raise InputError(
                f"{circuit.title} has no input {name!r}. Its inputs are {', '.join(inputs)}"
            )
    sink, source = (_stream(circuit, side, tie) for side in ("input", "output"))
    taken = {*tie, *(pin.name for pin in (*sink.values(), *source.values()))}
    bits = [name for name, width in inputs.items() if width == 1 and name not in taken]
    clocks = [clock] if clock else [name for name in bits if _CLOCK.fullmatch(name.lower())]
    named = [reset] if reset else [name for name in bits if _RESET.fullmatch(name.lower())]
    resets = {
        name.removeprefix("~"): name.startswith("~") or bool(_ACTIVE_LOW.fullmatch(name.lower()))
        for name in named
    }
    if loose := [name for name in inputs if name not in {*taken, *clocks, *resets}]:
        raise InputError(
            f"Nothing drives these inputs of {circuit.title}: {', '.join(loose)}. Give each a "
            f"constant, as in tie={{{loose[0]!r}: 0}}, or name it with clock= or reset="
        )
    pins = {name: _pin(circuit, name) for name in tie}
    constants = {pin: _constant(pin, tie[name]) for name, pin in pins.items()}
    return Pinout(sink, source, tuple(clocks), resets, constants)


def _stream(circuit: Circuit, side: str, tie: Mapping[str, object]) -> Pins:
    module = circuit.module
    ports = [*module.inputs, *module.outputs]
    groups = defaultdict[str, dict[str, str]](dict)
    for name in ports:
        if match := _SIGNAL.fullmatch(name.lower()):
            inward = (name in module.inputs) != (match[2] == "ready")
            if inward == (side == "input"):
                groups[match[1]][f"t{match[2]}"] = name
    streams = [group for group in groups.values() if {"tdata", "tvalid"} <= group.keys()]
    if len(streams) > 1:
        free = [s for s in streams if s["tvalid"] not in tie and s.get("tready") not in tie]
        if len(free) != 1:
            raise InputError(
                f"{circuit.title} has {len(streams)} {side} streams, with "
                f"{', '.join(stream['tdata'] for stream in streams)}. Use tie= on the inputs of "
                "all but one"
            )
        streams = free
    if not streams:
        raise InputError(
            f"{circuit.title} has no {side} stream, which needs {side}s named like "
            f"{'s' if side == 'input' else 'm'}_axis_tdata and _tvalid. Its ports are "
            f"{', '.join(ports) or 'none'}"
        )
    pins = {signal: _pin(circuit, name) for signal, name in streams[0].items()}
    for signal, pin in pins.items():
        if signal in ("tvalid", "tready", "tlast") and pin.width != 1:
            raise InputError(f"{pin.name} of {circuit.title} must have 1 bit, not {pin.width}")
        if pin.name in tie and signal not in SIDE_BANDS:
            raise InputError(f"The bench drives {pin.name} of {circuit.title}, so do not tie it")
    return {signal: pin for signal, pin in pins.items() if pin.name not in tie}


def _pin(circuit: Circuit, name: str) -> Pin:
    width = {**circuit.module.inputs, **circuit.module.outputs}[name]
    if not width:
        raise InputError(f"The port {name} of {circuit.title} must be a packed vector of bits")
    return Pin(name, width)


def _constant(pin: Pin, value: object) -> int:
    number = value.value if isinstance(value, Enum) else value
    if not (isinstance(number, Integral) and -(2 ** (pin.width - 1)) <= int(number) < 2**pin.width):
        raise InputError(
            f"{pin.name} must be tied to a whole number that fits its width of {pin.width}, "
            f"not {value!r}"
        )
    return int(number) & (1 << pin.width) - 1
