"""Commands that change a core's tables, sent to its RTL or to a board."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fanin import progress
from fanin.files import PathLike
from fanin.hdl.beats import Beats
from fanin.hdl.design import OUTPUT, Design, Stimulus
from fanin.model import Model

if TYPE_CHECKING:
    from fanin.flow.connection import Connection

#: A failure under Verilator asks for them a second time, to record its waveform.
Lessons = Callable[[], Iterable[Stimulus]]


def teach[D: Design](
    model: Model,
    design: D,
    lessons: Lessons,
    count: int,
    *,
    clear: Stimulus | None,
    port: PathLike | Connection | None,
    load: bool,
) -> tuple[D, Beats]:
    """Send the command ``clear``, if any, and then ``count`` more to the core of ``model``.

    That is the board at ``port``, or else its RTL. Returns ``design`` with the tables that are
    read back, and the replies to the ``lessons``.
    """
    clears = [] if clear is None else [clear]

    def commands() -> Iterator[Stimulus]:
        yield from clears
        yield from lessons()

    if port is None:
        taught, replies = _in_rtl(model, design, commands, len(clears) + count)
    else:
        from fanin.flow.connection import CLEARING, reach

        with reach(model, port, tables=CLEARING if clears else "load" if load else "same") as board:
            taught, replies = board.teach(design, commands(), len(clears) + count)
    return taught, replies[len(clears) :]


def _in_rtl[D: Design](model: Model, design: D, commands: Lessons, count: int) -> tuple[D, Beats]:
    from fanin.flow.exported import Subject
    from fanin.flow.verify import require, run_bench
    from fanin.sim.bench import Block

    def blocks() -> Iterator[Block]:
        yield from (Block("data", stimulus) for stimulus in commands())
        yield from (Block("read back", stimulus) for stimulus in design.dump())

    replies = defaultdict[str, list[Beats]](list)
    with progress.step("Teaching the core", count) as advance:

        def keep(block: Block, outcome: Any) -> None:
            replies[block.aim].append(outcome.beats[OUTPUT])
            advance(len(block.stimulus.beats) * (block.aim == "data"))

        require(run_bench(Subject.of(model.design).bench(), blocks, model, None, watch=keep))
    tables, answers = (np.concatenate(replies[aim]) for aim in ("read back", "data"))
    return design.with_replies(tables), answers
