"""Models that scikit-learn fitted and ``fanin.convert`` turned into cores."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from amaranth.hdl import Module, Signal
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fanin
from benchmarks.datasets import LETTER, SATIMAGE
from benchmarks.measure import Workspace
from fanin.data import Dataset, load_test, load_training
from fanin.flow.choice import route_alone
from fanin.flow.evaluate import hold_out
from fanin.flow.export import core_verilog
from fanin.fpga.families import ICE40
from fanin.fpga.synthesis import synthesise
from fanin.hdl import verilog
from fanin.hdl.design import OUTPUT, Design
from fanin.hdl.specification import named


def _split(workspace: Workspace, name: str) -> tuple[Dataset, Dataset]:
    if files := {data.name: data for data in (LETTER, SATIMAGE)}.get(name):
        train, test = files.files(workspace.data)
        training = load_training(train)
        return training, load_test(test, training.schema)
    return hold_out(load_training(name), 0)


def _classes(design: Design, X: Any) -> Any:
    """From the integer design, which ``verify`` holds the Verilog to bit for bit."""
    replies = [design.run(None, design.encode(rows).beats)[1][OUTPUT] for rows in design.batches(X)]
    return np.array(design.class_labels)[design.ports.output.unpack(np.concatenate(replies))[:, 0]]


def _plain_luts(design: Design) -> int:
    """The same fields and weights as ``>=``, nested choices, ``+`` and ``>``, with no registers."""
    m, beat = Module(), Signal(design.ports.input.beat_bits)
    value = beat
    for step in design.specification:
        value = named(m, step.logic(m, value))
    value.name = "answer"
    text = verilog.convert(m, top=verilog.CORE, ports=[beat, value])
    return synthesise(text, ICE40).total.luts


def trees(workspace: Workspace) -> Iterator[dict[str, str]]:
    def forest(count: int, **limits: int) -> Any:
        return RandomForestClassifier(count, random_state=0, **limits)

    cases = [
        ("digits", "tree", DecisionTreeClassifier(random_state=0), {}),
        ("Satimage", "tree", DecisionTreeClassifier(random_state=0), {}),
        ("digits", "10 trees", forest(10), {}),
        ("Satimage", "5 trees, depth 6", forest(5, max_depth=6), {}),
        ("Satimage", "5 trees, depth 6", forest(5, max_depth=6), {"leaf_bits": 4}),
        ("breast_cancer", "10 trees", forest(10), {}),
        ("breast_cancer", "10 trees", forest(10), {"input_bits": 8}),
    ]
    for name, title, estimator, options in cases:
        training, testing = _split(workspace, name)
        wanted = estimator.fit(training.X, training.y).predict(testing.X)
        # The first call loads compiled code.
        fanin.convert(estimator, training.X[:10], **options)
        started = time.process_time()
        design = fanin.convert(estimator, training.X, **options).design
        seconds = time.process_time() - started
        found, area = _classes(design, testing.X), synthesise(core_verilog(design), ICE40).total
        routed = route_alone(design, ICE40, 0)
        yield {
            "Data": name,
            "Estimator": ", ".join([title, *(f"`{key}={n}`" for key, n in options.items())]),
            "Leaves": f"{len(design.network.values):,}",
            "Test rows that agree": f"{(found == wanted).sum():,} of {len(wanted):,}",
            "Core's accuracy": f"{(found == testing.y).mean():.1%}",
            "LUTs": f"{area.luts:,}",
            "Plain Verilog": f"{_plain_luts(design):,}",
            "Flip-flops": f"{area.flip_flops:,}",
            "Cycles": str(design.latency),
            "MHz": "no fit"
            if isinstance(routed, str)
            else f"{1000 / routed.period_ns:.0f} ({routed.device})",
            "`convert`": f"{seconds:.2f} s",
        }


def perceptrons(workspace: Workspace) -> Iterator[dict[str, str]]:
    """What the default word lengths cost in accuracy. Each estimator is behind a StandardScaler."""
    for name in "digits", "Satimage", "Letter":
        training, testing = _split(workspace, name)
        finals = {"logistic regression": LogisticRegression(max_iter=200)} | {
            f"32 {activation}": MLPClassifier(
                (32,), activation, learning_rate_init=0.01, max_iter=40, random_state=0
            )
            for activation in ("relu", "tanh", "logistic")
        }
        for title, final in finals.items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                estimator = make_pipeline(StandardScaler(), final).fit(training.X, training.y)
            started = time.process_time()
            design = fanin.convert(estimator, training.X).design
            seconds = time.process_time() - started
            wanted, found = estimator.predict(testing.X), _classes(design, testing.X)
            theirs, ours = ((labels == testing.y).mean() for labels in (wanted, found))
            yield {
                "Data": name,
                "Estimator": title,
                "Its accuracy": f"{theirs:.2%}",
                "Core's": f"{ours:.2%}",
                "Points lost": f"{100 * (theirs - ours):.2f}",
                "Test rows that agree": f"{(found == wanted).sum():,} of {len(wanted):,}",
                "`convert`": f"{seconds:.1f} s",
            }
