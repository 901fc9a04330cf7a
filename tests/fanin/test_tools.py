import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

import fanin
from fanin.errors import ToolError
from fanin.tools import cache, process, verilator, yowasp

# Starts a child of its own, says which, and never ends.
ENDLESS = ["sh", "-c", "sleep 600 & echo $!; wait"]


def is_running(log):
    """Whether the child named in ``log`` is still there, given a moment to go."""
    status = Path(f"/proc/{log.read_text().split()[-1]}/stat")
    for _ in range(200):
        if not status.exists() or status.read_text().split()[2] == "Z":
            return False
        time.sleep(0.05)
    return True


def when_started(log):
    while not (log.exists() and log.read_text().count("\n") == 2):
        time.sleep(0.01)


def test_a_failure_gives_the_stage_the_tail_and_the_log(tmp_path):
    program = "print(*range(100), sep='\\n'); raise SystemExit('no room')"
    with pytest.raises(ToolError) as caught:
        process.run("Placing", [sys.executable, "-c", program], log=tmp_path / "log", seconds=60)
    message = str(caught.value)
    assert message.startswith("Placing failed with status 1.")
    assert "  99\n" in message
    assert "  50\n" not in message
    assert "no room" in message
    assert message.endswith(str(tmp_path / "log"))


def test_a_tool_that_never_ends_is_stopped_with_its_children(tmp_path):
    log = tmp_path / "log"
    with pytest.raises(ToolError, match=r"Routing was stopped at its time limit of 0\.1 s"):
        process.run("Routing", ENDLESS, log=log, seconds=0.1, watch=lambda: when_started(log))
    assert not is_running(log)


@pytest.mark.parametrize("cause", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_stops_tools_in_other_threads(tmp_path, cause):
    log = tmp_path / "log"

    def interrupt():
        when_started(log)
        if cause is ZeroDivisionError:
            raise cause
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def nested():
        return process.parallel(lambda: process.run("Routing", ENDLESS, log=log, seconds=600))

    with pytest.raises(cause):
        process.parallel(nested, interrupt)
    assert not is_running(log)


def test_yosys_reports_an_error_that_follows_its_mapper(tmp_path):
    (tmp_path / "a.v").write_text("module a(input x, y, output z); assign z = x & y; endmodule")
    with pytest.raises(ToolError, match="No such command: nonsense"):
        yowasp.yosys(
            "Trial", "read_verilog a.v; synth; nonsense", log=tmp_path / "log", seconds=600
        )


class TestCache:
    @pytest.fixture(autouse=True)
    def _empty(self, tmp_path, monkeypatch):
        monkeypatch.setenv("FANIN_CACHE_DIR", str(tmp_path))
        self.made = 0

    def make(self, folder):
        self.made += 1
        assert not list(folder.iterdir())
        time.sleep(0.05)
        (folder / "result").write_text("whole")

    def test_the_key_decides_the_entry(self):
        first, same, other = (cache.cached("entry", [key], self.make) for key in "aab")
        assert first == same != other
        assert self.made == 2

    def test_makers_at_once_share_one_making(self):
        folders = process.parallel(*[lambda: cache.cached("entry", [], self.make)] * 4)
        assert (len(set(folders)), self.made) == (1, 1)

    @pytest.mark.parametrize("damage", ["result", ".complete"])
    def test_a_damaged_entry_counts_as_absent(self, damage):
        (cache.cached("entry", [], self.make) / damage).write_text("{")
        assert (cache.cached("entry", [], self.make) / "result").read_text() == "whole"
        assert self.made == 2

    def test_an_interrupted_making_starts_afresh(self):
        def interrupted(folder):
            (folder / "half").touch()
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            cache.cached("entry", [], interrupted)
        assert (cache.cached("entry", [], self.make) / "result").exists()


class TestVerilator:
    @pytest.fixture(autouse=True)
    def _no_downloads(self, tmp_path, monkeypatch):
        monkeypatch.setenv("FANIN_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("FANIN_NO_DOWNLOAD", "1")
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}/bin")

    def put_on_path(self, folder, version, compiler="sh"):
        (folder / "include").mkdir()
        (folder / "include/verilated.mk").write_text(f"CXX = {compiler}\n")
        script = f'[ "$1" = --version ] && echo "Verilator {version} 2025" || echo "{folder}"'
        (folder / "verilator").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "verilator").chmod(0o755)

    def test_a_new_one_on_path_is_used(self, tmp_path):
        self.put_on_path(tmp_path, "5.036")
        found = verilator.find()
        assert (found.version, found.program) == ("5.036", tmp_path / "verilator")

    def test_an_old_one_is_not_and_downloads_can_be_forbidden(self, tmp_path):
        self.put_on_path(tmp_path, "5.006")
        with pytest.raises(ToolError, match=r"is 5\.006, and 5\.036 or newer.*FANIN_NO_DOWNLOAD"):
            verilator.find()
        diagnosis = fanin.doctor()
        assert not diagnosis.ok
        assert [tool.name for tool in diagnosis.tools if tool.state == "missing"] == ["verilator"]

    def test_one_without_its_compiler_is_not(self, tmp_path):
        self.put_on_path(tmp_path, "5.040", compiler="no-such-c++")
        with pytest.raises(ToolError, match=r"needs the C\+\+ compiler no-such-c\+\+"):
            verilator.find()
