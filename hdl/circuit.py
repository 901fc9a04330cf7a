"""A combinational network of one-bit cells, mostly lookup tables, simplified as it is built.

Blocks describe themselves here, one table for each LUT of the device. Synthesis is later told to
keep that structure, so constants must be folded and twins merged beforehand.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth.hdl import Const
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError

#: A one-bit signal of a circuit.
Net = int
ZERO: Net = 0
ONE: Net = 1

MAX_TABLE_INPUTS = 12


#: One bit as an Amaranth expression of a cell's inputs. Equal logic must compare equal.
Logic = Callable[[Any], Any]


@dataclass(frozen=True)
class Table:
    """Bit ``a`` of ``entries`` is the output when the inputs, lowest first, spell ``a``."""

    entries: int

    def __call__(self, address: Any) -> Any:
        return Const(self.entries, 1 << len(address)).bit_select(address, 1)


@dataclass(frozen=True)
class Cell:
    inputs: tuple[Net, ...]
    logic: Logic

    @property
    def inverts(self) -> bool:
        return len(self.inputs) == 1 and self.logic == Table(0b01)


class Circuit:
    """Lookup tables in named stages. ``lut_inputs`` is the size that blocks should aim for."""

    def __init__(self, *, input_bits: int, lut_inputs: int = 4) -> None:
        if not 3 <= lut_inputs <= MAX_TABLE_INPUTS:
            raise InputError(f"A LUT has 3 to {MAX_TABLE_INPUTS} inputs, not {lut_inputs}")
        self.lut_inputs = lut_inputs
        self.inputs: Sequence[Net] = range(2, 2 + input_bits)
        self.cells: dict[Net, Cell] = {}
        self.stages: dict[str, list[Net]] = {}
        self._stage = "logic"
        self._known: dict[Cell, Net] = {}

    def begin(self, stage: str) -> None:
        """Put the cells that follow in ``stage``, which is the present one or a new one."""
        self._stage = stage
        self.stages.setdefault(stage, [])

    def lookup(self, inputs: Sequence[Net], table: ArrayLike) -> Net:
        """The net that is ``table[address]``, where ``inputs`` are the address, lowest first."""
        inputs, entries = self._simplify(inputs, np.asarray(table, dtype=bool))
        if not inputs:
            return ONE if entries[0] else ZERO
        if len(inputs) == 1 and entries[1]:
            return inputs[0]
        packed = np.packbits(entries, bitorder="little").tobytes()
        return self.cell(inputs, Table(int.from_bytes(packed, "little")))

    def cell(self, inputs: Sequence[Net], logic: Logic) -> Net:
        """The net that is ``logic`` of ``inputs``, which is left to synthesis to map."""
        cell = Cell(tuple(inputs), logic)
        if cell not in self._known:
            net = self._known[cell] = 2 + len(self.inputs) + len(self.cells)
            self.cells[net] = cell
            self.stages.setdefault(self._stage, []).append(net)
        return self._known[cell]

    def function(
        self, inputs: Sequence[Net], rule: Callable[[NDArray[np.int64]], ArrayLike]
    ) -> Net:
        """The net that ``rule`` describes. It is given each input's value at every address."""
        return self.lookup(inputs, rule(address_bits(len(inputs))))

    def reduce(self, operation: np.ufunc, nets: Sequence[Net], leave: int = 1) -> list[Net]:
        """A tree of AND, OR or XOR over ``nets``, stopped where ``leave`` nets are left."""
        nets = [net for net in nets if net != operation.identity & 1]
        while len(nets) > leave:
            size = min(self.lut_inputs, len(nets) - leave + 1)
            nets = [*nets[size:], self.function(nets[:size], operation.reduce)]
        return nets or [operation.identity & 1]

    def equals(self, nets: Sequence[Net], value: int) -> Net:
        """Whether ``nets``, lowest first, spell ``value``."""
        groups = [
            self.lookup(group, np.arange(size) == (value >> first) % size)
            for first in range(0, len(nets), self.lut_inputs)
            for group in [nets[first : first + self.lut_inputs]]
            for size in [1 << len(group)]
        ]
        return self.reduce(np.bitwise_and, groups)[0]

    def support(self, outputs: Iterable[Net]) -> set[Net]:
        """``outputs``, and every net that they depend on."""
        live = set(outputs)
        for net in reversed(self.cells):
            if net in live:
                live.update(self.cells[net].inputs)
        return live

    def luts(self, outputs: Iterable[Net]) -> int:
        """How many cells ``outputs`` take. A table that reads an inverter would absorb it."""
        cells = (self.cells[net] for net in self.support(outputs) if net in self.cells)
        return sum(not cell.inverts for cell in cells)

    def _simplify(
        self, inputs: Sequence[Net], table: NDArray[np.bool_]
    ) -> tuple[list[Net], NDArray[np.bool_]]:
        """The same function of distinct, ordered inputs, none constant, inverted or idle."""
        inverted = [net in self.cells and self.cells[net].inverts for net in inputs]
        sources = [
            self.cells[n].inputs[0] if i else n for n, i in zip(inputs, inverted, strict=True)
        ]
        nets = sorted(set(sources) - {ZERO, ONE})
        values = dict(zip(nets, address_bits(len(nets)), strict=True))
        address = np.zeros(1 << len(nets), np.int64)
        for position, (net, invert) in enumerate(zip(sources, inverted, strict=True)):
            address |= (values.get(net, net) ^ invert) << position
        table = table[address]
        for position in reversed(range(len(nets))):
            low, high = table.reshape(-1, 2, 1 << position).swapaxes(0, 1)
            if low.tobytes() == high.tobytes():
                table = low.ravel()
                del nets[position]
        return nets, table


@functools.cache
def address_bits(inputs: int) -> NDArray[np.int64]:
    """Row ``k`` is the value of input ``k`` at each address of a table."""
    if inputs > MAX_TABLE_INPUTS:
        raise InputError(f"A table has at most {MAX_TABLE_INPUTS} inputs, not {inputs}")
    return np.arange(1 << inputs) >> np.arange(inputs)[:, None] & 1


def constant(value: int, width: int) -> list[Net]:
    return [ONE if value >> bit & 1 else ZERO for bit in range(width)]
