"""Whether a fault that no stimulus showed can ever be seen at the ports."""

import contextlib
import dataclasses
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fanin.sim.formal.reach import Reach
from fanin.sim.formal.solver import Solver, UndecidedError
from fanin.sim.formal.streams import Study
from fanin.sim.formal.trace import Trace
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Word
from fanin.tools import process

_CONFLICTS = 5000
_QUESTIONS = 500
_RULES_SECONDS = 60
# How many registers deep a fault may change the state before it must have died out.
_MOST_SPREAD = 4


@dataclass(frozen=True)
class Verdict:
    """If it is not proved ``harmless``, ``input`` may be a beat that gets a wrong answer."""

    harmless: bool
    input: Mapping[str, int] | None = None


class InPipeline:
    """A fault is harmless if it changes no handshake and no answer, and keeps the stream rules.

    The ``study`` has every switch off.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._graph = study, study.graph
        self._beat = study.graph.variables(len(study.sink.beat))
        self._sound, self._due = study.answer(self._beat)
        self._answer = self._sound.word(self._due, study.source.beat)

    def judge(self, index: int) -> Verdict:
        """What passes this must still be :meth:`orderly`."""
        with contextlib.suppress(UndecidedError):
            verdict = self._by_answers(index)
            return Verdict(self._keeps_handshake(index)) if verdict.harmless else verdict
        return Verdict(False)

    def _keeps_handshake(self, index: int) -> bool:
        """From any state, the registers behind ready and valid move as they would without it."""
        study, machine = self._study, self._study.machine
        control = {study.sink.ready, study.source.valid}
        while (
            more := {machine.registers.get(2 * n, FALSE) for n in machine.graph.cone(control)}
            - control
        ):
            control |= more
        sound = study.trace(study.start(), resets=True)
        faulty = self._with_fault(index).trace(sound.start, resets=True)
        inputs = [machine.reset, study.sink.valid, study.source.ready, *study.sink.beat]
        faulty.set(0, inputs, sound.word(0, inputs))
        same = self._graph.equal(*(trace.word(0, sorted(control)) for trace in (sound, faulty)))
        return not Solver(self._graph).find(same ^ 1, conflicts=_CONFLICTS)

    def _by_answers(self, index: int) -> Verdict:
        graph, source, solver = self._graph, self._study.source, Solver(self._graph)
        faulty = self._with_fault(index).answer(self._beat)[0]
        answer = faulty.word(self._due, source.beat)
        # A fault that dies out early is far easier to see there than at the output.
        for cycle in range(2, self._due):
            registers = [2 * n for n in faulty.cycles[cycle] if 2 * n in faulty.machine.registers]
            wanted = self._sound.word(cycle, registers)
            differs = graph.equal(faulty.word(cycle, registers), wanted) ^ 1
            with contextlib.suppress(UndecidedError):
                if differs != FALSE and not solver.find(differs, conflicts=_CONFLICTS):
                    faulty = self._with_fault(index).answer(self._beat)[0]
                    faulty.set(cycle, registers, wanted)
                    answer = faulty.word(self._due, source.beat)
                    break
        wrong = graph.equal(answer, self._answer) ^ 1
        found = solver.find(wrong, conflicts=_CONFLICTS)
        if found is None:
            return Verdict(True)
        variables = {2 * node for node in graph.cone([wrong], [0]) if not graph.nodes[node]}
        shown = self._study.ports.input.named_number(found.number(self._beat))
        return Verdict(False, shown if variables <= set(self._beat) else None)

    def _with_fault(self, index: int) -> Study:
        switches = [int(at == index) for at in range(len(self._study.switches))]
        return dataclasses.replace(self._study, switches=switches)

    def orderly(self, indices: Sequence[int]) -> list[int]:
        """Those of the faults that keep the stream rules, proved for as many at once as can be."""
        switches = list(self._study.switches)
        for index in indices:
            switches[index] = self._graph.variable()
        deadline = time.monotonic() + process.scaled(_RULES_SECONDS)
        study = dataclasses.replace(self._study, switches=switches, deadline=deadline)
        with contextlib.suppress(UndecidedError):
            if not indices or (study.keeps_steady() and study.keeps_order()):
                return list(indices)
        half = len(indices) // 2
        return self.orderly(indices[:half]) + self.orderly(indices[half:]) if half else []


class InState:
    """A fault is harmless if in no reachable state does it change a port or a memory's inputs.

    It may change registers, which may then have any value at all. The ``study`` has every switch
    off, and ``samples`` are as :class:`Reach` takes them.
    """

    def __init__(self, study: Study, samples: Mapping[Bit, int]) -> None:
        self._study, self._graph, machine = study, study.graph, study.machine
        self._sound = study.trace(study.start(), resets=True, forgets=True)
        self._sound.word(0, range(0, 2 * len(machine.graph.nodes), 2))
        self._reach = Reach(self._sound, samples)
        self._flips = {switch for switch, *_ in machine.flips}

    def judge(self, index: int) -> Verdict:
        graph, machine = self._graph, self._study.machine
        if machine.switches[index] in self._flips:
            return Verdict(False)
        changed, self._reach.questions = {machine.switches[index]: TRUE}, _QUESTIONS
        for _ in range(_MOST_SPREAD):
            faulty = self._faulty(changed)
            visible = graph.equal(self._visible(faulty), self._visible(self._sound)) ^ 1
            if not self._reach.never(visible):
                break
            differences = {
                register: graph.xor(faulty.at(0, after), self._sound.at(0, after))
                for register, after in machine.registers.items()
                if register not in changed
            }
            spread = [bit for bit, differs in differences.items() if not self._reach.never(differs)]
            if not spread:
                return Verdict(True)
            changed |= {register: graph.variable() for register in spread}
        return Verdict(False)

    def _faulty(self, changed: Mapping[Bit, Bit]) -> Trace:
        """The sound trace's cycle 0, with ``changed`` values for some of its variables."""
        faulty, reached = Trace(self._sound.start, forgets=True), {bit >> 1 for bit in changed}
        for node, parts in enumerate(self._study.machine.graph.nodes):
            if parts and not reached.isdisjoint([bit >> 1 for bit in parts]):
                reached.add(node)
        faulty.cycles[0] = {n: bit for n, bit in self._sound.cycles[0].items() if n not in reached}
        faulty.set(0, list(changed), list(changed.values()))
        return faulty

    def _visible(self, trace: Trace) -> list[Bit]:
        def when(condition: Bit, word: Word) -> list[Bit]:
            return [self._graph.both(trace.at(0, condition), bit) for bit in trace.word(0, word)]

        sink, source = self._study.sink, self._study.source
        bits = [trace.at(0, sink.ready), *when(source.valid, [TRUE, *source.beat])]
        for memory in self._study.machine.memories:
            for port in memory.reads:
                bits += trace.word(0, port.address)
            for port in memory.writes:
                for enable in dict.fromkeys(port.enables):
                    data = [
                        b for b, on in zip(port.data, port.enables, strict=True) if on == enable
                    ]
                    bits += when(enable, [TRUE, *port.address, *data])
        return bits
