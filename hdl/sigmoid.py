"""The table that stands for a sigmoid."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory

from fanin.errors import InputError
from fanin.golden.arrays import Integers
from fanin.hdl.fixed import Formula, Word, lookup
from fanin.hdl.pipeline import delayed
from fanin.hdl.verilog import Block

MOST_TABLE_BITS = 16
MOST_ADDRESS_BITS = 14


@dataclass(frozen=True)
class SigmoidTable(Block):
    """``1 / (1 + exp(−z))`` as ``(code + ½) / 2**bits``, from the address ``⌊z · 2**fraction⌋``.

    The code is that of the middle of the address's cell. So the result is within half a code of
    the sigmoid of a value that is within half a cell of z. An address may be of any width: the
    table ends where its codes stop changing. Only z ≥ 0 is stored, since inverting an address
    inverts its code. ``tanh(z)`` is the same code, read from ``2z`` and as a share of −1 to 1.
    """

    bits: int
    fraction: int

    #: Cycles from an address to its code, in :meth:`read`.
    latency: ClassVar[int] = 3

    def __post_init__(self) -> None:
        if not 2 <= self.bits <= MOST_TABLE_BITS:
            raise InputError(f"A sigmoid has 2 to {MOST_TABLE_BITS} bits, not {self.bits}")
        if not (0 <= self.fraction < MOST_ADDRESS_BITS and self.address_bits <= MOST_ADDRESS_BITS):
            raise InputError(
                f"A sigmoid table has at most {1 << MOST_ADDRESS_BITS:,} entries, and at least one "
                f"for each unit of its sum, which {self.fraction} fraction bits do not give"
            )

    @property
    def address_bits(self) -> int:
        """Of the half that is stored. From this z on, the code is the greatest."""
        last_change = math.log(2**self.bits - 1)
        return math.ceil(math.ldexp(last_change, self.fraction)).bit_length()

    @cached_property
    def half(self) -> Integers:
        """The codes of z ≥ 0, without their top bit."""
        middles = (np.arange(1 << self.address_bits) + 0.5) / 2**self.fraction
        codes = np.floor(2**self.bits / (1 + np.exp(-middles))).astype(np.int64)
        return np.asarray(np.minimum(codes, (1 << self.bits) - 1) - (1 << self.bits - 1))

    def codes(self, addresses: Integers) -> Integers:
        upper = self.half + (1 << self.bits - 1)
        whole = np.concatenate([(1 << self.bits) - 1 - upper[::-1], upper])
        return whole.take(addresses + len(upper), mode="clip")

    def _index(self, address: Any) -> Any:
        magnitude = address[:-1] ^ address[-1].replicate(len(address) - 1)
        beyond = magnitude[self.address_bits :].any()
        return Mux(beyond, (1 << self.address_bits) - 1, magnitude[: self.address_bits])

    def _code(self, entry: Any, negative: Any) -> Any:
        return Cat(entry, 1) ^ negative.replicate(self.bits)

    def build(self, m: Module, bits: Value) -> Any:
        """The code of a two's-complement address, in logic with no register."""
        index = Word(0, 0, len(self.half) - 1)
        found = lookup([index], self.half.tolist(), 0).at(0)
        formula = Formula({"index": index}, {"entry": found})
        entry = Signal(self.bits - 1)
        m.d.comb += entry.eq(formula.build(m, {"index": self._index(bits)})["entry"])
        return self._code(entry, bits[-1])

    def read(self, m: Module, address: Value) -> Signal:
        """The same from a RAM, :attr:`latency` cycles later."""
        rom = memory.Memory(shape=self.bits - 1, depth=len(self.half), init=self.half.tolist())
        m.submodules += rom
        port, code = rom.read_port(), Signal(self.bits, reset_less=True)
        m.d.comb += port.addr.eq(delayed(m, self._index(address), 1))
        m.d.sync += code.eq(self._code(port.data, delayed(m, address[-1], 2)))
        return code
