"""The serial link between a host and a core: its frames, its gateware and a host's side of it."""

from fanin.hdl.link.top import BAUDS as BAUDS
from fanin.hdl.link.top import RAM_BLOCKS as RAM_BLOCKS
from fanin.hdl.link.top import Link as Link
