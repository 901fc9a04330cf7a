"""Verilator and its C++ compiler: the ones on PATH if they will do, else a conda-forge build."""

import functools
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fanin import progress
from fanin.errors import ToolError
from fanin.tools import cache, process

#: cocotb 2.1 needs this, does not check, and fails in the C++ compiler on older ones.
OLDEST = "5.036"
PINNED = "5.052"

_ENTRY = ("tools/verilator", [PINNED])


@dataclass(frozen=True)
class Verilator:
    version: str
    program: Path
    #: The folder that holds ``include/verilated.h``.
    root: Path
    compiler: Path
    #: Verilator's own record of how to compile and link for it, from ``verilated.mk``.
    settings: dict[str, list[str]]

    @property
    def identity(self) -> list[object]:
        """What a cached build depends on."""
        files = (self.program, self.compiler)
        return [self.version, *((path, path.stat().st_mtime_ns) for path in files)]


def find() -> Verilator:
    """The Verilator to use, installed first if need be."""
    return _find(os.environ.get("PATH", ""), cache.root())


def forget() -> None:
    """Look for it again, since the cache may no longer have it."""
    _find.cache_clear()


@functools.cache
def _find(_path: str, _cache: Path) -> Verilator:
    try:
        return on_path()
    except ToolError as reason:
        return _in_prefix(cache.cached(*_ENTRY, functools.partial(_install, reason=reason)))


def on_path() -> Verilator:
    """The Verilator on PATH. The error says why there is none that will do."""
    found = shutil.which("verilator")
    if found is None:
        raise ToolError("Verilator is not on PATH")
    program = Path(found).absolute()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "verilator.log"
        banner = process.run("Verilator", [program, "--version"], log=log, seconds=30)
        match = re.search(r"Verilator (\d+\.\d+)", banner)
        if match is None or float(match[1]) < float(OLDEST):
            version = match[1] if match else "of no known version"
            raise ToolError(f"{program} is {version}, and {OLDEST} or newer is needed")
        command = [str(program), "--getenv", "VERILATOR_ROOT"]
        root = process.run("Verilator", command, log=log, seconds=30).splitlines()[-1]
    return _describe(match[1], program, Path(root), os.environ["PATH"])


def in_cache() -> Verilator | None:
    """The conda-forge build, if it has been installed."""
    prefix = cache.entry(*_ENTRY)
    return _in_prefix(prefix) if cache.is_whole(prefix) else None


def check_download(reason: ToolError) -> None:
    """Raise if a download, needed for ``reason``, is forbidden."""
    if os.environ.get("FANIN_NO_DOWNLOAD", "") not in ("", "0"):
        raise ToolError(
            f"{reason}. FANIN_NO_DOWNLOAD forbids fetching one: unset it, or put Verilator "
            f"{OLDEST} or newer on PATH."
        )


def _in_prefix(prefix: Path) -> Verilator:
    # `verilator` is a Perl wrapper, whose first line breaks in a folder with a space.
    return _describe(
        PINNED, prefix / "bin/verilator_bin", prefix / "share/verilator", str(prefix / "bin")
    )


def _describe(version: str, program: Path, root: Path, search_path: str) -> Verilator:
    makefile = root / "include/verilated.mk"
    if not makefile.is_file():
        raise ToolError(f"{program} has no {makefile}")
    pairs = re.findall(r"^(CXX|CFG_\w+) =(.*)$", makefile.read_text(), re.MULTILINE)
    settings = {name: value.split() for name, value in pairs}
    compiler = shutil.which(settings["CXX"][0], path=search_path)
    if compiler is None:
        raise ToolError(f"{program} needs the C++ compiler {settings['CXX'][0]}, which is missing")
    return Verilator(version, program, root, Path(compiler).absolute(), settings)


def _install(prefix: Path, reason: ToolError) -> None:
    check_download(reason)
    progress.announce(f"{reason}. Installing Verilator {PINNED} from conda-forge into {prefix}")
    log, shown = prefix / "install.log", 0

    def relay() -> None:
        nonlocal shown
        lines = re.findall(r"^fanin: (.*)\n", log.read_text(errors="replace"), re.MULTILINE)
        for line in lines[shown:]:
            progress.announce(f"  {line}")
        shown = len(lines)

    # In a process of its own, the download has a time limit and a log, stops at Ctrl-C, and
    # stays clear of a notebook's event loop.
    script = Path(__file__).with_name("conda_install.py")
    command = [sys.executable, "-P", str(script), f"verilator=={PINNED}"]
    process.run("Installing Verilator", command, log=log, seconds=3600, watch=relay)
    relay()
    shutil.rmtree(prefix / "downloads")
    # The installer writes its prefix into GCC's specs as it is, where a space ends an argument.
    escaped = re.sub(r"([ %|])", r"\\\1", str(prefix))
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.write_text(specs.read_text().replace(str(prefix), escaped))
