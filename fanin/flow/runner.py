"""Running independent jobs through joblib: on this machine's cores, or on a Dask cluster."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fanin import progress
from fanin.errors import ToolError
from fanin.tools import process

_CONNECT_SECONDS = 10


def finished[A, B](
    description: str, work: Callable[[A], B], items: Sequence[A], scheduler: str | None
) -> Iterator[tuple[int, B]]:
    """The index and the result of ``work`` on each item, as each ends.

    On a cluster, ``work``, the items and the results are pickled, so none may name a file.
    """
    import joblib
    from threadpoolctl import threadpool_limits

    if not items:
        return
    with contextlib.ExitStack() as stack:
        job: Any = functools.partial(_numbered, work)
        if scheduler is None:
            # The work is in tools and in numba, so threads will do, and can be stopped cleanly.
            job = stack.enter_context(process.stoppable(job))
            stack.enter_context(threadpool_limits(1, user_api="blas"))
            options: dict[str, Any] = {"backend": "threading", "n_jobs": process.workers()}
        else:
            options = {
                "backend": "dask",
                "n_jobs": -1,
                "client": stack.enter_context(_client(scheduler)),
            }
        stack.enter_context(joblib.parallel_config(**options))
        advance = stack.enter_context(progress.step(description, len(items)))
        pool = joblib.Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        for result in pool(map(joblib.delayed(job), enumerate(items))):
            yield result
            advance(1)


def results[A, B](
    description: str, work: Callable[[A], B], items: Sequence[A], scheduler: str | None
) -> list[B]:
    """The same, in the items' order."""
    done = dict(finished(description, work, items, scheduler))
    return [done[index] for index in range(len(items))]


def _numbered[A, B](work: Callable[[A], B], job: tuple[int, A]) -> tuple[int, B]:
    with progress.hidden():
        return job[0], work(job[1])


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ToolError(
            "--scheduler needs Dask. Install it with: pip install 'fanin[dask]'"
        ) from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ToolError(f"No Dask scheduler answers at {scheduler}: {error}") from None
