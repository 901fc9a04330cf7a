"""Tools that are not WebAssembly: a Python package's script, and programs on PATH."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from fanin.errors import ToolError
from fanin.tools import process
from fanin.tools.yowasp import wheel_version


@dataclass(frozen=True)
class PythonTool:
    """The module ``wheel.name``, run as a program."""

    name: str
    wheel: str

    @property
    def version(self) -> str:
        return wheel_version(self.name, self.wheel)

    def run(self, stage: str, arguments: process.Command, *, log: Path, seconds: float) -> str:
        command = [sys.executable, "-m", f"{self.wheel}.{self.name}", *arguments]
        return process.run(stage, command, log=log, seconds=seconds)


@dataclass(frozen=True)
class Program:
    """A program that only one ``option`` needs. ``package`` is its name on Debian."""

    name: str
    option: str
    package: str

    def find(self) -> Path:
        found = shutil.which(self.name)
        if found is None:
            raise ToolError(
                f"{self.option} needs {self.name}, which is not on PATH. On Debian and Ubuntu, "
                f"install {self.package}."
            )
        return Path(found).absolute()

    def run(self, stage: str, arguments: process.Command, *, log: Path, seconds: float) -> str:
        return process.run(stage, [self.find(), *arguments], log=log, seconds=seconds)


GOWIN_PACK = PythonTool("gowin_pack", "apycula")
ICEBOX_VLOG = Program("icebox_vlog", "--check", "fpga-icestorm")
LOADER = Program("openFPGALoader", "--program", "openfpgaloader")

OPTIONAL = (ICEBOX_VLOG, LOADER)
