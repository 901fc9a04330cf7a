"""The rules of the queue in which a core that never stalls keeps its results."""

from fanin.sim.formal.solver import UndecidedError, check_time, decide
from fanin.sim.formal.streams import Study
from fanin.sim.formal.trace import Trace
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Word, constant

_NAMES = (
    "room",
    "valid",
    "entry",
    "advance",
    "head",
    "tail",
    "fetched",
    "fetched_item",
    "held",
    "item",
)

#: The wires that a machine must show.
WIRES = rf"(.*\.)?queue\.({'|'.join(_NAMES)})"


class QueueStudy:
    """Its contents are the item that is held, the one that is fetched, and those in the RAM."""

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
        """From three rules, each of which holds in any state.

        It grows by at most an entry a cycle. Once it has no ``room``, only so many can still come.
        And it has room only if, two cycles earlier, it had space for them all.
        """
        graph, (delay, late) = self._graph, self._still_to_come()
        most = len(self._ram.contents) - 1 - (delay + 3 + late)
        trace = self._study.trace(self._study.start())
        before, after = (self._waiting(trace, cycle) for cycle in (0, 1))
        grown = graph.less(graph.add(before, self._at(trace, 0, "valid")), after)
        crowded = graph.less(constant(most, len(before)), before)
        broken = [
            graph.both(self._full(trace, 0) ^ 1, grown),
            graph.both(self._at(trace, 2, "room")[0], crowded),
        ]
        if most < 0 or decide(graph, graph.any(broken), self._study.deadline):
            raise UndecidedError(f"The queue does not keep space for {delay + late} in flight")

    def _still_to_come(self) -> tuple[int, bool]:
        """The cycles from ``room`` to an entry, and whether a slow command may add one late.

        That one comes as long after the command ends, and without room no other can begin.
        """
        study, graph = self._study, self._graph
        trace = study.trace(study.start(), resets=True, forgets=True)
        trace.set(0, self._wires["room"], [FALSE])
        was_idle, is_idle = (self._idle(trace, cycle) for cycle in (0, 1))
        stays_idle = not decide(graph, graph.both(was_idle, is_idle ^ 1), study.deadline)
        for delay in range(len(self._ram.contents)):
            check_time(study.deadline)
            [enters] = self._at(trace, delay, "valid")
            if not decide(graph, enters, study.deadline):
                return delay, False
            unexplained = graph.both(enters, graph.either(was_idle, is_idle ^ 1))
            if stays_idle and not decide(graph, unexplained, study.deadline):
                return delay, True
        raise UndecidedError("An entry may reach the queue although it has had no room")

    def _idle(self, trace: Trace, cycle: int) -> Bit:
        """Whether the input would be ready, were there room."""
        machine, ready = self._study.machine, self._study.sink.ready
        state = [2 * n for n in machine.graph.cone([ready]) if 2 * n in machine.registers]
        supposed = self._study.trace(self._study.start())
        supposed.set(0, state, trace.word(cycle, state))
        supposed.set(0, self._wires["room"], [TRUE])
        return supposed.at(0, ready)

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
        """A reset empties it. A cycle adds the entry at its back, and gives out its front."""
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
        rules = [graph.equal(count, new_count)]
        # Bit by bit, each of which is a small question.
        for before, after in zip(entry, new_entry, strict=True):
            rules.append(graph.both(graph.less(place, count), graph.xor(before, after)) ^ 1)
        valid, ready = trace.word(0, [source.valid, source.ready])
        if source.valid == self._wires["held"][0]:
            rules.append(graph.equal([leaves], [graph.both(valid, ready)]))
            shown, item = trace.word(0, source.beat), self._at(trace, 0, "item")
            rules.append(graph.equal(shown, [*item, *[FALSE] * (len(shown) - len(item))]))
        else:
            # A register stands between the queue and the port, and computes as well.
            stalled = graph.both(valid, ready ^ 1)
            rules.append(graph.equal([graph.both(leaves, stalled)], [FALSE]))
            rules.append(graph.equal([trace.at(1, source.valid)], [graph.either(leaves, stalled)]))
        broken = [left, *(graph.either(self._full(trace, 0), rule) ^ 1 for rule in rules)]
        # Sums have small diagrams only if bits of equal weight stand together.
        numbers = zip(place, self._at(trace, 0, "head"), self._at(trace, 0, "tail"), strict=False)
        order = [bit >> 1 for bits in numbers for bit in bits] + [place[-1] >> 1]
        if any(decide(graph, bit, study.deadline, order) for bit in broken):
            raise UndecidedError(
                "The queue fails induction: from some state it loses or adds a beat"
            )
