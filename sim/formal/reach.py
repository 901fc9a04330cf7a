"""That something never happens, by an invariant which is built backward from it.

A state that would lead to it is cut down to a few bits whose values no simulation has shown
together. That those never meet is then assumed, and must be proved in turn for the next cycle.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping

from fanin.sim.formal.solver import Solver, UndecidedError, Witness
from fanin.sim.formal.trace import Trace
from fanin.sim.gates.graph import FALSE, Bit
from fanin.sim.gates.machine import Access, Memory

#: Registers, or bits of any one word in a memory, each plain or inverted, that are all 1.
Cube = tuple[Bit, ...]

_QUESTIONS = 1500
_MOST_DEPTH = 150
_MOST_SUBSETS = 20_000
_TRIES = 3


class Reach:
    """``trace`` starts from any state and forgets its memories.

    ``samples`` has, for each register and each bit that is read, its values in simulation as the
    bits of one number. They only guide the search.
    """

    def __init__(self, trace: Trace, samples: Mapping[Bit, int]) -> None:
        self._trace, self._graph, self._machine = trace, trace.graph, trace.machine
        self._solver = Solver(trace.graph)
        every = max(samples.values(), default=0).bit_length()
        self._samples = {
            **samples,
            **{bit ^ 1: seen ^ (1 << every) - 1 for bit, seen in samples.items()},
        }
        self._state = {trace.at(0, bit) >> 1: bit for bit in samples}
        self._assumed: list[Bit] = []
        self._failed = set[Cube]()
        self._questions = 0

    def never(self, bit: Bit) -> bool:
        """Whether ``bit``, of the trace's cycle 0, is proved 0 in every cycle of every run."""
        if bit == FALSE:
            return True
        self._questions, self._assumed = _QUESTIONS, []
        with contextlib.suppress(UndecidedError):
            if self._exclude(bit, 0):
                for invariant in self._assumed:
                    self._solver.assume(invariant)
                return True
        return False

    def _exclude(self, bit: Bit, depth: int) -> bool:
        while True:
            self._questions -= 1
            if self._questions < 0 or depth > _MOST_DEPTH:
                raise UndecidedError
            found = self._solver.find(bit, *self._assumed)
            if found is None:
                return True
            cubes = itertools.islice(self._unseen(self._causes(bit, found)), _TRIES)
            if not any(self._block(cube, depth) for cube in cubes):
                return False

    def _block(self, cube: Cube, depth: int) -> bool:
        graph, trace, kept = self._graph, self._trace, len(self._assumed)
        memory = self._memory(cube[0])
        if memory is None:
            initially = all((bit & ~1 in self._machine.ones) != bit & 1 for bit in cube)
            arises = graph.all(trace.word(1, cube))
        else:
            places = [trace.reads[bit >> 1][2] for bit in cube]
            initially = (memory.contents[:, places] != [bit & 1 for bit in cube]).all(axis=1).any()
            arises = graph.any(self._written(port, places, cube) for port in memory.writes)
        self._assumed.append(graph.all(trace.word(0, cube)) ^ 1)
        if not initially and self._exclude(arises, depth + 1):
            return True
        del self._assumed[kept:]
        self._failed.add(cube)
        return False

    def _written(self, port: Access, places: list[int], cube: Cube) -> Bit:
        """Whether a write may leave a word in ``cube``. One of only some of its bits always may."""
        graph, trace = self._graph, self._trace
        enables = trace.word(0, [port.enables[at] for at in places])
        data = trace.word(
            0, [port.data[at] ^ bit & 1 for at, bit in zip(places, cube, strict=True)]
        )
        return graph.mux(graph.all(enables), graph.all(data), graph.any(enables))

    def _memory(self, bit: Bit) -> Memory | None:
        return self._trace.reads[bit >> 1][0] if bit >> 1 in self._trace.reads else None

    def _causes(self, bit: Bit, found: Witness) -> list[Bit]:
        """Bits of the state that, with the inputs as they are, settle ``bit``."""

        def value(bit: Bit) -> int:
            return (bit >> 1 in found.ones) ^ bit & 1

        nodes, needed, waiting = self._graph.nodes, set[int](), [bit >> 1]
        while waiting:
            if (node := waiting.pop()) not in needed:
                needed.add(node)
                if nodes[node]:
                    select, *branches = nodes[node]
                    taken, other = branches if value(select) else branches[::-1]
                    waiting += [taken >> 1] if other == value(taken) else [taken >> 1, select >> 1]
        return sorted(self._state[n] ^ value(2 * n) ^ 1 for n in needed if n in self._state)

    def _unseen(self, causes: list[Bit]) -> Iterator[Cube]:
        """The least subsets that no sample shows, smallest first."""
        seen: list[tuple[Cube, int]] = [((), -1)]
        while 0 < len(seen) * len(causes) < 4 * _MOST_SUBSETS:
            smaller, seen = seen, []
            for cube, shown in smaller:
                for bit in causes:
                    if cube and (bit <= cube[-1] or self._memory(bit) is not self._memory(cube[0])):
                        continue
                    if together := shown & self._samples[bit]:
                        seen += [((*cube, bit), together)] * (together != shown)
                    elif (*cube, bit) not in self._failed:
                        yield (*cube, bit)
