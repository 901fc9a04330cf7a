"""Xilinx's RAMs in LUTs. Yosys's models of them would become a flip-flop for every bit."""

import re

from fanin.sim.gates.cells import Cell, Clocked, Model, bus, require_clock
from fanin.sim.gates.machine import Access, Machine


def quad(machine: Machine, cell: Cell) -> Clocked:
    """Four RAMs that are all written at the address of the last."""
    width = 2 if cell.type == "RAM32M" else 1
    words = {side: machine.graph.variables(width) for side in "ABCD"}
    pins = yield {f"DO{side}": word for side, word in words.items()}
    require_clock(machine, cell, pins["WCLK"], not cell.number("IS_WCLK_INVERTED"))
    for side, word in words.items():
        if f"ADDR{side}" in pins and f"DI{side}" in pins:
            ram = machine.memory(cell.bits(f"INIT_{side}", 64).reshape(-1, width))
            ram.reads.append(Access(pins[f"ADDR{side}"], word))
            ram.writes.append(Access(pins["ADDRD"], pins[f"DI{side}"], [*pins["WE"]] * width))


def single(machine: Machine, cell: Cell) -> Clocked:
    """One bit wide. It is read at the address that is written, and a dual one at another too."""
    depth = int(re.findall(r"\d+", cell.type)[0])
    first, second = machine.graph.variables(2)
    pins = yield {"O": [first], "SPO": [first], "DPO": [second]}
    require_clock(machine, cell, pins["WCLK"], not cell.number("IS_WCLK_INVERTED"))
    own, other = (pins.get(n) or bus(pins, n, depth.bit_length() - 1) for n in ("A", "DPRA"))
    ram = machine.memory(cell.bits("INIT", depth).reshape(-1, 1))
    ram.reads.extend([Access(own, [first]), Access(other, [second])])
    ram.writes.append(Access(own, pins["D"], pins["WE"]))


MODELS = (
    Model("RAM(32|64)M", "DO[A-D]", clocked=quad),
    Model(r"RAM\d+X1[SD]", "[SD]PO|O", clocked=single),
)
