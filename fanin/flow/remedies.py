"""The options that would mend a design that misses its board's room or its clock."""

import contextlib
import math
from collections.abc import Callable, Iterator

from fanin.catalogue import ESTIMATORS
from fanin.errors import FitError
from fanin.flow.order import Order
from fanin.fpga.boards import BOARDS, Board
from fanin.fpga.routing import RoomError, Target, beside_link, check_ram
from fanin.hdl.classifier import ClassifierDesign
from fanin.hdl.design import Design
from fanin.hdl.pipeline import PlannedDesign

#: A fuller device routes slowly, or not at all.
FULLEST = 0.92
#: About the most logic cells that the link takes, besides one for each bit of a sample.
LINK_CELLS = 700

# Another clock is another routing, whose Fmax may be a little lower.
_MARGIN = 0.95


def check_room(design: Design, board: Board) -> None:
    """Refuse before synthesis a design whose RAM the board cannot hold."""
    try:
        check_ram(design, beside_link(board.device))
    except FitError as error:
        raise FitError(f"{error}{_larger(design, board, lambda other: True)}") from None


@contextlib.contextmanager
def for_room(design: Design, board: Board, target: Target) -> Iterator[None]:
    """Add a size that would fit, and a board that would do, to a failure to fit."""
    try:
        yield
    except RoomError as error:
        device, cells, blocks = board.device, target.cells_used(), target.blocks_used()
        advice = design.advice
        if isinstance(design, ClassifierDesign) and design.kind in ESTIMATORS:
            link = min(LINK_CELLS + len(design.used_bits), cells - target.core.total.luts)
            share = min((FULLEST * device.luts - link) / (cells - link), FULLEST)
            if (luts := int(share * target.core.total.luts) // 10 * 10) > 0:
                advice = f"Train with --luts {luts} or fewer."

        def holds(other: Board) -> bool:
            # Blocks of another family are of another size.
            ram = other.family is not board.family or blocks <= other.device.ram_blocks
            larger = other.device.luts > device.luts or blocks > device.ram_blocks
            return ram and larger and cells <= FULLEST * other.device.luts

        first, *log = str(error).split("\n", 1)
        advice += _larger(design, board, holds)
        raise FitError("\n".join([f"{first.rstrip()} {advice}", *log])) from None


def _larger(design: Design, board: Board, holds: Callable[[Board], bool]) -> str:
    for other in sorted(BOARDS.values(), key=lambda each: each.device.luts):
        with contextlib.suppress(FitError):
            check_ram(design, beside_link(other.device))
            if other.device != board.device and holds(other):
                return f" As it is, it should fit --board {other.name}."
    return ""


def for_clock(design: Design, order: Order, fmax_mhz: float) -> str:
    """What to do about a top that routes at only ``fmax_mhz``."""
    board, oscillator = order.board, order.board.clock_hz / 1e6
    clocks = [each.mhz for each in board.pll.settings(oscillator)]
    slower = [mhz for mhz in clocks if mhz <= _MARGIN * fmax_mhz]
    # A whole number is easier to type, and loses little.
    whole = [mhz for mhz in slower if mhz == math.floor(mhz) and mhz >= _MARGIN * max(slower)]
    slower = (whole or slower) + [oscillator] * (oscillator <= fmax_mhz)
    ways = [f"Give --clock {max(slower):g}"] if slower else []
    if isinstance(design, PlannedDesign) and design.plan.logic_depth != 1:
        ways.append(
            f"have `fanin run MODEL --board {board.given or board.name} --clock "
            f"{order.wrapper.clock_hz / 1e6:g}` deepen its pipeline"
        )
    if not slower:
        ways.append("use a board whose PLL goes slower, such as --board ulx3s-25f")
    text = ", or ".join(ways)
    return f"{text[0].upper()}{text[1:]}."
