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
from fanin.sim.gates.machine import Access

#: Registers, or bits of any one word in a memory, each plain or inverted, that are all 1.
Cube = tuple[Bit, ...]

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
        self._every = (1 << max(samples.values(), default=0).bit_length()) - 1
        self._samples = {**samples, **{b ^ 1: seen ^ self._every for b, seen in samples.items()}}
        self._state = {trace.at(0, bit) >> 1: bit for bit in samples}
        self._proved, self._failed = set[Cube](), set[Cube]()
        self._relies: dict[Cube, list[Cube]] = {}
        self._solver, self._assumed = Solver(trace.graph), dict[Cube, Bit]()
        #: How many more times the solver may be asked.
        self.questions = 0

    def never(self, bit: Bit) -> bool:
        """Whether ``bit``, of the trace's cycle 0, is proved 0 in every cycle of every run."""
        if bit == FALSE or self._shown(bit):
            return bit == FALSE
        # A new solver holds only what this question needs, and so answers far sooner.
        self._solver, self._assumed = Solver(self._graph), {}
        with contextlib.suppress(UndecidedError):
            return self._exclude(bit, 0)
        return False

    def _shown(self, bit: Bit) -> bool:
        """Whether some sample makes it 1, with every other variable 0."""
        nodes, values = self._graph.nodes, dict[int, int]()
        for node in self._graph.cone([bit]):
            if nodes[node]:
                select, high, low = (values[b >> 1] ^ self._every * (b & 1) for b in nodes[node])
                values[node] = low ^ select & (high ^ low)
            else:
                values[node] = self._samples[self._state[node]] if node in self._state else 0
        return values[bit >> 1] != self._every * (bit & 1)

    def _exclude(self, bit: Bit, depth: int) -> bool:
        while True:
            self.questions -= 1
            if self.questions < 0 or depth > _MOST_DEPTH:
                raise UndecidedError
            found = self._solver.find(bit, *self._assumed.values())
            if found is None:
                return True
            causes = self._causes(bit, found)
            known = [cube for cube in self._proved if set(causes).issuperset(cube)]
            cubes = known or itertools.islice(self._unseen(causes), _TRIES)
            if not any(self._block(cube, depth) for cube in cubes):
                return False

    def _block(self, cube: Cube, depth: int) -> bool:
        graph, trace, kept = self._graph, self._trace, dict(self._assumed)
        self._assumed[cube] = graph.all(trace.word(0, cube)) ^ 1
        if cube in self._proved:
            return True
        if self._port(cube[0]) is None:
            initially = all((bit & ~1 in self._machine.ones) != bit & 1 for bit in cube)
            arises = graph.all(trace.word(1, cube))
        else:
            memory = trace.reads[cube[0] >> 1][0]
            places = [trace.reads[bit >> 1][2] for bit in cube]
            initially = (memory.contents[:, places] != [bit & 1 for bit in cube]).all(axis=1).any()
            arises = graph.any(self._written(port, places, cube) for port in memory.writes)
        if not initially and not self._shown(arises) and self._exclude(arises, depth + 1):
            relied = () if arises == FALSE else self._assumed.items()
            self._settle(cube, [other for other, bit in relied if self._solver.needed(bit)])
            return True
        self._assumed = kept
        self._failed.add(cube)
        return False

    def _settle(self, cube: Cube, relies_on: list[Cube]) -> None:
        """Cubes that rely only on each other are proved, whatever becomes of the question."""
        self._relies[cube] = relies_on
        group, waiting = set[Cube](), [cube]
        while waiting:
            if (each := waiting.pop()) not in group and each not in self._proved:
                if each not in self._relies:
                    return
                group.add(each)
                waiting += self._relies[each]
        self._proved |= group

    def _written(self, port: Access, places: list[int], cube: Cube) -> Bit:
        """Whether a write may leave a word in ``cube``. One of only some of its bits always may."""
        graph, trace = self._graph, self._trace
        enables = trace.word(0, [port.enables[at] for at in places])
        data = trace.word(
            0, [port.data[at] ^ bit & 1 for at, bit in zip(places, cube, strict=True)]
        )
        return graph.mux(graph.all(enables), graph.all(data), graph.any(enables))

    def _port(self, bit: Bit) -> Access | None:
        """The port that reads ``bit``. The bits of a cube must all come from one, or from none."""
        return self._trace.reads[bit >> 1][1] if bit >> 1 in self._trace.reads else None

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
                    if cube and (bit <= cube[-1] or self._port(bit) is not self._port(cube[0])):
                        continue
                    if together := shown & self._samples[bit]:
                        seen += [((*cube, bit), together)] * (together != shown)
                    elif (*cube, bit) not in self._failed:
                        yield (*cube, bit)
