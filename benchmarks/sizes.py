"""What verification costs at both ends: a small build, a long run, and a very large core."""

from collections.abc import Iterator

import numpy as np

import fanin
from benchmarks.measure import Cost, Workspace
from fanin.golden.ntuple.network import LutNetwork
from fanin.golden.quantiser import Quantiser
from fanin.hdl.ntuple.classifier import LutDesign

_BUILD = """
import time, fanin
from fanin.flow.exported import Subject
from fanin.sim import plan
with open("builds", "w") as times:
    for _ in range(2):
        started = time.perf_counter()
        subject = Subject.of(fanin.new("comparator", bits=32).design)
        plan.simulator(subject.verilog, subject.ports).compile()
        print(time.perf_counter() - started, file=times)
"""


def random_core(nodes: int) -> fanin.Model:
    """Ten classes on 784 bytes, with random tables, of which synthesis can simplify nothing."""
    rng, features, cuts = np.random.default_rng(0), 784, 3
    network = LutNetwork(
        np.repeat(np.arange(features), cuts),
        np.sort(rng.integers(1, 256, (features, cuts)), axis=1).ravel().astype(np.float64),
        rng.integers(features * cuts, size=(10, nodes // 10, 6)),
        rng.random((10, nodes // 10, 64)) < 0.5,
    )
    names = tuple(f"x{at}" for at in range(features))
    design = LutDesign(network, (Quantiser(8),) * features, names, tuple(range(10)))
    return fanin.Model.untrained(design, "xc7")


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    def row(what: str, cost: Cost) -> dict[str, str]:
        return {"What": what, "Time": f"{cost.seconds:.2f} s", "Memory": f"{cost.gigabytes:.2f} GB"}

    workspace.python("-c", _BUILD)
    builds = (workspace.folder / "builds").read_text().split()
    for what, seconds in zip(("Building a 32-bit comparator", "Again"), builds, strict=True):
        yield {"What": what, "Time": f"{float(seconds):.2f} s", "Memory": "–"}
    fanin.train("digits", workspace.folder / "digits.fanin")
    for vectors in (10**6, 10**7):
        cost = workspace.fanin("verify", "digits.fanin", "--vectors", vectors)
        yield row(f"`verify` on digits, {vectors:,} vectors", cost)
    fanin.save(random_core(10_000), workspace.folder / "large.fanin")
    for command in ("rtl large.fanin -o large", "verify large.fanin", "report large.fanin"):
        yield row(f"`{command.split()[0]}` on 10,000 nodes", workspace.fanin(*command.split()))
