"""A library of standard cells, as Yosys reads it from a Liberty file."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from fanin.errors import InputError, ToolError
from fanin.tools import cache, yowasp

#: The library's name in a tool's folder. Yosys sees nothing outside that.
LIBERTY = "cells.lib"

_SCRIPT = f"""\
read_liberty -ignore_miss_func -ignore_miss_dir -ignore_miss_data_latch -ignore_buses {LIBERTY}
write_json cells.json
"""


@dataclass(frozen=True)
class Library:
    path: Path
    digest: str
    #: Each cell's area, which by convention is in µm².
    areas: Mapping[str, float]
    registers: frozenset[str]

    def area(self, cells: Mapping[str, int]) -> float:
        return round(sum(self.areas[cell] * count for cell, count in cells.items()), 4)


def read_library(path: Path) -> Library:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    digest = hashlib.sha256(text).hexdigest()

    def make(folder: Path) -> None:
        (folder / LIBERTY).write_bytes(text)
        yowasp.yosys("Reading the library", _SCRIPT, log=folder / "liberty.log", seconds=600)
        (folder / LIBERTY).unlink()

    try:
        folder = cache.cached("builds/library", [digest, _SCRIPT, yowasp.YOSYS.version], make)
    except ToolError as error:
        raise InputError(f"{path} cannot be read as a Liberty file. {error}") from None
    modules = json.loads((folder / "cells.json").read_text())["modules"]
    areas = {name: float(cell["attributes"].get("area", 0)) for name, cell in modules.items()}
    if not any(areas.values()):
        raise InputError(f"{path} has no cell with an area, so it is no Liberty file of cells")
    registers = (
        name
        for name, cell in modules.items()
        if any("DFF" in part["type"] for part in cell["cells"].values())
    )
    return Library(path, digest, areas, frozenset(registers))


@contextlib.contextmanager
def lend(library: Library | None, folder: Path) -> Iterator[None]:
    """Put the library in a tool's folder while it runs. Some are too large to leave there."""
    if library:
        shutil.copy(library.path, folder / LIBERTY)
    try:
        yield
    finally:
        (folder / LIBERTY).unlink(missing_ok=True)
