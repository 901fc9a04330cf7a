"""``fanin sweep``."""

from typing import Annotated, Any

import typer
from typer import Option

import fanin
from fanin.cli.options import Data, Folder, Json, Scheduler, Seed, Test, given
from fanin.cli.reply import command
from fanin.cli.training import TrainingCommand, settings, with_training
from fanin.errors import FitError

app = typer.Typer()


@app.command(
    cls=TrainingCommand,
    epilog="Example: fanin sweep digits --luts 100,300,1000 --kind lut,boxes -o sweep",
)
@with_training
def sweep(
    data: Data,
    luts: Annotated[list[str], Option(metavar="N,…", help="The budgets.")],
    output: Folder,
    kind: Annotated[list[str] | None, Option(metavar="NAME,…", help="[default: lut]")] = None,
    family: Annotated[
        list[str] | None, Option(metavar="NAME,…", help="Of ice40, ecp5 and xc7. [default: ice40]")
    ] = None,
    test: Test = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    as_json: Json = False,
    **training: Any,
) -> None:
    """Draw accuracy against area and delay, and keep every model."""
    with command(as_json) as reply:
        options = settings(training) | given(kind=kind, family=family, test=test)
        result = fanin.sweep(data, output, luts=luts, scheduler=scheduler, seed=seed, **options)
        reply.give(result, [*result.lines(), ("Report", str(output / "sweep.html"))])
    raise typer.Exit(FitError.status if result.failed else 0)
