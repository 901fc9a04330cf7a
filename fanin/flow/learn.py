"""Teaching more rows to a model that learns, on the host, in its RTL or on a board."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fanin import modelfile, progress
from fanin.data import Source
from fanin.data.table import listed
from fanin.errors import InputError
from fanin.files import PathLike, check_writable
from fanin.flow.evaluate import class_indices, compare, evaluate, labelled_rows
from fanin.flow.inputs import ModelSource, back_end, open_model
from fanin.flow.predict import saturated_columns
from fanin.flow.teaching import teach
from fanin.hdl.design import Stimulus
from fanin.hdl.ram.design import RamDesign
from fanin.model import Model

if TYPE_CHECKING:
    from fanin.flow.connection import Connection


def learn(
    model: ModelSource,
    data: Source,
    output: PathLike | None = None,
    *,
    on: str = "golden",
    clear: bool = False,
    test: Source | None = None,
    port: PathLike | Connection | None = None,
    load: bool = False,
) -> Model:
    """Learn each row of ``data`` once, in order, and save the result as ``output`` if given.

    With ``clear`` the tables start empty. On ``rtl`` the Verilog learns under Verilator, checked
    as it goes, and the new model is made of the tables that it reads back. Accuracy is measured
    on ``test``, or else on each row just before it is learnt. A kind that is unsupervised needs
    no labels, and its clusters are compared with any that there are.

    On ``board`` the chip at ``port`` learns, and is read back likewise. It must start with the
    model's tables, unless they are to be cleared, or with ``load`` are sent to it first.
    """
    on = back_end(on, ("golden", "rtl", "board"), port, load)
    opened = open_model(model)
    design = opened.design
    if "store" in design.commands:
        raise InputError(f"A {design.kind} takes records, not labelled rows. Use `fanin store`.")
    if not isinstance(design, RamDesign):
        raise InputError(
            f"A design of kind {design.kind!r} has fixed tables. The kinds that learn are wisard, "
            "regression, sllup and solnn."
        )
    if output is not None:
        check_writable(output, folder=False, inputs=[data, test])
    rows = labelled_rows(design, opened.schema, data)
    testing = None if test is None else labelled_rows(design, opened.schema, test)
    y = np.zeros(len(rows.X)) if design.unsupervised else np.asarray(rows.y)
    if design.class_labels:
        y, strangers = class_indices(design, y)
        if strangers:
            raise InputError(
                f"The core has no counters for the label {listed(strangers)}. Its classes are "
                f"{listed([str(label) for label in design.class_labels])}. Train a new model."
            )

    def lessons() -> Iterator[Stimulus]:
        return map(design.teach, design.batches(rows.X), design.batches(y), strict=True)

    if saturated := sum(lesson.saturated for lesson in lessons()):
        progress.note(
            f"{saturated:,} of the values and targets lay outside the range that the core takes, "
            f"and were learnt as its nearest end.{saturated_columns(design, rows.X)}"
        )

    # Each answer is to a row just before it is learnt.
    if on == "golden":
        network = design.network.cleared() if clear else design.network.copy()
        answers = design.answers(network.step(rows.X, y, np.ones(len(y), bool)))
        taught = design.with_network(network)
    else:
        first = design.clear() if clear else None
        taught, replies = teach(opened, design, lessons, len(y), clear=first, port=port, load=load)
        answers = design.ports.output.values(replies)
    training = opened.training and replace(
        opened.training, rows=len(y) + (0 if clear else opened.training.rows)
    )
    if testing is None:
        evaluation = compare(taught, rows.y, answers, "online")
    else:
        evaluation = evaluate(taught, testing, "test")
    result = replace(opened, design=taught, training=training, evaluation=evaluation)
    if output is not None:
        modelfile.save(result, output)
    return result
