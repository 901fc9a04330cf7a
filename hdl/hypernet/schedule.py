"""What a folded HyperNet keeps in its memories, and the cycle in which it does each thing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fanin.hdl.fixed import Formula, Word
from fanin.hdl.hypernet.fixed import GUARD_BITS, FixedHyperNet

#: Levels of adders between an interpolator's registers.
DEPTH = 2
#: From the turn of a pair of sites to the first interpolator: the wiring, a value, and a register.
FETCH_CYCLES = 3


@dataclass(frozen=True, eq=False)
class Schedule:
    """A pair of sites has its turn in each cycle. Time 0 is the cycle after a sample is taken."""

    fixed: FixedHyperNet

    @cached_property
    def interpolators(self) -> list[Formula]:
        """a + z·(b − a), for each input of a subunit. The first takes sites, and adds the guard."""
        bits, fraction = self.fixed.site_bits, self.fixed.value_bits

        def between(guard: int) -> Word:
            return Word(guard, -1 << bits - 1 + guard, (1 << bits - 1) - 1 << guard)

        formulas, ends = [], between(GUARD_BITS)
        for guard in [0] + [GUARD_BITS] * (self.fixed.tuple_size - 1):
            a, b, z = between(guard), between(guard), Word(fraction, 0, 1 << fraction)
            y = replace(a + ((b - a) * z).at(GUARD_BITS), low=ends.low, high=ends.high)
            formulas.append(Formula({"a": a, "b": b, "z": z}, {"y": y}))
        return formulas

    @property
    def _to_sum(self) -> int:
        """From the turn of a unit's last pair to its sum."""
        return FETCH_CYCLES + sum(formula.latency(DEPTH) for formula in self.interpolators) + 1

    @cached_property
    def turns(self) -> tuple[range, range]:
        """Each layer's times. The second waits for the last hidden value to be stored."""
        fixed = self.fixed
        hidden = range(len(fixed.columns), len(fixed.columns) + fixed.hidden.sites.size // 2)
        start = hidden.stop + self._to_sum + fixed.table.latency
        return hidden, range(start, start + fixed.output.sites.size // 2)

    @property
    def latency(self) -> int:
        return self.turns[1][-1] + self._to_sum + 2

    @cached_property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """The words and the bits of each memory."""
        fixed = self.fixed
        values = len(fixed.columns) + fixed.network.hidden.units
        return {
            "sites": (sum(map(len, self.turns)), 2 * fixed.site_bits),
            "wiring": (sum(each.size for each in fixed.sources), (values - 1).bit_length()),
            "values": (values, fixed.value_bits + 1),
            "sigmoid": (1 << fixed.table.address_bits, fixed.table.bits - 1),
        }

    def contents(self) -> dict[str, list[int]]:
        """Of the sites and the wiring, in the order of their turns."""
        fixed, bits = self.fixed, self.fixed.site_bits
        sites = np.concatenate([fixed.hidden.sites, fixed.output.sites], axis=None) % (1 << bits)
        return {
            "sites": (sites[::2] | sites[1::2] << bits).tolist(),
            "wiring": np.concatenate(fixed.sources, axis=None).tolist(),
        }
