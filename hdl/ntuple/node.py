"""The one-bit RAM node, with its table fixed when the core is built."""

from collections.abc import Sequence

from fanin.errors import InputError
from fanin.hdl.circuit import Circuit
from fanin.hdl.pipeline import Pipeline, Plan


class RamNode(Pipeline):
    """``table[address]``, one cycle later. Inside a larger circuit, use ``Circuit.lookup``."""

    def __init__(self, *, table: Sequence[bool]) -> None:
        tuple_size = len(table).bit_length() - 1
        if tuple_size < 1 or len(table) != 1 << tuple_size:
            raise InputError(f"RamNode needs 2, 4, 8, … table entries, not {len(table)}")
        circuit = Circuit(input_bits=tuple_size, lut_inputs=max(tuple_size, 4))
        super().__init__(
            Plan(circuit, [circuit.lookup(circuit.inputs, table)], {}),
            input_shape=tuple_size,
            output_shape=1,
        )
