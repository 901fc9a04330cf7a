"""RAM nodes that read a word and write it back changed, once a cycle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError
from fanin.hdl.pipeline import delayed
from fanin.hdl.verilog import Block, keep, keep_cell

#: The next word, from a word and an operand. From a word of 0 it must give the operand.
#: Equal rules must compare equal.
Rule = Callable[[Module, Any, Any], Any]

#: Where a report lists these stages.
LEVEL = 1000


@dataclass(frozen=True)
class _Update(Block):
    """All of a node but its RAM.

    A word is written two cycles after its address is read. So the RAM is out of date for the next
    two addresses, and where one of them is the same it is given the word directly.
    """

    clocked: ClassVar[bool] = True

    rule: Rule
    address_bits: int
    word_bits: int
    operand_bits: int

    @property
    def inputs(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "address": self.address_bits,
                "write": 1,
                "blank": 1,
                "operand": self.operand_bits,
                "stored": self.word_bits,
            }
        )

    @property
    def outputs(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "word": self.word_bits,
                "address": self.address_bits,
                "write": 1,
                "new": self.word_bits,
            }
        )

    def build(self, m: Module, bits: Value) -> Any:
        given, out = self.inputs(bits), self.outputs(Signal(self.outputs.size))
        word, new = Signal(self.word_bits, reset_less=True), Signal(self.word_bits)
        m.d.comb += new.eq(self.rule(m, word, delayed(m, given.operand, 1)))

        address, write, clashes = given.address, given.write, []
        for _ in range(2):
            address, write = delayed(m, address, 1), delayed(m, write, 1)
            clashes.append(write & (address == given.address))
        # Block RAM is slow to give its data, which therefore meets one multiplexer only.
        recent = Mux(delayed(m, clashes[0], 1), new, delayed(m, new, 1))
        current = Mux(delayed(m, clashes[0] | clashes[1], 1), recent, given.stored)
        m.d.sync += word.eq(Mux(delayed(m, given.blank, 1), 0, current))
        m.d.comb += [out.word.eq(word), out.address.eq(address), out.write.eq(write)]
        m.d.comb += out.new.eq(new)
        return out


class RamNodes(wiring.Component):
    """A block RAM for each of ``tables``, which are their first contents.

    In one cycle, give node ``k`` its ``address``, ``write`` and ``blank``, and in the next its
    ``operand``. In the cycle after that, ``word`` is what the entry held, or 0 if it was blanked.
    With ``write``, the entry becomes ``rule(word, operand)``. Every cycle can start a new access,
    which sees all the writes before it. Nothing here heeds a reset.
    """

    address: Any
    write: Any
    blank: Any
    operand: Any
    word: Any

    latency = 2

    def __init__(
        self, *, tables: Sequence[Sequence[int]], word_bits: int, operand_bits: int, rule: Rule
    ) -> None:
        address_bits = len(tables[0]).bit_length() - 1
        if address_bits < 1 or any(len(table) != 1 << address_bits for table in tables):
            raise InputError("RamNodes needs tables of one depth, which is 2, 4, 8, …")
        self._tables = tables
        self._update = _Update(rule, address_bits, word_bits, operand_bits)
        widths = {"address": address_bits, "write": 1, "blank": 1, "operand": operand_bits}
        members = {name: In(width) for name, width in widths.items()} | {"word": Out(word_bits)}
        super().__init__({name: member.array(len(tables)) for name, member in members.items()})

    def elaborate(self, platform: Any) -> Module:
        m, rams, update = Module(), Module(), self._update
        keep(m, f"tables_{LEVEL}", rams)
        for k, table in enumerate(self._tables):
            # What a RAM gives while its address is being written is never used.
            rams.submodules[f"ram{k}"] = ram = memory.Memory(
                shape=update.word_bits,
                depth=len(table),
                init=table,
                attrs={"ram_style": "block", "no_rw_check": 1},
            )
            write, read = ram.write_port(), ram.read_port()
            given = update.inputs(Signal(update.inputs.size, name=f"to_node{k}"))
            bits = Signal(update.outputs.size, name=f"node{k}")
            keep_cell(m, platform, "nodes", LEVEL + 1, update, given.as_value(), bits)
            out = update.outputs(bits)
            m.d.comb += [
                read.addr.eq(self.address[k]),
                given.address.eq(self.address[k]),
                given.write.eq(self.write[k]),
                given.blank.eq(self.blank[k]),
                given.operand.eq(self.operand[k]),
                given.stored.eq(read.data),
                write.addr.eq(out.address),
                write.data.eq(out.new),
                write.en.eq(out.write),
                self.word[k].eq(out.word),
            ]
        return m
