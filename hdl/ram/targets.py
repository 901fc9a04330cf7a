"""What the two regression designs share: a real target on a grid of powers of two."""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.quantiser import Quantiser, quantise
from fanin.hdl.beats import Field
from fanin.hdl.ram.design import RamDesign

# Further from zero, float64's own rounding would come near a code.
_MOST_CODE = 2**36


def check_target_bits(bits: int) -> None:
    if not 2 <= bits <= 24:
        raise InputError(f"A target has 2 to 24 bits, not {bits}")


def target_grid(low: float, high: float, bits: int) -> tuple[float, float]:
    """The first and the last of ``2 ** bits`` multiples of a power of two, around this range."""
    span = high - low or abs(high) or 1.0
    if span < 1e-250:
        raise InputError(f"The targets span {span:g}, too little for hardware. Scale them up.")
    scale = 2.0 ** math.ceil(math.log2(span / (2**bits - 2)))
    first = round((low + high) / 2 / scale - (2**bits - 1) / 2)
    if abs(first) > _MOST_CODE:
        raise InputError(
            f"The targets run from {low!r} to {high!r}, which is too narrow a range for numbers "
            "so large. Subtract a constant from them."
        )
    return first * scale, (first + 2**bits - 1) * scale


def number_field(name: str, low: int, high: int, scale: float) -> Field:
    """Codes from ``low`` to ``high``, with no offset, so that the code 0 means 0."""
    width = max(high, -low - 1, 1).bit_length() + (low < 0)
    return Field(name, width, scale=scale, signed=low < 0)


class RegressorDesign(RamDesign):
    """The network's ``low`` and ``high`` are the ends of a grid of ``target_bits``."""

    continuous: ClassVar[bool] = True

    target_bits: int

    def __post_init__(self) -> None:
        check_target_bits(self.target_bits)
        on_grid = math.frexp(self.scale)[0] == 0.5 and self.network.low % self.scale == 0
        if not on_grid or abs(self.first_code) > _MOST_CODE:
            raise InputError("The targets' range must be whole steps of a power of two")
        super().__post_init__()

    @property
    def scale(self) -> float:
        """The step from one target to the next."""
        return float((self.network.high - self.network.low) / (2**self.target_bits - 1))

    @property
    def first_code(self) -> int:
        """The least target, in steps."""
        return round(float(self.network.low) / self.scale)

    @cached_property
    def _quantiser(self) -> Quantiser:
        # Half a step in the offset makes the host's floor round to the nearest.
        return Quantiser(self.target_bits, self.network.low - self.scale / 2, self.scale)

    @property
    def _target(self) -> Field:
        return Field("target", self.target_bits, self._quantiser.offset, self.scale)

    def _target_codes(self, y: NDArray[Any]) -> tuple[Integers, int]:
        codes, saturated = quantise(np.array(y, np.float64)[:, None], [0], [self._quantiser])
        return codes[:, 0], saturated

    def random_targets(self, rng: np.random.Generator, count: int) -> Floats:
        """Some lie beyond each end."""
        shares = rng.uniform(-0.1, 1.1, size=count)
        targets: Floats = self.network.low + shares * (self.network.high - self.network.low)
        return targets
