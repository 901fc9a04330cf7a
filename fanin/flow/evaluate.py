"""How well a design does on labelled rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import progress
from fanin.data import Dataset, Source, load_test, load_unsupervised
from fanin.data.schema import Schema
from fanin.data.table import listed
from fanin.errors import InputError
from fanin.flow.inputs import noted
from fanin.flow.predict import golden_outputs, note_saturation, unaddressed
from fanin.hdl.bounded import BoundedDesign
from fanin.hdl.design import Design
from fanin.model import Agreement, Evaluation, Measured, Residuals, Rows

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 10_000
_NOTABLE_GROWTH = 1.01


def hold_out(table: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Split off the same share of each class, always leaving a class some rows to train on."""
    labels: NDArray[Any] = np.asarray(table.y)
    groups = np.zeros(len(labels)) if labels.dtype.kind == "f" else labels
    rng = np.random.default_rng(seed)
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(labels))
    held = np.zeros(len(labels), bool)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        held[rng.permutation(members)[: round(share * len(members))]] = True
    return (
        replace(table, X=table.X[~held], y=labels[~held]),
        replace(table, X=table.X[held], y=labels[held]),
    )


def labelled_rows(design: Design, schema: Schema, source: Source) -> Dataset:
    """``source`` with the classes or the targets that ``design`` predicts. Clusters need none."""
    if design.unsupervised:
        return noted(load_unsupervised(source, schema))
    labels = design.class_labels or ()
    return noted(load_test(source, schema, labels=labels, continuous=design.continuous))


def class_indices(design: Design, labels: Any) -> tuple[NDArray[np.int64], list[str]]:
    """The design's number for each of ``labels``, and those that it lacks, which get −1."""
    index = {str(label): at for at, label in enumerate(design.class_labels or ())}
    distinct, which = np.unique(np.asarray(labels), return_inverse=True)
    numbers = np.array([index.get(str(label), -1) for label in distinct])
    return numbers[which], [str(label) for label in distinct[numbers < 0]]


def evaluate(design: Design, testing: Dataset, source: Rows) -> Measured | None:
    """The golden model on labelled rows, or None if there are none."""
    if testing.y is None and source == "test":
        progress.note("The test rows have no labels, so the clusters were compared with nothing.")
    if not len(testing.X):
        progress.note("There are too few rows to hold any out, so accuracy was not measured.")
        return None
    outputs = golden_outputs(design, testing.X)
    found = compare(design, testing.y, outputs, source)
    if source == "test":
        note_saturation(design, testing.X)
    if isinstance(design, BoundedDesign):
        _note_rounding(design, testing, outputs[:, 0])
    return found


def _note_rounding(design: BoundedDesign, testing: Dataset, golden: NDArray[np.float64]) -> None:
    """What is measured is the golden model, so say where the core's figure is another."""
    answers, truth = design.answers(testing.X), np.asarray(testing.y)
    if design.continuous:
        error, unrounded = (float(np.hypot.reduce(truth - x, initial=0)) for x in (answers, golden))
        if error > _NOTABLE_GROWTH * unrounded:
            progress.note(
                f"Rounding raises the core's own RMS error to {error / len(truth) ** 0.5:.4g}. "
                "A smaller --error brings it nearer the golden model's."
            )
    elif changed := int((answers != golden).sum()):
        accuracy = np.mean(answers == class_indices(design, truth)[0])
        progress.note(
            f"Rounding changes the class of {changed:,} of the {len(truth):,} rows measured. The "
            f"core's own accuracy is {accuracy:.2%}."
        )


def compare(
    design: Design, truth: Any, outputs: NDArray[np.float64], source: Rows
) -> Measured | None:
    """The design's ``outputs`` against the labels or targets of their rows."""
    if design.unsupervised:
        return None if truth is None else _agreement(truth, outputs[:, 0], design.clusters, source)
    if design.continuous:
        return _residuals(np.asarray(truth), outputs[:, 0], unaddressed(design, outputs), source)
    if design.class_labels is None:
        raise InputError(f"A design of kind {design.kind!r} has no classes to test")
    classes, strangers = class_indices(design, truth)
    known = classes >= 0
    confusion = np.zeros((len(design.class_labels),) * 2, int)
    np.add.at(confusion, (classes[known], outputs[known, 0].astype(np.intp)), 1)
    unseen = int((~known).sum())
    if unseen:
        progress.note(
            f"{unseen:,} of {len(classes):,} test rows have a label that training never saw "
            f"({listed(strangers)}). They count as wrong."
        )
    rows = confusion.sum(axis=1)
    recalls = confusion.diagonal()[rows > 0] / rows[rows > 0]
    return Evaluation(
        source=source,
        rows=len(classes),
        accuracy=int(confusion.trace()) / len(classes),
        confusion=tuple(map(tuple, confusion.tolist())),
        unseen=unseen,
        balanced_accuracy=float(recalls.sum() / (len(recalls) + len(strangers))),
    )


def _agreement(truth: Any, found: NDArray[np.float64], clusters: int, source: Rows) -> Agreement:
    from sklearn.metrics import adjusted_rand_score

    labelled = truth != ""
    labels, classes = np.unique(truth[labelled], return_inverse=True)
    chosen, counts = found[labelled].astype(np.intp), np.zeros((len(labels), clusters), int)
    np.add.at(counts, (classes, chosen), 1)
    return Agreement(
        source=source,
        rows=len(classes),
        adjusted_rand=float(adjusted_rand_score(classes, chosen)),
        purity=int(counts.max(axis=0).sum()) / len(classes),
        labels=tuple(labels.tolist()),
        counts=tuple(map(tuple, counts.tolist())),
    )


def _residuals(
    truth: NDArray[np.float64],
    values: NDArray[np.float64],
    flagged: NDArray[np.bool_],
    source: Rows,
) -> Residuals | None:
    if flagged.all():
        progress.note("No row shares an address with any that was learnt, so none has an estimate.")
        return None
    truth, values = truth[~flagged], values[~flagged]
    # hypot never squares, so huge and tiny targets neither overflow nor vanish.
    error, spread = (float(np.hypot.reduce(truth - x, initial=0)) for x in (values, truth.mean()))
    return Residuals(
        source=source,
        rows=len(flagged),
        rmse=error / len(truth) ** 0.5,
        mae=float(np.abs(truth - values).mean()),
        r2=1 - (error / spread) ** 2 if spread > 1e-150 * error and np.ptp(truth) else None,
        unaddressed=int(flagged.sum()),
    )
