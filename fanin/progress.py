"""Messages and progress bars, all on standard error.

The command line shows them. A program stays quiet unless it asks, with :func:`show`. A notebook or
Python's prompt is told of the steps that take a while.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

Advance = Callable[[int], None]

_display: Progress | None = None
_listeners: list[list[str]] = []
_hidden = ContextVar("hidden", default=False)

_QUIET_SECONDS = 15
_BRIEF_SECONDS = 3.0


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
def step(description: str, total: int | None = None) -> Iterator[Advance]:
    """A bar on a terminal, and a line now and then elsewhere. Yields what advances the bar."""
    # Python sets a prompt only where a person is typing, and so does IPython's kernel.
    if _hidden.get() or not (_display or hasattr(sys, "ps1")):
        yield lambda amount: None
    elif _display and not _display.disable:
        with _bar(_display, description, total) as advance:
            yield advance
    else:
        with _lines(description, total, wait=0 if _display else _BRIEF_SECONDS) as advance:
            yield advance


@contextmanager
def _bar(display: Progress, description: str, total: int | None) -> Iterator[Advance]:
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)


@contextmanager
def _lines(description: str, total: int | None, *, wait: float) -> Iterator[Advance]:
    opening = threading.Timer(wait, announce, [f"{description}…"])
    if wait:
        opening.start()
    else:
        opening.run()
    done, told = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, told
        done += amount
        if total and time.monotonic() > told + _QUIET_SECONDS:
            told = time.monotonic()
            announce(f"{description}: {done:,} of {total:,}")

    try:
        yield advance
    finally:
        opening.cancel()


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
