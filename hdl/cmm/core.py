"""The core of a matrix memory: lines, banks of block RAM, sums, L-max and a queue."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from fanin.hdl.circuit import Circuit
from fanin.hdl.cmm.banks import BANK, Access, Sweep, Winners, sums
from fanin.hdl.cmm.sequencer import LineSequencer
from fanin.hdl.compressor import count_ones
from fanin.hdl.core import Core
from fanin.hdl.pipeline import Plan, delayed, unstalled
from fanin.hdl.queue import Queue
from fanin.hdl.ram.nodes import LEVEL, RamNodes, Rule
from fanin.hdl.verilog import keep_cell

if TYPE_CHECKING:
    from fanin.hdl.cmm.design import MatrixDesign

# Cycles from a line's leaving the sequencer until the banks give its word.
_WORD_AT = 1 + RamNodes.latency


def quorum(columns: int, winners: int, lut_inputs: int) -> Plan:
    """Whether at least ``winners`` of ``columns`` bits are 1."""
    circuit = Circuit(input_bits=columns, lut_inputs=lut_inputs)
    circuit.begin("quorum")
    count = count_ones(circuit, circuit.inputs)
    # From the lowest bit up, which is the order in which the count's bits are ready.
    enough = circuit.function([], lambda x: [1])
    for first in range(0, len(count), lut_inputs - 1):
        digit = count[first : first + lut_inputs - 1]
        wanted, addresses = (winners >> first) % (1 << len(digit)), np.arange(2 << len(digit))
        enough = circuit.lookup([enough, *digit], addresses > 2 * wanted)
    return Plan(circuit, [enough], {})


class MatrixCore(Core):
    """One reply for each command, in order. Nothing behind the sequencer stalls.

    A cue's rows are added up, one a cycle. While the next cue's are, L-max tries one threshold a
    cycle, from the number of lines down to 1, and keeps the first that enough columns reach.
    """

    def __init__(self, design: MatrixDesign) -> None:
        super().__init__(design)
        self._design = design

    @staticmethod
    def in_flight(design: MatrixDesign) -> int:
        """Cycles from taking a command until its reply is at the queue."""
        return 1 + _WORD_AT + 2 * design.interval + design.quorum.latency + 3

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        lines, in_flight = design.interval, self.in_flight(design)
        m.submodules.sequencer = start = LineSequencer(design.ports.input)
        wiring.connect(m, wiring.flipped(self.i), start.i)
        words = self._matrix(m, platform, start)

        begins = delayed(m, start.starts, _WORD_AT - 1)
        ends = delayed(m, begins, lines)
        compares = delayed(m, start.recalls, _WORD_AT + lines)
        threshold = Signal(design.sum_bits, reset_less=True)
        m.d.sync += threshold.eq(Mux(ends, lines, threshold - 1))
        sweep = Sweep(begins, ends, compares, threshold)
        banks = [sums(m, platform, LEVEL + 2, k, word, sweep) for k, word in enumerate(words)]
        reached, held = zip(*banks, strict=True)
        summed = delayed(m, start.replies, _WORD_AT + lines + 1, reset_less=False)
        m.d.comb += [
            self.probes["sums"].payload.eq(Cat(*held)),
            self.probes["sums"].valid.eq(summed & delayed(m, compares, 1)),
        ]

        reply = self._l_max(m, platform, reached, delayed(m, ends, 3), delayed(m, threshold, 2))
        m.submodules.queue = queue = Queue(width=len(reply), in_flight=in_flight)
        m.d.comb += [
            queue.entry.eq(reply),
            queue.valid.eq(delayed(m, summed, in_flight - _WORD_AT - lines - 2, reset_less=False)),
            start.room.eq(queue.room),
            queue.advance.eq(self.o.ready | ~queue.held),
            self.o.valid.eq(queue.held),
            self.o.payload.eq(queue.item),
        ]
        return m

    def _matrix(self, m: Module, platform: Any, start: LineSequencer) -> Sequence[Any]:
        """Each bank's part of the row that a line selects."""
        design = self._design
        m.submodules.nodes = nodes = RamNodes(
            tables=design.packed_tables(), rule=Rule(BANK), operand_bits=BANK
        )
        shared = Cat(start.starts, start.stores, start.address, start.write, start.blank)
        for k, field in enumerate(design.code_fields):
            ports = Cat(nodes.operand[k], nodes.address[k], nodes.write[k], nodes.blank[k])
            access, code = Signal(len(ports), name=f"access{k}"), self.i.payload[field.span]
            keep_cell(m, platform, "access", 0, Access(), Cat(code, shared), access)
            m.d.comb += ports.eq(access)
        return list(nodes.word)

    def _l_max(
        self, m: Module, platform: Any, reached: Sequence[Any], opens: Any, threshold: Any
    ) -> Any:
        """The code and its level, from the columns that ``reached`` each ``threshold`` in turn."""
        plan = self._design.quorum
        columns = Signal(BANK * len(reached))
        m.d.comb += columns.eq(Cat(*reached))
        enough, _ = unstalled(m, platform, plan, columns, LEVEL + 3)
        opens, threshold = (delayed(m, each, plan.latency) for each in (opens, threshold))
        settled, level = Signal(reset_less=True), Signal(len(threshold), reset_less=True)
        takes = Signal()
        m.d.comb += takes.eq(opens | ~settled)
        with m.If(takes):
            m.d.sync += [settled.eq(enough), level.eq(Mux(enough, threshold, 0))]
        code = [Signal(BANK, name=f"winners{k}") for k in range(len(reached))]
        for bits, won in zip(reached, code, strict=True):
            keep_cell(
                m, platform, "winners", 2 * LEVEL, Winners(plan.latency), Cat(bits, takes), won
            )
        return Cat(*code, delayed(m, level, 1))
