"""What is used for each outside tool, and what is missing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fanin.errors import ToolError
from fanin.tools import cache, process, programs, verilator, yowasp

State = Literal["ready", "on first use", "missing", "optional"]


@dataclass(frozen=True)
class Finding:
    """One tool. ``detail`` is its version or its path, or why it is not ready."""

    name: str
    state: State
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    """``ok`` if every tool is there, or will be fetched or compiled when it is first needed.

    A tool that is absent, but that only one option needs, is ``optional``.
    """

    ok: bool
    cache: str
    tools: tuple[Finding, ...]


def doctor(*, install: bool = False) -> Diagnosis:
    """Look for every tool. With ``install``, first do all that would happen on first use."""
    from fanin.sim import build, simulation

    if install:
        process.parallel(build.prepare, lambda: [tool.prepare() for tool in yowasp.ALL])
    checks: dict[str, Callable[[], tuple[State, str]]] = {
        "verilator": _verilator,
        "libpython": lambda: ("ready", simulation.libpython()),
        **{tool.name: functools.partial(_wasm, tool) for tool in yowasp.ALL},
        programs.GOWIN_PACK.name: lambda: ("ready", f"apycula {programs.GOWIN_PACK.version}"),
        **{tool.name: functools.partial(_optional, tool) for tool in programs.OPTIONAL},
    }
    findings = []
    for name, check in checks.items():
        try:
            findings.append(Finding(name, *check()))
        except ToolError as error:
            findings.append(Finding(name, "missing", str(error)))
    ok = all(finding.state != "missing" for finding in findings)
    return Diagnosis(ok, str(cache.root()), tuple(findings))


def _verilator() -> tuple[State, str]:
    try:
        found = verilator.on_path()
    except ToolError as reason:
        installed = verilator.in_cache()
        if installed is None:
            verilator.check_download(reason)
            return "on first use", f"{reason}. {verilator.PINNED} will come from conda-forge."
        return "ready", f"{installed.version} at {installed.program}. {reason}."
    return "ready", f"{found.version} at {found.program}, with {found.compiler}"


def _optional(tool: programs.Program) -> tuple[State, str]:
    try:
        return "ready", str(tool.find())
    except ToolError as reason:
        return "optional", str(reason)


def _wasm(tool: yowasp.WasmTool) -> tuple[State, str]:
    detail = f"{tool.wheel} {tool.version}"
    return ("ready", detail) if tool.is_compiled else ("on first use", f"{detail}, to be compiled")
