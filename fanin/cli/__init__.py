"""The command line. Each command is a few lines over the public call of the same name."""

import gc
import signal
import sys
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from fanin.cli import build, commands, emulate, new, pulses, records, sweep, theory, tools
from fanin.cli.reply import print_json

_OBJECTS_TO_A_COLLECTION = 200_000


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A program that asks for JSON gets it even if its command cannot be parsed."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if "--json" in sys.argv:
                print_json({"error": error.format_message()}, notes=[])
            raise


app = typer.Typer(
    cls=_Commands,
    help="Turn small neural networks into checked hardware.\n\n"
    "Start with: fanin run digits --board icebreaker -o build/digits",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(commands.app)
app.add_typer(build.app)
app.add_typer(emulate.app)
app.add_typer(sweep.app)
app.add_typer(pulses.app)
app.add_typer(records.app)
app.add_typer(theory.app)
app.add_typer(tools.app)
app.add_typer(new.app, name="new")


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


def main() -> None:
    # Unwinding, as Ctrl-C does, stops every tool and removes what is half written.
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)
    # Imports make a million objects and next to no garbage. To look through them again and again,
    # and once more on the way out, would take a third of a short command.
    gc.set_threshold(_OBJECTS_TO_A_COLLECTION)
    try:
        app(prog_name="fanin")
    finally:
        gc.freeze()
