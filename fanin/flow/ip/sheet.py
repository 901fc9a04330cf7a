"""The data sheet: one page, however many fields a core has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fanin.flow import render
from fanin.flow.ip.core import NamedCore
from fanin.hdl.design import Design

#: A longer table is folded away.
_MOST_ROWS = 12
_LEAST_RUN = 4


@dataclass(frozen=True)
class Row:
    """``count`` fields that lie side by side, and differ only in the number that ends a name."""

    first: dict[str, Any]
    last: dict[str, Any]
    count: int


def html(core: NamedCore, *, benched: bool) -> str:
    model = core.model
    return core.render(
        "sheet.html",
        benched=benched,
        ports=list(_ports(core.design)),
        rows=_rows,
        most_rows=_MOST_ROWS,
        accuracy=render.accuracy(model.evaluation) if model.evaluation else None,
    )


def _ports(design: Design) -> Iterator[tuple[str, str, int]]:
    """The name, the direction and the width of each."""
    yield from (("clk", "in", 1), ("rst", "in", 1))
    for prefix, stream, forth, back in (
        ("s_axis", design.ports.input, "in", "out"),
        ("m_axis", design.ports.output, "out", "in"),
    ):
        yield from ((f"{prefix}_t{name}", forth, bits) for name, bits in stream.signals.items())
        yield from ((f"{prefix}_tvalid", forth, 1), (f"{prefix}_tready", back, 1))


def _rows(fields: list[dict[str, Any]]) -> Iterator[Row]:
    runs: list[list[dict[str, Any]]] = []
    for field in fields:
        if runs and field == _successor(runs[-1][-1]):
            runs[-1].append(field)
        else:
            runs.append([field])
    for run in runs:
        if len(run) >= _LEAST_RUN:
            yield Row(run[0], run[-1], len(run))
        else:
            yield from (Row(field, field, 1) for field in run)


def _successor(field: dict[str, Any]) -> dict[str, Any] | None:
    name, numbered = re.subn(r"[0-9]{1,9}\Z", lambda end: str(int(end[0]) + 1), field["name"])
    return field | {"name": name, "lsb": field["lsb"] + field["width"]} if numbered else None
