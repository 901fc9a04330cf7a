"""``fanin new KIND``: the designs that need no training."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import fanin
from fanin.cli.options import Family, FanIn, Form, Json, Liberty, Output, Seed, given
from fanin.cli.reply import command
from fanin.errors import InputError
from fanin.flow import render

app = typer.Typer(help="Make a design that needs no training.", no_args_is_help=True)

Combinational = Annotated[bool, Option("--combinational", help="Use no registers.")]
LogicDepth = Annotated[
    int | None, Option(metavar="N", help="Gates between pipeline registers. [default: 3]")
]


@app.command(epilog="Example: fanin new comparator --bits 64 --fan-in auto -o greater.fanin")
def comparator(
    bits: Annotated[int, Option(metavar="N", help="The width of a and b, from 1 to 1024.")],
    output: Output,
    fan_in: FanIn = None,
    circuit: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="In threshold gates, tree (Beiu's) or lookahead; in Boolean gates, boolean; or a "
            "baseline: wide, ripple, log, srk, operator or borrow. [default: tree]",
        ),
    ] = None,
    signed: Annotated[bool, Option("--signed", help="Use two's complement.")] = False,
    constant: Annotated[str | None, Option(metavar="B", help="A fixed value for b.")] = None,
    form: Form = None,
    combinational: Combinational = False,
    logic_depth: LogicDepth = None,
    family: Family = None,
    liberty: Liberty = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Whether a > b."""
    make("comparator", _with_depth, **locals())


@app.command(
    epilog="Example: fanin new function --bits 8 --ones 48-57 --ones 65-90,97-122 -o f.fanin"
)
def function(
    output: Output,
    bits: Annotated[int | None, Option(metavar="N", help="The width of x, for --ones.")] = None,
    ones: Annotated[
        list[str] | None,
        Option(metavar="3-7,20", help="Where a function is 1. Repeat it for more functions."),
    ] = None,
    table: Annotated[
        list[str] | None,
        Option(metavar="BITS|FILE", help="A truth table, from x = 0 up. May be repeated."),
    ] = None,
    fan_in: FanIn = None,
    form: Form = None,
    combinational: Combinational = False,
    logic_depth: LogicDepth = None,
    family: Family = None,
    liberty: Liberty = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Functions of a number x, from their groups of ones or their truth tables."""
    make("function", _with_depth, **locals())


@app.command(epilog="Example: fanin new gate --weights 3,-2,1,1 --threshold 2 -o gate.fanin")
def gate(
    weights: Annotated[str, Option(metavar="W0,W1,…", help="Whole numbers.")],
    threshold: Annotated[str, Option(metavar="T", help="The least sum that fires it.")],
    output: Output,
    form: Form = None,
    combinational: Combinational = False,
    family: Family = None,
    as_json: Json = False,
) -> None:
    """One threshold gate."""
    make("gate", _with_depth, **locals())


def _with_depth(options: dict[str, Any]) -> dict[str, Any]:
    if options.pop("combinational"):
        if "logic_depth" in options:
            raise InputError("A combinational design has no registers, so no --logic-depth")
        options["logic_depth"] = None
    return options


def make(
    kind: str,
    as_keywords: Callable[[dict[str, Any]], dict[str, Any]],
    output: Path,
    as_json: bool,
    **options: Any,
) -> None:
    with command(as_json) as reply:
        model = fanin.new(kind, output, **as_keywords(given(**options)))
        design = model.design
        facts = {"model": output, "summary": design.summary, "family": model.family}
        facts |= {name: getattr(design, name, None) for name in ("fan_in", "circuit", "latency")}
        reply.give(
            facts | {"theory": design.theory},
            [
                *render.model(model),
                ("Latency", render.cycles(design.latency)),
                ("Model", str(output)),
            ],
        )
