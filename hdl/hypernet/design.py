"""The design of kind ``hypernet``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from fanin.errors import InputError, counted
from fanin.golden.hypernet.network import HyperNet
from fanin.golden.hypernet.size import MAX_SITES, SITE_BITS, value_bits
from fanin.golden.options import check_whole
from fanin.golden.quantiser import Quantiser
from fanin.hdl.beats import Field
from fanin.hdl.bounded import BoundedDesign
from fanin.hdl.classifier import labels_of
from fanin.hdl.design import Label
from fanin.hdl.hypernet.core import HyperNetCore
from fanin.hdl.hypernet.fixed import GUARD_BITS, FixedHyperNet
from fanin.hdl.hypernet.schedule import Schedule


@dataclass(frozen=True, eq=False)
class HyperNetDesign(BoundedDesign):
    """The golden ``network``, with sites of ``site_bits`` and a z of ``value_bits`` of fraction."""

    kind: ClassVar[str] = "hypernet"
    advice: ClassVar[str] = (
        "Train with a smaller --tuple-size, --weight-bits, --hidden or --subunits."
    )

    network: HyperNet
    quantisers: tuple[Quantiser, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...]
    site_bits: int
    value_bits: int
    scores_out: bool = False

    @classmethod
    def lower(cls, estimator: Any, features: Sequence[str]) -> Self:
        bits = estimator.weight_bits_
        parts = estimator.quantisers_, tuple(features), labels_of(estimator)
        return cls(estimator.network_, *parts, bits, value_bits(bits))

    def __post_init__(self) -> None:
        network = self.network
        if not len(network.low) == len(self.features) == len(self.quantisers):
            raise InputError("A design needs a name and a quantiser for each feature")
        if not 2 <= network.output.units == len(self.labels):
            raise InputError(f"{network.output.units} scores cannot have {len(self.labels)} labels")
        check_whole("site_bits", self.site_bits, *SITE_BITS)
        check_whole("value_bits", self.value_bits, *map(value_bits, SITE_BITS))
        cubes = sum(layer.units * layer.subunits for layer in (network.hidden, network.output))
        check_whole("The number of sites", cubes << self.fixed.tuple_size, 1, MAX_SITES)
        self.fixed.worst_error  # noqa: B018

    @cached_property
    def fixed(self) -> FixedHyperNet:
        return FixedHyperNet(self.network, self.quantisers, self.site_bits, self.value_bits)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.fixed)

    def component(self) -> HyperNetCore:
        return HyperNetCore(self, self._schedule)

    @property
    def latency(self) -> int:
        return self._schedule.latency

    @property
    def interval(self) -> int:
        return self.latency + 1

    @property
    def one_at_a_time(self) -> bool:
        return True

    @property
    def memories(self) -> Sequence[tuple[int, int]]:
        return list(self._schedule.shapes.values())

    @property
    def _score_field(self) -> Field:
        layer = self.fixed.output
        scale = math.ldexp(1, -layer.fraction - GUARD_BITS)
        return Field("score", layer.sum_bits, -math.ldexp(scale, layer.sum_bits - 1), scale)

    @cached_property
    def used_bits(self) -> tuple[int, ...]:
        fields = zip(self.ports.input.fields, self.fixed.shifts.tolist(), strict=True)
        return tuple(bit for f, up in fields for bit in range(f.lsb + max(-up, 0), f.span.stop))

    @property
    def summary(self) -> str:
        hidden, output = (
            f"{counted(layer.units, 'unit')} of {layer.subunits:,} × {layer.tuple_size} inputs"
            for layer in (self.network.hidden, self.network.output)
        )
        return (
            f"{counted(len(self._columns), 'feature')} → {hidden} → {output}; "
            f"{self.network.sites.size:,} sites of {self.site_bits} bits on "
            f"{counted(self.fixed.tuple_size, 'interpolator')}; "
            f"within {self.fixed.worst_error:.3g} at worst"
        )
