"""Faults injected into a design's Verilog, to measure what its stimuli would catch."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fanin import progress
from fanin.errors import InputError
from fanin.hdl.design import Design
from fanin.hdl.verilog import CORE
from fanin.sim.bench import Bench, Block
from fanin.sim.emulator.lanes import MOST_LANES, Compiled, Lanes
from fanin.sim.findings import Coverage, Mutation, Survivor
from fanin.sim.formal.harmless import InPipeline, InState, Verdict
from fanin.sim.formal.streams import Study
from fanin.sim.gates.graph import FALSE
from fanin.sim.gates.netlist import Netlist
from fanin.sim.gates.reduction import Fault, Flipped, Reduction, Stuck
from fanin.tools import process

Blocks = Callable[[], Iterable[Block]]

_SAMPLES = 2**15
# One lane has no fault, and must pass.
_GROUP = MOST_LANES - 1


def mutate(
    verilog: str, bench: Bench, design: Design, blocks: Blocks, count: int, seed: int
) -> Mutation:
    """Inject up to ``count`` faults, one at a time, into Verilog that has passed ``bench``."""
    netlist = Netlist.of_verilog(verilog, CORE)
    sites = Sites(netlist)
    faults = sites.draw(np.random.default_rng(seed), count)
    caught_by, survivors = Counter[str](), list[Fault]()

    def race() -> None:
        with progress.step("Running the mutants", len(faults)) as advance:
            for first in range(0, len(faults), _GROUP):
                group = faults[first : first + _GROUP]
                for fault, aim in zip(
                    group, catch(netlist, group, bench, blocks(), seed), strict=True
                ):
                    caught_by.update([aim]) if aim else survivors.append(fault)
                advance(len(group))

    _, coverage = process.parallel(race, lambda: sites.coverage(bench, blocks(), seed))
    # In the main thread, the solver would take Ctrl-C for itself.
    [verdicts] = process.parallel(lambda: _judge(netlist, survivors, design, bench, blocks(), seed))
    rest = tuple(
        Survivor(sites.describe(fault), verdict.input)
        for fault, verdict in zip(survivors, verdicts, strict=True)
        if not verdict.harmless
    )
    caught = caught_by.total()
    score = caught / (caught + len(rest)) if rest else 1.0
    return Mutation(
        len(faults), caught, len(survivors) - len(rest), rest, score, dict(caught_by), coverage
    )


def catch(
    netlist: Netlist, faults: Sequence[Fault], bench: Bench, blocks: Iterable[Block], seed: int
) -> list[str | None]:
    """For each fault, the aim of the first block that fails under the bench's own rules."""
    compiled = Compiled(Reduction(netlist, faults).machine, bench.engine.ports)
    count = len(faults) + 1
    lanes = Lanes(compiled, count, bench.limits(seed), faulty=True)
    boards, live = [bench.scoreboard() for _ in range(count)], np.ones(count, bool)
    aims: list[str | None] = [None] * count
    for block, wanted in bench.expect(blocks):
        process.check_cancelled()
        outcomes = lanes.race(block.stimulus.beats, block.traffic, wanted.exact, live)
        for lane in np.flatnonzero(live).tolist():
            if lane not in outcomes or any(
                boards[lane].check_flow(block.stimulus, block.traffic, wanted, outcomes[lane])
            ):
                live[lane], aims[lane] = False, block.aim
        if not live[-1]:
            raise InputError(
                f"With no fault in it, the Verilog fails on the emulator ({block.aim}), so nothing "
                "can be measured. It may depend on a delay or on an undefined value."
            )
        if not live[:-1].any():
            break
    return aims[:-1]


def _judge(
    netlist: Netlist,
    faults: Sequence[Fault],
    design: Design,
    bench: Bench,
    blocks: Iterable[Block],
    seed: int,
) -> list[Verdict]:
    if not faults:
        return []
    machine, ports = Reduction(netlist, faults).machine, bench.engine.ports
    study = Study(machine, ports, bench.latency, math.inf, switches=[FALSE] * len(faults))
    judge: InPipeline | InState
    if design.independent and not design.one_at_a_time:
        judge = InPipeline(study)
    else:
        lanes = Lanes(Compiled(machine, ports), 1, bench.limits(seed), history=_SAMPLES)
        _follow(lanes, bench, blocks)
        read = [bit for memory in machine.memories for port in memory.reads for bit in port.data]
        judge = InState(study, lanes.samples([*machine.registers, *read]))
    verdicts = []
    with progress.step("Judging the mutants that are left", len(faults)) as advance:
        for index in range(len(faults)):
            process.check_cancelled()
            verdicts.append(judge.judge(index))
            advance(1)
    if isinstance(judge, InPipeline):
        unchanged = [index for index, verdict in enumerate(verdicts) if verdict.harmless]
        for index in set(unchanged) - set(judge.orderly(unchanged)):
            verdicts[index] = Verdict(False)
    return verdicts


def _follow(lanes: Lanes, bench: Bench, blocks: Iterable[Block]) -> None:
    """Run the blocks through one lane, for what it notes on the way."""
    for block, wanted in bench.expect(blocks):
        process.check_cancelled()
        counts = [len(wanted.exact[name]) for name in bench.engine.ports.watched]
        lanes.deal(block.stimulus.beats, block.traffic, counts, 1)


class Sites:
    """Where a fault can be: on any wire, and in any entry of a table, that a port needs."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self._sound = netlist, Reduction(netlist)
        self._wires = [net for net in self._sound.bits if netlist.name(net)]
        #: By the net that it drives: each table's address, and the width of its entries.
        self._tables = {net: (address, 1) for net, address in self._sound.tables.items()}
        for net, memory in self._sound.memories.items():
            # What a queue or a line buffer holds at first is never read.
            if "tables" in netlist.instance(net):
                self._tables[net] = memory.reads[0].address, memory.contents.shape[1]

    def draw(self, rng: np.random.Generator, count: int) -> list[Fault]:
        """Half of each sort, as far as there are that many."""
        nets = list(self._tables)
        ends = np.cumsum([0, *(width << len(address) for address, width in self._tables.values())])
        stuck = min(max(count // 2, count - int(ends[-1])), 2 * len(self._wires))
        faults: list[Fault] = [
            Stuck(self._wires[at // 2], at % 2)
            for at in rng.choice(2 * len(self._wires), stuck, replace=False).tolist()
        ]
        for at in rng.choice(ends[-1], min(count - stuck, int(ends[-1])), replace=False):
            table = np.searchsorted(ends, at, "right") - 1
            place = divmod(int(at - ends[table]), self._tables[nets[table]][1])
            faults.append(Flipped(nets[table], *place))
        return faults

    def describe(self, fault: Fault) -> str:
        name = self._netlist.name(fault.net) or self._netlist.instance(fault.net)
        if isinstance(fault, Stuck):
            return f"{name} stuck at {fault.value}"
        bit = f"bit {fault.bit} of " * (self._tables[fault.net][1] > 1)
        return f"{bit}entry {fault.address} flipped in the table of {name}"

    def coverage(self, bench: Bench, blocks: Iterable[Block], seed: int) -> Coverage:
        wires = [[bit] for net in self._wires if (bit := self._sound.bits[net]) > 1]
        addresses = [address for address, _ in self._tables.values()]
        compiled = Compiled(self._sound.machine, bench.engine.ports, [*wires, *addresses])
        lanes = Lanes(compiled, 1, bench.limits(seed))
        _follow(lanes, bench, blocks)
        seen = lanes.seen()
        toggled, read = seen[: len(wires)], seen[len(wires) :]
        return Coverage(
            wires=len(wires),
            toggled=sum(bool(marks.all()) for marks in toggled),
            entries=sum(map(len, read)),
            exercised=sum(int(marks.sum()) for marks in read),
        )
