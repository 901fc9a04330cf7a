"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DATA = "A CSV, TSV, xlsx, Parquet, npz or IDX file, or a sample such as digits or diabetes."
BOARDS = "One that `fanin build --list` shows, or your own platform as module:Class or file.py."

Data = Annotated[str, Argument(metavar="DATA", help=DATA)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .fanin file.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds all that is random.")]
Family = Annotated[str | None, Option(metavar="NAME", help="ice40, ecp5, gowin, xc7 or asic.")]
Board = Annotated[str | None, Option(metavar="NAME", help=BOARDS)]
Baud = Annotated[
    int | None, Option(metavar="N", help="The link's rate. [default: to suit the board]")
]
Check = Annotated[bool, Option("--check", help="Read an iCE40 bitstream back, and simulate it.")]
Port = Annotated[
    str | None, Option(metavar="DEVICE", help="The board's serial port, or what emulate printed.")
]
Load = Annotated[bool, Option("--load", help="First give the board the model's tables.")]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="[default: the last column; to cluster, none]")
]
Test = Annotated[
    str | None, Option(metavar="DATA", help="Rows to measure on. [default: a fifth, held out]")
]
Effort = Annotated[str | None, Option(metavar="low|normal|high", help="[default: normal]")]
Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")]
FanIn = Annotated[
    str | None,
    Option(metavar="D|auto", help="The most inputs to a threshold gate. [default: a LUT's]"),
]
Form = Annotated[
    str | None,
    Option(metavar="table|adder", help="How a gate is built. [default: a table up to 12 inputs]"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask cluster to work on. [default: this machine]")
]
Liberty = Annotated[
    Path | None, Option(metavar="FILE", help="The cells of asic. [default: qflow's osu018]")
]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
