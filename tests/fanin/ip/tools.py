"""Outside tools, run as the user of an exported core would."""

import os
import subprocess

from fanin.tools import verilator

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
COMPILERS = {"c": ["gcc", "-std=c99"], "c++": ["g++", "-std=c++11", "-x", "c++"]}


def run(folder, *command, check=True, **options):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=300, **options
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def icarus(folder, *sources):
    """Simulate every Verilog file in ``folder``, and any other ``sources``."""
    files = [*sorted(folder.glob("*.v")), *sources]
    assert not run(folder, "iverilog", "-g2001", "-Wall", "-o", "bench", *files).stderr
    return run(folder, "vvp", "bench", check=False)


def with_verilator(folder):
    """An environment in which ``verilator`` is the one that fanin uses."""
    tool, links = verilator.find(), folder / "bin"
    links.mkdir()
    (links / "verilator").symlink_to(tool.program)
    # Verilator's makefile takes no space in its root, which the tests' cache has.
    path = os.pathsep.join([str(links), os.environ["PATH"], str(tool.compiler.resolve().parent)])
    return os.environ | {"PATH": path, "VERILATOR_ROOT": str(tool.root.resolve())}
