"""The logic that each bank of columns has to itself.

A bank registers every signal that it shares with the others, so that none has to reach more than
one bank's columns in a cycle. Each block is a kept cell, or synthesis would merge those registers.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from fanin.hdl.pipeline import delayed
from fanin.hdl.verilog import Block, keep_cell

#: The columns of a bank, and of a field on a port.
BANK = 32

_DIGIT = 3


@dataclass(frozen=True)
class Access(Block):
    """From a code, two flags and an access, to that access a cycle later and its operand.

    The flags say that a command ``starts`` and that it ``stores``. They come a cycle after the
    code, which is the operand from two cycles after them. Any other command's operand is 0.
    """

    clocked: ClassVar[bool] = True

    def build(self, m: Module, bits: Value) -> Any:
        code, shared = delayed(m, bits[:BANK], 2), delayed(m, bits[BANK:], 1)
        starts, stores, access = shared[0], shared[1], shared[2:]
        operand = Signal(BANK, reset_less=True)
        with m.If(starts):
            m.d.sync += operand.eq(Mux(stores, code, 0))
        return Cat(operand, access)


@dataclass(frozen=True)
class _Digit(Block):
    """Some ``planes`` of the sums. A plane is one bit of every column's sum.

    From the carries into it, ``begins`` and ``ends``, to the planes that it holds and any carries.
    """

    clocked: ClassVar[bool] = True

    planes: int
    lowest: bool
    highest: bool

    def build(self, m: Module, bits: Value) -> Any:
        carry, flags, kept = bits[:BANK], delayed(m, bits[BANK:], 1), []
        for place in range(self.planes):
            running, held = Signal(BANK, reset_less=True), Signal(BANK, reset_less=True)
            first = carry if self.lowest and not place else 0
            m.d.sync += running.eq(Mux(flags[0], first, running ^ carry))
            with m.If(flags[1]):
                m.d.sync += held.eq(running)
            carry = carry & running
            kept.append(held)
        return Cat(*kept) if self.highest else Cat(*kept, carry)


@dataclass(frozen=True)
class _AtLeast(Block):
    """A step of comparing the sums with a threshold, from the lowest plane up.

    From the answer so far, the next ``planes`` and those bits of the threshold, to the next answer.
    """

    clocked: ClassVar[bool] = True

    planes: int
    lowest: bool

    def build(self, m: Module, bits: Value) -> Any:
        answer = Const(2**BANK - 1) if self.lowest else bits[:BANK]
        for place, wanted in enumerate(iter(delayed(m, bits[-self.planes :], 1)), 1):
            plane = bits.word_select(place, BANK)
            answer = Mux(wanted, answer & plane, answer | plane)
        return answer


@dataclass(frozen=True)
class _Gated(Block):
    """Columns a cycle later, or 0 unless the flag above them was set a cycle before them."""

    clocked: ClassVar[bool] = True

    def build(self, m: Module, bits: Value) -> Any:
        return delayed(m, Mux(delayed(m, bits[BANK], 1), bits[:BANK], 0), 1)


class Sweep(NamedTuple):
    """What the banks' sums are told, each a cycle early."""

    #: A cue's first word is here.
    begins: Any
    #: Its last word was here in the cycle before.
    ends: Any
    #: The sums that are held are a recall's.
    compares: Any
    threshold: Any


def sums(m: Module, platform: Any, level: int, k: int, word: Any, sweep: Sweep) -> tuple[Any, Any]:
    """Add up bank ``k``'s words, and compare the last cue's sums while adding the next one's.

    Returns the columns that reached the threshold, a cycle later, and the sums that are held.
    No cell has more than four inputs to a bit. Mapped together they take twice the LUTs.
    """

    def cell(name: str, logic: Block, inputs: Sequence[Any], planes: int = 1) -> Any:
        result = Signal(planes * BANK, name=f"{name}_{k}")
        keep_cell(m, platform, "sums", level, logic, Cat(*inputs), result)
        return result

    bits, carry, planes = len(sweep.threshold), word, []
    for first in range(0, bits, _DIGIT):
        digit = _Digit(min(_DIGIT, bits - first), not first, first + _DIGIT >= bits)
        inputs = carry, sweep.begins, sweep.ends
        result = cell(f"digit{first}", digit, inputs, digit.planes + (not digit.highest))
        planes += [result.word_select(place, BANK) for place in range(digit.planes)]
        carry = result[-BANK:]
    answer = Const(0, BANK)
    for first, end in itertools.pairwise([0, *range(2, bits + 1)]):
        step = answer, *planes[first:end], sweep.threshold[first:end]
        answer = cell(f"at_least{first}", _AtLeast(end - first, not first), step)
    held = Signal(bits * BANK, name=f"held{k}")
    m.d.comb += held.eq(Cat(*(plane[column] for column in range(BANK) for plane in planes)))
    return cell("reached", _Gated(), (answer, sweep.compares)), held


@dataclass(frozen=True)
class Winners(Block):
    """From columns and ``takes``, which comes ``wait`` cycles after them, to the last ones taken.

    Those appear two cycles after ``takes``.
    """

    clocked: ClassVar[bool] = True

    wait: int

    def build(self, m: Module, bits: Value) -> Any:
        columns, taken = delayed(m, bits[:BANK], self.wait + 1), Signal(BANK, reset_less=True)
        with m.If(delayed(m, bits[BANK], 1)):
            m.d.sync += taken.eq(columns)
        return taken
