"""The description of a core that is enough to drive it."""

from typing import Any

from fanin.hdl.beats import Field, Stream
from fanin.hdl.bus.design import BusDesign
from fanin.hdl.design import Design
from fanin.hdl.verilog import CORE
from fanin.model import Model


def variant(model: Model, *, scores: bool = False, bus_width: int | None = None) -> Design:
    """The model's design, as the options of ``rtl`` change it."""
    design = model.design.with_scores() if scores else model.design
    return design if bus_width is None else BusDesign(design, bus_width)


def bare(design: Design) -> Design:
    """``design`` without its bus, if it has one. Its ports hold the fields."""
    return design.core if isinstance(design, BusDesign) else design


def manifest(model: Model, design: Design, top: str = CORE) -> dict[str, Any]:
    """Describe ``design``, which is a :func:`variant` of ``model``."""
    ports, core = design.ports, bare(design)
    sample, reply = core.ports.input, core.ports.output
    text_columns = [column for column in model.schema.columns if column.categories]
    one_hot = {
        feature: {"column": column.name, "category": category}
        for column in text_columns
        for feature, category in zip(column.features, column.categories or (), strict=True)
    }
    described: dict[str, Any] = {
        "top": top,
        "kind": core.kind,
        "scores": core is not model.design,
        "latency": design.latency,
        "interval": design.interval,
        "input_bits": ports.input.data_bits,
        "output_bits": ports.output.data_bits,
        "inputs": [_field(field) | one_hot.get(field.name, {}) for field in sample.fields],
        "outputs": [_field(field) for field in reply.fields],
        **_side_band("input", ports.input),
        **_side_band("output", ports.output),
    }
    if isinstance(design, BusDesign):
        described["bus"] = {
            "width": int(design.width),
            "input_beats": design.input_beats,
            "output_beats": design.output_beats,
        }
    if design.frame:
        described["frame"] = dict(zip(("height", "width"), design.frame, strict=True))
    if design.commands:
        described["commands"] = {name: int(each.code) for name, each in design.commands.items()}
        described["command_details"] = {
            name: {
                "cycles": each.cycles,
                "inputs": list(map(_field, each.inputs)),
                "outputs": list(map(_field, each.outputs)),
            }
            for name, each in design.commands.items()
        }
    if tables := design.tables:
        described["tables"] = {"nodes": tables.nodes, "depth": tables.depth}
    if design.class_labels is not None:
        described["labels"] = design.class_labels
    if text_columns:
        described["categories"] = {column.name: column.categories for column in text_columns}
    return described


def _field(field: Field) -> dict[str, Any]:
    def plain(number: float) -> float:
        return int(number) if abs(number) < 2**53 and number == int(number) else number

    place = {"name": field.name, "lsb": field.lsb, "width": field.width}
    meaning = {"offset": plain(field.offset), "scale": plain(field.scale)}
    return place | meaning | ({"signed": True} if field.signed else {})


def _side_band(port: str, stream: Stream) -> dict[str, int]:
    return {f"{port}_{field.name}_bits": field.width for field in stream.side_band}
