"""The design of kind ``comparator``."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.hdl import Const, Shape
from numpy.typing import NDArray

from fanin.errors import InputError, choose
from fanin.golden.threshold import formulas
from fanin.golden.threshold.comparison import BASELINES, BOUNDED, comparison, logarithmic_fan_in
from fanin.golden.threshold.network import ThresholdNetwork
from fanin.golden.threshold.numbers import first_differences, near, random_numbers
from fanin.hdl.beats import Field, Stream
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.design import Ports
from fanin.hdl.threshold.design import ThresholdDesign

_DIRECTED_BASES = 6


@dataclass(frozen=True)
class _Greater:
    """``a > b`` as a designer would write it."""

    bits: int
    signed: bool
    constant: int | None

    def operands(self, bits: Any) -> tuple[Any, Any]:
        a, b = bits[: self.bits], bits[self.bits : 2 * self.bits]
        if self.constant is not None:
            b = Const(self.constant, Shape(self.bits, self.signed))
        return (a.as_signed(), b.as_signed()) if self.signed else (a, b)

    def __call__(self, bits: Any) -> Any:
        a, b = self.operands(bits)
        return a > b


class _Borrow(_Greater):
    """The sign of ``b - a``. Yosys may spend LUTs on equality for ``>``, and spends none here."""

    def __call__(self, bits: Any) -> Any:
        a, b = self.operands(bits)
        return (b - a)[self.bits]


OPERATOR, BORROW = "operator", "borrow"
#: Circuits that are left to the synthesiser. Their golden model is the one wide gate.
SYNTHESISED = {OPERATOR: _Greater, BORROW: _Borrow}
CIRCUITS = (*BOUNDED, *BASELINES, *SYNTHESISED)


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparatorDesign(ThresholdDesign):
    """``greater`` is ``a > b``. With a ``constant``, that takes the place of the field ``b``.

    ``fan_in`` is None for a baseline, which sets its own.
    """

    kind: ClassVar[str] = "comparator"
    statement: ClassVar[str] = "the output is a > b"

    bits: int
    fan_in: int | None = None
    circuit: str = "tree"
    signed: bool = False
    constant: int | None = None

    def __post_init__(self) -> None:
        choose("circuit", self.circuit, dict.fromkeys(CIRCUITS))
        if self.circuit in SYNTHESISED and (self.form != "auto" or self.fan_in is not None):
            raise InputError(f"The circuit {self.circuit!r} has no gates, so no form or fan-in")
        super().__post_init__()

    @cached_property
    def network(self) -> ThresholdNetwork:
        return comparison(
            bits=self.bits,
            fan_in=self.fan_in,
            circuit="wide" if self.circuit in SYNTHESISED else self.circuit,
            signed=self.signed,
            constant=self.constant,
        )

    @property
    def estimate(self) -> formulas.Estimate | None:
        fan_in = logarithmic_fan_in(self.bits) if self.circuit == "log" else self.fan_in
        if fan_in is None or fan_in > formulas.MAX_FAN_IN:
            return None
        return formulas.smooth(self.bits, fan_in)

    @property
    def theory(self) -> formulas.Theory | None:
        return None if self.circuit in SYNTHESISED else super().theory

    @cached_property
    def ports(self) -> Ports:
        names = "ab" if self.constant is None else "a"
        operands = Stream.of(Field(name, self.bits, signed=self.signed) for name in names)
        return Ports(operands, Stream.of([Field("greater", 1)]))

    @property
    def summary(self) -> str:
        against = "b" if self.constant is None else "a constant"
        what = f"a > {against} on {self.bits:,} {'' if self.signed else 'un'}signed bits"
        if self.circuit in SYNTHESISED:
            return f"{what}, by the synthesiser's {self.circuit}"
        bound = "" if self.fan_in is None else f" of fan-in {self.fan_in}"
        return f"{what}; {self.circuit} circuit{bound}: {self.gates_summary}"

    def build(self, circuit: Circuit, inputs: Sequence[Net]) -> list[Net]:
        if self.circuit not in SYNTHESISED:
            return super().build(circuit, inputs)
        return [
            circuit.cell(inputs, SYNTHESISED[self.circuit](self.bits, self.signed, self.constant))
        ]

    def plainly(self, beat: Any) -> Any:
        return _Greater(self.bits, self.signed, self.constant)(beat)

    def decide(self, codes: NDArray[Any]) -> NDArray[Any]:
        return codes[:, :1] > (codes[:, 1:] if self.constant is None else self.constant)

    def random_values(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        b = self._others(rng, count)
        return self._rows(near(rng, b, self.bits), b)

    def directed(self, rng: np.random.Generator) -> tuple[str, NDArray[Any]]:
        b = self._others(rng, _DIRECTED_BASES)
        if self.constant is None:
            # With each number's complement, every bit differs first in both directions.
            b[0] = 0
            b[1::2] = b[::2] ^ (1 << self.bits) - 1
        a = np.column_stack([b, first_differences(rng, b, self.bits)])
        return "first differences", self._rows(a.ravel(), np.repeat(b, a.shape[1]))

    def _others(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        """Values of b, counted from the least that it can be."""
        b = random_numbers(rng, self.bits, count)
        return b if self.constant is None else np.full_like(b, self.constant - self._range[0])

    def _rows(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
        rows: NDArray[Any] = np.column_stack([a, b][: len(self.features)]) + self._range[0]
        return rows
