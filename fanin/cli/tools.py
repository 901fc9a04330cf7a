"""``fanin doctor`` and ``fanin cache``."""

from typing import Annotated

import typer
from typer import Option

import fanin
from fanin.cli.options import Json
from fanin.cli.reply import command
from fanin.errors import ToolError

app = typer.Typer()


@app.command(epilog="Example: fanin doctor --install")
def doctor(
    install: Annotated[bool, Option("--install", help="Fetch and compile them now.")] = False,
    as_json: Json = False,
) -> None:
    """Show which tools are used, and which are missing."""
    with command(as_json) as reply:
        result = fanin.doctor(install=install)
        tools = [(tool.name, f"{tool.state}: {tool.detail}") for tool in result.tools]
        reply.give(result, [*tools, ("cache", result.cache)])
    raise typer.Exit(0 if result.ok else ToolError.status)


@app.command(epilog="Example: fanin cache --clear")
def cache(
    clear: Annotated[bool, Option("--clear", help="Remove builds and failures' files.")] = False,
    tools: Annotated[bool, Option("--tools", help="With --clear: the tools too.")] = False,
    as_json: Json = False,
) -> None:
    """List or clear the cache."""
    with command(as_json) as reply:
        result = fanin.cache(clear=clear, tools=tools)
        reply.give(result, result.lines())
