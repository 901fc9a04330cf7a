"""Many copies of a machine, side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fanin.golden.ntuple.bits import LANES, Words
from fanin.hdl.beats import Beats
from fanin.hdl.design import OUTPUT, Ports
from fanin.sim.emulator.cycle import HISTORY_STRIDE, VECTOR, State
from fanin.sim.emulator.program import Compiler
from fanin.sim.emulator.traffic import Job, Pins, Tally, exchange
from fanin.sim.engine import Limits, Outcome, Traffic
from fanin.sim.gates.graph import FALSE, Bit, Word
from fanin.sim.gates.machine import Machine

MOST_LANES = LANES * VECTOR


class Compiled:
    """A machine behind ``ports``, ready to run. It notes each value of a ``watched`` word."""

    def __init__(self, machine: Machine, ports: Ports, watched: Sequence[Word] = ()) -> None:
        self.machine, self.ports = machine, ports
        sink, streams = machine.sink(ports), machine.watched(ports)
        record = [
            bit
            for name, stream in ports.watched.items()
            for bit in (*streams[name].beat, *[FALSE] * (-stream.beat_bits % 8))
        ]
        valids = [channel.valid for channel in streams.values()]
        controls = machine.reset, sink.valid, streams[OUTPUT].ready
        self.compiler = compiler = Compiler(
            machine, [*controls, sink.ready, *valids, *record], watched
        )
        inputs = [
            (at, compiler.slot(bit)) for at, bit in enumerate(sink.beat) if compiler.uses(bit)
        ]
        self.pins = Pins(
            compiler.slot(machine.reset),
            compiler.slot(sink.valid),
            compiler.slot(streams[OUTPUT].ready),
            compiler.operand(sink.ready),
            np.array(inputs, np.uint32).reshape(-1, 2),
            np.array([compiler.operand(bit) for bit in valids], np.uint32),
            np.cumsum([0, *(stream.beat_bytes for stream in ports.watched.values())]),
            np.array([compiler.operand(bit) for bit in record], np.uint32),
        )


class Lanes:
    """``count`` lanes just after a reset. With ``faulty``, each has the fault of its own number.

    ``history`` is how many states to keep for :meth:`samples`.
    """

    def __init__(
        self,
        compiled: Compiled,
        count: int,
        limits: Limits,
        *,
        faulty: bool = False,
        history: int = 0,
    ) -> None:
        self._compiled, self._limits, self._count = compiled, limits, count
        machine, compiler = compiled.machine, compiled.compiler
        words = 1 if count <= LANES else VECTOR
        # A vector that lies across two cache lines takes twice as long to load.
        spare = np.zeros(compiler.size * words + 8, np.uint64)
        slots = spare[-spare.ctypes.data // 8 % 8 :][: compiler.size * words].reshape(-1, words)
        slots[[compiler.slot(bit) for bit in machine.ones]] = ~np.uint64(0)
        contents = [np.zeros(0, np.uint8), *(ram.contents.ravel() for ram in machine.memories)]
        memories = np.tile(-np.concatenate(contents).astype(np.uint64), (-(-count // LANES), 1))
        lanes = {switch: lane for lane, switch in enumerate(machine.switches if faulty else ())}
        for switch, lane in lanes.items():
            slots[compiler.slot(switch), lane // LANES] = 1 << lane % LANES
        for switch, ram, address, bit in machine.flips if faulty else ():
            at = compiler.starts[ram] + address * ram.contents.shape[1] + bit
            memories[lanes[switch] // LANES, at] ^= np.uint64(1 << lanes[switch] % LANES)
        marks, states = np.zeros(compiler.marks[-1], np.uint8), (history, compiler.variables)
        self._state = State(slots, memories, marks, np.zeros(states, np.uint8))
        self._dice, self._cycle = np.array([limits.dice], np.uint64), 0
        nothing = np.zeros((0, compiled.ports.input.beat_bytes), np.uint8)
        self.deal(nothing, Traffic(then_reset=True), [0] * len(compiled.pins.valids), count)

    def seen(self) -> list[NDArray[np.uint8]]:
        """For each watched word, which values it has had in lane 0."""
        return np.split(self._state.marks, self._compiled.compiler.marks[1:])[:-1]

    def samples(self, variables: Word) -> dict[Bit, int]:
        """Each one's values in the states that were kept, as the bits of a number."""
        kept = self._state.history[: self._cycle // HISTORY_STRIDE // 8 * 8]
        columns = np.packbits(kept, axis=0).T
        slots = ((bit, self._compiled.compiler.slot(bit)) for bit in variables)
        return {bit: int.from_bytes(columns[slot].tobytes()) for bit, slot in slots}

    def deal(self, beats: Beats, traffic: Traffic, expected: Sequence[int], lanes: int) -> Outcome:
        """Share ``beats`` among the first ``lanes``, and put what they give back in order."""
        streams = self._compiled.ports.watched
        wanted = (
            np.array([len(beats), *expected])[:, None] - np.arange(lanes) + lanes - 1
        ) // lanes
        # A row is left for a surplus beat.
        empty = [
            np.zeros((n + 1, s.beat_bytes), np.uint8)
            for n, s in zip(expected, streams.values(), strict=True)
        ]
        job, tally, active = self._exchange(
            beats, traffic, wanted, empty, np.ones(lanes, bool), True
        )
        found, times = {}, {}
        for at, (name, stream) in enumerate(streams.items()):
            received, owed = tally.received[at], wanted[at + 1]
            # Beats count up to the first that is missing.
            gaps = np.flatnonzero(received < owed)
            count = int((gaps + lanes * received[gaps]).min(initial=expected[at]))
            count += bool(count == expected[at] and (received > owed).any())
            records = job.records[job.first_bytes[at] :][: count * stream.beat_bytes]
            found[name] = records.reshape(count, stream.beat_bytes)
            times[name] = job.times[job.first_rows[at] :][:count]
            times[name][expected[at] :] = active
        unsteady = tally.unsteady_at[tally.unsteady_at > 0]
        return Outcome(
            found,
            times,
            sent=int(tally.sent.sum()),
            first_taken=int(tally.first_taken[0]),
            # As if the lanes had taken turns.
            last_taken=int(
                tally.first_taken[0] + (tally.last_taken - tally.first_taken + 1).sum() - 1
            ),
            last_active=active,
            unsteady_at=int(unsteady.min()) if len(unsteady) else 0,
        )

    def race(
        self, beats: Beats, traffic: Traffic, expected: Mapping[str, Beats], live: NDArray[np.bool_]
    ) -> dict[int, Outcome]:
        """Send all of ``beats`` through each ``live`` lane. Returns those with no wrong beat."""
        exact = [expected[name] for name in self._compiled.ports.watched]
        wanted = np.repeat([[len(part)] for part in (beats, *exact)], self._count, axis=1)
        _, tally, active = self._exchange(beats, traffic, wanted, exact, live, False)
        right = np.unpackbits(tally.live.view(np.uint8), bitorder="little")
        outcomes = {}
        for lane in np.flatnonzero(right).tolist():
            counts = zip(self._compiled.ports.watched, tally.received[:, lane], strict=True)
            found = {name: expected[name][:count] for name, count in counts}
            first = tally.first_given[lane]
            outcomes[lane] = Outcome(
                found,
                {name: np.broadcast_to(first, len(part)) for name, part in found.items()},
                sent=int(tally.sent[lane]),
                first_taken=int(tally.first_taken[lane]),
                last_taken=int(tally.last_taken[lane]),
                last_active=active,
                unsteady_at=int(tally.unsteady_at[lane]),
            )
        return outcomes

    def _exchange(
        self,
        beats: Beats,
        traffic: Traffic,
        wanted: NDArray[np.int64],
        records: Sequence[Beats],
        live: NDArray[np.bool_],
        dealt: bool,
    ) -> tuple[Job, Tally, int]:
        rows = np.cumsum([0, *map(len, records)])
        job = Job(
            np.require(beats, requirements=("C", "W")),
            wanted[0],
            wanted[1:],
            dealt,
            np.concatenate([part.ravel() for part in records]),
            np.zeros(rows[-1], np.int64),
            np.cumsum([0, *(part.size for part in records)]),
            rows,
            *traffic.chances,
            traffic.sink_waits,
            traffic.then_reset,
            self._limits.drain,
            self._limits.patience,
        )
        counters = np.zeros((5, len(live)), np.int64)
        tally = Tally(_packed(live), counters[0], np.zeros_like(job.wanted), *counters[1:])
        compiled = self._compiled
        self._cycle, active = exchange(
            compiled.compiler.program,
            self._state,
            compiled.pins,
            job,
            tally,
            self._cycle,
            self._dice,
        )
        return job, tally, active


def _packed(flags: NDArray[np.bool_]) -> Words:
    return np.packbits(np.pad(flags, (0, -len(flags) % LANES)), bitorder="little").view(np.uint64)
