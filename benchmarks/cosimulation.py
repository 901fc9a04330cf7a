"""The rate of ``verify``, beside a plain cocotb bench on the same Verilog."""

import json
import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from cocotb_tools.runner import get_runner

import fanin
from benchmarks.datasets import LETTER, MNIST
from benchmarks.measure import Workspace
from fanin.hdl.design import OUTPUT
from fanin.tools import verilator

_PLAIN_VECTORS = 50_000
_REPEATS = 5


def plain_bench(model: Path, folder: Path) -> Callable[[], float]:
    """Build the baseline with the runner's defaults. Each call of the result gives a rate."""
    design, source = fanin.load(model).design, fanin.rtl(model, folder).verilog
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
    with mock.patch.dict(os.environ, PATH=path):
        runner.build(sources=[source], build_args=arguments, **common)

    def rate() -> float:
        (folder / "rate").unlink(missing_ok=True)
        env = {"PLAIN_BENCH_FOLDER": str(folder)}
        runner.test(test_module="benchmarks.plain_bench", extra_env=env, **common)
        return float((folder / "rate").read_text())

    return rate


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    for data, luts in (LETTER, 1600), (MNIST, 1300):
        model, test = workspace.model(data, luts, 0, "normal")[0], data.files(workspace.data)[1]
        plain = plain_bench(model, workspace.folder / f"plain-{data.name}")
        ours, theirs = [], []
        for _ in range(_REPEATS):
            result = fanin.verify(model, test)
            if not result.passed:
                raise SystemExit(str(result.failure))
            ours.append(result.vectors_per_second)
            theirs.append(plain())
        rate, baseline = statistics.median(ours), statistics.median(theirs)
        yield {
            "Core": data.name,
            "Input bits": f"{fanin.load(model).design.ports.input.data_bits:,}",
            "`verify`, vectors a second": f"{rate:,.0f}",
            "Plain cocotb bench": f"{baseline:,.0f}",
            "Ratio": f"{rate / baseline:.1f}×",
        }
