"""What the parts of a classifier cost, as far as a trainer needs to know."""

from dataclasses import dataclass

from fanin.errors import InputError
from fanin.golden.threshold import comparison


@dataclass(frozen=True)
class CostTable:
    """Upper bounds, in LUTs of ``lut_inputs`` inputs. Synthesis has the last word."""

    lut_inputs: int

    def __post_init__(self) -> None:
        if self.lut_inputs not in (4, 6):
            raise InputError(f"The tuple size is that of a LUT, 4 or 6, not {self.lut_inputs}")

    def comparison(self, width: int, constant: int) -> int:
        """``code >= constant``, on a field of ``width`` bits."""
        if constant == 1 << width - 1:
            return 0
        tree = comparison(bits=width, fan_in=self.lut_inputs, constant=constant - 1, spare_depth=1)
        return len(tree.gates)

    def voting(self, classes: int, nodes: int) -> int:
        """All but the comparisons: ``nodes`` for each class, counts, arg-max and handshake."""
        width = nodes.bit_length()
        if self.lut_inputs == 6:
            count = nodes - (2 if nodes >= 16 else nodes == 1)
        else:
            count = 2 * nodes - min(2 * width - 2, 8) if nodes > 1 else 0
        contest = len(comparison(bits=width, fan_in=self.lut_inputs).gates)
        arg_max = (classes - 1) * contest + (classes - 2) * (width + 1)
        handshake = (classes - 1).bit_length() + 5
        return classes * (nodes + count) + arg_max + handshake
