"""The rules of the queue in which a core that never stalls keeps its results."""

from fanin.sim.formal.solver import UndecidedError, decide
from fanin.sim.formal.streams import RefutedError, Study
from fanin.sim.formal.trace import Trace
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Word, constant

_NAMES = ("valid", "entry", "advance", "head", "tail", "fetched", "fetched_item", "held", "item")

#: The wires that a machine must show.
WIRES = rf"(.*\.)?queue\.({'|'.join(_NAMES)})"


class QueueStudy:
    """Its contents are the item that is held, the one that is fetched, and then those in the RAM."""

    def __init__(self, study: Study) -> None:
        self._study, self._graph, machine = study, study.graph, study.machine
        self._wires = {
            path.rpartition(".")[2]: word
            for path, word in machine.wires.items()
            if "queue." in path
        }
        rams = [
            memory
            for memory in machine.memories
            if memory.reads[0].address == self._wires.get("head")
        ]
        if set(self._wires) != set(_NAMES) or len(rams) != 1:
            raise UndecidedError("The Verilog no longer has the queue that fanin wrote")
        self._ram = rams[0]

    def _at(self, trace: Trace, cycle: int, name: str) -> list[Bit]:
        return trace.word(cycle, self._wires[name])

    def _waiting(self, trace: Trace, cycle: int) -> Word:
        return self._graph.subtract(self._at(trace, cycle, "tail"), self._at(trace, cycle, "head"))

    def _full(self, trace: Trace, cycle: int) -> Bit:
        return self._graph.all(self._waiting(trace, cycle))

    def never_full(self) -> None:
        """By induction over as many cycles as a result can be in flight."""
        study, graph = self._study, self._graph
        depth = min(study.latency, len(self._ram.contents)) + 2
        trace = study.from_reset(free=False, resets=True)
        early = graph.any(self._full(trace, cycle) for cycle in range(depth + 1))
        if decide(graph, early, study.deadline):
            raise RefutedError(f"The queue can fill within {depth} cycles of a reset")
        trace = study.trace(study.start(), resets=True)
        if decide(graph, self._full(trace, depth), study.deadline):
            raise UndecidedError("Induction cannot show that the queue never fills")

    def _contents(self, trace: Trace, cycle: int, place: Word) -> tuple[Word, Word]:
        """How many it holds, and the one at ``place``."""
        graph, head = self._graph, self._at(trace, cycle, "head")
        [held], [fetched] = (self._at(trace, cycle, name) for name in ("held", "fetched"))
        outside = graph.add(constant(0, len(place)), [held], fetched)
        address = graph.add(head, graph.subtract(place, outside))
        entry = [
            trace.stored(cycle, self._ram, address, at) for at in range(len(self._wires["item"]))
        ]
        entry = graph.choose(
            graph.less(place, outside), self._at(trace, cycle, "fetched_item"), entry
        )
        first = graph.both(held, graph.spells(place, 0))
        entry = graph.choose(first, self._at(trace, cycle, "item"), entry)
        return graph.add(outside, self._waiting(trace, cycle)), entry

    def in_order(self) -> None:
        """A reset empties it. Any cycle adds the entry at its back, and moves its front to the port."""
        study, graph, source = self._study, self._graph, self._study.source
        place = graph.variables(len(self._wires["tail"]) + 1)
        trace = study.from_reset(free=True)
        left = graph.any([*self._contents(trace, 1, place)[0], trace.at(1, source.valid)])

        trace = study.trace(study.start())
        [enters], [advance], [held] = (self._at(trace, 0, n) for n in ("valid", "advance", "held"))
        leaves = graph.both(held, advance)
        former = graph.add(place, [leaves])
        count, entry = self._contents(trace, 0, former)
        entry = graph.choose(graph.less(former, count), entry, self._at(trace, 0, "entry"))
        count = graph.subtract(graph.add(count, [enters]), [leaves])
        new_count, new_entry = self._contents(trace, 1, place)
        rules = [
            graph.equal(count, new_count),
            graph.mux(graph.less(place, count), graph.equal(entry, new_entry), TRUE),
        ]
        valid, ready = trace.word(0, [source.valid, source.ready])
        if source.valid == self._wires["held"][0]:
            rules.append(graph.equal([leaves], [graph.both(valid, ready)]))
        else:
            # One more register stands between the queue and the port.
            stalled = graph.both(valid, ready ^ 1)
            rules.append(graph.equal([graph.both(leaves, stalled)], [FALSE]))
            rules.append(graph.equal([trace.at(1, source.valid)], [graph.either(leaves, stalled)]))
        broken = graph.both(self._full(trace, 0) ^ 1, graph.all(rules) ^ 1)
        if decide(graph, graph.either(left, broken), study.deadline):
            raise UndecidedError(
                "The queue fails induction: from some state it loses or adds a beat"
            )
