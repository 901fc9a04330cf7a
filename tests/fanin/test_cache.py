"""Listing and clearing the cache."""

import json
from pathlib import Path

import pytest

import fanin
from fanin.errors import InputError
from fanin.flow.failures import failure_folder
from fanin.tools import cache
from tests.support import command


@pytest.fixture
def stocked(tmp_path, monkeypatch):
    """A cache in a folder where the user keeps things too."""
    monkeypatch.setenv("FANIN_CACHE_DIR", str(tmp_path))
    for name, key in ("builds/netlist", 1), ("builds/netlist", 2), ("tools/yosys", 1):
        cache.cached(name, [key], lambda folder: (folder / "made").write_bytes(bytes(5000)))
    with failure_folder() as folder:
        (folder / "waves.vcd").write_text("waves")
    for own in "builds/mine", "runs/tmp_results", "tools/vivado":
        (tmp_path / own).mkdir(parents=True)
    return tmp_path


def test_each_sort_is_listed_with_its_size(stocked):
    shelves = json.loads(command("cache", "--json").stdout)["shelves"]
    found = [(shelf["name"], shelf["entries"], shelf["size"] // 1000) for shelf in shelves]
    assert found == [("builds/netlist", 2, 10), ("failures", 1, 0), ("tools/yosys", 1, 5)]


def test_clearing_spares_the_tools_unless_asked_and_always_the_users_own(stocked):
    stock = fanin.cache(clear=True)
    assert ([shelf.name for shelf in stock.shelves], stock.freed // 1000) == (["tools/yosys"], 10)
    with pytest.raises(InputError, match="add --clear"):
        fanin.cache(tools=True)
    assert not fanin.cache(clear=True, tools=True).shelves
    assert {path.name for path in stocked.glob("*/*")} == {"mine", "tmp_results", "vivado"}


def test_a_file_that_a_run_removes_does_not_stop_the_listing(stocked, monkeypatch):
    lstat = Path.lstat

    def too_late(path):
        if path.name == "waves.vcd":
            path.unlink()
        return lstat(path)

    monkeypatch.setattr(Path, "lstat", too_late)
    assert {shelf.name: shelf.size for shelf in fanin.cache().shelves}["failures"] == 0
