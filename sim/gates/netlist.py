"""Verilog or a mapped netlist, broken into one-bit cells by Yosys and laid out flat."""

import bisect
import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fanin import progress
from fanin.errors import InputError
from fanin.hdl.contents import with_hex_files
from fanin.sim.gates import block_ram, cells, lut_ram
from fanin.sim.gates.cells import Cell, Model
from fanin.tools import cache, yowasp

#: A one-bit wire. 0 and 1 are the constants.
Net = int

_SECONDS = 1800
_MODELS = (*cells.MODELS, *block_ram.MODELS, *lut_ram.MODELS)
# Cells that are modelled here must stay as they are.
_MODELLED = "SB_LUT4 LUT? SB_RAM40_4K DP16KD RAMB??E1 RAM??M RAM*X1[SD] SP SPX9 *DPB *DPX9B"
_LEFT_ALONE = " ".join(rf"=$abstract\{name}" for name in _MODELLED.split())
# Each module is reduced once, however many instances it has. Nothing is optimised, so every wire
# of the source is still there to be faulted.
_SCRIPT = """\
{reading}
hierarchy -top {top}
proc -norom
memory_collect
wreduce t:$shr
async2sync
dffunmap
techmap -dont_map $shr
write_json gates.json
"""


@dataclass(frozen=True, eq=False)
class Placed:
    """A cell in one instance. Its nets are ``base`` more than those that its module gives it."""

    cell: Cell
    model: Model
    inputs: Mapping[str, list[Net]]
    outputs: Mapping[str, list[Net]]
    base: int

    def nets(self, local: list[Net]) -> list[Net]:
        return [net + self.base if net > 1 else net for net in local]


class _Module:
    def __init__(self, described: Mapping[str, Any], modules: Mapping[str, Any]) -> None:
        wires = described["netnames"]
        known = (bit for wire in wires.values() for bit in wire["bits"] if isinstance(bit, int))
        self.size = 1 + max(known, default=1)
        ports = described["ports"].items()
        self.ports = {name: (port["direction"], self._nets(port["bits"])) for name, port in ports}
        self.wires = {
            name: self._nets(w["bits"]) for name, w in wires.items() if not w["hide_name"]
        }
        ones = {
            net
            for wire in wires.values()
            for net, bit in zip(
                wire["bits"], wire["attributes"].get("init", "")[::-1], strict=False
            )
            if bit == "1"
        }
        self.cells: list[tuple[Cell, Model, dict[str, list[Net]], dict[str, list[Net]]]] = []
        self.children: list[tuple[str, str, dict[str, list[Net]]]] = []
        for name, cell in described["cells"].items():
            kind, pins = (
                cell["type"],
                {p: self._nets(bits) for p, bits in cell["connections"].items()},
            )
            if model := _model(kind):
                outputs = {pin: nets for pin, nets in pins.items() if model.drives(pin)}
                inputs = {pin: nets for pin, nets in pins.items() if pin not in outputs and nets}
                initial = int(pins.get("Q", [0])[0] in ones)
                self.cells.append((Cell(kind, cell["parameters"], initial), model, inputs, outputs))
            elif kind in modules and "blackbox" not in modules[kind]["attributes"]:
                self.children.append((name, kind, pins))
            elif not re.fullmatch(r"\$(scopeinfo|spec\w+|print|check)", kind):
                raise InputError(f"There is no model of a cell of type {kind}")

    @functools.cached_property
    def names(self) -> dict[Net, str]:
        """A name for each net that has one. Made-up ones, such as ``_12_``, give way."""
        ordered = sorted(self.wires.items(), key=lambda wire: not re.fullmatch(r"_\d+_", wire[0]))
        return {
            net: name if len(nets) == 1 else f"{name}[{at}]"
            for name, nets in ordered
            for at, net in enumerate(nets)
        }

    def _nets(self, bits: list[int | str]) -> list[Net]:
        """Each x or z becomes a net that nothing drives."""
        nets = []
        for bit in bits:
            undefined = bit in ("x", "z")
            nets.append(self.size if undefined else int(bit))
            self.size += undefined
        return nets


@functools.cache
def _model(kind: str) -> Model | None:
    return next((model for model in _MODELS if re.fullmatch(model.types, kind)), None)


class Netlist:
    """``drivers`` has, for each driven net, its cell or the net that it merely continues."""

    def __init__(self, modules: Mapping[str, Any], top: str) -> None:
        self.drivers: dict[Net, Placed | Net] = {}
        self._described, self._modules = modules, dict[str, _Module]()
        self._instances: list[tuple[int, str, _Module]] = []
        self._size = 0
        self.ports = self._place(top, "")[1].ports
        for direction, nets in self.ports.values():
            for net in nets if direction == "input" else ():
                self._drive(net, 0)

    @classmethod
    def of_verilog(cls, verilog: str, top: str) -> Self:
        return cls._read(with_hex_files("design.v", verilog), "read_verilog -sv design.v", top)

    @classmethod
    def of_cells(cls, mapped: str, top: str, models: str, files: Mapping[str, str]) -> Self:
        """``mapped`` is RTLIL. The command ``models`` reads what cells do, from any ``files``."""
        reading = f"{models}\ndelete {_LEFT_ALONE}\nread_rtlil design.il"
        return cls._read({"design.il": mapped, **files}, reading, top)

    @classmethod
    def _read(cls, files: Mapping[str, str], reading: str, top: str) -> Self:
        script = _SCRIPT.format(reading=reading, top=top)

        def make(folder: Path) -> None:
            for name, text in files.items():
                (folder / name).write_text(text)
            with progress.step(f"Reducing {top} to gates"):
                yowasp.yosys(
                    "Reducing to gates", script, log=folder / "gates.log", seconds=_SECONDS
                )
            for name in files:
                (folder / name).unlink()

        folder = cache.cached("builds/gates", [files, script, yowasp.YOSYS.version], make)
        return cls(json.loads((folder / "gates.json").read_bytes())["modules"], top)

    def _place(self, kind: str, path: str) -> tuple[int, _Module]:
        if kind not in self._modules:
            self._modules[kind] = _Module(self._described[kind], self._described)
        module, base = self._modules[kind], self._size
        self._size += module.size
        self._instances.append((base, path, module))
        for parts in module.cells:
            placed = Placed(*parts, base)
            for nets in placed.outputs.values():
                for net in placed.nets(nets):
                    self._drive(net, placed)
        for name, child_kind, pins in module.children:
            inner, child = self._place(child_kind, f"{path}{name}.")
            for pin, nets in pins.items():
                direction, port = child.ports[pin]
                for outside, inside in zip(nets, port, strict=False):
                    ends = [outside + base * (outside > 1), inside + inner * (inside > 1)]
                    driven, driver = ends if direction == "output" else ends[::-1]
                    if driven > 1:
                        self._drive(driven, driver)
        return base, module

    def _drive(self, net: Net, driver: Placed | Net) -> None:
        if net < 2 or net in self.drivers:
            raise InputError(f"{self.name(net) or 'A wire'} has more than one driver")
        self.drivers[net] = driver

    def wires(self, pattern: str) -> Iterator[tuple[str, list[Net]]]:
        """Each wire whose path, such as ``core.queue.tail``, matches ``pattern``."""
        matches = re.compile(pattern).fullmatch
        for base, path, module in self._instances:
            for name, nets in module.wires.items():
                if matches(path + name):
                    yield path + name, [net + base if net > 1 else net for net in nets]

    def name(self, net: Net) -> str | None:
        """The net's path in the source, unless it is inside an operator."""
        base, path, module = self._instance(net)
        found = module.names.get(net - base)
        return found and path + found

    def instance(self, net: Net) -> str:
        """The path of the instance that the net is in."""
        return self._instance(net)[1].rstrip(".")

    def _instance(self, net: Net) -> tuple[int, str, _Module]:
        return self._instances[bisect.bisect_right(self._instances, net, key=lambda i: i[0]) - 1]
