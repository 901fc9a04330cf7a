"""From the shapes that a user gives to the fields that a reference sees as one array."""

import enum
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, cast

from amaranth.hdl import Shape, ShapeCastable
from amaranth.lib import data

from fanin.errors import InputError
from fanin.hdl.beats import Field

#: float64 holds every whole number of this many bits.
FLOAT_BITS = 53


def is_scaled(field: Field) -> bool:
    return (field.offset, field.scale) != (0, 1)


@dataclass(frozen=True)
class Column:
    """Like fields at bits ``places``, which make an array of ``shape`` in each beat.

    ``choices`` are the only codes to send, if the bits could hold others.
    """

    field: Field
    places: tuple[int, ...] = (0,)
    shape: tuple[int, ...] = ()
    choices: Sequence[int] | None = None

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def end(self) -> int:
        return max(self.places) + self.field.width

    @property
    def codes(self) -> range:
        """All that its bits can hold."""
        low = -(1 << self.field.width - 1) if self.field.signed else 0
        return range(low, low + (1 << self.field.width))

    @property
    def legal(self) -> Sequence[int]:
        """The codes that may be sent, in rising order."""
        return self.codes if self.choices is None else self.choices

    @property
    def count(self) -> int:
        """How many codes are legal. ``len`` refuses a range of 2**63."""
        return self.legal.index(self.legal[-1]) + 1

    @property
    def fields(self) -> list[Field]:
        names = [self.name]
        for length in self.shape:
            names = [f"{name}[{index}]" for name in names for index in range(length)]
        pairs = zip(names, self.places, strict=True)
        return [replace(self.field, name=name, lsb=lsb) for name, lsb in pairs]

    def moved(self, bits: int) -> Self:
        return replace(self, places=tuple(place + bits for place in self.places))


def members(description: Any) -> Mapping[str, Any] | None:
    """The shapes by name, if ``description`` is a mapping or a list of fields."""
    if isinstance(description, Field):
        return {description.name: description}
    if isinstance(description, list | tuple) and all(isinstance(f, Field) for f in description):
        named = {field.name: field for field in description}
        if len(named) < len(description):
            raise InputError(f"Fields need different names, not {[f.name for f in description]}")
        return named
    return description if isinstance(description, Mapping) else None


def columns(name: str, shape: Any, prefix: str = "") -> Iterator[Column]:
    """The columns of ``shape``, from bit 0. Those of a struct are named ``prefix`` + member."""
    if isinstance(shape, Field):
        yield Column(_checked(replace(shape, name=name, lsb=0)))
        return
    try:
        plain = Shape.cast(int(shape) if isinstance(shape, Integral) else shape)
    except TypeError:
        raise InputError(
            f"The field {name!r} must be a width, a range, an Amaranth shape or a Field, "
            f"not {shape!r}"
        ) from None
    layout = shape
    while isinstance(layout, ShapeCastable) and not isinstance(layout, data.Layout):
        layout = layout.as_shape()
    if not plain.width:
        return
    if isinstance(layout, data.ArrayLayout):
        step = plain.width // layout.length
        for each in columns(name, layout.elem_shape, prefix):
            places = tuple(p + step * index for index in range(layout.length) for p in each.places)
            yield replace(each, places=places, shape=(layout.length, *each.shape))
    elif isinstance(layout, data.StructLayout):
        for key, member in layout:
            inner = columns(f"{prefix}{key}", member.shape, f"{prefix}{key}.")
            yield from (each.moved(member.offset) for each in inner)
    else:
        yield Column(Field(name, plain.width, signed=plain.signed), choices=_choices(shape))


def _choices(shape: Any) -> Sequence[int] | None:
    if isinstance(shape, range):
        return shape if shape.step > 0 else shape[::-1]
    if isinstance(shape, enum.EnumMeta) and not issubclass(shape, enum.Flag):
        return sorted(member.value for member in cast(Iterable[enum.Enum], shape)) or None
    return None


def _checked(field: Field) -> Field:
    if not (isinstance(field.width, Integral) and field.width >= 1):
        raise InputError(f"The field {field.name!r} needs at least 1 bit, not {field.width!r}")
    if not (0 < field.scale < math.inf and math.isfinite(field.offset)):
        raise InputError(
            f"The field {field.name!r} needs a positive scale and a finite offset, not "
            f"{field.scale} and {field.offset}"
        )
    if is_scaled(field) and field.width > FLOAT_BITS:
        raise InputError(
            f"The field {field.name!r} has a scale or an offset, so it must fit the {FLOAT_BITS} "
            f"bits of a float64, and has {field.width}"
        )
    return replace(field, width=int(field.width))
