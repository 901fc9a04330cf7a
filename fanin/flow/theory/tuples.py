"""The study of N-tuple classifiers: AT² against tuple size, at equal accuracy."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fanin.data import Dataset, Source
from fanin.errors import FitError, InputError
from fanin.flow import runner
from fanin.flow.evaluate import hold_out
from fanin.flow.rows import read_rows
from fanin.flow.theory.measuring import measure_rows, tool_versions
from fanin.flow.theory.results import Learning, Row, Study, Verdict
from fanin.fpga.families import Family
from fanin.golden.ntuple.classifier import LutClassifier
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.gates import threshold_form
from fanin.golden.threshold.propositions import OPTIMUM
from fanin.hdl.ntuple.classifier import LutDesign
from fanin.tools import process

TUPLE_SIZES = (2, 3, 4, 5, 6)

_COUNTED = "By the paper's area measure"
_WHY = (
    "The paper's measure charges a node for each group of ones in its table, and weighs any number "
    "of votes in one gate. In digital logic a small table is cheap whatever it holds, and each "
    "vote adds to the area and the depth of a counter."
)

# Both routed families have LUTs of this size.
_LUT_INPUTS = 4
# The gates that stand for the comparisons and the nodes have the paper's optimal fan-in.
_FAN_IN = OPTIMUM[0]
_SHORTFALL = 0.02
_SMALLEST_SHARE = 1 / 16
_HALVINGS = 5


class Split(NamedTuple):
    """Sizes are chosen on ``validation``, so that ``test`` chooses nothing."""

    training: Dataset
    validation: Dataset
    test: Dataset


class _Trial(NamedTuple):
    estimator: LutClassifier
    accuracy: float


def split(data: Source, label: str | None, test: Source | None, seed: int) -> Split:
    rows, testing, _ = read_rows(data, LutDesign, label=label, test=test, seed=seed)
    training, validation = hold_out(rows, seed)
    if not (len(validation.X) and len(testing.X)):
        raise InputError("There are too few rows to hold some out, so accuracy cannot be compared")
    return Split(training, validation, testing)


def study(
    rows: Split,
    sizes: Sequence[int] | None,
    families: Sequence[Family],
    accuracy: float | None,
    effort: str,
    seed: int,
    scheduler: str | None,
) -> Study:
    """For each tuple size, about the smallest network that reaches ``accuracy``.

    By default that is two points under what the median tuple size reaches at its usual budget.
    """
    sizes = sizes or TUPLE_SIZES
    for size in sizes:
        CostTable(_LUT_INPUTS, size)
    if accuracy is not None and not 0 < accuracy <= 1:
        raise InputError(f"The accuracy is a share above 0 and up to 1, not {accuracy}")

    def train(size: int, luts: int | None) -> _Trial:
        estimator = LutClassifier(
            luts=luts,
            tuple_size=size,
            lut_inputs=_LUT_INPUTS,
            effort=effort,
            # Beiu's gates compare, so the paper's measure has no price for a bit read as it is.
            raw_bits=False,
            image=rows.training.schema.image,
            random_state=seed,
        ).fit(rows.training.X, np.asarray(rows.training.y))
        return _Trial(estimator, _accuracy(estimator, rows.validation))

    usual = runner.results(
        "Training at each tuple size", lambda n: train(n, None), sizes, scheduler
    )
    goal = accuracy or statistics.median(trial.accuracy for trial in usual) - _SHORTFALL

    def smallest(best: _Trial) -> _Trial:
        size, fails = best.estimator.tuple_size, best.estimator.luts_ * _SMALLEST_SHARE
        if best.accuracy < goal:
            fails, best = best.estimator.luts_, train(size, 2 * best.estimator.luts_)
        for _ in range(_HALVINGS if best.accuracy >= goal else 0):
            process.check_cancelled()
            luts = round(math.sqrt(fails * best.estimator.luts_))
            try:
                trial = train(size, luts)
            except FitError:
                trial = None
            fails, best = (fails, trial) if trial and trial.accuracy >= goal else (luts, best)
        return best

    trials = runner.results("Finding the smallest of each", smallest, usual, scheduler)

    found, designs = [], {}
    for at, (estimator, reached) in enumerate(trials):
        design = replace(
            LutDesign.lower(estimator, rows.training.schema.features), logic_depth=None
        )
        widths = [field.width for field in design.ports.input.fields]
        comparisons = widths, design.sources.tolist(), design.cuts.tolist()
        cost = threshold_form(design.network, *comparisons, _FAN_IN).cost
        classes, nodes, size = design.network.wiring.shape
        learning = Learning(
            classes * nodes, reached, _accuracy(estimator, rows.test), reached >= goal
        )
        found.append(Row("lut", sum(widths), size, cost, learning=learning))
        if learning.reached:
            designs[at] = design
    done, not_measured = measure_rows(found, designs, families, seed, scheduler)
    names, verdicts = tuple(f.name for f in families), tuple(_verdicts(done, rows, goal))
    return Study(
        "lut", names, seed, verdicts, (), {}, {}, done, not_measured, tool_versions(families)
    )


def _accuracy(estimator: LutClassifier, rows: Dataset) -> float:
    return float(np.mean(estimator.predict(rows.X).astype(str) == np.asarray(rows.y).astype(str)))


def _verdicts(rows: Sequence[Row], data: Split, goal: float) -> Iterator[Verdict]:
    equal = [row for row in rows if row.learning and row.learning.reached]
    tested = [row.learning.test_accuracy for row in equal if row.learning]
    finding = f"The aim was {goal:.1%} on {len(data.validation.X):,} validation rows."
    if tested:
        finding += (
            f" The networks that reached it score {min(tested):.1%} to {max(tested):.1%} on "
            f"{len(data.test.X):,} test rows."
        )
    if missed := [str(row.fan_in) for row in rows if row not in equal]:
        finding += f" Tuples of {', '.join(missed)} did not reach it."
    noise = math.sqrt(goal * (1 - goal) / len(data.validation.X))
    why = (
        f"Each size is one seed's, and the validation accuracy's standard error is {noise:.1%}. "
        "Near the aim a point of accuracy can take much area, so small differences say little."
    )
    yield Verdict("Equal accuracy", finding, explanation=why)

    figures: dict[str, dict[int, float]] = defaultdict(dict)
    for row in equal:
        if row.fan_in and row.counted:
            figures[_COUNTED][row.fan_in] = row.counted.at2
            for found in row.measured:
                figures[f"On {found.family}"][row.fan_in] = found.at2
    best = {subject: min(at2, key=at2.__getitem__) for subject, at2 in figures.items()}
    for subject, at2 in figures.items():
        least = best[subject]
        others = ", ".join(
            f"{at2[size] / at2[least]:.2f} at {size}" for size in at2 if size != least
        )
        finding = f"AT² is least with tuples of {least}." + f" Over that it is {others}." * bool(
            others
        )
        agrees = None if subject == _COUNTED else least == best[_COUNTED]
        yield Verdict(subject, finding, agrees, _WHY if agrees is False else "")
