"""A circuit on one clock: a graph, and the flip-flops and memories around it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fanin.hdl.beats import Stream
from fanin.hdl.design import OUTPUT, Ports
from fanin.sim.gates.graph import Bit, Graph, Word


@dataclass(frozen=True)
class Access:
    """A port of a memory. A write has an enable for each bit. A read gives its data at once."""

    address: Word
    data: Word
    enables: Word = ()


@dataclass(frozen=True, eq=False)
class Memory:
    """``contents`` are words × bits, with a word for every address. A later write wins."""

    contents: NDArray[np.uint8]
    reads: list[Access] = field(default_factory=list)
    writes: list[Access] = field(default_factory=list)


@dataclass(frozen=True)
class Channel:
    """The wires of a stream. A probe is always ready."""

    valid: Bit
    ready: Bit
    beat: Word


@dataclass(eq=False)
class Machine:
    """Each variable of ``graph`` is an input, a register, a fault's switch or a bit read."""

    graph: Graph = field(default_factory=Graph)
    #: The top's ports and probes, and any other wires that were asked for.
    wires: dict[str, Word] = field(default_factory=dict)
    #: Each register's next value.
    registers: dict[Bit, Bit] = field(default_factory=dict)
    #: The registers that start at 1.
    ones: set[Bit] = field(default_factory=set)
    memories: list[Memory] = field(default_factory=list)
    #: For each fault that was built in, the variable that turns it on.
    switches: list[Bit] = field(default_factory=list)
    #: The faults that are in a memory's first contents: switch, memory, address and bit.
    flips: list[tuple[Bit, Memory, int, int]] = field(default_factory=list)

    def register(self, initial: int = 0) -> Bit:
        bit = self.graph.variable()
        self.registers[bit] = bit
        if initial:
            self.ones.add(bit)
        return bit

    def memory(self, contents: NDArray[np.uint8]) -> Memory:
        self.memories.append(Memory(contents))
        return self.memories[-1]

    @property
    def reset(self) -> Bit:
        return self.wires["rst"][0]

    def sink(self, ports: Ports) -> Channel:
        return self._port("s_axis", ports.input)

    def watched(self, ports: Ports) -> dict[str, Channel]:
        """The output, and then each probe."""
        return {OUTPUT: self._port("m_axis", ports.output)} | {
            name: Channel(self.wires[f"probe_{name}_valid"][0], 1, self.wires[f"probe_{name}"])
            for name in ports.probes
        }

    def _port(self, prefix: str, stream: Stream) -> Channel:
        beat = [bit for name in stream.signals for bit in self.wires[f"{prefix}_t{name}"]]
        return Channel(self.wires[f"{prefix}_tvalid"][0], self.wires[f"{prefix}_tready"][0], beat)
