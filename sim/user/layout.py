"""Where a user's fields lie: in the beats of the bench, and so on the pins of one stream."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.hdl.beats import Beats, Field, Stream
from fanin.sim.user.columns import FLOAT_BITS, Column, columns, is_scaled, members
from fanin.sim.user.pinout import SIDE_BANDS, Pins


def meaning(field: Field, codes: Any) -> Any:
    """Floats if the field is scaled, and otherwise the codes themselves."""
    return field.offset + field.scale * np.asarray(codes, float) if is_scaled(field) else codes


class ExactStream(Stream):
    """A stream whose whole numbers never pass through a float, and are shown in their units."""

    def values(self, beats: Beats) -> NDArray[Any]:
        if all(field.width <= FLOAT_BITS for field in self.fields):
            return super().values(beats)
        table = self.unpack(beats).astype(object)
        for index, field in enumerate(self.fields):
            table[:, index] = meaning(field, table[:, index])
        return table

    def named(self, beat: Beats) -> dict[str, Any]:
        codes = super().named(beat)
        return {f.name: np.asarray(meaning(f, codes[f.name])).item() for f in self.fields}


@dataclass(frozen=True, eq=False)
class Layout:
    """A beat holds ``tdata`` and then any side bands, each from its bit in ``starts``.

    The reference deals in the ``shown`` columns. ``hidden`` is a ``tlast`` it did not ask for.
    """

    shown: tuple[Column, ...]
    hidden: tuple[Column, ...]
    starts: Mapping[str, int]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.shown + self.hidden

    @cached_property
    def stream(self) -> Stream:
        return ExactStream(tuple(field for column in self.columns for field in column.fields))

    @cached_property
    def last(self) -> int | None:
        """Which field ends a packet, if any does."""
        for index, field in enumerate(self.stream.fields):
            if field.name in ("tlast", "last") and field.width == 1:
                return index
        return None

    def split(self, table: NDArray[Any]) -> Iterator[tuple[Column, NDArray[Any]]]:
        """Each column with its part of ``table``, which is beats × fields."""
        edges = itertools.accumulate((len(column.places) for column in self.columns), initial=0)
        for column, (first, stop) in zip(self.columns, itertools.pairwise(edges), strict=True):
            yield column, table[:, first:stop]

    def by_name(self, given: Any, what: str, missing: Any = None) -> Sequence[Any]:
        """A mapping's entry for each shown column. It may lack some if ``missing`` is given."""
        names, keys = [column.name for column in self.shown], list(given.keys())
        if set(keys) - set(names) or (missing is None and len(keys) < len(names)):
            raise InputError(f"{what} must be named {names}, not {keys}")
        return [given[name] if name in keys else missing for name in names]


def lay_out(description: Any, pins: Pins, *, drive_last: bool = False) -> Layout:
    """Fields fill ``tdata`` from bit 0, but for those that are named after a side band."""
    named = members(description)
    if named is None:
        shape = pins["tdata"].width if description is None else description
        parts = [("tdata", list(columns("tdata", shape)))]
    else:
        parts, end = [], 0
        for name, shape in named.items():
            found = list(columns(name, shape, f"{name}."))
            if name not in SIDE_BANDS:
                start = (shape.lsb if isinstance(shape, Field) else 0) or end
                if start < end:
                    raise InputError(f"The field {name!r} must start at bit {end} or above")
                found = [column.moved(start) for column in found]
                end = max((column.end for column in found), default=end)
            parts.append((name if name in SIDE_BANDS else "tdata", found))

    signals = dict.fromkeys(["tdata", *(signal for signal, _ in parts)])
    hide_last = drive_last and "tlast" in pins and "tlast" not in signals
    starts, end = {}, 0
    for signal in [*signals, *["tlast"] * hide_last]:
        if signal not in pins:
            raise InputError(f"There is no {signal} port beside {pins['tdata'].name}")
        starts[signal], end = end, end + pins[signal].width
    shown = []
    for signal, found in parts:
        for column in found:
            if column.end > pins[signal].width:
                raise InputError(
                    f"The field {column.name!r} needs {column.end} bits of {pins[signal].name}, "
                    f"which has {pins[signal].width}"
                )
            shown.append(column.moved(starts[signal]))
    if not shown:
        raise InputError(f"{pins['tdata'].name} needs a field of 1 bit or more, not {description}")
    hidden = (Column(Field("tlast", 1)).moved(starts["tlast"]),) if hide_last else ()
    return Layout(tuple(shown), hidden, starts)
