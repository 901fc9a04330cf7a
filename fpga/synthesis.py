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
from fanin.hdl.verilog import CORE, SEPARATOR
from fanin.tools import cache, yowasp

SECONDS = 1800

#: The stage of whatever stands outside the kept modules.
CONTROL = "control"

_KEPT = re.compile(rf"{CORE}.*{SEPARATOR}(\w+?)_(\d+)(_registers)?")

_SCRIPT = """\
read_verilog -sv core.v
wreduce t:$shr
techmap -map tables.v t:$shr
{synthesis} -top {top}
tee -q -o area.json stat -json
select {top}*
write_rtlil -selected core.il
"""


@dataclass(frozen=True)
class Area:
    """``luts`` counts every cell that takes a LUT's place. ``cells`` is Yosys's own count."""

    luts: int
    flip_flops: int
    ram_bits: int
    cells: Mapping[str, int]

    @classmethod
    def of(cls, cells: Mapping[str, int], family: Family) -> Self:
        def total(worth: Mapping[str, int]) -> int:
            return sum(
                count * each
                for cell, count in cells.items()
                for pattern, each in worth.items()
                if re.fullmatch(pattern, cell)
            )

        counts = total(family.luts), total({family.flip_flops: 1}), total(family.ram_bits)
        return cls(*counts, dict(sorted(cells.items())))


@dataclass(frozen=True)
class Netlist:
    """A mapped core, in RTLIL at ``path``."""

    family: Family
    path: Path
    total: Area
    stages: Mapping[str, Area]


def synthesise(verilog: str, family: Family) -> Netlist:
    script = _SCRIPT.format(synthesis=family.synthesis, top=CORE)
    tables = resources.files("fanin.fpga").joinpath("tables.v").read_text()

    def make(folder: Path) -> None:
        (folder / "core.v").write_text(verilog)
        (folder / "tables.v").write_text(tables)
        with progress.step(f"Synthesising for {family.name}"):
            yowasp.yosys("Synthesis", script, log=folder / "synthesis.log", seconds=SECONDS)

    folder = cache.cached("builds/netlist", [verilog, script, tables, yowasp.YOSYS.version], make)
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
    # A kept module is called STAGE_LEVEL, and levels put the stages in the order of the data.
    kept = {name: _KEPT.fullmatch(name) for name in modules[CORE]}
    stages = defaultdict[str, Counter[str]](Counter)
    for _, stage, name in sorted((int(part[2]), part[1], n) for n, part in kept.items() if part):
        stages[stage] += cells_in(name)
    stages[CONTROL] = total - sum(stages.values(), Counter[str]())
    areas = {name: Area.of(cells, family) for name, cells in stages.items()}
    return Netlist(family, folder / "core.il", Area.of(total, family), areas)
