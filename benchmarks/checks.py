"""What the default stimuli catch, and what is proved, for each sort of design."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

import fanin
from benchmarks.measure import Workspace
from fanin.flow.exported import Subject
from fanin.hdl.verilog import CORE
from fanin.sim import mutation, plan
from fanin.sim.findings import Mutation
from fanin.sim.gates.netlist import Netlist

_MUTANTS = 1000
# The stimuli were developed on the faults that seed 0 draws.
_SEED = 1


def _caught_later(model: fanin.Model, found: Mutation) -> int:
    """How many of the mutants that are left fail in three more runs, with other seeds."""
    subject, left = Subject.of(model.design), {survivor.fault for survivor in found.rest}
    netlist = Netlist.of_verilog(subject.verilog, CORE)
    sites = mutation.Sites(netlist)
    drawn = sites.draw(np.random.default_rng(_SEED), _MUTANTS)
    faults = [fault for fault in drawn if sites.describe(fault) in left]
    if not faults:
        return 0
    seeds = range(_SEED + 1, _SEED + 4)
    runs = (plan.everything(model.design, None, vectors=plan.VECTORS, seed=s) for s in seeds)
    aims = mutation.catch(netlist, faults, subject.bench(), itertools.chain(*runs), _SEED)
    return sum(aim is not None for aim in aims)


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    models = {
        "32-bit comparator": fanin.new("comparator", bits=32),
        "`lut` on digits": fanin.train("digits"),
        "`wisard` on digits": fanin.train("digits", kind="wisard"),
        "PCNN, 64×48, 8 steps": fanin.new("pcnn", width=64, height=48, steps=8),
    }
    for name, model in models.items():
        started = time.perf_counter()
        result = fanin.verify(model, formal=True, mutants=_MUTANTS, seed=_SEED)
        if not result.passed:
            raise SystemExit(str(result.failure))
        seconds = time.perf_counter() - started
        found, seen = result.mutation, result.mutation.coverage
        yield {
            "Core": name,
            "Mutants": f"{found.mutants:,}",
            "Caught": f"{found.caught:,}",
            "Harmless": f"{found.harmless:,}",
            "Left": f"{len(found.rest):,}",
            "Of those, caught later": f"{_caught_later(model, found):,}",
            "Score": f"{found.score:.1%}",
            "Toggled": f"{seen.toggled / seen.wires:.1%}",
            "Entries": f"{seen.exercised / seen.entries:.1%}",
            "Time": f"{seconds:.0f} s",
        }
