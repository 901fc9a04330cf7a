"""A study as files: a page, JSON and a table."""

import csv
import io
from dataclasses import asdict
from typing import Any

from fanin.flow import render
from fanin.flow.export import as_json
from fanin.flow.theory.results import Row, Study

_MODES = {"kept": True, "flat": False}
_FIGURES = ("area", "delay_ns", "at2")
_COUNTED = ("size", "depth", "connections", "weight_bits", "largest_weight", "area")


def files(study: Study) -> dict[str, str]:
    from fanin.flow.theory.figures import plots

    return {
        "theory.html": render.page("theory/theory.html.jinja", study=study, plots=plots(study)),
        "theory.json": as_json(asdict(study)),
        "theory.csv": table(study),
    }


def table(study: Study) -> str:
    """A row for each circuit. What does not apply to it, or was not measured, is empty."""
    records = [_record(row, study) for row in study.rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def _record(row: Row, study: Study) -> dict[str, Any]:
    """``at2_measured`` is on the first family, with the gates kept."""

    def part(source: object, name: str) -> Any:
        return None if source is None else getattr(source, name)

    first = row.on(study.families[0]) if study.families else None
    record = {"circuit": row.circuit, "bits": row.bits, "fan_in": row.fan_in}
    record |= asdict(row.learning) if row.learning else {}
    record |= {f"{name}_formula": part(row.formula, name) for name in ("area", "depth", "at2")}
    record |= {f"{name}_ceilings": part(row.ceilings, name) for name in ("depth", "at2")}
    record |= {name: part(row.counted, name) for name in _COUNTED}
    record |= {"at2_counted": part(row.counted, "at2"), "family": part(first, "family")}
    record["at2_measured"] = part(first, "at2")
    for family in study.families:
        for mode, kept in _MODES.items():
            found = row.on(family, kept)
            record |= {f"{family}_{mode}_{name}": part(found, name) for name in _FIGURES}
    return record
