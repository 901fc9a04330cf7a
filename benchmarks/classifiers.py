"""Accuracy and area of classifiers, counted by the script that was used for other tools."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fanin
from benchmarks import peers
from benchmarks.datasets import LETTER, MNIST, SATIMAGE
from benchmarks.measure import Workspace
from fanin.data import load_test, load_training
from fanin.fpga.families import XC7
from fanin.fpga.synthesis import Area
from fanin.tools import process, yowasp

SEEDS = (0, 1, 2)

# The exported file, with none of the flow's own preparation.
_SCRIPT = """\
read_verilog -sv fanin_core.v
synth_xilinx -family xc7 -flatten -nodsp -nobram -noiopad -top fanin_core
tee -q -o stat.json stat -json
"""


class _Checked(NamedTuple):
    accuracy: float
    area: Area


def plain_area(model: Path) -> Area:
    folder = fanin.rtl(model, model.with_suffix("")).verilog.parent
    yowasp.yosys("Synthesis", _SCRIPT, log=folder / "plain.log", seconds=3600)
    cells = json.loads((folder / "stat.json").read_text())["design"]["num_cells_by_type"]
    return Area.of(cells, XC7)


def _rtl_accuracy(model: Path | fanin.Model, test: Path) -> float:
    opened = fanin.load(model) if isinstance(model, Path) else model
    truth = load_test(test, opened.schema).y
    return float((fanin.predict(opened, test, on="rtl").predictions == truth).mean())


def _spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Also draws peers.svg, in the folder that the command was run from."""
    ours = []
    for data, luts, peer in peers.CONTESTS:
        test = data.files(workspace.data)[1]
        trained = [workspace.model(data, luts, seed, "high") for seed in SEEDS]
        checked = process.each(
            lambda made, test=test: _Checked(_rtl_accuracy(made[0], test), plain_area(made[0])),
            trained,
        )
        accuracies = [each.accuracy for each in checked]
        largest = max((each.area for each in checked), key=lambda area: area.luts)
        wide = sum(count for cell, count in largest.cells.items() if cell[:4] in ("CARR", "MUXF"))
        ours.append(peers.Result(data.name, "fanin", statistics.median(accuracies), largest.luts))
        yield {
            "Data": data.name,
            "`--luts`": f"{luts:,}",
            "Test accuracy, median (range)": _spread(accuracies, ".2%"),
            "LUTs, most": f"{largest.luts:,}",
            "Flip-flops": f"{largest.flip_flops:,}",
            "CARRY4 and MUXF": str(wide),
            "Time, longest": f"{max(cost.seconds for _, cost in trained):.0f} s",
            "Memory": f"{max(cost.gigabytes for _, cost in trained):.2f} GB",
            "Peer": f"{peer.accuracy:.1%} in {peer.luts:,}",
            "Its LUTs over ours": f"{peer.luts / largest.luts:.2f}",
        }
    Path("peers.svg").write_bytes(peers.plot(ours))


def clock(workspace: Workspace) -> Iterator[dict[str, str]]:
    train, test = SATIMAGE.files(workspace.data)
    options = {"test": test, "luts": 400, "family": "ecp5", "effort": "high", "clock": 170}
    models = [fanin.train(train, seed=seed, **options) for seed in SEEDS]
    timings = [
        fanin.report(model, seed=seed).timing for seed, model in zip(SEEDS, models, strict=True)
    ]
    yield {
        "Test accuracy": _spread([_rtl_accuracy(model, test) for model in models], ".2%"),
        "LUTs, most": str(max(model.training.luts for model in models)),
        "Fmax, MHz": _spread([timing.fmax_mhz for timing in timings], ".0f"),
        "Cycles": _spread([model.design.latency for model in models], "d"),
        "Latency, ns": _spread([timing.latency_ns for timing in timings], ".1f"),
    }


def scaling(workspace: Workspace) -> Iterator[dict[str, str]]:
    """At the default effort. The larger table is the rows ten times over."""
    # Ten times MNIST would pass the limit on a table's cells.
    for data, luts, repeats in (LETTER, 1150, (1, 10)), (MNIST, 1120, (1,)):
        train, test = data.files(workspace.data)
        table, testing = load_training(train), load_training(test)
        shape = table.schema.image or (-1,)
        np.savez(
            workspace.folder / "test.npz", X=testing.X.reshape(len(testing.X), *shape), y=testing.y
        )
        for times in repeats:
            X = np.tile(table.X, (times, 1)).reshape(times * len(table.X), *shape)
            np.savez(workspace.folder / "rows.npz", X=X, y=np.tile(table.y, times))
            options = ["--luts", luts, "--family", "xc7", "--test", "test.npz", "-o", "rows.fanin"]
            cost = workspace.fanin("train", "rows.npz", *options)
            accuracy = fanin.load(workspace.folder / "rows.fanin").evaluation.accuracy
            yield {
                "Data": data.name,
                "Rows": f"{len(X):,}",
                "Time": f"{cost.seconds:.0f} s",
                "Memory": f"{cost.gigabytes:.2f} GB",
                "Test accuracy": f"{accuracy:.2%}",
            }
