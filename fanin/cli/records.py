"""The commands of a matrix memory: ``new cmm``, ``store`` and ``query``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fanin
from fanin.cli import new
from fanin.cli.options import Family, Json, Load, ModelFile, Output, Port
from fanin.cli.reply import command
from fanin.errors import InputError, counted
from fanin.flow import render

app = typer.Typer()

On = Annotated[str, Option(metavar="golden|rtl|board", help="Where the matrix is.")]

_TABLE = "A CSV, TSV, xlsx or Parquet file, or a sample such as iris."


@new.app.command(epilog="Example: fanin new cmm --records parts.csv -o parts.fanin")
def cmm(
    output: Output,
    records: Annotated[
        str | None, Option(metavar="DATA", help="A table to hold from the start.")
    ] = None,
    rows: Annotated[int | None, Option(metavar="N", help="A power of two. [default: 512]")] = None,
    columns: Annotated[
        int | None, Option(metavar="N", help="A multiple of 32. [default: 64]")
    ] = None,
    lines: Annotated[
        int | None, Option(metavar="N", help="The most rows that a cue selects. [default: 24]")
    ] = None,
    winners: Annotated[
        int | None, Option(metavar="N", help="The L of L-max. [default: log2 of the columns]")
    ] = None,
    family: Family = None,
    as_json: Json = False,
) -> None:
    """A correlation matrix memory, which finds records by any of their attributes."""
    new.make("cmm", dict, **locals())


@app.command(epilog="Example: fanin store parts.fanin more.csv --on rtl -o parts.fanin")
def store(
    model: ModelFile,
    records: Annotated[str, Argument(metavar="DATA", help=_TABLE)],
    output: Output,
    on: On = "golden",
    port: Port = None,
    load: Load = False,
    clear: Annotated[bool, Option("--clear", help="Start from an empty matrix.")] = False,
    as_json: Json = False,
) -> None:
    """Store a table's records in a cmm."""
    with command(as_json) as reply:
        stored = fanin.store(model, records, output, on=on, clear=clear, port=port, load=load)
        facts = {"model": output, "summary": stored.design.summary, "family": stored.family}
        reply.give(facts, [*render.model(stored), ("Model", str(output))])


@app.command(epilog="Example: fanin query parts.fanin material=brass size=4")
def query(
    model: ModelFile,
    values: Annotated[
        list[str] | None, Argument(metavar="NAME=VALUE…", help="What a record must have.")
    ] = None,
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help="A table with a query in each row.")
    ] = None,
    nearest: Annotated[
        bool, Option("--nearest", help="Settle for records that have the most of the values.")
    ] = False,
    on: On = "golden",
    port: Port = None,
    load: Load = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a cmm's records by some of their attributes, as CSV."""
    with command(as_json) as reply:
        if bool(values) == bool(data):
            raise InputError("A query is given as NAME=VALUE or by --data, and not by both")
        asked = data or _by_name(values or [])
        found = fanin.query(model, asked, output, nearest=nearest, on=on, port=port, load=load)
        written = [("Matches", f"{counted(len(found.numbers), 'record')} in {output}")]
        reply.give(found, written if output or as_json else found.csv())


def _by_name(pairs: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise InputError(f"A query takes NAME=VALUE, not {pair!r}. A table goes after --data.")
        if name in values:
            raise InputError(f"A query has one value for {name!r}. Put several queries in --data.")
        values[name] = value
    return values
