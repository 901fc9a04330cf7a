"""What fixed point costs a perceptron in accuracy, and what its two forms cost in logic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Signal
from sklearn.model_selection import train_test_split

import fanin
from benchmarks.datasets import LETTER, SATIMAGE
from benchmarks.measure import Workspace
from fanin.data import load_training
from fanin.flow.export import core_verilog
from fanin.fpga.families import ECP5, ICE40
from fanin.fpga.synthesis import synthesise
from fanin.hdl import verilog
from fanin.hdl.mlp.layers import Layer

SEEDS = range(3)


def splits(workspace: Workspace) -> Iterator[tuple[str, Any]]:
    """Each as training rows, test rows, and the labels of both."""
    for name in "breast_cancer", "digits":
        rows = load_training(name)
        yield name, train_test_split(rows.X, rows.y, test_size=0.4, random_state=0)
    for data in SATIMAGE, LETTER:
        train, test = map(load_training, data.files(workspace.data))
        yield data.name, (train.X, test.X, train.y, test.y)


def accuracy(workspace: Workspace) -> Iterator[dict[str, str]]:
    """The integer design stands for the RTL, which `verify` shows it equals."""
    for name, (X, test, y, labels) in splits(workspace):
        for activation in "tanh", "relu":
            floats, losses, changed, errors, bounds = [], [], [], [], []
            for seed in SEEDS:
                estimator = fanin.MlpClassifier(activation=activation, random_state=seed).fit(X, y)
                design = fanin.Model.from_estimator(estimator).design
                fixed = estimator.classes_[design.answers(test).astype(int)]
                golden = estimator.predict(test)
                floats.append(100 * np.mean(golden == labels))
                losses.append(floats[-1] - 100 * np.mean(fixed == labels))
                changed.append(100 * np.mean(fixed != golden))
                probe, beats = design.ports.probes["scores"], design.encode(test).beats
                scores = probe.values(design.run(None, beats)[1]["scores"])
                errors.append(np.abs(scores - design.golden(None, test)["scores"].values).max())
                bounds.append(design.fixed.worst_error)
            yield {
                "Data": f"{name}, {len(test):,} rows",
                "Activation": activation,
                "Float": f"{np.mean(floats):.2f}%",
                "Points lost, mean": f"{np.mean(losses):.2f}",
                "At worst": f"{max(losses):.2f}",
                "Classes changed": f"{np.mean(changed):.2f}%",
                "Largest error in a score": f"{max(errors):.2f}",
                "Largest bound": f"{max(bounds):.1f}",
            }


def boards(workspace: Workspace) -> Iterator[dict[str, str]]:
    letter, test = LETTER.files(workspace.data)
    for name, arguments in ("iris", ["iris"]), ("Letter", [letter, "--test", test]):
        folder = workspace.folder / f"mlp-{name}"
        options = ["--kind", "mlp", "--board", "icebreaker", "-o", folder]
        cost = workspace.fanin("run", *arguments, *options)
        report = fanin.report(folder / "model.fanin")
        yield {
            "Data": name,
            "Core": report.summary,
            "Accuracy": f"{report.evaluation.accuracy:.1%}",
            "LUTs": f"{report.area.luts:,}",
            "Block RAMs": str(report.area.cells.get("SB_RAM40_4K", 0)),
            "Latency": f"{report.latency:,}",
            "Fmax": f"{report.timing.fmax_mhz:.0f} MHz",
            "To a bitstream": f"{cost.seconds:.0f} s",
        }


def _plain(layer: Layer) -> str:
    """The same layer as a person would write it, with `*` and `+` and no register."""
    m = Module()
    inputs = [Signal(range(top + 1)) for top in layer.inputs.top.tolist()]
    outputs = []
    for weights, bias, low, high in zip(
        *(each.tolist() for each in (layer.weights.T, layer.biases, layer.low, layer.high)),
        strict=True,
    ):
        outputs.append(Signal(range(low >> layer.shift, (high >> layer.shift) + 1)))
        terms = (weight * value for weight, value in zip(weights, inputs, strict=True) if weight)
        m.d.comb += outputs[-1].eq(sum(terms, bias) >> layer.shift)
    x, y = Signal(len(Cat(*inputs))), Signal(len(Cat(*outputs)))
    m.d.comb += [Cat(*inputs).eq(x), y.eq(Cat(*outputs))]
    return verilog.convert(m, top=verilog.CORE, ports=[x, y])


def adders(workspace: Workspace) -> Iterator[dict[str, str]]:
    """A first layer's LUTs, beside what Yosys makes of the same integers."""
    rows = load_training("wine")
    estimator = fanin.MlpClassifier(hidden=8, random_state=0).fit(rows.X, rows.y)
    design = fanin.Model.from_estimator(estimator, macs="all").design
    for family in ICE40, ECP5:
        ours = synthesise(core_verilog(design), family).stages["layer1"].luts
        area = synthesise(_plain(design.fixed.layers[0]), family).total
        plain, blocks = area.luts, area.cells.get("MULT18X18D", 0)
        yield {
            "Family": family.name,
            "fanin": f"{ours:,}",
            "Plain products": f"{plain:,}",
            "And their DSP blocks": str(blocks),
            "Ratio": f"{plain / ours:.1f}×",
        }
