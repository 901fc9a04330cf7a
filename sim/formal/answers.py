"""That a core's answer to any beat is what its specification says."""

from collections.abc import Iterator, Sequence

import numpy as np
from amaranth.hdl import Module, Signal

from fanin.hdl import verilog
from fanin.hdl.circuit import ONE, ZERO, Table
from fanin.hdl.specification import Step
from fanin.sim.formal.algebra import counts
from fanin.sim.formal.solver import decide
from fanin.sim.formal.streams import RefutedError, Study
from fanin.sim.formal.trace import Start, Trace
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Graph, Word
from fanin.sim.gates.machine import Machine
from fanin.sim.gates.netlist import Netlist
from fanin.sim.gates.reduction import Reduction

_TOP = "specification"


def specified(steps: Sequence[Step], input_bits: int) -> Machine:
    """The steps side by side. Step ``n`` takes the wires ``given{n}`` and drives ``made{n}``."""
    m, ports, width = Module(), list[Signal](), input_bits
    for at, step in enumerate(steps):
        given = Signal(width, name=f"given{at}")
        value = step.logic(m, given)
        made = Signal(width := len(value), name=f"made{at}")
        m.d.comb += made.eq(value)
        ports += [given, made]
    return Reduction(Netlist.of_verilog(verilog.convert(m, top=_TOP, ports=ports), _TOP)).machine


class Answers:
    """The first beat after a reset, from any state if ``free``, and otherwise from power-up."""

    def __init__(
        self, study: Study, steps: Sequence[Step], specification: Machine, *, free: bool
    ) -> None:
        self._study, self._graph = study, study.graph
        self._steps, self._specification = steps, specification
        self._beat = self._graph.variables(len(study.sink.beat))
        trace, due = study.answer(self._beat, free=free)
        self._answer = trace.word(due, study.source.beat)
        early = (trace.at(cycle, study.source.valid) for cycle in range(1, due))
        self._mistimed = self._graph.any([*early, trace.at(due, study.source.valid) ^ 1])

    def on_time(self) -> None:
        if decide(self._graph, self._mistimed, self._study.deadline):
            raise RefutedError(f"The answer does not come after {self._study.latency} cycles")

    def whole(self) -> None:
        wanted: Word = self._beat
        for at in range(len(self._steps)):
            wanted = self._apply(at, wanted)
        if found := decide(self._graph, self._differs(self._answer, wanted), self._study.deadline):
            raise RefutedError("An input gets a wrong answer", found.number(self._beat))

    def by_steps(self) -> bool:
        """Prove each step for any input at all. That fails if the Verilog lacks their landmarks."""
        inner = [_landmarks(self._graph, step, self._beat) for step in self._steps[:-1]]
        words = [self._beat, *inner, self._answer]
        return all(self._holds(at, *words[at : at + 2]) for at in reversed(range(len(self._steps))))

    def _holds(self, at: int, given: Word, made: Word) -> bool:
        step = self._steps[at]
        if step.circuit and step.tallies:
            groups = (
                np.reshape(s.nets, (step.tallies, -1)).tolist() for s in (self._steps[at - 1], step)
            )
            pairs = zip(*groups, strict=True)
            return all(counts(step.circuit, bits, total, step.tally_bits) for bits, total in pairs)
        cut = list(_cut(self._graph, given)) if at else ()
        differs = self._differs(made, self._apply(at, given))
        return not decide(self._graph, differs, self._study.deadline, cut)

    def _apply(self, at: int, given: Word) -> list[Bit]:
        wires = self._specification.wires
        trace = Trace(Start(self._specification, self._graph, free=True))
        trace.set(0, wires[f"given{at}"], given)
        return trace.word(0, wires[f"made{at}"])

    def _differs(self, found: Word, wanted: Word) -> Bit:
        return self._graph.equal(found, [*wanted, *[FALSE] * (len(found) - len(wanted))]) ^ 1


def _landmarks(graph: Graph, step: Step, beat: Word) -> list[Bit]:
    """Equal structure is stored once, so these are nodes of the Verilog's own answer.

    They are only hints. Were they not, the step after them would fail.
    """
    assert step.circuit
    values = {ZERO: FALSE, ONE: TRUE, **dict(zip(step.circuit.inputs, beat, strict=True))}
    for net in sorted(step.circuit.support(step.nets) - set(values)):
        cell = step.circuit.cells[net]
        assert isinstance(cell.logic, Table)
        values[net] = graph.table(cell.logic.entries, [values[each] for each in cell.inputs])
    return [values[net] for net in step.nets]


def _cut(graph: Graph, word: Word) -> Iterator[int]:
    """The nodes of ``word``, top bit first, without those that follow from the others."""
    nodes = dict.fromkeys(bit >> 1 for bit in reversed(word) if bit > 1)
    stop = {0, *nodes}
    for node in nodes:
        behind = graph.cone(graph.nodes[node], stop)
        if not graph.nodes[node] or not all(graph.nodes[each] for each in behind):
            yield node
