"""``fanin emulate``."""

import contextlib
import sys
from typing import Annotated

import typer
from typer import Option

import fanin
from fanin.cli.options import BOARDS, Json, ModelFile, Seed, given
from fanin.cli.reply import command
from fanin.errors import FaninError

app = typer.Typer()


@app.command(epilog="Example: fanin emulate digits.fanin --board icebreaker")
def emulate(
    model: ModelFile,
    board: Annotated[str, Option(metavar="NAME", help=BOARDS)],
    clock: Annotated[float | None, Option(metavar="MHZ", help="As for build.")] = None,
    baud: Annotated[int | None, Option(metavar="N", help="As for build.")] = None,
    faults: Annotated[
        float, Option(metavar="CHANCE", help="Of each byte's being lost, corrupt or doubled.")
    ] = 0.0,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run a virtual board behind a pseudo-terminal, until Ctrl-C."""
    try:
        with contextlib.ExitStack() as stack:
            with command(as_json) as reply:
                options = {"clock": clock, "baud": baud, "faults": faults, "seed": seed}
                running = stack.enter_context(fanin.emulate(model, board=board, **given(**options)))
                reply.give({"port": running.port, **running.link.described()}, f"{running.port}\n")
            with contextlib.suppress(KeyboardInterrupt):
                sys.stdout.flush()
                fanin.progress.announce(f"The board is on {running.port}. Ctrl-C stops it.")
                running.wait()
    except FaninError as error:
        fanin.progress.announce(f"Error: {error}")
        raise typer.Exit(error.status) from None
