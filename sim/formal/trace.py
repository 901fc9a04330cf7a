"""A machine unrolled over cycles, as far as is asked and no further."""

import functools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from fanin.sim.gates.graph import FALSE, Bit, Graph, Word
from fanin.sim.gates.machine import Access, Machine, Memory


class Start:
    """The state in cycle 0, which several traces may share: any at all, or that of power-up."""

    def __init__(self, machine: Machine, graph: Graph, *, free: bool) -> None:
        self.machine, self.graph, self._free = machine, graph, free
        self._registers = defaultdict[Bit, Bit](graph.variable)
        self._seen = defaultdict[tuple[Memory, int], dict[tuple[Bit, ...], Bit]](dict)

    def register(self, bit: Bit) -> Bit:
        return self._registers[bit] if self._free else int(bit in self.machine.ones)

    def stored(self, memory: Memory, address: Word, place: int) -> Bit:
        graph = self.graph
        if not (self._free and memory.writes):
            column = np.packbits(memory.contents[:, place], bitorder="little")
            return graph.table(int.from_bytes(column.tobytes(), "little"), address)
        # All that is known of free contents is that equal addresses give equal words.
        seen = self._seen[memory, place]
        if tuple(address) not in seen:
            bit = graph.variable()
            for other, earlier in seen.items():
                bit = graph.mux(graph.equal(address, other), earlier, bit)
            seen[tuple(address)] = bit
        return seen[tuple(address)]


class Trace:
    """Each of the machine's bits in each cycle, as a bit of the start's graph.

    An input is a new variable in every cycle, unless it is ``held`` or has been :meth:`set`.
    So is what a memory reads, if the trace ``forgets``.
    """

    def __init__(
        self, start: Start, held: Mapping[Bit, Bit] | None = None, *, forgets: bool = False
    ) -> None:
        self._forgets = forgets
        self.start, self.machine, self.graph = start, start.machine, start.graph
        fixed = {0: FALSE} | {bit >> 1: value for bit, value in (held or {}).items()}
        #: For each cycle, the value of each node that has been asked for.
        self.cycles = defaultdict[int, dict[int, Bit]](fixed.copy)

    def set(self, cycle: int, word: Word, values: Word) -> None:
        """Anything that depends on ``word`` in this cycle must not have been asked for yet."""
        pairs = zip(word, values, strict=True)
        self.cycles[cycle].update((bit >> 1, value ^ bit & 1) for bit, value in pairs if bit > 1)

    def word(self, cycle: int, word: Word) -> list[Bit]:
        return [self.at(cycle, bit) for bit in word]

    def at(self, cycle: int, bit: Bit) -> Bit:
        nodes, registers, mux = self.machine.graph.nodes, self.machine.registers, self.graph.mux
        waiting = [(cycle, bit >> 1)]
        while waiting:
            now, node = waiting[-1]
            values = self.cycles[now]
            if node in values:
                waiting.pop()
            elif nodes[node]:
                select, high, low = nodes[node]
                if select >> 1 not in values:
                    waiting.append((now, select >> 1))
                    continue
                select = values[select >> 1] ^ select & 1
                # A branch that is never taken is not unrolled.
                if select < 2:
                    high = low = high if select else low
                if high >> 1 not in values:
                    waiting.append((now, high >> 1))
                elif low >> 1 not in values:
                    waiting.append((now, low >> 1))
                else:
                    values[node] = mux(
                        select, values[high >> 1] ^ high & 1, values[low >> 1] ^ low & 1
                    )
            elif 2 * node not in registers:
                values[node] = (
                    self._read(now, node)
                    if node in self.reads and not self._forgets
                    else self.graph.variable()
                )
            elif not now:
                values[node] = self.start.register(2 * node)
            elif (after := registers[2 * node]) >> 1 in self.cycles[now - 1]:
                values[node] = self.cycles[now - 1][after >> 1] ^ after & 1
            else:
                waiting.append((now - 1, after >> 1))
        return self.cycles[cycle][bit >> 1] ^ bit & 1

    def stored(self, cycle: int, memory: Memory, address: Word, place: int) -> Bit:
        """One bit of the word at ``address``, as the writes before ``cycle`` have left it."""
        graph, bit = self.graph, self.start.stored(memory, address, place)
        for earlier in range(cycle):
            for port in memory.writes:
                hit = self.at(earlier, port.enables[place])
                if hit != FALSE:
                    hit = graph.both(hit, graph.equal(self.word(earlier, port.address), address))
                if hit != FALSE:
                    bit = graph.mux(hit, self.at(earlier, port.data[place]), bit)
        return bit

    @functools.cached_property
    def reads(self) -> dict[int, tuple[Memory, Access, int]]:
        """By node, the memory, the port and the place of each bit that is read."""
        return {
            bit >> 1: (memory, port, place)
            for memory in self.machine.memories
            for port in memory.reads
            for place, bit in enumerate(port.data)
        }

    def _read(self, cycle: int, node: int) -> Bit:
        memory, port, place = self.reads[node]
        return self.stored(cycle, memory, self.word(cycle, port.address), place)
