"""``fanin theory``."""

from typing import Annotated

import typer
from typer import Argument, Option

import fanin
from fanin.cli.options import (
    Effort,
    Folder,
    Form,
    Json,
    Label,
    Liberty,
    Scheduler,
    Seed,
    Test,
    given,
)
from fanin.cli.reply import command

app = typer.Typer()


def _numbers(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(metavar="N,N-N,…", help=help)
    return option


@app.command(epilog="Example: fanin theory --bits 32,256 --fan-in 4-8 --family ice40 -o theory")
def theory(
    output: Folder,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="The rows, for --kind lut.", show_default=False)
    ] = None,
    kind: Annotated[
        str, Option(metavar="comparator|lut|pcnn", help="What to study.")
    ] = "comparator",
    bits: Annotated[list[str] | None, _numbers("Widths. [default: 4,8,…,1024]")] = None,
    fan_in: Annotated[
        list[str] | None, _numbers("Of gates, tuples or linking. [default: 4-20 for gates]")
    ] = None,
    family: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,…",
            help="Of ice40, ecp5 and asic, or none. [default: all three; ecp5 for pcnn]",
        ),
    ] = None,
    liberty: Liberty = None,
    form: Form = None,
    accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="For lut: the accuracy to reach, such as 0.9.")
    ] = None,
    label: Label = None,
    test: Test = None,
    effort: Effort = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Test by measurement which fan-in minimises AT²."""
    with command(as_json) as reply:
        options = given(bits=bits, fan_in=fan_in, family=family, liberty=liberty, form=form)
        options |= given(data=data, accuracy=accuracy, label=label, test=test, effort=effort)
        result = fanin.theory(output, kind=kind, scheduler=scheduler, seed=seed, **options)
        reply.give(result, [*result.lines(), ("Report", str(output / "theory.html"))])
