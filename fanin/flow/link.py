"""The serial link that a model gets on a board."""

import hashlib
import json
from dataclasses import replace

from fanin import modelfile
from fanin.errors import InputError
from fanin.hdl.link import BAUDS, Link, frames
from fanin.hdl.link.codec import Codec
from fanin.hdl.uart import LEAST_CLOCKS_PER_BIT
from fanin.model import Model


def link_for(model: Model, *, clock_hz: float, most_baud: int) -> Link:
    """The fastest link for a top at ``clock_hz``, behind a bridge that takes ``most_baud``."""
    most = min(most_baud, clock_hz / LEAST_CLOCKS_PER_BIT)
    if most < min(BAUDS):
        raise InputError(
            f"The slowest link has {min(BAUDS):,} baud and {LEAST_CLOCKS_PER_BIT} clocks a bit, "
            f"which is too fast for {most_baud:,} baud at {clock_hz / 1e6:g} MHz"
        )
    baud = max(baud for baud in BAUDS if baud <= most)
    return Link(model.design, Codec.of(model.design), identity(model), clock_hz, baud)


def identity(model: Model) -> frames.Identity:
    """It needs no Verilog, so a host needs no tools. It covers the layout of the bytes too."""
    design = model.design
    blank = replace(model, design=design.untaught())
    ports = design.ports
    streams = [(each.signals, each.fields, each.operands) for each in (ports.input, ports.output)]
    layout = [
        (signals, [(int(field.lsb), int(field.width)) for field in fields + operands])
        for signals, fields, operands in streams
    ]
    carried = design.used_bits, design.telling_bits
    wire = json.dumps([frames.VERSION, design.kind, carried, layout], default=int)
    return frames.Identity(
        hashlib.sha256(wire.encode() + modelfile.design_json(blank)).digest()[
            : frames.DESIGN_BYTES
        ],
        hashlib.sha256(modelfile.design_json(model)).digest()[: frames.TABLES_BYTES],
    )
