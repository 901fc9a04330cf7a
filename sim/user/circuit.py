"""A user's circuit as Verilog, and the reading of Verilog files into one."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fanin.errors import InputError
from fanin.files import PathLike
from fanin.sim.user.module import Module, inspect, literal, run_verilator

SOURCE = "circuit.sv"

_PACKAGE = re.compile(rb"^\s*package\s+\w+\s*;", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Circuit:
    """One text that needs no other, and the ``files`` that it reads as it runs."""

    title: str
    verilog: str
    module: Module
    parameters: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    #: What is known without a guess: the shapes of the two payloads, and the names of pins.
    input_shape: Any = None
    output_shape: Any = None
    clock: str | None = None
    reset: str | None = None


def read_verilog(
    paths: Sequence[PathLike], top: str | None, parameters: Mapping[str, object]
) -> Circuit:
    """Includes and data are sought in the folders among ``paths``, beside each file, and here."""
    places = [Path(path).absolute() for path in paths]
    texts = {place: _read(place) for place in places if not place.is_dir()}
    if not texts:
        raise InputError(f"The circuit needs a Verilog file, and has only {list(map(str, paths))}")
    near = [place.parent if place in texts else place for place in places]
    folders = list(dict.fromkeys([*near, Path.cwd()]))
    # A package must be read before what uses it, and a glob does not know that.
    ordered = sorted(texts, key=lambda place: not _PACKAGE.search(texts[place]))
    with tempfile.TemporaryDirectory() as scratch:
        arguments = ["-E", *(f"-I{folder}" for folder in folders), *map(str, ordered)]
        verilog = run_verilator(arguments, Path(scratch))
    literals = {name: literal(name, value) for name, value in parameters.items()}
    module = inspect({SOURCE: verilog}, top, literals)

    files: dict[str, bytes] = {}
    for name in module.data_files:
        content = _read(_find(name, folders))
        if os.pardir in Path(name).parts or Path(name).is_absolute():
            # A copy under this name would lie outside the simulator's folder.
            old, name = f'"{name}"', f"{len(files)}.mem"
            verilog = verilog.replace(old, f'"{name}"')
            literals = {key: text.replace(old, f'"{name}"') for key, text in literals.items()}
        files[name] = content
    return Circuit(module.name, verilog, module, literals, files)


def _find(name: str, folders: Sequence[Path]) -> Path:
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"The Verilog reads {name!r}, which is not in {', '.join(map(str, folders))}")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:300]}: {error.strerror}") from None
