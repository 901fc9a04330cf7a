"""The design of kind ``function``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Cat, Const
from numpy.typing import NDArray

from fanin.errors import InputError, counted
from fanin.golden.threshold import formulas
from fanin.golden.threshold.intervals import Groups, edges, interval_network
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.numbers import first_differences, near, number_type
from fanin.hdl.beats import Field, Stream
from fanin.hdl.design import Ports
from fanin.hdl.threshold.design import ThresholdDesign


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionDesign(ThresholdDesign):
    """Functions in F_{n,m} of the unsigned field ``x``, each an output of the same name."""

    kind: ClassVar[str] = "function"
    statement: ClassVar[str] = "an output is 1 just where x lies in one of its groups"

    bits: int
    fan_in: int
    functions: tuple[Groups, ...]
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        if not len(self.functions) == len(self.names) == len(set(self.names)):
            raise InputError(f"Each of {len(self.functions)} functions needs a name of its own")
        if "prediction" in self.names[1:]:
            raise InputError("Only the first function may be called 'prediction'")
        super().__post_init__()

    @cached_property
    def network(self) -> ThresholdNetwork:
        return interval_network(bits=self.bits, functions=self.functions, fan_in=self.fan_in)

    @property
    def _groups(self) -> int:
        return sum(map(len, self.functions))

    @property
    def estimate(self) -> formulas.Estimate | None:
        if not self._groups or self.fan_in > formulas.MAX_FAN_IN:
            return None
        return formulas.interval_bounds(self.bits, self._groups, self.fan_in)

    @cached_property
    def ports(self) -> Ports:
        outputs = Stream.of(Field(name, 1) for name in self.names)
        return Ports(Stream.of([Field("x", self.bits)]), outputs)

    @property
    def summary(self) -> str:
        functions, groups = counted(len(self.functions), "function"), counted(self._groups, "group")
        return (
            f"{functions} of {self.bits:,} bits, with {groups} of ones; "
            f"fan-in {self.fan_in}: {self.gates_summary}"
        )

    def plainly(self, beat: Any) -> Any:
        x = beat[: self.bits]
        inside = ([(x >= first) & (x <= last) for first, last in f] for f in self.functions)
        return Cat(*(Cat(Const(0, 1), *groups).any() for groups in inside))

    def decide(self, codes: NDArray[Any]) -> NDArray[Any]:
        """``x`` is in a group if it has passed an odd number of starts and ends."""
        bounds = ([b for first, last in f for b in (first, last + 1)] for f in self.functions)
        passed = [np.array(b, codes.dtype).searchsorted(codes[:, 0], "right") for b in bounds]
        return np.column_stack(passed) & 1

    @cached_property
    def _edges(self) -> NDArray[Any]:
        return np.array(edges(self.bits, self.functions) or [0], number_type(self.bits))

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return near(rng, rng.choice(self._edges, count), self.bits)[:, None]

    def directed(self, rng: np.random.Generator) -> tuple[str, NDArray[Any]]:
        around = first_differences(rng, self._edges, self.bits)
        return "first differences", np.concatenate([self._edges, around.ravel()])[:, None]
