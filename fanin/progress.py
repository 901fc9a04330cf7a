"""Messages and progress bars, all on standard error.

The command line shows them. A program stays quiet unless it asks, with :func:`show`.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: "Progress | None" = None
_listeners: list[list[str]] = []
_hidden = ContextVar("hidden", default=False)

_QUIET_SECONDS = 15


@contextmanager
def show() -> Iterator[None]:
    """Show the progress of everything that runs inside the block."""
    from rich import progress
    from rich.console import Console

    global _display
    console = Console(stderr=True)
    _display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    try:
        with _display:
            yield
    finally:
        _display = None


@contextmanager
def hidden() -> Iterator[None]:
    """Hide the steps that this thread takes inside the block."""
    token = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(token)


def announce(message: str) -> None:
    """Tell the user of something that they must hear even from a quiet program."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def step(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and a line now and then elsewhere. Yields what advances the bar."""
    display = _display
    if display is None or _hidden.get():
        yield lambda amount: None
        return
    if display.disable:
        announce(f"{description}…")
    task = display.add_task(description, total=total)
    done, told = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, told
        display.advance(task, amount)
        done += amount
        if display.disable and total and time.monotonic() > told + _QUIET_SECONDS:
            told = time.monotonic()
            announce(f"{description}: {done:,} of {total:,}")

    try:
        yield advance
    finally:
        display.remove_task(task)


def note(message: str) -> None:
    """Tell the user of something in their data that was left out, assumed or clipped."""
    for notes in _listeners:
        notes.append(message)
    announce(f"Note: {message}")


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """A list that gathers the notes given inside the block."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()
