"""What the default stimuli catch, and what is proved, for each sort of design."""

import time
from collections.abc import Iterator

import fanin
from benchmarks.measure import Workspace

_MUTANTS = 1000
# The stimuli were developed on the faults that seed 0 draws.
_SEED = 1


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
        found, seen = result.mutation, result.mutation.coverage
        yield {
            "Core": name,
            "Mutants": f"{found.mutants:,}",
            "Caught": f"{found.caught:,}",
            "Harmless": f"{found.harmless:,}",
            "Left": f"{len(found.rest):,}",
            "Of the harmful, at least": f"{found.score:.1%}",
            "Toggled": f"{seen.toggled / seen.wires:.1%}",
            "Entries": f"{seen.exercised / seen.entries:.1%}",
            "Time": f"{time.perf_counter() - started:.0f} s",
        }
