"""Messages and progress bars, all on standard error.

The command line shows them. A program stays quiet unless it asks, with :func:`show`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: "Progress | None" = None
_listeners: list[list[str]] = []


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


def announce(message: str) -> None:
    """Tell the user of something that they must hear even from a quiet program."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def step(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and one line elsewhere. Yields a function that advances the bar."""
    display = _display
    if display is None:
        yield lambda amount: None
        return
    if display.disable:
        announce(f"{description}…")
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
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
