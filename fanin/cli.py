"""The command line. Each command is a few lines over the public call of the same name."""

import contextlib
import dataclasses
import json
import re
import signal
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fanin
from fanin import progress
from fanin.errors import FaninError, InputError, ToolError, VerificationError
from fanin.flow import render

app = typer.Typer(
    help="Turn small neural networks into checked hardware.\n\n"
    "Start with: fanin run digits --board icebreaker -o build/digits",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_DATA = "A CSV, TSV, xlsx, Parquet, npz or IDX file, or digits, wine, iris or breast_cancer."
_BOARDS = "icebreaker or ulx3s-25f."

Data = Annotated[str, Argument(metavar="DATA", help=_DATA)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .fanin file.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds all that is random.")]
Family = Annotated[str | None, Option(metavar="NAME", help="ice40, ecp5 or xc7.")]
Board = Annotated[str | None, Option(metavar="NAME", help=_BOARDS)]
Kind = Annotated[str | None, Option(metavar="NAME", help="The kind of model. [default: lut]")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="[default: the last column]")]
Test = Annotated[
    str | None, Option(metavar="DATA", help="Rows to measure on. [default: a fifth, held out]")
]
Luts = Annotated[
    int | None, Option(metavar="N", help="The most LUTs for the core. [default: to suit the data]")
]
Effort = Annotated[str | None, Option(metavar="low|normal|high", help="[default: normal]")]
Image = Annotated[str | None, Option(metavar="HxW", help="Rows are pictures of this size.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print("fanin", metadata.version("fanin"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command(epilog="Example: fanin run digits --board icebreaker -o build/digits")
def run(
    data: Annotated[str, Argument(metavar="DATA", help=f"{_DATA} Or a .fanin model.")],
    output: Folder,
    board: Board = None,
    test: Test = None,
    kind: Kind = None,
    label: Label = None,
    luts: Luts = None,
    family: Family = None,
    effort: Effort = None,
    image: Image = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train, export, verify, report and build."""
    with _command(as_json) as reply:
        training = _given(kind=kind, label=label, luts=luts, effort=effort, image=_size(image))
        result = fanin.run(
            data, output, test=test, board=board, family=family, seed=seed, **training
        )
        reply.give(result, [*render.summary(result), ("Report", str(output / "report.html"))])


@app.command(epilog="Example: fanin train letter.csv --luts 1600 --family xc7 -o letter.fanin")
def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    board: Board = None,
    test: Test = None,
    kind: Kind = None,
    label: Label = None,
    luts: Luts = None,
    family: Family = None,
    effort: Effort = None,
    image: Image = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a classifier, and confirm its size by synthesis."""
    with _command(as_json) as reply:
        options = _given(kind=kind, label=label, luts=luts, effort=effort, image=_size(image))
        model = fanin.train(
            data, output, test=test, board=board, family=family, seed=seed, **options
        )
        facts = {"model": output, "summary": model.design.summary, "family": model.family}
        reply.give(
            facts | {"training": model.training, "evaluation": model.evaluation},
            [*render.model(model), ("Model", str(output))],
        )


@app.command(epilog="Example: fanin predict letter.fanin new.csv -o predictions.csv")
def predict(
    model: ModelFile,
    data: Data,
    on: Annotated[str, Option(metavar="golden|rtl", help="What computes them.")] = "golden",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict each row, as CSV."""
    with _command(as_json) as reply:
        result = fanin.predict(model, data, output, on=on)
        written = [("Predictions", f"{len(result.predictions):,} rows in {output}")]
        reply.give(result, written if output or as_json else result.csv())


@app.command(epilog="Example: fanin rtl letter.fanin -o rtl")
def rtl(
    model: ModelFile,
    output: Folder,
    scores: Annotated[bool, Option("--scores", help="Put the scores on the port.")] = False,
    as_json: Json = False,
) -> None:
    """Write the core's Verilog and its manifest."""
    with _command(as_json) as reply:
        result = fanin.rtl(model, output, scores=scores)
        reply.give(result, [("Verilog", str(result.verilog)), ("Manifest", str(result.manifest))])


@app.command(epilog="Example: fanin verify letter.fanin --data test.csv")
def verify(
    model: ModelFile,
    data: Annotated[
        list[str] | None, Option(metavar="DATA", help="Rows to send too. May be repeated.")
    ] = None,
    vectors: Annotated[
        int | None, Option(metavar="N", help="Random vectors. [default: 100000]")
    ] = None,
    rtl: Annotated[Path | None, Option(metavar="DIR", help="Check the Verilog here.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Co-simulate the Verilog against the integer design and the golden model."""
    with _command(as_json) as reply:
        result = fanin.verify(model, *data or (), rtl=rtl, seed=seed, **_given(vectors=vectors))
        reply.give(result, render.verification(result))
    raise typer.Exit(0 if result.passed else VerificationError.status)


@app.command(epilog="Example: fanin report letter.fanin --family ecp5 -o report")
def report(
    model: ModelFile,
    family: Family = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="A folder for the files.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Verify, synthesise and route, and report area and delay."""
    with _command(as_json) as reply:
        result = fanin.report(model, output, family=family, seed=seed)
        page = [("Report", str(output / "report.html"))] if output else []
        reply.give(result, [*render.summary(result), *page])
    raise typer.Exit(0 if result.verification.passed else VerificationError.status)


@app.command(epilog="Example: fanin build digits.fanin --board ulx3s-25f -o board")
def build(
    model: ModelFile,
    board: Annotated[str, Option(metavar="NAME", help=_BOARDS)],
    output: Folder,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Build a bitstream, with the core behind a serial link."""
    with _command(as_json) as reply:
        result = fanin.build(model, output, board=board, seed=seed)
        reply.give(result, [*render.build(result), ("Folder", str(output))])


@app.command(epilog="Example: fanin doctor --install")
def doctor(
    install: Annotated[bool, Option("--install", help="Fetch and compile them now.")] = False,
    as_json: Json = False,
) -> None:
    """Show which tools are used, and which are missing."""
    with _command(as_json) as reply:
        result = fanin.doctor(install=install)
        tools = [(tool.name, f"{tool.state}: {tool.detail}") for tool in result.tools]
        reply.give(result, [*tools, ("cache", result.cache)])
    raise typer.Exit(0 if result.ok else ToolError.status)


@dataclasses.dataclass
class _Reply:
    facts: Any = None
    text: str = ""

    def give(self, facts: Any, words: str | Iterable[render.Line]) -> None:
        self.facts, self.text = facts, words if isinstance(words, str) else render.table(words)


@contextlib.contextmanager
def _command(as_json: bool) -> Iterator[_Reply]:
    """Show progress, then print the reply. An error becomes a message and an exit status."""
    reply, status = _Reply(), 0
    try:
        with progress.collect_notes() as notes, progress.show():
            yield reply
    except (FaninError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        reply.facts, status = {"error": str(error)}, getattr(error, "status", FaninError.status)
    if as_json:
        print(json.dumps({**_plain(reply.facts), "notes": notes}, default=_plain))
    else:
        sys.stdout.write(reply.text)
    if status:
        raise typer.Exit(status)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, dict) else value.tolist()


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+)[xX×](\d+)", text)
    if match is None:
        raise InputError(f"--image takes a height and a width, such as 28x28, not {text!r}")
    return int(match[1]), int(match[2])


def main() -> None:
    # Unwinding, as Ctrl-C does, stops every tool and removes what is half written.
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)
    app(prog_name="fanin")
