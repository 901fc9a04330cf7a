"""What the parts of a classifier cost, as far as a trainer needs to know."""

from dataclasses import dataclass
from numbers import Integral

from fanin.errors import InputError
from fanin.golden.counters import count_luts
from fanin.golden.ntuple.network import MAX_TUPLE_SIZE
from fanin.golden.options import check_lut_inputs
from fanin.golden.threshold.comparison import comparison, threshold_test


def handshake_luts(classes: int) -> int:
    """What the stall logic of a classifier's core takes."""
    return (classes - 1).bit_length() + 4


@dataclass(frozen=True)
class CostTable:
    """Upper bounds, in LUTs of ``lut_inputs`` inputs. Synthesis has the last word."""

    lut_inputs: int
    tuple_size: int

    def __post_init__(self) -> None:
        if not (isinstance(self.tuple_size, Integral) and 2 <= self.tuple_size <= MAX_TUPLE_SIZE):
            raise InputError(f"The tuple size is from 2 to {MAX_TUPLE_SIZE}, not {self.tuple_size}")
        check_lut_inputs(self.lut_inputs)

    def comparison(self, width: int, constant: int) -> int:
        """``code >= constant``, on a field of ``width`` bits."""
        return len(threshold_test(bits=width, constant=constant, fan_in=self.lut_inputs).gates)

    def voting(self, classes: int, nodes: int) -> int:
        """All but the comparisons: ``nodes`` for each class, counts, arg-max and handshake."""
        width = nodes.bit_length()
        count, arg_max = count_luts(nodes, self.lut_inputs), self._arg_max(classes, width)
        # A table that is too wide for one LUT is two halves and a multiplexer.
        node = (2 << max(self.tuple_size - self.lut_inputs, 0)) - 1
        return classes * (nodes * node + count) + arg_max + handshake_luts(classes)

    def _arg_max(self, classes: int, width: int) -> int:
        """A match is a comparison, and a multiplexer for each bit of the winner that is not it."""
        contest = len(comparison(bits=width, fan_in=self.lut_inputs).gates)
        luts, index_bits = -width, 0
        while classes > 1:
            luts += classes // 2 * (contest + width + index_bits)
            classes, index_bits = -(-classes // 2), index_bits + 1
        return luts
