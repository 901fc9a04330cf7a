"""The rates of ``verify`` and its engines, beside a plain cocotb bench and a bare C++ loop."""

import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from cocotb_tools.runner import get_runner

import fanin
from benchmarks.datasets import LETTER, MNIST
from benchmarks.measure import Workspace
from fanin.flow.export import core_verilog
from fanin.flow.exported import Subject
from fanin.flow.netlist import emulator
from fanin.fpga.families import FAMILIES
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import OUTPUT, Design
from fanin.sim import build, plan
from fanin.sim.engine import FULL_RATE, Engine
from fanin.tools import verilator

_PLAIN_VECTORS = 20_000
_REPEATS = 5
_MNIST_LUTS = 2300
_BLOCK, _BLOCK_BYTES = 2**18, 2**26


def plain_bench(model: fanin.Model, folder: Path) -> Callable[[], float]:
    """Build the baseline with the runner's defaults. Each call of the result gives a rate."""
    design, source = model.design, fanin.rtl(model, folder).verilog
    beats = design.encode(design.random_values(np.random.default_rng(0), _PLAIN_VECTORS)).beats
    job = {
        "vectors": [beat[::-1].tobytes().hex() for beat in beats],
        "expected": design.run(None, beats)[1][OUTPUT][:, 0].tolist(),
        "latency": design.latency,
    }
    (folder / "job.json").write_text(json.dumps(job))
    path = f"{verilator.find().program.parent}{os.pathsep}{os.environ['PATH']}"
    # Without the first, Verilator refuses to pass so wide a port to cocotb.
    arguments = ["-CFLAGS", "-DVL_VALUE_STRING_MAX_WORDS=2048", "-Wno-fatal"]
    runner = get_runner("verilator")
    common = {"hdl_toplevel": "fanin_core", "build_dir": folder, "log_file": folder / "log"}
    # The runner sets PYTHONHOME, which breaks any other Python that the makefile finds.
    with mock.patch.dict(os.environ, PATH=path, MAKEFLAGS=f"PYTHON3={sys.executable}"):
        runner.build(sources=[source], build_args=arguments, **common)

    def rate() -> float:
        (folder / "rate").unlink(missing_ok=True)
        env = {"PLAIN_BENCH_FOLDER": str(folder)}
        runner.test(test_module="benchmarks.plain_bench", extra_env=env, **common)
        return float((folder / "rate").read_text())

    return rate


def bare_loop(design: Design, beats: np.ndarray, folder: Path) -> Callable[[], float]:
    """The same Verilog and options, with nothing around it but a C++ loop."""
    tool = verilator.find()
    folder.mkdir()
    (folder / "core.v").write_text(core_verilog(design))
    sink = design.ports.input
    runtime = [tool.root / f"include/{name}.cpp" for name in ("verilated", "verilated_threads")]
    call = functools.partial(subprocess.run, cwd=folder, check=True, capture_output=True, text=True)
    call([tool.program, *build.OPTIONS, "--top-module", "fanin_core", "core.v"])
    (folder / "model.cc").write_text("".join(f'#include "{p}"\n' for p in folder.glob("cpp/*.cpp")))
    sizes = {"IN_BYTES": sink.beat_bytes, "DATA_BYTES": sink.data_bits // 8}
    sizes |= {"VIDEO": int(sink.has_last)}
    flags = [build.OPTIMISE, "-w", "-std=gnu++20", "-Icpp", f"-I{tool.root / 'include'}"]
    flags += [f"-I{tool.root / 'include/vltstd'}", *(f"-D{k}={v}" for k, v in sizes.items())]
    loop = Path(__file__).with_name("bare_loop.cpp")
    call([tool.compiler, *flags, loop, "model.cc", *runtime, "-pthread", "-o", "loop"])
    beats.tofile(folder / "beats")
    answers = design.run(design.initial_state(), beats)[1][OUTPUT]

    def rate() -> float:
        seconds, total = call(["./loop", str(len(beats)), str(len(answers))]).stdout.split()
        if int(total) != answers[:, 0].sum():
            raise SystemExit("The bare loop gave wrong answers")
        return len(beats) / float(seconds)

    return rate


def engine_alone(design: Design, engine: Engine, beats: np.ndarray) -> Callable[[], float]:
    """One block in and out, with no stimuli to make and nothing to compare until it is timed."""
    wanted = design.run(design.initial_state(), beats)[1]
    counts = [len(wanted[name]) for name in engine.ports.watched]

    def rate() -> float:
        with engine.start(plan.design_bench(design, engine).limits(0)) as running:
            # The first block pays for fresh memory.
            for _ in range(2):
                started = time.perf_counter()
                running.send(beats, FULL_RATE, counts)
                outcome = running.receive()
                seconds = time.perf_counter() - started
        if not np.array_equal(outcome.beats[OUTPUT], wanted[OUTPUT]):
            raise SystemExit("The engine gave wrong answers")
        return len(beats) / seconds

    return rate


def _models(workspace: Workspace) -> Iterator[tuple[str, fanin.Model]]:
    yield "32-bit comparator", fanin.new("comparator", bits=32)
    for data, luts in (LETTER, 1600), (MNIST, _MNIST_LUTS):
        model = fanin.load(workspace.model(data, luts, 0, "low")[0])
        yield f"{data.name}, {model.design.network.wiring[..., 0].size:,} nodes", model
    yield "PCNN, 64×48, 8 steps", fanin.new("pcnn", width=64, height=48, steps=8)


def measure(name: str, model: fanin.Model, folder: Path) -> dict[str, str]:
    design, family = model.design, FAMILIES[model.family]
    subject, count = Subject.of(design), min(_BLOCK_BYTES // design.ports.input.beat_bytes, _BLOCK)
    beats = design.random_stimulus(np.random.default_rng(0), count).beats

    def verify() -> float:
        result = fanin.verify(model)
        if not result.passed:
            raise SystemExit(str(result.failure))
        return result.vectors_per_second

    runs = {
        "verify": verify,
        "bare": bare_loop(design, beats, folder / "bare"),
        "alone": engine_alone(design, plan.simulator(subject.verilog, design.ports), beats),
        "emulator": engine_alone(design, emulator(subject, family), beats),
    }
    if design.independent:
        runs["plain"] = plain_bench(model, folder / "plain")
    rounds = [{key: run() for key, run in runs.items()} for _ in range(_REPEATS)]
    rate = {key: statistics.median(each[key] for each in rounds) for key in runs}

    def against(key: str, baseline: str) -> str:
        ratio = f" ({rate[key] / rate[baseline]:.3g}×)" if baseline in rate else ""
        return f"{rate[key]:,.0f}{ratio}"

    return {
        "Core": name,
        "LUTs": f"{synthesise(subject.verilog, family).total.luts:,}",
        "Plain cocotb": f"{rate['plain']:,.0f}" if "plain" in rate else "–",
        "`verify`": against("verify", "plain"),
        "Bare C++ loop": f"{rate['bare']:,.0f}",
        "Simulation alone": against("alone", "bare"),
        "Netlist emulator": against("emulator", "bare"),
    }


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    for index, (name, model) in enumerate(_models(workspace)):
        (folder := workspace.folder / f"cosimulation{index}").mkdir()
        yield measure(name, model, folder)
