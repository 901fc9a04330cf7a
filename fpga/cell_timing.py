"""The delay of a core in standard cells, by ABC's static timing analysis.

The cells are buffered and sized, but not restructured, so gates that were kept stay apart. There
is no layout: the delay is of cells alone, without wires or a register's own clock and set-up time.
"""

import json
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from fanin import progress
from fanin.fpga.liberty import LIBERTY, Library, lend
from fanin.fpga.synthesis import SECONDS, Netlist
from fanin.hdl.verilog import CORE
from fanin.tools import cache, yowasp

_FLATTEN = f"""\
read_liberty -lib -ignore_miss_func -ignore_miss_dir {LIBERTY}
read_rtlil core.il
hierarchy -top {CORE}
setattr -mod -unset keep_hierarchy
flatten
opt_clean -purge
write_json flat.json
"""
# This Yosys runs ABC only from within its own pass, and loses what ABC prints. So the pass is
# given one idle gate, which the script sets aside while it works on files.
_YOSYS = f"""\
read_verilog idle.v
techmap
abc -liberty {LIBERTY} -script timing.abc
"""
_IDLE = "module idle(input a, b, output y); assign y = a & b; endmodule\n"
_ABC = """\
write_blif idle.blif
read_blif logic.blif; topo; buffer -p; upsize; dnsize; stime -d; write_blif sized.blif
read_blif idle.blif; strash; &get -n; &nf; &put
"""


def time_cells(core: Netlist, library: Library) -> tuple[float, float]:
    """The area once buffered and sized, and the longest path in ns."""

    def make(folder: Path) -> None:
        shutil.copy(core.path, folder)
        with progress.step("Timing the standard cells"), lend(library, folder):
            yowasp.yosys("Flattening", _FLATTEN, log=folder / "flatten.log", seconds=SECONDS)
            top = json.loads((folder / "flat.json").read_text())["modules"][CORE]
            files = {"logic.blif": _logic(top, library), "idle.v": _IDLE, "timing.abc": _ABC}
            for name, text in files.items():
                (folder / name).write_text(text)
            yowasp.yosys("Timing", _YOSYS, log=folder / "timing.log", seconds=SECONDS)
        for name in ("flat.json", core.path.name):
            (folder / name).unlink()

    kept = {cell: n for cell, n in core.total.cells.items() if cell in library.registers}
    if kept == core.total.cells:
        return core.total.size, 0.0
    folder = cache.cached("builds/timing", [core.path.parent.name, _FLATTEN, _ABC], make)
    sized = Counter(re.findall(r"(?m)^\.gate +(\S+)", (folder / "sized.blif").read_text()))
    # Name, inputs, outputs, cells, area, and the delay in picoseconds.
    picoseconds = int((folder / "stats.txt").read_text().split()[5])
    return library.area({**sized, **kept}), picoseconds / 1000


def _logic(top: Any, library: Library) -> str:
    """The cells between ports and registers, as BLIF."""
    lines, read, driven, ends = [], set[object](), set[object](), set[object]()
    for port in top["ports"].values():
        ends.update(port["bits"])
    for cell in top["cells"].values():
        pins = {pin: bits[0] for pin, bits in cell["connections"].items() if bits}
        if cell["type"] in library.registers:
            ends.update(pins.values())
        elif cell["type"] in library.areas:
            lines.append(f".gate {cell['type']} " + " ".join(f"{p}=n{n}" for p, n in pins.items()))
            for pin, net in pins.items():
                (driven if cell["port_directions"][pin] == "output" else read).add(net)
    inputs, outputs = (sorted(f"n{n}" for n in nets) for nets in (read - driven, ends & driven))
    head = [".model logic", " ".join([".inputs", *inputs]), " ".join([".outputs", *outputs])]
    return "\n".join([*head, *lines, ".end\n"])
