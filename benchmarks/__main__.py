"""Runs the benchmarks, and prints each as a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    checks,
    classifiers,
    clusters,
    commands,
    comparators,
    cosimulation,
    hard_units,
    hypernet,
    imports,
    learning,
    limits,
    link,
    matrix_memory,
    perceptron_hardware,
    perceptrons,
    pulses,
    roads,
    sizes,
    times,
    tuple_laws,
    wisard_peer,
)
from benchmarks.datasets import SOURCES
from benchmarks.measure import Workspace
from fanin.catalogue import KINDS

SUITES = {
    "classifiers": classifiers.rows,
    "clock": classifiers.clock,
    "scaling": classifiers.scaling,
    "comparators": comparators.rows,
    "cosimulation": cosimulation.rows,
    "checks": checks.rows,
    "sizes": sizes.rows,
    "commands": commands.rows,
    "times": times.usual,
    "times-tenfold": times.tenfold,
    "limits": limits.rows,
    "ram-hardware": learning.hardware,
    "ram-regression": learning.regression,
    "ram-distances": tuple_laws.distances,
    "ram-kernel": tuple_laws.kernel,
    "ram-peer": wisard_peer.rows,
    "hypernet-encoder": hypernet.encoder,
    "hypernet-digits": hypernet.digits,
    "hypernet-fixed-point": hypernet.fixed_point,
    "hypernet-hardware": hypernet.hardware,
    "cmm-recall": matrix_memory.recall,
    "cmm-search": matrix_memory.search,
    "cmm-tables": matrix_memory.tables,
    "cmm-hardware": matrix_memory.hardware,
    "solnn-prototypes": clusters.prototypes,
    "solnn-radius": clusters.radii,
    "solnn-quality": clusters.quality,
    "solnn-hardware": clusters.hardware,
    "pcnn-agreement": pulses.agreement,
    "pcnn-hardware": pulses.hardware,
    "pcnn-speed": pulses.speed,
    "pcnn-peer": pulses.peer,
    "pcnn-roads": roads.rows,
    "import-trees": imports.trees,
    "import-perceptrons": imports.perceptrons,
    "perceptron-accuracy": perceptrons.accuracy,
    "perceptron-speed": perceptrons.speed,
    "perceptron-letter": perceptrons.letter,
    "perceptron-ratio": perceptrons.ratio,
    "perceptron-coding": perceptrons.coding,
    "perceptron-coding-in-full": perceptrons.coding_in_full,
    "perceptron-xor": perceptrons.xor,
    "perceptron-fixed-point": perceptron_hardware.accuracy,
    "perceptron-boards": perceptron_hardware.boards,
    "perceptron-adders": perceptron_hardware.adders,
    "hard-xor": hard_units.xor,
    "hard-growth": hard_units.growth,
    "hard-hardware": hard_units.hardware,
    "link": link.rows,
    "virtual-board": link.virtual,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=SOURCES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--data", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--kinds", default=",".join(KINDS), metavar="NAME,…", help="for times")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), arguments.data.absolute(), arguments.kinds.split(","))
        for name in arguments.suites or SUITES:
            print(f"\n## {name}\n")
            for index, row in enumerate(SUITES[name](workspace)):
                if not index:
                    print("|", " | ".join(row), "|\n|" + " --- |" * len(row))
                print("|", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()
