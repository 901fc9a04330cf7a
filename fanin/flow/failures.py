"""Where a failed run leaves its evidence."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from fanin.tools import cache

WAVEFORM = "waves.vcd"


@contextlib.contextmanager
def failure_folder() -> Iterator[Path]:
    """A new folder in the cache, which stays only if something is left in it."""
    folder = cache.scratch("failures")
    try:
        yield folder
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()
