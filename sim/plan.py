"""What is sent to a design to verify it."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.hdl.design import Design, Ports, Stimulus
from fanin.hdl.verilog import CORE
from fanin.sim.bench import Bench, Block
from fanin.sim.engine import Engine, Traffic
from fanin.sim.simulation import Simulator

VECTORS = 100_000

STALLS = (
    Traffic(source_stall=0.5),
    Traffic(sink_stall=0.5),
    Traffic(source_stall=0.2, sink_stall=0.2),
    Traffic(source_stall=0.8, sink_stall=0.3),
    Traffic(source_stall=0.3, sink_stall=0.8),
    Traffic(source_stall=0.1, sink_stall=0.1, sink_waits=True),
)
_STALLED_ROWS = 300
_RESETS = 12
_MOST_BEATS = 2**19
_MOST_CYCLES = 2**22


def usual_vectors(design: Design) -> int:
    """How many random vectors to send. A core that takes many cycles over each gets fewer."""
    return min(VECTORS, max(_MOST_CYCLES // design.interval, 100))


def design_bench(design: Design, engine: Engine | str) -> Bench:
    """The bench that checks a circuit against ``design``. Verilog runs under Verilator."""
    if isinstance(engine, str):
        engine = simulator(engine, design.ports)
    return Bench(engine, design, design.latency, design.interval, design.exact_timing, design.pause)


def simulator(verilog: str, ports: Ports) -> Simulator:
    return Simulator({f"{CORE}.v": verilog}, CORE, ports)


def rows(design: Design, values: NDArray[Any]) -> Iterator[Block]:
    """The user's rows, at full rate."""
    return (Block("data", design.encode(batch)) for batch in design.batches(values))


def everything(
    design: Design, values: NDArray[Any] | None, *, vectors: int, seed: int
) -> Iterator[Block]:
    """The user's rows, corner cases and random vectors at full rate; then stalls and resets.

    A design that learns has its tables read back before anything changes them, and at the end.
    """
    rng = np.random.default_rng(seed)

    def random(count: int) -> Stimulus:
        return design.random_stimulus(rng, count)

    def dump() -> Iterator[Block]:
        return (Block("read back", stimulus) for stimulus in design.dump())

    if values is not None:
        yield from rows(design, values)
    for aim, corner in design.corners(rng):
        yield Block(aim, design.encode(corner))
    for first in range(0, vectors, design.batch_rows):
        count = min(design.batch_rows, vectors - first)
        yield Block("random", design.encode(design.random_values(rng, count)))
    yield from dump()
    yield from itertools.starmap(Block, design.exercises(rng))
    # A design whose least sample is a large frame gets fewer of the patterns.
    repeats = max(_MOST_BEATS // math.prod(design.frame or ()), 2)
    for index, beats in enumerate(design.faults(rng)):
        yield Block("broken frames", Stimulus(beats), STALLS[(index + 2) % len(STALLS)])
    stalled = min(_STALLED_ROWS, usual_vectors(design) // 100 + 8)
    for traffic in STALLS[:repeats]:
        yield Block("under stalls", random(stalled), traffic)
    for attempt in range(min(_RESETS, repeats)):
        # Cutting the beats short lands the reset anywhere in a frame, and at any fill.
        beats = random(2 * design.latency // design.interval + 8).beats
        cut = Stimulus(beats[: rng.integers(1, len(beats) + 1)])
        yield Block("around resets", cut, Traffic(sink_stall=0.3 * (attempt % 4), then_reset=True))
        yield Block("around resets", random(8), STALLS[attempt % len(STALLS)])
    yield from dump()
