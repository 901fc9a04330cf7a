"""The stream rules at a core's ports, by induction."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fanin.hdl.design import OUTPUT, Ports
from fanin.sim.formal.solver import Solver, UndecidedError, check_time, decide
from fanin.sim.formal.trace import Start, Trace
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Graph, Word, constant
from fanin.sim.gates.machine import Machine

#: For each cycle, whether a beat moves, and that beat.
Transfers = Sequence[tuple[Bit, Word]]

_WAKING_CYCLES = 16
_SEARCHED_CYCLES = 40
_SEARCH_CONFLICTS = 50_000


class RefutedError(Exception):
    """The message says how a claim fails. ``beat`` is an input that shows it, if one does."""

    def __init__(self, reason: str, beat: int | None = None) -> None:
        super().__init__(reason)
        self.beat = beat


@dataclass(eq=False)
class Study:
    """A machine behind its ports. Each method that proves a rule raises if it cannot."""

    machine: Machine
    ports: Ports
    latency: int
    deadline: float
    graph: Graph = field(default_factory=Graph)
    #: The value of each of the machine's switches.
    switches: Word = ()

    def __post_init__(self) -> None:
        self.sink = self.machine.sink(self.ports)
        self.source = self.machine.watched(self.ports)[OUTPUT]

    def start(self, *, free: bool = True) -> Start:
        return Start(self.machine, self.graph, free=free)

    def trace(self, start: Start, *, resets: bool = False, forgets: bool = False) -> Trace:
        """Unless ``resets``, the reset stays low wherever it is not set."""
        held = dict(zip(self.machine.switches, self.switches, strict=True))
        return Trace(start, held if resets else held | {self.machine.reset: FALSE}, forgets=forgets)

    def from_reset(self, *, free: bool) -> Trace:
        trace = self.trace(self.start(free=free))
        trace.set(0, [self.machine.reset], [TRUE])
        return trace

    def answer(self, beat: Word, *, free: bool = True) -> tuple[Trace, int]:
        """The first beat after a reset, and the cycle in which its answer is due."""
        trace = self.from_reset(free=free)
        for taken in range(1, _WAKING_CYCLES):
            trace.set(
                taken, [self.source.ready, self.sink.valid, *self.sink.beat], [TRUE, TRUE, *beat]
            )
            if (ready := trace.at(taken, self.sink.ready)) != FALSE:
                break
        if ready != TRUE:
            raise UndecidedError("The input is not sure to be ready at a fixed time after a reset")
        for cycle in range(taken, taken + self.latency + 1):
            check_time(self.deadline)
            trace.set(cycle, [self.source.ready], [TRUE])
        return trace, taken + self.latency

    def progresses(self) -> None:
        """From any state, a sink that stays ready soon makes the input ready."""
        if decide(self.graph, self._starves(self.trace(self.start()), 0), self.deadline):
            self.search(self._starves_after, "The input stays held although the sink is ready")

    def _starves(self, trace: Trace, first: int) -> Bit:
        cycles = range(first, first + self.latency + _WAKING_CYCLES)
        for cycle in cycles:
            trace.set(cycle, [self.source.ready], [TRUE])
        held = TRUE
        for cycle in cycles:
            held = self.graph.both(held, trace.at(cycle, self.sink.ready) ^ 1)
        return held

    def _starves_after(self, cycles: int) -> Bit:
        trace = self.from_reset(free=False)
        for cycle in range(1, cycles):
            self._keep_offer(trace, cycle)
        for cycle in range(cycles + 1, cycles + self.latency + _WAKING_CYCLES):
            offer = [self.sink.valid, *self.sink.beat]
            trace.set(cycle, offer, trace.word(cycles, offer))
        return self._starves(trace, cycles)

    def steady(self) -> None:
        """An output that is stalled stays as it is."""
        if not self.keeps_steady():
            trace = self.from_reset(free=False)
            self.search(lambda cycle: self._unsteady(trace, cycle), "A stalled output changes")

    def keeps_steady(self) -> bool:
        """From any state, for one more cycle."""
        for offered in (FALSE, TRUE):
            trace = self.trace(self.start())
            trace.set(0, [self.source.ready, self.sink.valid], [FALSE, offered])
            if decide(self.graph, self._unsteady(trace, 0), self.deadline):
                return False
        return True

    def _unsteady(self, trace: Trace, cycle: int) -> Bit:
        graph, source = self.graph, self.source
        self._keep_offer(trace, cycle)
        stalled = graph.both(trace.at(cycle, source.valid), trace.at(cycle, source.ready) ^ 1)
        before, after = (trace.word(at, [source.valid, *source.beat]) for at in (cycle, cycle + 1))
        return graph.both(stalled, graph.equal(before, after) ^ 1)

    def _keep_offer(self, trace: Trace, cycle: int) -> None:
        """The one assumption: a beat that the source offers stays until it is taken."""
        graph, sink = self.graph, self.sink
        offer = [sink.valid, *sink.beat]
        waits = graph.both(trace.at(cycle, sink.valid), trace.at(cycle, sink.ready) ^ 1)
        fresh = graph.variables(len(offer))
        trace.set(cycle + 1, offer, graph.choose(waits, trace.word(cycle, offer), fresh))

    def search(self, broken: Callable[[int], Bit], what: str) -> None:
        """Induction has failed, perhaps on a state that is never reached. So look for a run."""
        solver = Solver(self.graph)
        for cycle in range(1, min(2 * self.latency + 8, _SEARCHED_CYCLES)):
            check_time(self.deadline)
            try:
                found = solver.find(broken(cycle), conflicts=_SEARCH_CONFLICTS)
            except UndecidedError:
                break
            if found:
                raise RefutedError(f"{what}, in a run of {cycle + 1} cycles from reset")
        raise UndecidedError(
            "Induction fails, but no run from reset was found that breaks the rule"
        )

    def takes_turns(self) -> None:
        """From any state: the input is held from taking a beat until an answer leaves."""
        if decide(self.graph, self._out_of_turn(self.trace(self.start()), 0), self.deadline):
            trace = self.from_reset(free=False)
            self.search(lambda at: self._out_of_turn(trace, at), "A beat is out of its turn")

    def _out_of_turn(self, trace: Trace, cycle: int) -> Bit:
        graph, sink, source = self.graph, self.sink, self.source
        ready, offered, valid, wanted = trace.word(
            cycle, [sink.ready, sink.valid, source.valid, source.ready]
        )
        due = graph.mux(ready, offered ^ 1, graph.both(valid, wanted))
        wrong = graph.equal([trace.at(cycle + 1, sink.ready)], [due]) ^ 1
        return graph.either(graph.both(ready, valid), wrong)

    def in_order(self) -> None:
        """The beats out are the :meth:`answer` of each beat in, once each and in order."""
        if not self.keeps_order():
            self.search(self._disorder, "A beat is lost, repeated or changed")

    def keeps_order(self) -> bool:
        """By Burch and Dill's method: a state stands for the beats that would drain from it.

        A reset leaves none. Any cycle takes from their front what it gives, and adds the answer to
        what it takes.
        """
        graph, sink = self.graph, self.sink
        drained = self._drain(self.from_reset(free=True), 1)
        if decide(graph, graph.any(moves for moves, _ in drained), self.deadline):
            return False
        start, beat = self.start(), graph.variables(len(sink.beat))
        trace, due = self.answer(beat)
        answer = trace.word(due, self.source.beat)
        # With each case of the input's ready as a constant, equal data are one node of the graph.
        for now, later, undisturbed in itertools.product((FALSE, TRUE), repeat=3):
            step, rest = self.trace(start), self.trace(start)
            step.set(0, sink.beat, beat)
            self._quieten(step, 1)
            self._quieten(rest, 0)
            case = TRUE
            for trace, cycle, ready in (step, 0, now), (step, 1, later), (rest, 0, undisturbed):
                case = graph.both(case, graph.equal([trace.at(cycle, sink.ready)], [ready]))
                trace.set(cycle, [sink.ready], [ready])
            if not decide(graph, case, self.deadline):
                continue
            given = [self._given(step, 0), *self._drain(step, 1)]
            owed = [*self._drain(rest, 0), (graph.both(step.at(0, sink.valid), now), answer)]
            if all(
                decide(graph, graph.both(case, _differ(graph, *pair)), self.deadline)
                for pair in (_numbered(given, owed), (given, owed))
            ):
                return False
        return True

    def _quieten(self, trace: Trace, cycle: int) -> None:
        trace.set(cycle, [self.sink.valid, self.source.ready], [FALSE, TRUE])

    def _given(self, trace: Trace, cycle: int) -> tuple[Bit, Word]:
        check_time(self.deadline)
        moves = self.graph.all(trace.word(cycle, [self.source.valid, self.source.ready]))
        beat = self.source.beat
        return moves, trace.word(cycle, beat) if moves else [FALSE] * len(beat)

    def _drain(self, trace: Trace, first: int) -> Transfers:
        cycles = range(first, first + 2 * self.latency + 4)
        for cycle in cycles:
            self._quieten(trace, cycle)
        return [self._given(trace, cycle) for cycle in cycles]

    def _disorder(self, cycles: int) -> Bit:
        graph, trace, owed = self.graph, self.from_reset(free=False), []
        for cycle in range(1, cycles + 1):
            if cycle > 1:
                self._keep_offer(trace, cycle - 1)
            alone, due = self.answer(trace.word(cycle, self.sink.beat), free=False)
            taken = graph.all(trace.word(cycle, [self.sink.valid, self.sink.ready]))
            owed.append((taken, alone.word(due, self.source.beat)))
        given = [self._given(trace, cycle) for cycle in range(1, cycles + 1)]
        drained = self._drain(trace, cycles + 1)
        # Beats that are still coming out are not lost.
        over = graph.any(moves for moves, _ in drained[-self.latency - 2 :]) ^ 1
        # Draining must not withdraw an offer.
        over = graph.both(over, graph.either(taken, trace.at(cycles, self.sink.valid) ^ 1))
        return graph.both(over, _differ(graph, [*given, *drained], owed))


def _numbered(*lists: Transfers) -> tuple[Transfers, ...]:
    """With a number in the place of each different beat, so that no datapath is left."""
    numbers = {tuple(beat): at for at, (_, beat) in enumerate(itertools.chain(*lists))}
    width = max(numbers.values()).bit_length()
    return tuple([(on, constant(numbers[tuple(b)], width)) for on, b in each] for each in lists)


def _differ(graph: Graph, first: Transfers, second: Transfers) -> Bit:
    """Whether the beats that move differ in number, or at some place that the solver may choose."""
    place = graph.variables(max(len(first), len(second)).bit_length())
    found = []
    for transfers in first, second:
        count, chosen = constant(0, len(place)), [FALSE] * len(transfers[0][1])
        for moves, beat in transfers:
            chosen = graph.choose(graph.both(moves, graph.equal(count, place)), beat, chosen)
            count = graph.add(count, [moves])
        found.append([*count, *chosen])
    return graph.equal(*found) ^ 1
