"""From Amaranth to one self-contained Verilog file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from amaranth.back import rtlil
from amaranth.hdl import Cat, ClockDomain, ClockSignal, Instance, Module, Signal, Value

from fanin.hdl.beats import Stream
from fanin.hdl.circuit import Logic
from fanin.hdl.design import Ports
from fanin.tools import cache, yowasp

CORE = "fanin_core"
TOP = "fanin_top"

#: What stands between the levels of hierarchy in a module's name.
SEPARATOR = "__"

_KEPT = "__kept"

# `reg x = 0;` becomes `reg x; initial x = 0;`, which means the same. A new Verilator warns of the
# first (PROCASSINIT), and an old one stops at a waiver of that.
_INITIALISED = re.compile(r"(?m)^(  reg (?:signed )?(?:\[\d+:\d+\] )?(\S+ ?)) = (\S+);$")

# Probes drive nothing, so they are held while the rest is tidied. Processes become plain
# assignments because a simulator need not run `always @*` at time 0, which leaves X behind.
# A named wire outlives dead logic that drove it, and is tied off so that lint finds none undriven.
_SCRIPT = """\
read_rtlil design.il
setattr -set keep 1 w:probe_*
proc -norom
memory_collect
opt_clean
opt_dff -nosdff
opt_clean
setundef -undriven -undef
setattr -unset keep w:probe_*
attrmap -modattr -remove generator -remove top
write_verilog design.v
"""


def keep(parent: Module, name: str, child: Any) -> None:
    """Add a submodule that :func:`convert` marks ``keep_hierarchy``."""
    parent.submodules[name + _KEPT] = child


class Block(ABC):
    """Logic that needs signals of its own, for :func:`keep_cell`."""

    #: Whether it has registers. They have no reset.
    clocked: ClassVar[bool] = False

    @abstractmethod
    def build(self, m: Module, bits: Value) -> Any: ...


def _apply(m: Module, logic: Logic | Block, bits: Value) -> Any:
    return logic.build(m, bits) if isinstance(logic, Block) else logic(bits)


def _clocked(logic: Logic | Block) -> bool:
    return isinstance(logic, Block) and logic.clocked


class _Cells:
    """The platform of :func:`convert`. It gathers one module for each different cell."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._names: dict[tuple[str, Logic | Block, int], str] = {}
        self.modules: list[str] = []

    def module(self, stage: str, level: int, logic: Logic | Block, width: int, out: int) -> str:
        if (stage, logic, width) not in self._names:
            name = f"{self._top}.{stage}_{level}_cell{len(self._names)}{_KEPT}"
            m, x, y = Module(), Signal(width, name="x"), Signal(out, name="y")
            m.d.comb += y.eq(_apply(m, logic, x))
            ports = [x, y]
            if _clocked(logic):
                m.domains.sync = domain = ClockDomain(reset_less=True)
                ports.append(domain.clk)
            self.modules.append(rtlil.convert(m, name=name, ports=ports, emit_src=False))
            self._names[stage, logic, width] = name
        return self._names[stage, logic, width]


def keep_cell(
    m: Module,
    platform: Any,
    stage: str,
    level: int,
    logic: Logic | Block,
    bits: Value,
    result: Signal,
) -> None:
    """Drive ``result`` with ``logic`` of ``bits``.

    :func:`convert` makes that an instance of a kept module, which all like cells of the stage
    share. So synthesis maps each kind of gate once, however wide the design.
    """
    if isinstance(platform, _Cells):
        module = platform.module(stage, level, logic, len(bits), len(result))
        clock = [("i", "clk", ClockSignal())] * _clocked(logic)
        m.submodules[f"{result.name}_cell"] = Instance(module, *clock, i_x=bits, o_y=result)
    else:
        m.d.comb += result.eq(_apply(m, logic, bits))


def convert(module: Any, *, top: str, ports: Sequence[Signal]) -> str:
    """Verilog for ``module``, the same byte for byte wherever it is made."""
    cells = _Cells(top)
    text = rtlil.convert(module, name=top, platform=cells, ports=ports, emit_src=False)
    text = "".join([text, *cells.modules])
    text = re.sub(rf"(?m)^(?=module \S+{_KEPT}$)", r"attribute \\keep_hierarchy 1\n", text)
    text = re.sub(rf"\\{top}(\.\w+)+", lambda name: name[0].replace(".", SEPARATOR), text)
    text = text.replace(_KEPT, "")

    def write(folder: Path) -> None:
        (folder / "design.il").write_text(text)
        yowasp.yosys("Writing Verilog", _SCRIPT, log=folder / "verilog.log", seconds=900)
        (folder / "design.il").unlink()

    folder = cache.cached("builds/verilog", [text, _SCRIPT, yowasp.YOSYS.version], write)
    # The first line names the version of Yosys.
    modules = (folder / "design.v").read_text().partition("\n")[2].lstrip()
    return _INITIALISED.sub(r"\1; initial \2 = \3;", modules)


def _axi_signals(prefix: str, stream: Stream) -> dict[str, Signal]:
    """The signals of one AXI4-Stream port, by their names without prefix or ``t``."""
    widths = {**stream.signals, "valid": 1, "ready": 1}
    return {name: Signal(width, name=f"{prefix}_t{name}") for name, width in widths.items()}


def payload(signals: dict[str, Signal], stream: Stream) -> Any:
    """The beat that these signals carry."""
    return Cat(*(signals[name] for name in stream.signals))


def add_core(
    m: Module, ports: Ports, used_bits: Sequence[int], request: Signal, reset: Value
) -> tuple[dict[str, Signal], dict[str, Signal]]:
    """Instantiate the exported core, with ``request`` on the used bits of its input.

    Returns the signals of its input port and of its output port.
    """
    sink, source = _axi_signals("s_axis", ports.input), _axi_signals("m_axis", ports.output)
    wired = {bit: request[index] for index, bit in enumerate(used_bits)}
    beat = Cat(*(wired.get(bit, 0) for bit in range(ports.input.beat_bits)))
    m.d.comb += payload(sink, ports.input).eq(beat)
    m.submodules.core = Instance(
        CORE,
        ("i", "clk", ClockSignal()),
        ("i", "rst", reset),
        *(("o" if name == "ready" else "i", wire.name, wire) for name, wire in sink.items()),
        *(("i" if name == "ready" else "o", wire.name, wire) for name, wire in source.items()),
    )
    return sink, source


def core_verilog(component: Any, ports: Ports) -> str:
    """Verilog for a component with streams ``i`` and ``o``, behind AXI4-Stream ports.

    Each probe is a pair of wires in the top module, ``probe_NAME`` and ``probe_NAME_valid``.
    """
    m = Module()
    # Named here so that a core with no register has the same ports as any other.
    m.domains.sync = domain = ClockDomain()
    m.submodules.core = component
    sink, source = _axi_signals("s_axis", ports.input), _axi_signals("m_axis", ports.output)
    m.d.comb += [
        Value.cast(component.i.payload).eq(payload(sink, ports.input)),
        component.i.valid.eq(sink["valid"]),
        sink["ready"].eq(component.i.ready),
        payload(source, ports.output).eq(component.o.payload),
        source["valid"].eq(component.o.valid),
        component.o.ready.eq(source["ready"]),
    ]
    for name, stream in ports.probes.items():
        probe = component.probes[name]
        m.d.comb += Signal(stream.beat_bits, name=f"probe_{name}").eq(probe.payload)
        m.d.comb += Signal(name=f"probe_{name}_valid").eq(probe.valid)
    pins: list[Any] = [*sink.values(), *source.values(), domain.clk, domain.rst]
    return convert(m, top=CORE, ports=pins)
