"""The bench: it runs blocks of beats through Verilog, and checks them against a behaviour."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from fanin.files import write_file
from fanin.hdl.design import Behaviour, Ports, Stimulus
from fanin.sim import build
from fanin.sim.proof import Proof
from fanin.sim.scoreboard import Expectation, Failure, Scoreboard
from fanin.sim.simulation import FULL_RATE, Outcome, Simulation, Traffic, simulate


@dataclass(frozen=True, eq=False)
class Block:
    """Beats that move together. ``aim`` says what they are for, in a report."""

    aim: str
    stimulus: Stimulus
    traffic: Traffic = FULL_RATE


@dataclass(frozen=True)
class Verification:
    """The result of a run. Counts leave out the beats that a reset was meant to interrupt.

    ``compared`` output beats were checked, with their probes, against the integer behaviour, and
    ``golden_compared`` against the floating-point model. A run stops at its first bad block.
    """

    passed: bool
    sent: int
    received: int
    compared: int
    mismatches: int
    golden_compared: int
    golden_mismatches: int
    resets: int
    #: Beats sent, by aim.
    stimuli: Mapping[str, int]
    #: Simulation, stimuli, models and comparison, but not the build or the simulator's start.
    seconds: float
    vectors_per_second: float
    failure: Failure | None
    #: By aim, the share of results that equal those of a model that ran free of the hardware.
    free_running: Mapping[str, float]
    #: Where one was asked for. The run has passed only if the core was proved.
    proof: Proof | None = None


@dataclass(frozen=True, eq=False)
class Bench:
    """Verilog ``sources`` by file name, whose module ``top`` should act as ``behaviour`` says.

    ``latency`` and ``interval`` are in cycles. If ``exact_timing``, a block at full rate must
    show that latency and keep that interval; otherwise they only size the waits, as does the
    longest ``pause`` that a command can cause.
    """

    sources: Mapping[str, str]
    top: str
    ports: Ports
    behaviour: Behaviour
    latency: int
    interval: int = 1
    exact_timing: bool = True
    pause: int = 0

    def compile(self, *, trace: bool = False) -> Path:
        return build.simulator(self.sources, self.top, self.ports, trace=trace)

    def run(
        self,
        blocks: Callable[[], Iterable[Block]],
        *,
        seed: int = 0,
        waveform: Path | None = None,
        watch: Callable[[Block, Outcome], None] = lambda block, outcome: None,
    ) -> Verification:
        """Check every block that ``blocks()`` yields, calling ``watch`` on each that passes.

        After a failure the same blocks are asked for again, to record ``waveform`` around it.
        """
        timing = (self.latency, self.interval) if self.exact_timing else None
        board, aims = Scoreboard(self.ports, timing), Counter[str]()
        with self._simulate(seed) as simulation:
            started = time.perf_counter()
            for block, expectation, outcome in self._exchange(simulation, blocks()):
                aims[block.aim] += outcome.sent
                board.check(block.aim, block.stimulus, block.traffic, expectation, outcome)
                if board.failure:
                    break
                watch(block, outcome)
            seconds = time.perf_counter() - started

        failure = board.failure
        if failure and waveform:
            self._record(blocks(), seed, failure, waveform)
            failure = replace(failure, waveform=str(waveform))
        elif not failure and not board.compared:
            failure = Failure("Nothing was compared, so nothing has been shown")
        return Verification(
            passed=failure is None,
            sent=board.sent,
            received=board.received,
            compared=board.compared,
            mismatches=board.mismatches,
            golden_compared=board.golden_compared,
            golden_mismatches=board.golden_mismatches,
            resets=board.resets,
            stimuli=dict(aims),
            seconds=seconds,
            vectors_per_second=board.sent / seconds,
            failure=failure,
            free_running={aim: same / count for aim, (same, count) in board.free_running.items()},
        )

    def _simulate(self, seed: int, **trace: int) -> AbstractContextManager[Simulation]:
        slowest = self.latency + self.interval
        return simulate(
            self.compile(trace=bool(trace)),
            self.ports,
            # The transactor's xorshift generator must not start from zero.
            dice=(seed * 0x9E3779B97F4A7C15 + 0x2545F4914F6CDD1D) % 2**63 | 1,
            drain=2 * slowest + 16,
            patience=8 * slowest + 2 * self.pause + 2000,
            **trace,
        )

    def _exchange(
        self, simulation: Simulation, blocks: Iterable[Block]
    ) -> Iterator[tuple[Block, Expectation, Outcome]]:
        """Each block with its result. The next is worked out while the simulator runs one."""
        state = self.behaviour.initial_state()
        flying: tuple[Block, Expectation] | None = None
        for block in blocks:
            values = block.stimulus.values
            golden = {} if values is None else self.behaviour.golden(state, values)
            state, response = self.behaviour.run(state, block.stimulus.beats)
            if block.traffic.then_reset:
                state = self.behaviour.after_reset(state)
            landed = (*flying, simulation.receive()) if flying else None
            counts = [len(response[name]) for name in self.ports.watched]
            simulation.send(block.stimulus.beats, block.traffic, counts)
            flying = block, Expectation(response, golden)
            if landed:
                yield landed
        if flying:
            yield *flying, simulation.receive()

    def _record(self, blocks: Iterable[Block], seed: int, failure: Failure, path: Path) -> None:
        """Repeat the run up to the failure, tracing only the cycles around it."""
        margin = 2 * (self.latency + self.interval) + 32
        first, last = max(failure.cycle - margin, 0), failure.cycle + margin // 2
        with self._simulate(seed, trace_from=first, trace_until=last) as simulation:
            for _ in self._exchange(simulation, itertools.islice(blocks, failure.block + 1)):
                pass
            simulation.finish()
            write_file(path, (simulation.folder / "waves.vcd").read_bytes())
