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


def _aimed(estimator: Any, design: Any) -> str:
    """On the rows that ``verify`` aims at branches and at close votes, which codes hold exactly."""
    corners = design.corners(np.random.default_rng(0))
    rows = np.vstack([rows for aim, rows in corners if aim in ("branches", "contests")])
    return f"{(_classes(design, rows) != estimator.predict(rows)).sum():,} of {len(rows):,}"


def _plain_area(design: Design) -> str:
    """The same fields and weights as ``>=``, nested choices, ``+`` and ``>``, with no registers."""
    m, beat = Module(), Signal(design.ports.input.beat_bits)
    value = beat
    for step in design.specification:
        value = named(m, step.logic(m, value))
    value.name = "answer"
    text = verilog.convert(m, top=verilog.CORE, ports=[beat, value])
    area = synthesise(text, ICE40).total
    return f"{area.luts:,} LUTs and {area.cells.get('SB_CARRY', 0):,} carries"


def trees(workspace: Workspace) -> Iterator[dict[str, str]]:
    def forest(count: int, **limits: int) -> Any:
        return RandomForestClassifier(count, random_state=0, **limits)

    cases = [
        ("digits", "tree", DecisionTreeClassifier(random_state=0), {}),
        ("breast_cancer", "5 trees", forest(5), {}),
        ("breast_cancer", "5 trees", forest(5), {"input_bits": 8}),
        ("Satimage", "3 trees, depth 4", forest(3, max_depth=4), {}),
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
        yield {
            "Data": name,
            "Estimator": ", ".join([title, *(f"`{key}={n}`" for key, n in options.items())]),
            "Leaves": f"{len(design.network.values):,}",
            "Test rows that agree": f"{(found == wanted).sum():,} of {len(wanted):,}",
            "Aimed rows that differ": _aimed(estimator, design),
            "Core's accuracy": f"{(found == testing.y).mean():.1%}",
            "LUTs": f"{area.luts:,}",
            "Plain Verilog": _plain_area(design),
            "Flip-flops": f"{area.flip_flops:,}",
            "Cycles": str(design.latency),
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
