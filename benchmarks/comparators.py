"""The AT² of comparison trees, beside the synthesiser's own ``>``."""

import statistics
from collections.abc import Iterator

from benchmarks.measure import Workspace
from fanin.flow.choice import measure_unpipelined
from fanin.fpga.families import find_family
from fanin.hdl.threshold.comparator import ComparatorDesign
from fanin.tools import process

WIDTHS = (4, 8, 12, 16, 24, 32, 64, 128, 256)
SEEDS = (0, 1, 2)

_CIRCUITS = {"operator": None, "borrow": None, "tree": 4, "lookahead": 4}


def _median(job: tuple[str, int, str]) -> tuple[float, float]:
    family, bits, circuit = job
    design = ComparatorDesign(bits=bits, circuit=circuit, fan_in=_CIRCUITS[circuit])
    found = [measure_unpipelined(design, find_family(family), seed) for seed in SEEDS]
    return found[0].area, statistics.median(one.period_ns for one in found)


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    for family in ("ice40", "ecp5"):
        for bits in WIDTHS:
            jobs = [(family, bits, circuit) for circuit in _CIRCUITS]
            found = dict(zip(_CIRCUITS, process.each(_median, jobs, lambda _: None), strict=True))
            at2 = {circuit: area * delay**2 for circuit, (area, delay) in found.items()}
            row = {"Family": family, "Bits": str(bits)}
            for circuit in ("operator", "borrow", "lookahead"):
                row[f"`{circuit}`"] = "{:,} at {:.1f} ns".format(*found[circuit])
            for ours, theirs in (
                ("lookahead", "operator"),
                ("tree", "operator"),
                ("lookahead", "borrow"),
            ):
                row[f"`{ours}` over `{theirs}`"] = f"{at2[ours] / at2[theirs]:.2f}"
            yield row
