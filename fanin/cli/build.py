"""The command that builds for a board."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fanin
from fanin.cli.options import Baud, Board, Check, Json, Seed, given
from fanin.cli.reply import command
from fanin.errors import InputError
from fanin.flow import render

app = typer.Typer()


@app.command(epilog="Example: fanin build digits.fanin --board ulx3s-25f --clock 60 -o board")
def build(
    model: Annotated[Path | None, Argument(metavar="MODEL", help="A .fanin file.")] = None,
    board: Board = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ] = None,
    list_boards: Annotated[bool, Option("--list", help="Show the boards, and exit.")] = False,
    clock: Annotated[
        float | None, Option(metavar="MHZ", help="From a PLL. [default: the board's oscillator]")
    ] = None,
    baud: Baud = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Routings, of which the best is kept. [default: 2]")
    ] = None,
    check: Check = False,
    data: Annotated[
        list[str] | None, Option(metavar="DATA", help="Rows to simulate. May be repeated.")
    ] = None,
    program: Annotated[bool, Option("--program", help="Load it with openFPGALoader.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Build a bitstream, with the core behind a serial link."""
    with command(as_json) as reply:
        if list_boards:
            known = fanin.boards()
            reply.give({"boards": known}, render.boards(known))
            return
        if model is None or board is None or output is None:
            missing = "MODEL" if model is None else "--board" if board is None else "--output"
            raise InputError(
                f"{missing} is missing, as in `fanin build MODEL --board NAME -o DIR`. "
                "`fanin build --list` shows the boards."
            )
        options = given(clock=clock, baud=baud, seeds=seeds, data=data)
        result = fanin.build(
            model, output, board=board, check=check, program=program, seed=seed, **options
        )
        reply.give(result, [*render.build(result), ("Folder", str(output))])
