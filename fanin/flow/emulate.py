"""A virtual board: the top that a build would make, behind a pseudo-terminal."""

from fanin.flow.export import core_verilog
from fanin.flow.inputs import ModelSource, checked_seed, open_model
from fanin.flow.order import Order
from fanin.fpga.boards import BoardSource, find_board
from fanin.sim.virtual import VirtualBoard


def emulate(
    model: ModelSource,
    *,
    board: BoardSource,
    clock: float | None = None,
    baud: int | None = None,
    faults: float = 0.0,
    seed: int = 0,
) -> VirtualBoard:
    """A context in which the board runs under Verilator. Its ``port`` is a device's path.

    ``clock`` and ``baud`` are as for :func:`build`, but nothing is synthesised, so the design need
    not fit. With ``faults``, each byte has that chance of being lost, corrupt or doubled.
    """
    seed, opened = checked_seed(seed), open_model(model)
    link = Order.of(find_board(board), clock=clock, baud=baud).link(opened)
    opened.design.check_simulable()
    return VirtualBoard(link, core_verilog(opened.design), faults=faults, seed=seed)
