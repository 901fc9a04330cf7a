"""A program that installs the conda-forge packages in its arguments into the current folder.

Lines that begin with ``fanin:`` are for the user.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.install import InstallerReporter

_MIB = 2**20


class _Reporter(InstallerReporter):
    def __init__(self, size: int) -> None:
        self._size = size
        self._parent = os.getppid()
        self._received: list[int] = []
        self._tenths = 0

    def on_download_start(self, cache_entry: int) -> int:
        self._received.append(0)
        return len(self._received) - 1

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        if os.getppid() != self._parent:
            # The parent was killed, and its lock on the folder has gone with it.
            os._exit(1)
        self._received[download_idx] = progress
        tenths = 10 * sum(self._received) // self._size
        if tenths >= self._tenths + 2:
            self._tenths = tenths
            _say(f"{sum(self._received) / _MIB:.0f} of {self._size / _MIB:.0f} MiB")


def _say(message: str) -> None:
    print(f"fanin: {message}", flush=True)


async def _install(specs: list[str]) -> None:
    downloads = Path("downloads").absolute()
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    size = sum(record.size or 0 for record in records)
    _say(f"{len(records)} packages, a C++ compiler among them: {size / _MIB:.0f} MiB to download")
    await rattler.install(
        records,
        Path.cwd(),
        cache_dir=downloads / "packages",
        show_progress=False,
        reporter=_Reporter(max(size, 1)),  # type: ignore[abstract]
    )
    _say("installed")


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1:]))
    # The installer's own threads can call back into an interpreter that is shutting down.
    os._exit(0)
