"""What Verilator finds in Verilog: the top module, its wires, and the data files that it reads."""

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from fanin.errors import InputError, ToolError
from fanin.tools import cache, process, verilator

_QUIET = ("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-REDEFMACRO")
_READ = ("--json-only", "--json-only-output", "tree.json", "--timing", "-Mdir", ".")
_SECONDS = 900
_ERROR_LINES = 12

Node = dict[str, Any]


@dataclass(frozen=True)
class Module:
    """Ports and inner ``wires``, each with its width. That is 0 unless it is a vector of bits."""

    name: str
    inputs: Mapping[str, int]
    outputs: Mapping[str, int]
    wires: Mapping[str, int]
    #: What it and the modules below it pass to ``$readmemh`` and ``$readmemb``.
    data_files: Sequence[str]


def run_verilator(arguments: Sequence[str], folder: Path) -> str:
    """What Verilator prints. Its objections to the Verilog are errors in the input."""
    command, log = [str(verilator.find().program), *_QUIET, *arguments], folder / "verilator.log"
    try:
        return process.run("Verilator", command, log=log, seconds=_SECONDS)
    except ToolError:
        _, found, rest = log.read_text(errors="replace").partition("\n%Error")
        if not found:
            raise
    lines = f"%Error{rest}".splitlines()
    told = [line[:300] for line in lines if not re.search("Exiting due|verilator.org/", line)]
    raise InputError("\n  ".join(["Verilator cannot read the Verilog.", *told[:_ERROR_LINES]]))


def literal(name: str, value: object) -> str:
    """The value of a parameter, as both Verilog and Verilator's command line spell it."""
    if isinstance(value, Integral):
        number = int(value)
        bits = number.bit_length() + 1
        return str(number) if bits <= 32 else f"{bits}'sh{number % 2**bits:x}"
    if isinstance(value, Real) and math.isfinite(value):
        return f"{float(value):.17e}"
    if isinstance(value, str | os.PathLike) and not re.search(r'["\\\n]', os.fspath(value)):
        return f'"{os.fspath(value)}"'
    raise InputError(
        f"The parameter {name!r} must be a number, or text with no quote or backslash, "
        f"not {value!r}"
    )


def inspect(
    sources: Mapping[str, str], top: str | None = None, parameters: Mapping[str, str] = {}
) -> Module:
    """The top module of ``sources``, which are texts by file name. ``parameters`` are literals."""
    arguments = [*_READ, *(f"-G{name}={value}" for name, value in parameters.items()), *sources]
    arguments += ["--top-module", top] if top else []

    def make(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text)
        run_verilator(arguments, folder)
        (folder / "module.json").write_text(json.dumps(vars(_top_module(folder / "tree.json"))))
        for name in (*sources, "tree.json"):
            (folder / name).unlink()

    key = [sources, arguments, verilator.find().identity]
    return Module(
        **json.loads((cache.cached("builds/module", key, make) / "module.json").read_text())
    )


def _top_module(tree: Path) -> Module:
    modules: list[Node] = []
    types: dict[str, Node] = {}
    files: list[str] = []

    def sift(node: Node) -> Node | None:
        """Statements are dropped as they are parsed, since a large core has millions."""
        kind = node.get("type", "")
        if kind == "MODULE" and node["name"] != "@CONST-POOL@":
            modules.append(node)
        elif kind == "READMEM":
            names = [part["name"] for part in node["filenamep"] if part and part["type"] == "CONST"]
            files.extend(name[2:-2] for name in names if name.startswith('\\"'))
        elif kind.endswith("DTYPE"):
            types[node["addr"]] = node
        return node if kind in ("VAR", "CONST", "MEMBERDTYPE") else None

    json.loads(tree.read_text(errors="replace"), object_hook=sift, strict=False)
    highest = min((module["level"] for module in modules), default=0)
    tops = [module for module in modules if module["level"] == highest]
    if not tops:
        raise InputError("The Verilog has no module")
    if len(tops) > 1:
        names = ", ".join(sorted(module["name"] for module in tops))
        raise InputError(f"The Verilog has several top modules: {names}. Name one with top=")
    variables = [node for node in tops[0]["stmtsp"] if node and node["type"] == "VAR"]
    inputs, outputs, wires = (
        {v["name"]: _width(v["dtypep"], types) for v in variables if v["direction"] == direction}
        for direction in ("INPUT", "OUTPUT", "NONE")
    )
    return Module(tops[0]["name"], inputs, outputs, wires, sorted(set(files) - {""}))


def _width(address: str, types: Mapping[str, Node]) -> int:
    def length(bounds: str) -> int:
        left, right = map(int, bounds.strip("[]").split(":"))
        return abs(left - right) + 1

    node = types[address]
    match node["type"]:
        case "BASICDTYPE" if node["keyword"] not in ("real", "string"):
            return length(node.get("range", "0:0"))
        case "PACKARRAYDTYPE":
            return length(node["declRange"]) * _width(node["refDTypep"], types)
        case "STRUCTDTYPE" | "UNIONDTYPE" if node.get("packed"):
            widths = [_width(member["refDTypep"], types) for member in node["membersp"]]
            return sum(widths) if node["type"] == "STRUCTDTYPE" else max(widths)
        case "REFDTYPE" | "ENUMDTYPE" | "PARAMTYPEDTYPE":
            return _width(node["dtypep" if node["dtypep"] != address else "refDTypep"], types)
    return 0
