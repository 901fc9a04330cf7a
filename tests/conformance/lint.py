"""Verilator's lint, with every warning on."""

import os
import re
import subprocess

from fanin.flow.export import VERILOG_FILE
from fanin.tools import verilator


def warnings(folder):
    """The codes of all that it says about the core in ``folder``, and its own words."""
    tool = verilator.find()
    linted = subprocess.run(
        [tool.program, "--lint-only", "-Wall", VERILOG_FILE],
        cwd=folder,
        env=os.environ | {"VERILATOR_ROOT": str(tool.root)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    codes = set(re.findall(r"(?m)^%\w+-(\w+)", linted.stderr))
    assert codes or not linted.returncode, linted.stderr
    return codes, linted.stderr


def check_lint(subject):
    codes, said = warnings(subject.folder)
    assert not codes, said
