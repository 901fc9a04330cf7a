"""Logic for words that hold a counter for each class or cluster."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat

from fanin.golden.ram.room import Tables
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.compressor import weighted_sum


def carries(carry: Any, count: Any) -> Any:
    """The bits that flip when ``carry`` is added to ``count``."""
    return Cat(*(carry & count[:place].all() for place in range(len(count))))


def counted_up(count: Any, given: Any) -> Any:
    """Their sum, which stops at the top. Unless ``count`` is 0, ``given`` must be 0 or 1."""
    return count ^ carries(given[0] & ~count.all(), count) | Cat(0, given[1:])


def words_circuit(tables: Tables, lut_inputs: int) -> tuple[Circuit, list[Sequence[Net]]]:
    """A circuit whose inputs are a word from each node, and those words."""
    width = tables.word_bits
    circuit = Circuit(input_bits=tables.nodes * width, lut_inputs=lut_inputs)
    starts = range(0, len(circuit.inputs), width)
    return circuit, [circuit.inputs[lsb : lsb + width] for lsb in starts]


def sum_of(circuit: Circuit, counters: Sequence[Sequence[Net]]) -> list[Net]:
    terms = [(bit, 1 << place) for counter in counters for place, bit in enumerate(counter)]
    return weighted_sum(circuit, terms, sum(weight for _, weight in terms))
