"""How many units and sites a HyperNet has, and whether there is room for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fanin.errors import FitError, counted
from fanin.golden.ram.room import BlockRam, Room

#: 16 MiB of float64, which a model file holds with its wiring.
MAX_SITES = 2**21
MAX_HIDDEN = 1024
SITE_BITS = 6, 20

_USUAL_HIDDEN = 32, 24, 16, 12, 8
_USUAL_INPUTS = 32


def value_bits(site_bits: int) -> int:
    """The fraction bits of a subunit's input. With more, the sigmoid would outgrow the sites."""
    return min(site_bits - 2, 12)


@dataclass(frozen=True)
class Size:
    """With ``subunits`` of None, a hidden unit has enough to read 32 features, or all of them."""

    features: int
    classes: int
    hidden: int
    subunits: int | None
    tuple_size: int
    site_bits: int

    @property
    def layers(self) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
        """Each layer's units, their subunits, and the inputs of those."""
        first, second = min(self.tuple_size, self.features), min(self.tuple_size, self.hidden)
        subunits = self.subunits or -(-min(self.features, _USUAL_INPUTS) // first)
        return (self.hidden, subunits, first), (self.classes, -(-self.hidden // second), second)

    @property
    def cubes(self) -> tuple[int, int]:
        """The subunits of both layers, and the inputs of the larger sort, as a core has them."""
        return sum(units * each for units, each, _ in self.layers), max(n for *_, n in self.layers)

    @property
    def sites(self) -> int:
        count, inputs = self.cubes
        return count << inputs

    @property
    def memories(self) -> list[tuple[int, int]]:
        """The words and the bits of a core's sites, wiring, values and, at its largest, sigmoid."""
        (count, inputs), bits = self.cubes, value_bits(self.site_bits)
        values = min(self.features, math.prod(self.layers[0])) + self.hidden
        return [
            (self.sites // 2, 2 * self.site_bits),
            (count * inputs, (values - 1).bit_length()),
            (values, bits + 1),
            (1 << bits - 1, bits - 2),
        ]

    def suited(self, ram: Sequence[Room]) -> Size:
        """With as many hidden units as is usual, or fewer if the first device then holds them."""
        trials = [replace(self, hidden=hidden) for hidden in _USUAL_HIDDEN]
        return next((trial for trial in trials if not trial._shortage(ram[:1])), trials[0])

    def require(self, ram: Sequence[Room]) -> None:
        """Raise if memory cannot hold the sites, or none of the places in ``ram`` can."""
        if shortage := self._shortage(ram):
            smaller = (replace(self, tuple_size=n) for n in range(self.cubes[1] - 1, 0, -1))
            ways = [f"--tuple-size {s.tuple_size}, or " for s in smaller if not s._shortage(ram)]
            count, inputs = self.cubes
            raise FitError(
                f"{counted(count, 'subunit')} of {inputs} inputs have {self.sites:,} sites. "
                f"{shortage}. Give {''.join(ways[:1])}a smaller --hidden or --subunits."
            )

    def _shortage(self, ram: Sequence[Room]) -> str | None:
        if self.sites > MAX_SITES:
            return (
                f"They would take {self.sites >> 17:,} MiB, and the limit is {MAX_SITES:,} sites "
                f"in {MAX_SITES >> 17} MiB"
            )
        devices = [place for place in ram if isinstance(place, BlockRam)]
        fits = any(device.needed(self.memories) <= device.blocks for device in devices)
        if fits or not ram or len(devices) < len(ram):
            return None
        largest = max(devices, key=lambda device: device.bits)
        return (
            f"Their core needs {sum(map(math.prod, self.memories)):,} bits in "
            f"{largest.needed(self.memories):,} block RAMs, and the {largest.device} has "
            f"{largest.bits:,} bits in {largest.blocks}"
        )
