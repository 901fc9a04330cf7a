"""A machine as a list of multiplexers on numbered slots."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.sim.gates.graph import FALSE, Bit, Word
from fanin.sim.gates.machine import Access, Machine, Memory

Indices = NDArray[np.uint32]


class Program(NamedTuple):
    """An operand is twice its slot, plus 1 to invert it. Slot 0 is always 0."""

    #: Rows of a slot to write, a slot that selects, and the operands for 1 and for 0.
    steps: Indices
    #: Steps from here on move the registers, after the outputs have been seen.
    edge: int
    #: Rows of: steps before it, the memory's first bit, address bits, width, and first operand.
    reads: NDArray[np.int64]
    writes: NDArray[np.int64]
    #: For each of those in turn: its address, its data, and a write's enables.
    operands: Indices
    #: Words whose values are noted in lane 0, as rows of: first mark, width, and first operand.
    watched: NDArray[np.int64]


class Compiler:
    """Orders the nodes depth first, and reuses a slot once it has been read for the last time.

    So most steps find their operands in the nearest cache. Every variable, and every bit that is
    ``kept`` or ``watched``, has a slot of its own.
    """

    def __init__(self, machine: Machine, kept: Iterable[Bit], watched: Sequence[Word] = ()) -> None:
        self._nodes = machine.graph.nodes
        self._reads = {
            bit >> 1: (memory, port)
            for memory in machine.memories
            for port in memory.reads
            for bit in port.data
        }
        writes = [(memory, port) for memory in machine.memories for port in memory.writes]
        ports = [port for _, port in (*self._reads.values(), *writes)]
        roots = [*machine.registers.values(), *kept, *(bit for word in watched for bit in word)]
        roots += [bit for port in {id(p): p for p in ports}.values() for bit in _bits(port)]
        order = self._order(roots)
        self._slots = {0: 0}
        for node in [bit >> 1 for bit in (*machine.registers, *machine.switches)] + order:
            if not self._nodes[node]:
                self._slots.setdefault(node, len(self._slots))
        #: The variables have the first slots.
        self.variables = self.size = len(self._slots)

        sizes = np.cumsum([0, *(memory.contents.size for memory in machine.memories)]).tolist()
        #: Where each memory's contents begin.
        self.starts = dict(zip(machine.memories, sizes, strict=False))
        self._operands: list[int] = []
        steps, reads = self._steps(order, {bit >> 1 for bit in roots})
        edge = len(steps)
        # A register that feeds another directly goes by way of a spare slot.
        moves = []
        for register, after in machine.registers.items():
            operand = self.operand(after)
            if after & ~1 in machine.registers:
                steps.append((self.size, 0, FALSE, operand))
                operand, self.size = 2 * self.size, self.size + 1
            moves.append((self.slot(register), 0, FALSE, operand))
        marks = np.cumsum([0, *(1 << len(word) for word in watched)]).tolist()
        #: Where each watched word's marks begin, and then their number.
        self.marks: list[int] = marks
        written = [self._access(0, *write) for write in writes]
        noted = [
            (at, len(word), self._list(word)) for at, word in zip(marks, watched, strict=False)
        ]
        self.program = Program(
            np.array(steps + moves, np.uint32).reshape(-1, 4),
            edge,
            np.array(reads, np.int64).reshape(-1, 5),
            np.array(written, np.int64).reshape(-1, 5),
            np.array(self._operands, np.uint32),
            np.array(noted, np.int64).reshape(-1, 3),
        )

    def slot(self, bit: Bit) -> int:
        return self._slots[bit >> 1]

    def operand(self, bit: Bit) -> int:
        return 2 * self._slots[bit >> 1] | bit & 1

    def uses(self, bit: Bit) -> bool:
        return bit >> 1 in self._slots

    def _order(self, roots: list[Bit]) -> list[int]:
        done: dict[int, None] = {}
        opened, waiting = set[int](), [bit >> 1 for bit in reversed(roots)]
        while waiting:
            node = waiting[-1]
            if node not in done:
                needs = self._reads[node][1].address if node in self._reads else self._nodes[node]
                if missing := [bit >> 1 for bit in needs if bit >> 1 not in done]:
                    if node in opened:
                        raise InputError("A memory's address depends on what it reads")
                    opened.add(node)
                    waiting += missing
                    continue
                done[node] = None
            waiting.pop()
        return list(done)

    def _steps(
        self, order: list[int], kept: set[int]
    ) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
        slots, nodes = self._slots, self._nodes
        readers = Counter(bit >> 1 for node in order for bit in nodes[node])
        steps: list[tuple[int, ...]] = []
        reads: dict[int, tuple[int, ...]] = {}
        free: list[int] = []
        for node in order:
            if node in self._reads and id(port := self._reads[node][1]) not in reads:
                reads[id(port)] = self._access(len(steps), *self._reads[node])
            if not nodes[node]:
                continue
            select, if_true, if_false = (2 * slots[bit >> 1] | bit & 1 for bit in nodes[node])
            for bit in nodes[node]:
                source = bit >> 1
                readers[source] -= 1
                if not readers[source] and nodes[source] and source not in kept:
                    free.append(slots[source])
            if not free:
                free.append(self.size)
                self.size += 1
            slots[node] = free.pop()
            branches = (if_false, if_true) if select & 1 else (if_true, if_false)
            steps.append((slots[node], select >> 1, *branches))
        return steps, list(reads.values())

    def _access(self, before: int, memory: Memory, port: Access) -> tuple[int, ...]:
        return (
            before,
            self.starts[memory],
            len(port.address),
            len(port.data),
            self._list(_bits(port)),
        )

    def _list(self, bits: Word) -> int:
        self._operands += map(self.operand, bits)
        return len(self._operands) - len(bits)


def _bits(port: Access) -> list[Bit]:
    return [*port.address, *port.data, *port.enables]
