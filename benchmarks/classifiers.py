"""Accuracy and area of classifiers, counted by the script that was used for other tools."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import fanin
from benchmarks.datasets import LETTER, MNIST
from benchmarks.measure import Workspace
from fanin.data import load_test
from fanin.fpga.families import XC7
from fanin.fpga.synthesis import Area
from fanin.tools import yowasp

SEEDS = (0, 1, 2)

# The exported file, with none of the flow's own preparation.
_SCRIPT = """\
read_verilog -sv fanin_core.v
synth_xilinx -family xc7 -flatten -nodsp -nobram -noiopad -top fanin_core
tee -q -o stat.json stat -json
"""


def plain_area(model: Path) -> Area:
    folder = fanin.rtl(model, model.with_suffix("")).verilog.parent
    yowasp.yosys("Synthesis", _SCRIPT, log=folder / "plain.log", seconds=3600)
    cells = json.loads((folder / "stat.json").read_text())["design"]["num_cells_by_type"]
    return Area.of(cells, XC7)


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    for data in (LETTER, MNIST):
        accuracies, areas, costs = [], [], []
        for seed in SEEDS:
            path, cost = workspace.model(data, seed)
            test = data.files(workspace.data)[1]
            truth = load_test(test, fanin.load(path).schema).y
            accuracies.append((fanin.predict(path, test, on="rtl").predictions == truth).mean())
            areas.append(plain_area(path))
            costs.append(cost)
        largest = max(areas, key=lambda area: area.luts)
        wide = sum(count for cell, count in largest.cells.items() if cell[:4] in ("CARR", "MUXF"))
        yield {
            "Data": data.name,
            "`--luts`": f"{data.luts:,}",
            "Test accuracy, median (range)": f"{statistics.median(accuracies):.2%} "
            f"({min(accuracies):.2%} to {max(accuracies):.2%})",
            "LUTs, most": f"{largest.luts:,}",
            "Flip-flops": f"{largest.flip_flops:,}",
            "CARRY4 and MUXF": str(wide),
            "Time, longest": f"{max(cost.seconds for cost in costs):.0f} s",
            "Memory": f"{max(cost.gigabytes for cost in costs):.2f} GB",
        }
