"""Co-simulation of a model's Verilog against its integer design and its golden model."""

import json
import os
import shlex
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import modelfile, progress
from fanin.data import Source
from fanin.errors import InputError, VerificationError
from fanin.files import PathLike
from fanin.flow.export import MANIFEST_FILE, VERILOG_FILE, as_json, core_verilog, manifest
from fanin.flow.inputs import ModelSource, checked_seed, complete_rows, open_model
from fanin.hdl.design import OUTPUT, Design
from fanin.model import Model
from fanin.sim import plan
from fanin.sim.bench import Bench, Block, Verification
from fanin.sim.proof import Proof, prove
from fanin.sim.scoreboard import Failure
from fanin.tools import cache, process


def verify(
    model: ModelSource,
    *data: Source,
    vectors: int = plan.VECTORS,
    rtl: PathLike | None = None,
    formal: bool = False,
    seed: int = 0,
) -> Verification:
    """Check the core on the rows of ``data``, on corner cases and on ``vectors`` random ones.

    ``rtl`` names a folder that :func:`rtl` wrote, to check its Verilog as it now stands.
    With ``formal``, a SAT solver must also prove the core right for every input.
    A failure is returned and not raised: look at ``passed``.
    """
    opened = open_model(model)
    values = complete_rows(opened, data, quiet=False)
    return verify_rows(opened, values, data, vectors=vectors, rtl=rtl, formal=formal, seed=seed)


def verify_rows(
    model: Model,
    values: NDArray[Any] | None,
    sources: Sequence[Source],
    *,
    vectors: int = plan.VECTORS,
    rtl: PathLike | None = None,
    formal: bool = False,
    seed: int = 0,
) -> Verification:
    """:func:`verify`, on ``values`` that have been read from ``sources``."""
    seed = checked_seed(seed)
    if not (isinstance(vectors, Integral) and vectors >= 1):
        raise InputError(
            f"Verification needs at least 1 random vector, as a whole number, not {vectors}"
        )
    design, verilog = (model.design, None) if rtl is None else _exported(model, Path(rtl))
    design.check_simulable()
    verilog = verilog or core_verilog(design)
    bench = plan.design_bench(design, verilog)
    proof = prove(design, verilog) if formal else None

    def rehearse() -> None:
        # The kernels load or compile at their first call, which can overlap the build.
        rows = design.random_values(np.random.default_rng(0), 1)
        for sample in [rows] if design.whole_numbers else [rows, rows.astype(np.float64)]:
            design.golden(design.initial_state(), sample)
            design.run(design.initial_state(), design.encode(sample).beats)

    process.parallel(bench.compile, rehearse)
    options = ["--vectors", str(vectors), "--seed", str(seed)]
    for source in sources:
        if isinstance(source, str | os.PathLike):
            options += [
                "--data",
                str(Path(source).absolute() if Path(source).is_file() else source),
            ]
    if rtl is not None:
        options += ["--rtl", str(Path(rtl).absolute())]
    with progress.step("Co-simulating the core"):
        result = run_bench(
            bench,
            lambda: plan.everything(design, values, vectors=vectors, seed=seed),
            model,
            lambda path: ["verify", path, *options],
            seed=seed,
        )
    return result if proof is None else _with_proof(result, proof)


def _with_proof(result: Verification, proof: Proof) -> Verification:
    failure = result.failure
    if failure is None and proof.counterexample:
        failure = Failure(
            "The solver found an input with a wrong answer", input=proof.counterexample
        )
    elif failure is None and proof.status != "proved":
        failure = Failure("The solver did not finish within its time limit, so nothing is proved")
    return replace(result, passed=failure is None, failure=failure, proof=proof)


def rtl_outputs(model: Model, values: NDArray[Any]) -> NDArray[np.float64]:
    """The output fields that the Verilog gives for each row, checked as they come."""
    design, outputs = model.design, []
    design.check_simulable()
    with progress.step("Simulating the core", len(values)) as advance:

        def keep(block: Block, outcome: Any) -> None:
            outputs.append(design.ports.output.values(outcome.beats[OUTPUT]))
            advance(len(block.stimulus.beats))

        bench = plan.design_bench(design, core_verilog(design))
        result = run_bench(bench, lambda: plan.rows(design, values), model, None, watch=keep)
    require(result)
    return np.concatenate(outputs)


def run_bench(
    bench: Bench,
    blocks: Callable[[], Iterable[Block]],
    model: Model,
    command: Callable[[str], list[str]] | None,
    **options: Any,
) -> Verification:
    """Run ``bench``. A failure leaves a folder in the cache, with the waveform and the model.

    ``command`` gives the arguments that repeat the run, from the path of that model.
    """
    failures = cache.root() / "failures"
    failures.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=failures))
    try:
        result = bench.run(blocks, waveform=folder / "waves.vcd", **options)
        if result.failure is None or command is None:
            return result
        modelfile.save(model, folder / "model.fanin")
        repeat = shlex.join(["fanin", *command(str(folder / "model.fanin"))])
        return replace(result, failure=replace(result.failure, command=repeat))
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()


def require(result: Verification) -> Verification:
    if not result.passed:
        raise VerificationError(f"Verification failed. {result.failure}")
    return result


def _exported(model: Model, folder: Path) -> tuple[Design, str]:
    """The design as it was exported into ``folder``, and the Verilog there."""
    try:
        verilog = (folder / VERILOG_FILE).read_text(errors="replace")
        found = json.loads((folder / MANIFEST_FILE).read_bytes())
        scores = bool(found["scores"])
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST_FILE} is not a manifest that fanin wrote") from None
    design = model.design.with_scores() if scores else model.design
    wanted = json.loads(as_json(manifest(model, design)))
    if differing := [key for key in wanted if found.get(key) != wanted[key]]:
        raise VerificationError(
            f"{folder / MANIFEST_FILE} does not describe this model: it differs in "
            f"{', '.join(differing)}"
        )
    if not verilog.strip():
        raise InputError(f"{folder / VERILOG_FILE} is empty")
    return design, verilog
