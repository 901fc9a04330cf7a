"""A combinational network of lookup tables, simplified as it is built.

Blocks describe themselves here, one table for each LUT of the device. Synthesis is later told to
keep that structure, so constants must be folded and twins merged beforehand.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fanin.errors import InputError

#: A one-bit signal of a circuit.
Net = int
ZERO: Net = 0
ONE: Net = 1

MAX_TABLE_INPUTS = 12


@dataclass(frozen=True)
class Lut:
    """Bit ``a`` of ``table`` is the output when the inputs, lowest first, spell ``a``."""

    inputs: tuple[Net, ...]
    table: int


class Circuit:
    """Lookup tables in named stages. ``lut_inputs`` is the size that blocks should aim for."""

    def __init__(self, *, input_bits: int, lut_inputs: int) -> None:
        if not 3 <= lut_inputs <= MAX_TABLE_INPUTS:
            raise InputError(f"A LUT has 3 to {MAX_TABLE_INPUTS} inputs, not {lut_inputs}")
        self.lut_inputs = lut_inputs
        self.inputs: Sequence[Net] = range(2, 2 + input_bits)
        self.luts: dict[Net, Lut] = {}
        self.stages: dict[str, list[Net]] = {}
        self._stage = "logic"
        self._known: dict[Lut, Net] = {}

    def begin(self, stage: str) -> None:
        """Put the tables that follow in a new stage."""
        self._stage = stage
        self.stages[stage] = []

    def lookup(self, inputs: Sequence[Net], table: ArrayLike) -> Net:
        """The net that is ``table[address]``, where ``inputs`` are the address, lowest first."""
        inputs, entries = self._simplify(inputs, np.asarray(table, dtype=bool))
        if not inputs:
            return ONE if entries[0] else ZERO
        if len(inputs) == 1 and entries[1]:
            return inputs[0]
        packed = np.packbits(entries, bitorder="little").tobytes()
        lut = Lut(tuple(inputs), int.from_bytes(packed, "little"))
        if lut not in self._known:
            net = self._known[lut] = 2 + len(self.inputs) + len(self.luts)
            self.luts[net] = lut
            self.stages.setdefault(self._stage, []).append(net)
        return self._known[lut]

    def function(
        self, inputs: Sequence[Net], rule: Callable[[NDArray[np.int64]], ArrayLike]
    ) -> Net:
        """The net that ``rule`` describes. It is given each input's value at every address."""
        return self.lookup(inputs, rule(address_bits(len(inputs))))

    def support(self, outputs: Iterable[Net]) -> set[Net]:
        """``outputs``, and every net that they depend on."""
        live = set(outputs)
        for net in reversed(self.luts):
            if net in live:
                live.update(self.luts[net].inputs)
        return live

    def _simplify(
        self, inputs: Sequence[Net], table: NDArray[np.bool_]
    ) -> tuple[list[Net], NDArray[np.bool_]]:
        """The same function of distinct, ordered inputs, none constant, inverted or idle."""
        # The only table of one input that survives simplification is an inverter.
        inverted = [net in self.luts and len(self.luts[net].inputs) == 1 for net in inputs]
        sources = [
            self.luts[n].inputs[0] if i else n for n, i in zip(inputs, inverted, strict=True)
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
