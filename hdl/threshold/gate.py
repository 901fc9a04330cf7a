"""The design of kind ``gate``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Const, Mux
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.threshold.comparison import MAX_BITS, MAX_FAN_IN
from fanin.golden.threshold.network import Gate, ThresholdNetwork
from fanin.golden.threshold.numbers import number_type
from fanin.hdl.beats import Field, Stream
from fanin.hdl.design import Ports
from fanin.hdl.threshold.design import ThresholdDesign
from fanin.hdl.threshold.gates import balanced_sum

#: The most bits that the adders may take in: the inputs times the bits of the largest weight.
MAX_ADDER_BITS = 2**15

_WALKS = 64
_MOST_DIRECTED = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class GateDesign(ThresholdDesign):
    """``fires`` if the weighted sum of the bits ``x0``, ``x1``, … reaches ``threshold``."""

    kind: ClassVar[str] = "gate"
    statement: ClassVar[str] = "it fires just when the weighted sum reaches the threshold"

    weights: tuple[int, ...]
    threshold: int

    def __post_init__(self) -> None:
        if not 1 <= len(self.weights) <= MAX_FAN_IN:
            raise InputError(f"A gate has 1 to {MAX_FAN_IN:,} weights, not {len(self.weights):,}")
        bits = max(weight.bit_length() for weight in self.weights)
        if max(bits, self.threshold.bit_length()) > MAX_BITS:
            raise InputError(f"A weight or a threshold has at most {MAX_BITS:,} bits")
        if bits * len(self.weights) > MAX_ADDER_BITS:
            raise InputError(
                f"A gate of {len(self.weights):,} inputs may have weights of "
                f"{MAX_ADDER_BITS // len(self.weights)} bits, not {bits}"
            )
        super().__post_init__()

    @cached_property
    def network(self) -> ThresholdNetwork:
        count = len(self.weights)
        gate = Gate(tuple(range(count)), self.weights, self.threshold)
        return ThresholdNetwork(count, (gate,), (count,))

    @cached_property
    def ports(self) -> Ports:
        inputs = Stream.of(Field(f"x{index}", 1) for index in range(len(self.weights)))
        return Ports(inputs, Stream.of([Field("fires", 1)]))

    @property
    def summary(self) -> str:
        cost = self.network.cost
        bits = cost.largest_weight.bit_length()
        return f"a threshold gate of {cost.connections:,} inputs, with {bits}-bit weights"

    def plainly(self, beat: Any) -> Any:
        terms = [Mux(beat[at], Const(weight), 0) for at, weight in enumerate(self.weights)]
        return balanced_sum(terms) >= self.threshold

    @cached_property
    def _weights(self) -> NDArray[Any]:
        return np.array(self.weights, number_type(self.network.cost.area.bit_length()))

    def decide(self, codes: NDArray[Any]) -> NDArray[Any]:
        fires: NDArray[Any] = (codes @ self._weights >= self.threshold)[:, None]
        return fires

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Each row has its own chance that an input helps the sum, so the sums spread widely."""
        helps = rng.random((count, len(self.weights)), np.float32) < rng.random((count, 1))
        return (helps ^ (self._weights < 0)).astype(np.int64)

    def directed(self, rng: np.random.Generator) -> tuple[str, NDArray[Any]]:
        """Sums as close under the threshold as a greedy search gets, and each one flip away."""
        count, sizes = len(self.weights), abs(self._weights)
        walks = int(np.clip(_MOST_DIRECTED // count**2, 2, _WALKS))
        helps = np.zeros((walks, count), bool)
        room = np.full(walks, self.threshold - 1 - sum(min(w, 0) for w in self.weights), object)
        for chance in (0.5, 1):
            for at in np.argsort(-sizes):
                fits = ~helps[:, at] & (room >= sizes[at]) & (rng.random(walks) < chance)
                helps[fits, at] = True
                room[fits] -= int(sizes[at])
        rows = helps[:, None] ^ np.eye(count + 1, count, dtype=bool) ^ (self._weights < 0)
        return "around the threshold", rows.reshape(-1, count).astype(np.int64)
