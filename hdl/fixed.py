"""Fixed-point arithmetic that works out its own word lengths and its own error.

A formula is built once from :class:`Word`s. It can then be evaluated on NumPy integers, or become
logic with registers at any depth. Each word knows the range of its codes, so nothing can overflow,
and a bound on how far its value can be from that of the same formula in real numbers.
"""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data

from fanin.errors import InputError
from fanin.hdl.verilog import keep

_MOST_BITS = 60


@dataclass(frozen=True, eq=False)
class Word:
    """Codes from ``low`` to ``high``, each worth 2^−``fraction``, and right to within ``error``.

    ``rule`` makes the codes from those of ``operands``, in NumPy or in Amaranth. An input has none.
    """

    fraction: int
    low: int
    high: int
    error: float = 0.0
    operands: tuple[Word, ...] = ()
    rule: Callable[..., Any] | None = None
    #: Levels of logic: 1, or 0 for mere wiring.
    cost: int = 1

    def __post_init__(self) -> None:
        if max(-self.low, self.high) >> _MOST_BITS:
            raise InputError(f"These parameters would need words of over {_MOST_BITS} bits")

    @property
    def shape(self) -> Shape:
        shape = Shape.cast(range(self.low, self.high + 1))
        return Shape(max(shape.width, 1), shape.signed)

    @property
    def largest(self) -> float:
        """The greatest magnitude of its value."""
        return math.ldexp(max(-self.low, self.high), -self.fraction)

    def shifted(self, places: int) -> Word:
        """Times 2^``places``."""
        error = math.ldexp(self.error, places)
        return Word(self.fraction - places, self.low, self.high, error, (self,), _same, 0)

    def at(self, fraction: int) -> Word:
        """With that many fraction bits, rounding down if there were more."""
        drop = self.fraction - fraction

        def move(code: Any) -> Any:
            return code >> drop if drop > 0 else code << -drop

        error = self.error + max(2.0**-fraction - 2.0**-self.fraction, 0)
        return Word(fraction, move(self.low), move(self.high), error, (self,), move, 0)

    def within(self, fraction: int) -> Word:
        """With at most that many fraction bits."""
        return self.at(fraction) if self.fraction > fraction else self

    def __add__(self, other: Word) -> Word:
        if other is ZERO or self is ZERO:
            return self if other is ZERO else other
        fine, coarse = sorted((self, other), key=lambda word: -word.fraction)
        skip = fine.fraction - coarse.fraction
        low, high = fine.low + (coarse.low << skip), fine.high + (coarse.high << skip)

        def add(a: Any, b: Any) -> Any:
            # The bits under the coarser word's lowest pass the adder by.
            return ((a >> skip) + b) << skip | a & (1 << skip) - 1 if skip else a + b

        return Word(fine.fraction, low, high, self.error + other.error, (fine, coarse), add)

    def __sub__(self, other: Word) -> Word:
        if other is ZERO:
            return self
        a, b = _aligned(self, other)
        bounds = a.low - b.high, a.high - b.low
        return Word(a.fraction, *bounds, a.error + b.error, (a, b), lambda a, b: a - b)

    def __mul__(self, other: Word) -> Word:
        """A row for each bit of the narrower word. No multiplier block is needed or inferred."""
        if self is ZERO or other is ZERO:
            return ZERO
        wide, narrow = sorted((self, other), key=lambda word: -word.shape.width)
        exact = replace(wide.shifted(0), error=0.0)
        rows = [
            exact.only_if(narrow.bit(place)).shifted(place - narrow.fraction)
            for place in range(narrow.shape.width)
        ]
        product = total(rows[:-1]) - rows[-1] if narrow.shape.signed else total(rows)
        ends = [a * b for a in (wide.low, wide.high) for b in (narrow.low, narrow.high)]
        error = wide.largest * narrow.error + (narrow.largest + narrow.error) * wide.error
        return replace(
            product.at(wide.fraction + narrow.fraction), low=min(ends), high=max(ends), error=error
        )

    def times(self, constant: float, bits: int) -> Word:
        """Times ``constant`` rounded to ``bits`` significant bits, by shifts and adders."""
        if not constant or self is ZERO:
            return ZERO
        fraction = bits - math.frexp(constant)[1]
        code = round(math.ldexp(constant, fraction))
        exact, terms = replace(self.shifted(0), error=0.0), signed_digits(code)
        plus, minus = ([exact.shifted(p - fraction) for p, d in terms if d == s] for s in (1, -1))
        product, rounded = total(plus) - total(minus), math.ldexp(code, -fraction)
        unit = code >> terms[0][0]
        ends = sorted((self.low * unit, self.high * unit))
        error = abs(constant) * self.error + abs(constant - rounded) * self.largest
        product = product.at(self.fraction + fraction - terms[0][0])
        return replace(product, low=ends[0], high=ends[1], error=error)

    def bit(self, place: int) -> Word:
        return Word(0, 0, 1, 0.0, (self,), lambda code: code >> place & 1, 0)

    def only_if(self, condition: Word) -> Word:
        """This word where the bit ``condition`` is 1, and elsewhere 0."""
        bounds = min(self.low, 0), max(self.high, 0)
        return Word(self.fraction, *bounds, self.error, (self, condition), lambda a, c: a & -c)

    def above(self, other: Word) -> Word:
        """The bit that says this word is the greater. Its error is that of the difference."""
        difference = other - self
        return Word(0, 0, 1, difference.error, (difference,), lambda code: (code < 0) & 1, 0)


def _same(code: Any) -> Any:
    return code


def _aligned(a: Word, b: Word) -> tuple[Word, Word]:
    fraction = max(a.fraction, b.fraction)
    return a.at(fraction), b.at(fraction)


ZERO = Word(-_MOST_BITS, 0, 0, rule=lambda: 0, cost=0)


def signed_digits(number: int) -> list[tuple[int, int]]:
    """The fewest (place, ±1) whose powers of two add up to ``number``, lowest first."""
    digits, place = [], 0
    while number:
        if number & 1:
            digits.append((place, 1 if number == 3 else 2 - number % 4))
            number -= digits[-1][1]
        number, place = number >> 1, place + 1
    return digits


def total(words: Sequence[Word]) -> Word:
    """A balanced tree of adders."""
    middle = len(words) // 2
    return total(words[:middle]) + total(words[middle:]) if middle else (*words, ZERO)[0]


def lookup(address: Sequence[Word], values: Sequence[float], fraction: int) -> Word:
    """``values[a]`` rounded down, where the words of ``address`` spell ``a``, lowest first.

    It keeps only as many of the ``fraction`` bits as the values need.
    """
    codes = [math.floor(math.ldexp(value, fraction)) for value in values]
    error = max(
        value - math.ldexp(code, -fraction) for value, code in zip(values, codes, strict=True)
    )
    if not any(codes):
        return replace(ZERO, fraction=fraction, error=error) if error else ZERO
    idle = min((code & -code).bit_length() - 1 for code in codes if code)
    codes = [code >> idle for code in codes]
    widths = [word.shape.width for word in address]
    result = Word(fraction - idle, min(codes), max(codes), error, tuple(address))

    def read(*parts: Any) -> Any:
        if isinstance(parts[0], Value):
            index, shape = Cat(*(p[:w] for p, w in zip(parts, widths, strict=True))), result.shape
            planes = (
                sum((c >> b & 1) << a for a, c in enumerate(codes)) for b in range(shape.width)
            )
            bits = Cat(*(Const(plane, 1 << len(index)).bit_select(index, 1) for plane in planes))
            return bits.as_signed() if shape.signed else bits
        return np.array(codes)[sum(part << sum(widths[:at]) for at, part in enumerate(parts))]

    return replace(result, rule=read)


def layout(words: Mapping[str, Word]) -> data.StructLayout:
    """The codes of named words, side by side."""
    return data.StructLayout({name: word.shape for name, word in words.items()})


class Formula:
    """Named ``outputs`` as words of named ``inputs``."""

    def __init__(self, inputs: Mapping[str, Word], outputs: Mapping[str, Word]) -> None:
        self.inputs, self.outputs = inputs, outputs
        #: Every word that is needed, after its operands, with the levels of logic up to it.
        self._levels: dict[Word, int] = dict.fromkeys(inputs.values(), 0)
        self._visit(outputs.values())

    def _visit(self, words: Iterable[Word]) -> None:
        for word in words:
            if word not in self._levels:
                self._visit(word.operands)
                below = max((self._levels[operand] for operand in word.operands), default=0)
                self._levels[word] = below + word.cost

    def evaluate(self, codes: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs' codes, for arrays of the inputs'."""
        values = {word: codes[name] for name, word in self.inputs.items()}
        for word in self._levels:
            if word.rule:
                values[word] = word.rule(*(values[operand] for operand in word.operands))
        return {name: values[word] for name, word in self.outputs.items()}

    def latency(self, depth: int) -> int:
        """Cycles, with a register after every ``depth`` levels and after the last."""
        return max(-(-max(self._levels.values()) // depth), 1)

    def build(
        self,
        m: Module,
        codes: Mapping[str, Any],
        depth: int | None = None,
        *,
        advance: Any = None,
        stage: tuple[str, int] | None = None,
    ) -> dict[str, Any]:
        """Add the logic to ``m``, and return the outputs. With no ``depth`` it has no register.

        Registers wait for ``advance``, if that is given. With a ``stage``, which is a name and a
        first level for a report, no adder shares a kept module with one that it feeds. Otherwise
        Yosys merges them into a tree of full adders, at twice the LUTs of carry chains.
        """
        given = {word: codes[name] for name, word in self.inputs.items()}

        @functools.cache
        def home(place: int, suffix: str = "") -> Module:
            if stage is None:
                return m
            keep(m, f"{stage[0]}_{stage[1] + place}{suffix}", kept := Module())
            return kept

        @functools.cache
        def wired(word: Word, cycle: int, where: Module) -> Any:
            """Mere wiring stands with what uses it, so that its constant bits are seen there."""
            if not word.rule or word.cost:
                return value(word, cycle)
            return made(word, cycle, where)

        def made(word: Word, cycle: int, where: Module) -> Signal:
            assert word.rule
            result = Signal(word.shape, name="word", reset_less=True)
            operands = [wired(part, cycle, where) for part in word.operands]
            where.d.comb += result.eq(word.rule(*operands))
            return result

        @functools.cache
        def value(word: Word, cycle: int) -> Signal:
            level = max(self._levels[word] - 1, 0)
            born = level // depth if depth else 0
            if word.rule and cycle == born:
                return made(word, cycle, home(level % depth if depth else level))
            result = Signal(word.shape, name="word", reset_less=True)
            if cycle == born:
                m.d.comb += result.eq(given[word])
            else:
                earlier = value(word, cycle - 1)
                later = earlier if advance is None else Mux(advance, earlier, result)
                home(cycle % 2, "_registers").d.sync += result.eq(later)
            return result

        last = self.latency(depth) if depth else 0
        return {name: wired(word, last, m) for name, word in self.outputs.items()}
