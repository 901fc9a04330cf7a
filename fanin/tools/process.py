"""Child processes that have a time limit and a log, and that never outlive their caller."""

import contextlib
import operator
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from fanin import progress
from fanin.errors import InputError, ToolError

Command = Sequence[str | Path]

POLL_SECONDS = 0.05

_TAIL_LINES = 12
# A router can take a gigabyte.
_MOST_WORKERS = 8
_stop_requests: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_requests", default=())


class TimeLimitError(ToolError):
    """A tool was stopped at its time limit."""


def check_cancelled() -> None:
    """Raise if this thread works for a :func:`parallel` call that has been given up."""
    if any(request.is_set() for request in _stop_requests.get()):
        raise CancelledError


@overload
def parallel[A, B](first: Callable[[], A], second: Callable[[], B], /) -> tuple[A, B]: ...
@overload
def parallel(*jobs: Callable[[], Any]) -> tuple[Any, ...]: ...
def parallel(*jobs: Callable[[], Any]) -> tuple[Any, ...]:
    """Run ``jobs`` in threads. An error in one, or Ctrl-C, stops the tools of all the others."""
    with ThreadPoolExecutor(len(jobs)) as pool, stoppable(operator.call) as work:
        futures = [pool.submit(work, job) for job in jobs]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        return tuple(future.result() for future in futures)


@contextlib.contextmanager
def stoppable[A, B](work: Callable[[A], B]) -> Iterator[Callable[[A], B]]:
    """``work`` for other threads. Leaving the block stops their tools, and waits for them."""
    stop, running, changed = threading.Event(), set[int](), threading.Condition()
    requests = (*_stop_requests.get(), stop)

    def guarded(item: A) -> B:
        _stop_requests.set(requests)
        with changed:
            check_cancelled()
            running.add(threading.get_ident())
        try:
            return work(item)
        finally:
            with changed:
                running.remove(threading.get_ident())
                changed.notify_all()

    try:
        yield guarded
    finally:
        with changed:
            stop.set()
            changed.wait_for(lambda: not running)


def workers() -> int:
    return min(os.process_cpu_count() or 1, _MOST_WORKERS)


def each[A, B](
    work: Callable[[A], B], items: Sequence[A], advance: Callable[[int], None] = lambda _: None
) -> list[B]:
    """``work`` on every item, a few at a time. Only ``advance`` shows their progress."""
    results: dict[int, B] = {}
    waiting = iter(enumerate(items))

    def serve() -> None:
        with progress.hidden():
            for index, item in waiting:
                check_cancelled()
                results[index] = work(item)
                advance(1)

    parallel(*[serve] * min(workers(), len(items) or 1))
    return [results[index] for index in range(len(items))]


@dataclass(frozen=True)
class Child:
    """A running tool. ``stage`` says what it is for, in words that begin a message."""

    stage: str
    log: Path
    process: subprocess.Popen[bytes]

    def wait_for(self, done: Callable[[], bool], seconds: float) -> None:
        """Call ``done``, which blocks for a moment at most, until it is true."""
        limit = scaled(seconds)
        deadline = time.monotonic() + limit
        while not done():
            check_cancelled()
            if time.monotonic() > deadline:
                raise TimeLimitError(
                    self.describe(
                        f"was stopped at its time limit of {limit:g} s, "
                        "which FANIN_TIME_SCALE multiplies"
                    )
                )

    def has_exited(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(POLL_SECONDS)
        return self.process.returncode is not None

    def describe(self, what: str) -> str:
        """A message with the stage, the end of the log and the log's path."""
        lines = self.log.read_text(errors="replace").splitlines()[1:]
        tail = "".join(f"  {line[:300]}\n" for line in lines[-_TAIL_LINES:])
        return f"{self.stage} {what}.\n{tail}The log is {self.log}"


@contextlib.contextmanager
def start(
    stage: str,
    command: Command,
    *,
    log: Path,
    env: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
) -> Iterator[Child]:
    """Start a tool in the folder of its log. It and its children end when the block does."""
    arguments = [str(argument) for argument in command]
    log.unlink(missing_ok=True)
    # Appending lets a tool write to its log by name as well.
    with log.open("a") as output:
        print("$", shlex.join(arguments), file=output, flush=True)
        try:
            process = subprocess.Popen(
                arguments,
                cwd=log.parent,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError(f"{stage} could not start {arguments[0]}: {error.strerror}") from None
    try:
        yield Child(stage, log, process)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run(
    stage: str,
    command: Command,
    *,
    log: Path,
    seconds: float,
    env: Mapping[str, str] | None = None,
    watch: Callable[[], None] = lambda: None,
    status: int = 0,
) -> str:
    """Run a tool to its end in the folder of its log, and return what it printed.

    ``watch`` is called now and then while it runs. Any exit but ``status`` is an error.
    """
    with start(stage, command, log=log, env=env) as child:

        def done() -> bool:
            watch()
            return child.has_exited()

        child.wait_for(done, seconds)
        if child.process.returncode != status:
            raise ToolError(child.describe(f"failed with status {child.process.returncode}"))
    return log.read_text(errors="replace").partition("\n")[2]


def scaled(seconds: float) -> float:
    """A time limit, multiplied by FANIN_TIME_SCALE."""
    text = os.environ.get("FANIN_TIME_SCALE") or "1"
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return seconds * float(text)
    raise InputError(f"FANIN_TIME_SCALE must be a positive number, not {text!r}")
