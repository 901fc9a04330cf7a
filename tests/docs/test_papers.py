"""Everything that docs/papers.md names must exist."""

import pkgutil
import re
from pathlib import Path

from benchmarks.__main__ import SUITES

ROOT = Path(__file__).parents[2]
ROWS = [
    line.split("|")[2]
    for line in (ROOT / "docs/papers.md").read_text("utf-8").splitlines()
    if line.startswith("|") and not line.startswith(("| Source |", "| --- |"))
]


def code(row):
    return re.findall(r"(?<!suite )`(?!test_)([\w.-]+)`", row)


def checks(row):
    return re.findall(r"`(test_[^`]+)`", row) + re.findall("suite `(.+?)`", row)


def resolves(name):
    """A field with no default is only an annotation of its class."""
    parent, _, last = f"fanin.{name}".rpartition(".")
    try:
        pkgutil.resolve_name(f"fanin.{name}")
    except ImportError, AttributeError:
        return last in getattr(pkgutil.resolve_name(parent), "__annotations__", ())
    return True


def test_every_row_names_its_code_and_its_check():
    assert ROWS
    assert [row for row in ROWS if not (code(row) and checks(row))] == []


def test_every_name_in_the_code_resolves():
    assert not resolves("golden.ram.sllup.Sllup.absent")
    assert [name for row in ROWS for name in code(row) if not resolves(name)] == []


def test_every_test_and_suite_exists_and_is_named_without_doubt():
    known = list(SUITES)
    for path in (ROOT / "tests").rglob("test_*.py"):
        for test in re.findall(r"^def (test_\w+)", path.read_text("utf-8"), re.M):
            known += [test, f"{path.name}::{test}"]
    named = [name for row in ROWS for name in checks(row)]
    assert [name for name in named if known.count(name) != 1] == []
