"""Timing commands as a user meets them: tools installed, and nothing built yet."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import fanin
from benchmarks.datasets import DataSet
from fanin.tools import cache

# A child inherits its parent's peak memory, so a small process starts the one that is measured.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The peak of the command or of any one tool that it ran.
    gigabytes: float


@dataclass
class Workspace:
    folder: Path
    data: Path
    #: For the suites that go through the kinds.
    kinds: Sequence[str] = ()

    @contextmanager
    def cache(self, *, first_run: bool = False) -> Iterator[dict[str, str]]:
        """An environment with nothing built. On a ``first_run``, numba's cache is empty too."""
        fanin.doctor(install=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as fresh:
            Path(fresh, "tools").symlink_to(cache.root() / "tools")
            env = {**os.environ, "FANIN_CACHE_DIR": fresh}
            yield env | {"NUMBA_CACHE_DIR": fresh} if first_run else env

    def timed(self, arguments: Sequence[object], env: dict[str, str], status: int = 0) -> Cost:
        """Run Python, which must end with this ``status``."""
        command = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        if done.returncode != status:
            raise SystemExit(f"{arguments} ended with status {done.returncode}:\n{done.stderr}")
        seconds, peak = map(float, done.stdout.split())
        return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)

    def python(self, *arguments: object, first_run: bool = False) -> Cost:
        with self.cache(first_run=first_run) as env:
            return self.timed(arguments, env)

    def fanin(self, *arguments: object, first_run: bool = False) -> Cost:
        return self.python("-m", "fanin", *arguments, first_run=first_run)

    def model(self, data: DataSet, luts: int, seed: int, effort: str) -> tuple[Path, Cost]:
        """The model that the ordinary command trains for xc7, and what the command took."""
        path = self.folder / f"{data.name}-{luts}-{seed}-{effort}.fanin"
        train, test = data.files(self.data)
        options = ["--luts", luts, "--family", "xc7", "--effort", effort, "--seed", seed]
        return path, self.fanin("train", train, "--test", test, *options, "-o", path)
