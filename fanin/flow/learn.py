"""Teaching more rows to a model that learns, on the host, in its RTL or on a board."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fanin import modelfile, progress
from fanin.data import Source
from fanin.data.table import listed
from fanin.errors import InputError, choose
from fanin.files import PathLike, check_writable
from fanin.flow.evaluate import class_indices, compare, evaluate, labelled_rows
from fanin.flow.export import core_verilog
from fanin.flow.inputs import ModelSource, check_port, open_model
from fanin.hdl.design import OUTPUT, Stimulus
from fanin.hdl.ram.design import RamDesign
from fanin.model import Model

if TYPE_CHECKING:
    from fanin.flow.connection import Connection

#: The design after learning, and its answer to each row just before it learnt that row.
_Taught = tuple[RamDesign, NDArray[np.float64]]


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
    back_ends: dict[str, Callable[..., _Taught]] = {"golden": _on_golden, "rtl": _on_rtl}
    back_ends["board"] = functools.partial(_on_board, port=port, load=load)
    back_end = choose("back end", on, back_ends)
    check_port(on.lower(), port, load)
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
    if saturated := sum(lesson.saturated for lesson in _lessons(design, rows.X, y)):
        progress.note(
            f"{saturated:,} of the values and targets lay outside the range that the core takes, "
            "and were learnt as its nearest end."
        )

    taught, answers = back_end(opened, design, rows.X, y, clear)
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


def _lessons(design: RamDesign, X: NDArray[Any], y: NDArray[Any]) -> Iterator[Stimulus]:
    return map(design.teach, design.batches(X), design.batches(y), strict=True)


def _on_golden(_: Model, design: RamDesign, X: Any, y: Any, clear: bool) -> _Taught:
    network = design.network.cleared() if clear else design.network.copy()
    answers = design.answers(network.step(X, y, np.ones(len(X), bool)))
    return design.with_network(network), answers


def _on_rtl(model: Model, design: RamDesign, X: Any, y: Any, clear: bool) -> _Taught:
    from fanin.flow.verify import require, run_bench
    from fanin.sim.bench import Block
    from fanin.sim.plan import design_bench

    def blocks() -> Iterator[Block]:
        yield from [Block("clears", design.clear())] * clear
        yield from (Block("data", lesson) for lesson in _lessons(design, X, y))
        yield from (Block("read back", reads) for reads in design.dump())

    replies: dict[str, list[Any]] = defaultdict(list)
    with progress.step("Teaching the core", len(X)) as advance:

        def keep(block: Block, outcome: Any) -> None:
            replies[block.aim].append(outcome.beats[OUTPUT])
            advance(len(block.stimulus.beats) * (block.aim == "data"))

        bench = design_bench(design, core_verilog(design))
        require(run_bench(bench, blocks, model, None, watch=keep))
    answers = design.ports.output.values(np.concatenate(replies["data"]))
    return design.with_replies(np.concatenate(replies["read back"])), answers


def _on_board(
    model: Model, design: RamDesign, X: Any, y: Any, clear: bool, *, port: Any, load: bool
) -> _Taught:
    from fanin.flow.connection import CLEARING, reach

    lessons = itertools.chain([design.clear()] * clear, _lessons(design, X, y))
    with reach(model, port, tables=CLEARING if clear else "load" if load else "same") as board:
        taught, replies = board.teach(design, lessons, clear + len(X))
    return taught, design.ports.output.values(replies[int(clear) :])
