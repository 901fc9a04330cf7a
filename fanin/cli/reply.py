"""What a command prints, and the status with which it ends."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from fanin import progress
from fanin.errors import FaninError
from fanin.flow import render


@dataclasses.dataclass
class Reply:
    facts: Any = None
    text: str = ""

    def give(self, facts: Any, words: str | Iterable[render.Line]) -> None:
        self.facts, self.text = facts, words if isinstance(words, str) else render.table(words)


@contextlib.contextmanager
def command(as_json: bool) -> Iterator[Reply]:
    """Show progress, then print the reply. An error becomes a message and an exit status."""
    reply, status = Reply(), 0
    try:
        with progress.collect_notes() as notes, progress.show():
            yield reply
    except (FaninError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        reply.facts, status = {"error": str(error)}, getattr(error, "status", FaninError.status)
    if as_json:
        print_json(reply.facts, notes)
    else:
        sys.stdout.write(reply.text)
    if status:
        raise typer.Exit(status)


def print_json(facts: Any, notes: list[str]) -> None:
    print(json.dumps({**_plain(facts), "notes": notes}, default=_plain))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, dict) else value.tolist()
