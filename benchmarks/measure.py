"""Timing commands as a user meets them: tools installed, and nothing built yet."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import fanin
from benchmarks.datasets import DataSet
from fanin.tools import cache


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The peak of the command or of any one tool that it ran.
    gigabytes: float


@dataclass
class Workspace:
    folder: Path
    data: Path
    _models: dict[tuple[str, int], tuple[Path, Cost]] = field(default_factory=dict)

    def python(self, *arguments: object, first_run: bool = False) -> Cost:
        """Run Python with an empty build cache. On a ``first_run``, numba's is empty too."""
        fanin.doctor(install=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as fresh:
            Path(fresh, "tools").symlink_to(cache.root() / "tools")
            env = {**os.environ, "FANIN_CACHE_DIR": fresh}
            if first_run:
                env["NUMBA_CACHE_DIR"] = fresh
            with Path(fresh, "log").open("w+") as log:
                started = time.perf_counter()
                command = [sys.executable, *map(str, arguments)]
                child = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
                _, status, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - started
                if status:
                    raise SystemExit(f"{command} failed:\n{Path(log.name).read_text()}")
        return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)

    def fanin(self, *arguments: object, first_run: bool = False) -> Cost:
        return self.python("-m", "fanin", *arguments, first_run=first_run)

    def model(self, data: DataSet, seed: int) -> tuple[Path, Cost]:
        """The model that the ordinary command trains for xc7, and what the command took."""
        if (data.name, seed) not in self._models:
            path = self.folder / f"{data.name}-{seed}.fanin"
            train, test = data.files(self.data)
            options = ["--luts", data.luts, "--family", "xc7", "--seed", seed, "-o", path]
            self._models[data.name, seed] = (
                path,
                self.fanin("train", train, "--test", test, *options),
            )
        return self._models[data.name, seed]
