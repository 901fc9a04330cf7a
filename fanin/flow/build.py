"""A bitstream for a board: the core behind a serial link, checked through its pins."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fanin import progress
from fanin.errors import choose
from fanin.files import PathLike, check_writable
from fanin.flow.export import (
    LINK_FILE,
    TOP_FILE,
    VERILOG_FILE,
    as_json,
    core_files,
    core_verilog,
    replace_core,
)
from fanin.flow.inputs import ModelSource, checked_seed, open_model
from fanin.flow.results import Build
from fanin.flow.verify import require, run_bench, verify_rows
from fanin.fpga.boards import BOARDS, Board
from fanin.fpga.routing import Target, check_ram
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import Design
from fanin.hdl.link import Link
from fanin.model import Model
from fanin.sim import pins
from fanin.sim.bench import Verification
from fanin.tools import process


def build(model: ModelSource, output: PathLike, *, board: str, seed: int = 0) -> Build:
    """Write a bitstream for ``board`` into the folder ``output``, with all that went into it.

    Nothing is written unless the core and the top pass in simulation, fit and meet the clock.
    """
    seed = checked_seed(seed)
    chosen, opened = choose("board", board, BOARDS), open_model(model)
    check_writable(output, folder=True)
    check_ram(opened.design, chosen.device)
    core = core_files(opened)
    (result, built), _ = process.parallel(
        lambda: build_files(opened, chosen, None, Path(output), seed),
        lambda: require(verify_rows(opened, None, [], seed=seed)),
    )
    replace_core(Path(output), {**core, **built})
    return result


def board_target(design: Design, board: Board) -> Target:
    core = synthesise(core_verilog(design), board.family)
    top = _link(design, board).verilog()
    return Target(top, core, board.device, board.clock_hz, board.constraints, design.advice)


def build_files(
    model: Model, board: Board, values: NDArray[Any] | None, output: Path, seed: int
) -> tuple[Build, dict[str, str | bytes]]:
    """The result, and the files that a build adds to the core's."""
    design, link = model.design, _link(model.design, board)
    sources = {VERILOG_FILE: core_verilog(design), TOP_FILE: link.verilog()}

    def check_pins() -> Verification:
        options = ["--board", board.name, "--seed", str(seed), "-o", str(output.absolute())]
        with progress.step("Co-simulating the top through its pins"):
            result = run_bench(
                pins.pins_bench(design, link, sources),
                lambda: pins.requests(design, link, values, seed),
                model,
                lambda path: ["build", path, *options],
                seed=seed,
            )
        return require(result)

    (routing, bitstream), checked = process.parallel(
        lambda: board_target(design, board).bitstream(seed), check_pins
    )
    bitstream_file, pins_file = board.files
    described = {
        "board": board.name,
        "baud": link.baud,
        "request_bytes": link.request_bytes,
        "reply_bytes": link.reply_bytes,
        "request_bits": link.used_bits,
    }
    result = Build(
        board.name,
        bitstream_file,
        board.clock_hz / 1e6,
        link.baud,
        link.request_bytes,
        routing,
        checked,
    )
    return result, {
        TOP_FILE: sources[TOP_FILE],
        LINK_FILE: as_json(described),
        pins_file: board.constraints,
        bitstream_file: bitstream,
    }


def _link(design: Design, board: Board) -> Link:
    return Link(design.ports, design.used_bits, board.clock_hz)
