"""Synthesis of a core by Yosys, and its area."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Self

from fanin import progress
from fanin.fpga.families import Family
from fanin.fpga.liberty import LIBERTY, Library, lend, read_library
from fanin.hdl.contents import with_hex_files
from fanin.hdl.verilog import CORE, SEPARATOR
from fanin.tools import cache, yowasp

SECONDS = 1800

#: The stage of whatever stands outside the kept modules.
CONTROL = "control"

_KEPT = re.compile(rf"{CORE}.*{SEPARATOR}(\w+?)_(\d+)(_registers|_cell\d+)?")

_SCRIPT = """\
read_verilog -sv core.v
{flatten}
wreduce t:$shr
techmap -map tables.v t:$shr
{synthesis}
tee -q -o area.json stat -json
select {top}*
write_rtlil -selected core.il
"""
_STANDARD_CELLS = f"""\
read_liberty -lib -ignore_miss_func -ignore_miss_dir {LIBERTY}
{{synthesis}}
dfflibmap -liberty {LIBERTY}
abc -liberty {LIBERTY}
opt_clean -purge"""


@dataclass(frozen=True)
class Area:
    """``luts`` counts every cell that takes a LUT's place. ``cells`` is Yosys's own count.

    ``size`` is the A of AT²: the LUTs and any other carry cells, or the area of standard cells.
    """

    luts: int
    flip_flops: int
    ram_bits: int
    cells: Mapping[str, int]
    size: float

    @classmethod
    def of(cls, cells: Mapping[str, int], family: Family, library: Library | None = None) -> Self:
        def total(worth: Mapping[str, int]) -> int:
            return sum(
                count * each
                for cell, count in cells.items()
                for pattern, each in worth.items()
                if re.fullmatch(pattern, cell)
            )

        ordered = dict(sorted(cells.items()))
        if library:
            flip_flops = sum(count for cell, count in cells.items() if cell in library.registers)
            return cls(0, flip_flops, 0, ordered, library.area(cells))
        luts, flip_flops = total(family.luts), total({family.flip_flops: 1})
        return cls(
            luts, flip_flops, total(family.ram_bits), ordered, luts + total({family.carries: 1})
        )


@dataclass(frozen=True)
class Netlist:
    """A mapped core, in RTLIL at ``path``."""

    family: Family
    path: Path
    total: Area
    stages: Mapping[str, Area]
    #: The standard cells that it was mapped to, if any.
    library: Library | None


def synthesise(verilog: str, family: Family, *, flatten: bool = False) -> Netlist:
    """Map the core. With ``flatten``, Yosys may optimise across the modules that it should keep."""
    library = read_library(family.liberty) if family.liberty else None
    synthesis = family.script(CORE)
    script = _SCRIPT.format(
        flatten="setattr -mod -unset keep_hierarchy" if flatten else "",
        synthesis=_STANDARD_CELLS.format(synthesis=synthesis) if library else synthesis,
        top=CORE,
    )
    tables = resources.files("fanin.fpga").joinpath("tables.v").read_text()

    def make(folder: Path) -> None:
        for name, text in {**with_hex_files("core.v", verilog), "tables.v": tables}.items():
            (folder / name).write_text(text)
        with progress.step(f"Synthesising for {family.name}"), lend(library, folder):
            yowasp.yosys("Synthesis", script, log=folder / "synthesis.log", seconds=SECONDS)

    key = [verilog, script, tables, yowasp.YOSYS.version, library and library.digest]
    folder = cache.cached("builds/netlist", key, make)
    modules = {
        name.removeprefix("\\"): module["num_cells_by_type"]
        for name, module in json.loads((folder / "area.json").read_text())["modules"].items()
    }

    def cells_in(name: str) -> Counter[str]:
        found = Counter[str]()
        for cell, count in modules[name].items():
            if cell in modules:
                found.update({kind: count * each for kind, each in cells_in(cell).items()})
            elif cell != "$scopeinfo":
                found[cell] += count
        return found

    total = cells_in(CORE)
    # A kept module begins with STAGE_LEVEL, and levels put the stages in the order of the data.
    kept = {name: _KEPT.fullmatch(name) for name in modules[CORE]}
    stages = defaultdict[str, Counter[str]](Counter)
    for _, stage, name in sorted((int(part[2]), part[1], n) for n, part in kept.items() if part):
        stages[stage].update({kind: modules[CORE][name] * n for kind, n in cells_in(name).items()})
    stages[CONTROL if stages else "all"] = total - sum(stages.values(), Counter[str]())
    areas = {name: Area.of(cells, family, library) for name, cells in stages.items()}
    return Netlist(family, folder / "core.il", Area.of(total, family, library), areas, library)
