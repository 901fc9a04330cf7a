"""Filer and Austin's equations 6 to 10 beside a matrix memory, and that memory in hardware."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import fanin
from benchmarks.datasets import CONCRETE, LETTER, find
from benchmarks.measure import Workspace
from fanin.flow.export import core_verilog
from fanin.flow.verify import require
from fanin.fpga.families import find_family
from fanin.fpga.synthesis import synthesise
from fanin.golden.cmm.index import Index
from fanin.golden.cmm.matrix import Matrix
from fanin.hdl.design import OUTPUT
from fanin.sim.bench import Block
from fanin.sim.plan import design_bench

#: The chapter's m and n.
SIZE, WEIGHT = 512, 9
_GROUPS, _QUERIES, _CUES = 50, 200, 200


def _records_for(load: float) -> int:
    return round(math.log(1 - load) / math.log(1 - (WEIGHT / SIZE) ** 2))


def _empty(*attributes: str) -> Index:
    return Index(Matrix.empty(SIZE, SIZE, WEIGHT), attributes)


def _loaded(load: float) -> Index:
    return _empty("key").stored([(str(number),) for number in range(_records_for(load))])


def _wrong_bits(load: float, lines: float) -> float:
    """Equation 7."""
    return float((SIZE - WEIGHT) * load**lines)


def recall(_: Workspace) -> Iterator[dict[str, str]]:
    """Every stored pair, recalled from all of its lines and from a random few."""
    rng = np.random.default_rng(0)
    for load in (0.1, 0.3, 0.4, 0.5, 0.6, 0.7):
        index = _loaded(load)
        cues, codes = index.associations()
        row = {"Records": f"{len(cues):,}", "Load q": f"{index.matrix.load:.1%}"}
        missed = 0
        for lines in (9, 6, 3):
            recalled = index.matrix.recall(rng.permuted(cues, axis=1)[:, :lines])[1]
            wrong = (recalled & ~codes).sum(axis=1)
            missed += (codes & ~recalled).sum()
            if lines == WEIGHT:
                row["Exact at z = 9"] = f"{(wrong == 0).mean():.1%}"
            chapter = _wrong_bits(index.matrix.load, lines)
            row[f"Wrong bits at z = {lines} (equation 7)"] = f"{wrong.mean():.3g} ({chapter:.3g})"
        yield row | {"Bits missed": str(missed)}


def _fraction(lines: float, codes: float, records: int) -> float:
    """Equation 10, given how many codes are searched."""
    return (lines * SIZE + codes * WEIGHT**2) / (SIZE**2 + records * WEIGHT**2)


def search(_: Workspace) -> Iterator[dict[str, str]]:
    """Records of three attributes, some in groups of t that share the ones that are asked for."""
    records = _records_for(0.5)
    for asked in (3, 2, 1):
        for matches in (1, 4, 16):
            shared = _GROUPS * matches
            table = [
                tuple(
                    f"g{n // matches}" if n < shared and at < asked else str(n) for at in range(3)
                )
                for n in range(records)
            ]
            index = _empty("a", "b", "c").stored(table)
            queries = [(f"g{group}",) * asked + ("",) * (3 - asked) for group in range(_GROUPS)]
            cues = index.cues(queries)
            levels, codes = index.matrix.recall(cues)
            found = list(map(index.search, queries, levels, codes, strict=True))
            wanted = np.arange(shared).reshape(_GROUPS, matches)
            missed = sum(len(set(a) - set(b.numbers)) for a, b in zip(wanted, found, strict=True))

            lines = (cues >= 0).sum(axis=1).mean()
            true_bits = (1 - (1 - WEIGHT / SIZE) ** matches) * SIZE
            bits = true_bits + _wrong_bits(index.matrix.load, lines)
            buckets = bits - (WEIGHT - 1)
            chapter = _fraction(lines, buckets * records / (SIZE - WEIGHT + 1), records)
            ours = _fraction(lines, np.mean([each.searched for each in found]).item(), records)
            opened = np.mean([each.buckets for each in found])
            yield {
                "z": str(3 * asked),
                "t": str(matches),
                "Set bits (κ₁ + κ₂)": f"{codes.sum(axis=1).mean():.1f} ({bits:.1f})",
                "Buckets (κ₃)": f"{opened:.1f} ({buckets:.1f})",
                "Fraction searched (equation 10)": f"{ours:.2%} ({chapter:.2%})",
                "False candidates": f"{np.mean([e.candidates for e in found]) - matches:.1f}",
                "False negatives": str(missed),
            }


def tables(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Real tables, asked for a random few of a random record's values, beside a plain scan."""
    concrete = pd.read_csv(find(workspace.data, CONCRETE))
    letter = pd.read_csv(LETTER.files(workspace.data)[1])
    rng = np.random.default_rng(0)
    cases = ("Concrete", concrete, 64), ("Concrete", concrete, 512), ("Letter", letter, 512)
    for name, table, columns in cases:
        model: Any = fanin.new("cmm", records=table, columns=columns)
        row = {
            "Table": f"{name}, {len(table):,} × {table.shape[1]}",
            "Matrix": f"{SIZE} × {columns}",
            "Load": f"{model.design.index.matrix.load:.0%}",
        }
        errors = 0
        for count in (1, 3, 6):
            picked = table.sample(_QUERIES, random_state=rng)
            asked = picked.where(rng.random(picked.shape).argsort(axis=1) < count)
            found = fanin.query(model, asked)
            scanned = {
                (at, number)
                for at, (_, query) in enumerate(asked.iterrows())
                for values in [query.dropna()]
                for number in np.flatnonzero((table[values.index] == values).all(axis=1))
            }
            errors += len(scanned ^ set(zip(found.queries, found.numbers, strict=True)))
            compared = np.mean(found.candidates) / len(table)
            matching = len(scanned) / _QUERIES / len(table)
            row[f"{count} asked: compared (matching)"] = f"{compared:.1%} ({matching:.1%})"
        yield row | {"Differences from a scan": str(errors)}


def _pace(model: fanin.Model) -> tuple[str, str]:
    """Rows a clock, and cycles to the first reply, for recalls and stores, empty and half full."""
    design: Any = model.design
    matrix, rng = design.index.matrix, np.random.default_rng(0)
    cues = rng.integers(matrix.rows, size=(_CUES, matrix.lines))
    codes = rng.random((_CUES, matrix.columns)) < matrix.winners / matrix.columns
    timed = [Block("timed", design.encode(cues)), Block("timed", design.store(cues, codes))]
    filling = design.upload(rng.random(matrix.weights.shape) < 0.5)
    blocks = [*timed, *(Block("filling", stimulus) for stimulus in filling), *timed]
    rates, latencies = set(), set()

    def measure(block: Block, outcome: Any) -> None:
        if block.aim == "timed":
            replies = outcome.times[OUTPUT]
            rates.add(f"{(_CUES - 1) * matrix.lines / (replies[-1] - replies[0]):.3f}")
            latencies.add(str(replies[0] - outcome.first_taken))

    bench = replace(design_bench(design, core_verilog(design)), exact_timing=False)
    require(bench.run(lambda: blocks, watch=measure))
    return ", ".join(sorted(rates)), ", ".join(sorted(latencies))


def hardware(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Whole builds, so each Fmax is that of the core with the link around it."""
    chapters = {"rows": SIZE, "columns": SIZE, "lines": WEIGHT}
    builds: list[tuple[str, str, float | None, dict[str, Any]]] = [
        ("icebreaker", "ice40", None, {}),
        ("ulx3s-25f", "ecp5", 100, chapters),
    ]
    for board, family, clock, sizes in builds:
        model = fanin.new("cmm", family=family, **sizes)
        area = synthesise(core_verilog(model.design), find_family(family)).total
        rate, latency = _pace(model)
        built = fanin.build(model, workspace.folder / board, board=board, clock=clock, seeds=1)
        yield {
            "Core": model.design.summary.partition(";")[0],
            "Board": board,
            "LUTs": f"{area.luts:,}",
            "Flip-flops": f"{area.flip_flops:,}",
            "Fmax (clock)": f"{built.routing.fmax_mhz:.1f} MHz ({built.clock_mhz:g})",
            "Rows a clock": rate,
            "Latency": latency,
        }
