"""The serial link that a model gets on a board."""

from fanin.hdl.link import Link
from fanin.model import Model


def link_for(model: Model, *, clock_hz: float, most_baud: int) -> Link:
    """The link for a top that is clocked at ``clock_hz``, behind a bridge of ``most_baud``."""
    design = model.design
    return Link(design.ports, design.used_bits, clock_hz, min(most_baud, 1_000_000))
