"""The user's cache: folders named by a digest of everything that went into them."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import filelock
import platformdirs

from fanin.tools.process import POLL_SECONDS, check_cancelled

_STAMP = ".complete"
# FANIN_CACHE_DIR may be a folder of the user's, so only these names count as the cache's.
_OURS = re.compile(r"((?:builds|tools)/[\w-]+)-[0-9a-f]{24}|(failures|runs)/fanin-\w{8}")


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


def scratch(shelf: Literal["failures", "runs"]) -> Path:
    """A new, empty folder, which its maker removes unless it holds evidence."""
    (root() / shelf).mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix="fanin-", dir=root() / shelf))


def entries() -> Iterator[tuple[str, Path]]:
    """The name and the folder of every entry, whole or not, and of what runs have left."""
    for folder in sorted(root().glob("*/*")):
        if folder.is_dir() and (match := _OURS.fullmatch(folder.relative_to(root()).as_posix())):
            yield match[1] or match[2], folder


def size(folder: Path) -> int:
    """The bytes in its files. A run that is under way may remove some meanwhile."""
    total = 0
    for parent, _, names in folder.walk():
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += (parent / name).lstat().st_size
    return total


def remove(folder: Path) -> None:
    shutil.rmtree(folder)
    Path(f"{folder}.lock").unlink(missing_ok=True)


def _fingerprint(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]
