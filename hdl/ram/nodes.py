"""RAM nodes that read a word and write it back changed, once a cycle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError
from fanin.hdl.pipeline import delayed
from fanin.hdl.verilog import Block, keep, keep_cell

#: Where a report lists these stages.
LEVEL = 1000


@dataclass(frozen=True)
class Rule(Block):
    """How a word of ``word_bits`` learns."""

    word_bits: int

    def update(self, m: Module, word: Any, operand: Any) -> Any:
        """The next word. From a word of 0 it must be the operand."""
        return word | operand

    def full(self, word: Any) -> Any:
        """Whether the word stays as it is, whatever :meth:`update` says."""
        return Const(0)

    def build(self, m: Module, bits: Value) -> Any:
        word, operand = bits[: self.word_bits], bits[self.word_bits :]
        return self.update(m, word, operand)[: self.word_bits]


def _select(bits: Any) -> Any:
    middle = len(bits) // 2 + 1
    return Mux(bits[0], bits[1:middle], bits[middle:])


def _alike(bits: Any) -> Any:
    """Whether two bits of one half equal those of the other, for each two: a LUT each."""
    a, b = bits[: len(bits) // 2], bits[len(bits) // 2 :]
    return Cat(*(a[at : at + 2] == b[at : at + 2] for at in range(0, len(a), 2)))


@dataclass(frozen=True)
class _Registers(Block):
    """A node's registers, and its watch for an address that comes again.

    A word is written two cycles after its address is read. So the RAM is out of date for the next
    two addresses, and where one of them is the same it is given the word directly.
    """

    clocked: ClassVar[bool] = True

    rule: Rule
    address_bits: int
    operand_bits: int

    def _layout(self, **more: int) -> data.StructLayout:
        both = {"address": self.address_bits, "write": 1, "operand": self.operand_bits}
        return data.StructLayout(both | more)

    @property
    def inputs(self) -> data.StructLayout:
        word, pairs = self.rule.word_bits, -(-self.address_bits // 2)
        return self._layout(blank=1, current=word, new=word, as_reading=pairs, as_writing=pairs)

    @property
    def outputs(self) -> data.StructLayout:
        word = self.rule.word_bits
        return self._layout(reading=self.address_bits, word=word, last=word, just=1, stale=1)

    def build(self, m: Module, bits: Value) -> Any:
        given, word = self.inputs(bits), Signal(self.rule.word_bits, reset_less=True)
        full = Signal()
        m.d.comb += full.eq(self.rule.full(word))
        reading, will_write = (delayed(m, part, 1) for part in (given.address, given.write))
        writing, writes = delayed(m, reading, 1), delayed(m, will_write, 1) & ~full
        clash = will_write & given.as_reading.all()
        just = delayed(m, clash, 1)
        stale = delayed(m, clash | writes & given.as_writing.all(), 1)
        with m.If(delayed(m, given.blank, 1)):
            m.d.sync += word.eq(0)
        with m.Elif(~(just & full)):
            m.d.sync += word.eq(given.current)
        operand, last = delayed(m, given.operand, 1), delayed(m, given.new, 1)
        return Cat(writing, writes, operand, reading, word, last, just, stale)


class RamNodes(wiring.Component):
    """A block RAM for each of ``tables``, which are their first contents.

    In one cycle, give node ``k`` its ``address``, ``write`` and ``blank``, and in the next its
    ``operand``. In the cycle after that, ``word`` is what the entry held, or 0 if it was blanked.
    With ``write``, the entry is updated by ``rule``. Every cycle can start a new access,
    which sees all the writes before it. Nothing here heeds a reset.
    """

    address: Any
    write: Any
    blank: Any
    operand: Any
    word: Any

    latency = 2

    def __init__(self, *, tables: Sequence[Sequence[int]], rule: Rule, operand_bits: int) -> None:
        address_bits = len(tables[0]).bit_length() - 1
        if address_bits < 1 or any(len(table) != 1 << address_bits for table in tables):
            raise InputError("RamNodes needs tables of one depth, which is 2, 4, 8, …")
        self._tables, self._rule = tables, rule
        self._registers = _Registers(rule, address_bits, operand_bits)
        widths = {"address": address_bits, "write": 1, "blank": 1, "operand": operand_bits}
        members = {name: In(width) for name, width in widths.items()} | {
            "word": Out(rule.word_bits)
        }
        super().__init__({name: member.array(len(tables)) for name, member in members.items()})

    def elaborate(self, platform: Any) -> Module:
        m, rams = Module(), Module()
        keep(m, f"tables_{LEVEL}", rams)
        for k, table in enumerate(self._tables):
            # What a RAM gives while its address is being written is never used.
            rams.submodules[f"ram{k}"] = ram = memory.Memory(
                shape=self._rule.word_bits,
                depth=len(table),
                init=table,
                attrs={"ram_style": "block", "no_rw_check": 1},
            )
            self._node(m, platform, k, ram.read_port(), ram.write_port())
        return m

    def _node(self, m: Module, platform: Any, k: int, read: Any, write: Any) -> None:
        """Each part is a cell of its own. Mapped together they take twice the LUTs."""
        new, recent, current = (
            Signal(self._rule.word_bits, name=f"{name}{k}") for name in ("new", "recent", "current")
        )
        bits = Signal(self._registers.outputs.size, name=f"node{k}")
        held = self._registers.outputs(bits)
        alike = [Signal(-(-len(held.address) // 2), name=f"alike{k}_{age}") for age in (1, 2)]
        given = self.address[k], self.write[k], self.operand[k], self.blank[k], current, new, *alike
        cells: list[tuple[Any, Any, Signal]] = [
            (self._registers, given, bits),
            (_alike, (self.address[k], held.reading), alike[0]),
            (_alike, (self.address[k], held.address), alike[1]),
            (self._rule, (held.word, held.operand), new),
            (_select, (held.just, new, held.last), recent),
            # Block RAM is slow to give its data, which therefore meets one multiplexer only.
            (_select, (held.stale, recent, read.data), current),
        ]
        for logic, inputs, result in cells:
            keep_cell(m, platform, "nodes", LEVEL + 1, logic, Cat(*inputs), result)
        m.d.comb += [
            read.addr.eq(self.address[k]),
            write.addr.eq(held.address),
            write.data.eq(new),
            write.en.eq(held.write),
            self.word[k].eq(held.word),
        ]
