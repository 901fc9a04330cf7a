"""The user's cache: folders named by a digest of everything that went into them."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock
import platformdirs

from fanin.tools.process import POLL_SECONDS, check_cancelled

_STAMP = ".complete"


def root() -> Path:
    """``FANIN_CACHE_DIR``, or the platform's usual place."""
    return Path(os.environ.get("FANIN_CACHE_DIR") or platformdirs.user_cache_dir("fanin")).resolve()


def entry(name: str, key: Sequence[object]) -> Path:
    """The folder of the entry with this name and key, whether or not it has been made."""
    digest = hashlib.sha256(json.dumps(key, default=str).encode()).hexdigest()
    return (root() / f"{name}-{digest[:24]}").resolve()


def is_whole(folder: Path) -> bool:
    """Whether an entry was finished, and none of its files has changed or gone since."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        files = json.loads((folder / _STAMP).read_text())
        return all(_fingerprint(f"{folder}/{name}") == mark for name, mark in files.items())
    return False


def cached(name: str, key: Sequence[object], make: Callable[[Path], object]) -> Path:
    """The folder that ``make`` fills, made only if no whole one has the same key.

    One maker runs at a time, and the stamp is written last. So an interrupted, failed or
    damaged entry counts as absent, and its logs stay until the next try.
    """
    folder = entry(name, key)
    if is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(f"{folder}.lock")
    while not lock.is_locked:
        check_cancelled()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=POLL_SECONDS)
    try:
        if not is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            make(folder)
            files = {
                str(path.relative_to(folder)): _fingerprint(str(path))
                for path in folder.rglob("*")
                if path.is_file() and path.suffix != ".pyc"
            }
            (folder / _STAMP).write_text(json.dumps(files))
    finally:
        lock.release()
    return folder


def _fingerprint(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]
