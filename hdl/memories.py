"""The plain RAM that queues, line buffers and folded cores keep their values in."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import memory


def simple_memory(m: Module, width: int, depth: int) -> tuple[Any, Any]:
    """The write port and the read port of a RAM in which no address is read as it is written."""
    ram = memory.Memory(shape=width, depth=depth, init=[], attrs={"no_rw_check": 1})
    m.submodules += ram
    return ram.write_port(), ram.read_port()
