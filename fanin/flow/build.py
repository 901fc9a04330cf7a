"""A bitstream for a board: the core behind a serial link, checked through its pins."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fanin import progress
from fanin.data import Source
from fanin.errors import InputError, ToolError, VerificationError
from fanin.files import PathLike
from fanin.flow import remedies
from fanin.flow.export import VERILOG_FILE, as_json, core_files, core_verilog
from fanin.flow.failures import failure_folder
from fanin.flow.folder import LINK_FILE, TOP_FILE, check_buildable, replace_core
from fanin.flow.inputs import ModelSource, checked_seed, complete_rows, open_model
from fanin.flow.order import Order
from fanin.flow.results import BoardFacts, Build
from fanin.flow.verify import Checks, data_options, require, run_bench, verify_rows
from fanin.fpga import readback
from fanin.fpga.boards import BOARDS, Board, BoardSource, find_board
from fanin.fpga.routing import Bitstream
from fanin.hdl.design import Design
from fanin.hdl.link import Link
from fanin.model import Model
from fanin.sim import pins
from fanin.sim.bench import Block, Verification
from fanin.tools import process, programs

_Requests = Callable[[Design, Link, NDArray[Any] | None, int], Iterator[Block]]

_LOADING_SECONDS = 600
# The most clocks that a bitstream's simulation spends on the user's rows.
_CHECK_CYCLES = 4_000_000


def boards() -> list[BoardFacts]:
    """The boards that :func:`build` knows by name."""
    return [
        BoardFacts(
            name=board.name,
            family=board.family.name,
            device=board.device.name,
            luts=board.device.luts,
            ram_bits=board.device.ram.bits,
            clock_mhz=board.clock_hz / 1e6,
            most_baud=board.most_baud,
            loader=board.loader,
        )
        for board in BOARDS.values()
    ]


def build(
    model: ModelSource,
    output: PathLike,
    *,
    board: BoardSource,
    clock: float | None = None,
    baud: int | None = None,
    seeds: int = 2,
    check: bool = False,
    data: Source | list[Source] | None = None,
    program: bool = False,
    seed: int = 0,
) -> Build:
    """Write a bitstream for ``board`` into the folder ``output``, with all that went into it.

    A PLL gives the ``clock``, in MHz, and the best of ``seeds`` routings is kept. With ``check``,
    the bitstream is read back and simulated. Rows of ``data`` go through every simulation.
    Nothing is written unless all of those pass, and the design fits and meets its clock. Then
    ``program`` loads the board.
    """
    seed = checked_seed(seed)
    order = Order.of(find_board(board), clock=clock, baud=baud, seeds=seeds, check=check)
    if program:
        _check_loadable(order.board)
    opened = open_model(model)
    check_buildable(Path(output), order.board)
    sources = data if isinstance(data, list) else [] if data is None else [data]
    values = complete_rows(opened, sources, quiet=False)
    remedies.check_room(opened.design, order.board)
    core = core_files(opened)
    # A bitstream's RAM is compared with the netlist's, so that must be checked in turn.
    checks = Checks(netlist=order.board.family if check else None)
    (result, built), _ = process.parallel(
        lambda: build_files(opened, order, values, sources, Path(output), seed),
        lambda: require(verify_rows(opened, values, sources, checks, seed=seed)),
    )
    replace_core(Path(output), {**core, **built})
    if program:
        _load(order.board, Path(output, result.bitstream).absolute())
    return replace(result, programmed=program)


def build_files(
    model: Model,
    order: Order,
    values: NDArray[Any] | None,
    sources: Sequence[Source],
    output: Path,
    seed: int,
) -> tuple[Build, dict[str, str | bytes]]:
    """The result, and the files that a build adds to the core's."""
    design, board, link = model.design, order.board, order.link(model)
    top = link.verilog()
    if order.baud not in (None, link.baud):
        progress.note(f"The link runs at {link.baud:,} baud, as near as its clock allows.")

    def through_pins(step: str, files: Mapping[str, str], requests: _Requests) -> Verification:
        options = [*order.options(), *data_options(sources), "--seed", str(seed)]
        with progress.step(step):
            return run_bench(
                pins.pins_bench(design, link, files),
                lambda: requests(design, link, values, seed),
                model,
                lambda path: ["build", path, *options, "-o", str(output.absolute())],
                seed=seed,
            )

    def check_top() -> Verification:
        files = {VERILOG_FILE: core_verilog(design), TOP_FILE: top}
        return require(through_pins("Co-simulating the top through its pins", files, pins.requests))

    def route() -> Bitstream:
        target = order.target(model)
        with remedies.for_room(design, board, target):
            return target.bitstream(
                seed, order.seeds, lambda fmax: remedies.for_clock(design, order, fmax)
            )

    made, simulated = process.parallel(route, check_top)
    read, ram_bits = None, None
    if order.check:
        files = readback.read_back(made.content, order.wrapper)
        read = through_pins("Simulating the bitstream through its pins", files, _every_row)
        if not read.passed:
            raise VerificationError(f"The top passed, but not its bitstream. {read.failure}")
        ram_bits = readback.check_memories(files, order.target(model).netlist())
    bitstream_file, pins_file, wrapper_file = board.files
    result = Build(
        board=board.title,
        bitstream=bitstream_file,
        clock_mhz=order.wrapper.clock_hz / 1e6,
        baud=link.baud,
        request_bytes=link.request_bytes,
        routing=made.routing,
        pins=simulated,
        seeds=made.tried,
        pll=order.wrapper.pll,
        readback=read,
        ram_bits_read_back=ram_bits,
        stage="bitstream read back" if read else "routed",
    )
    return result, {
        TOP_FILE: top,
        LINK_FILE: as_json({"board": board.title, **link.described()}),
        wrapper_file: order.wrapper.verilog(),
        pins_file: board.constraints,
        bitstream_file: made.content,
    }


def _every_row(
    design: Design, link: Link, values: NDArray[Any] | None, seed: int
) -> Iterator[Block]:
    """The user's rows in order, as far as a simulation of every gate can go, then random ones."""
    if values is not None and not design.frame:
        size = max(link.request_bytes, link.codec.reply_bytes)
        count = max(int(_CHECK_CYCLES * link.baud / (10 * size * link.clock_hz)), 1)
        if count < len(values):
            progress.note(
                f"The bitstream is checked on the first {count:,} of {len(values):,} rows."
            )
        yield Block("data", design.encode(values[:count]))
        values = None
    yield from pins.requests(design, link, values, seed)


def _check_loadable(board: Board) -> None:
    if board.loader is None:
        raise InputError(
            f"--program calls {programs.LOADER.name}, which has no name for the {board.title}. "
            f"{board.loading}"
        )
    programs.LOADER.find()


def _load(board: Board, bitstream: Path) -> None:
    arguments = ["-b", str(board.loader), str(bitstream)]
    stage = f"Loading the {board.title}"
    with failure_folder() as folder, progress.step(stage):
        log = folder / "loader.log"
        try:
            programs.LOADER.run(stage, arguments, log=log, seconds=_LOADING_SECONDS)
        except ToolError as error:
            raise ToolError(
                f"{error}\nThe bitstream is written, as {bitstream}. Check that the board is "
                "plugged in, and that you may open its USB device."
            ) from None
        log.unlink()
