"""What each cell does. Yosys reduces any other cell to these, by way of its maker's model.

Lookup tables are read here because Yosys would derive a module for each different table.
"""

import functools
import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.sim.gates.graph import FALSE, Bit, Graph, Word
from fanin.sim.gates.machine import Access, Machine

Pins = Mapping[str, Word]
#: It yields its outputs, which hold state, and is sent its inputs once those are known.
Clocked = Generator[Pins, Pins]


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell as Yosys describes it in JSON. ``initial`` is the first value of a flip-flop."""

    type: str
    parameters: Mapping[str, Any]
    initial: int = 0

    def number(self, name: str) -> int:
        """A parameter. Bits that are undefined, or a parameter that is left out, count as 0."""
        return int(re.sub("[xz]", "0", self.parameters.get(name) or "0"), 2)

    def bits(self, name: str, width: int) -> NDArray[np.uint8]:
        text = self.parameters.get(name, "").zfill(width)[::-1][:width]
        return np.asarray(np.frombuffer(text.encode(), np.uint8) == ord("1"), np.uint8)


def require_clock(machine: Machine, cell: Cell, clock: Word, rising: bool = True) -> None:
    if not rising or list(clock) != list(machine.wires["clk"]):
        raise InputError(
            f"A cell of type {cell.type} is not clocked by the rising edge of clk. Emulation and "
            "proof take only that clock."
        )


def gate(graph: Graph, cell: Cell, pins: Pins) -> Pins:
    a, b, select = (pins.get(name, [FALSE])[0] for name in "ABS")
    match cell.type:
        case "$_NOT_":
            return {"Y": [a ^ 1]}
        case "$_AND_":
            return {"Y": [graph.both(a, b)]}
        case "$_OR_":
            return {"Y": [graph.either(a, b)]}
        case "$_XOR_":
            return {"Y": [graph.xor(a, b)]}
        case "$_XNOR_":
            return {"Y": [graph.xor(a, b) ^ 1]}
    return {"Y": [graph.mux(select, b, a)]}


def lookup(graph: Graph, cell: Cell, pins: Pins) -> Pins:
    """Every maker numbers or letters a LUT's inputs from the lowest bit of the address."""
    lettered = cell.type.startswith("LUT") and "A" in pins
    names = ["ABCD"[at] if lettered else f"I{at}" for at in range(int(cell.type[-1]))]
    entries = cell.number("INIT") | cell.number("LUT_INIT")
    return dict.fromkeys("OZF", (graph.table(entries, [pins.get(n, [FALSE])[0] for n in names]),))


def is_table(cell: Cell, pins: Pins) -> bool:
    """Whether this is ``TABLE >> address``, the form of a table in exported Verilog."""
    narrow = cell.type == "$shr" and cell.number("Y_WIDTH") == 1 and len(pins["B"]) <= 16
    return narrow and max(pins["A"]) < 2


def shift(graph: Graph, cell: Cell, pins: Pins) -> Pins:
    word, width = list(pins["A"]), cell.number("Y_WIDTH")
    if is_table(cell, pins):
        return {"Y": [graph.table(sum(bit << at for at, bit in enumerate(word)), pins["B"])]}
    word += [word[-1] if cell.number("A_SIGNED") else FALSE] * (width - len(word))
    for place, bit in enumerate(pins["B"]):
        moved = word[1 << place :]
        word = graph.choose(bit, moved + [FALSE] * (len(word) - len(moved)), word)
    return {"Y": word[:width]}


def bus(pins: Pins, prefix: str, width: int) -> list[Bit]:
    """Pins that Lattice numbers one by one, as a word."""
    return [pins.get(f"{prefix}{at}", [FALSE])[0] for at in range(width)]


def multiplier(graph: Graph, cell: Cell, pins: Pins) -> Pins:
    """An ECP5 multiplier with no registers."""
    if any(name.startswith("REG_") for name in cell.parameters):
        raise InputError("There is no model of a MULT18X18D with registers")
    a, b = (bus(pins, name, 18) for name in "AB")
    a += [graph.both(a[-1], pins["SIGNEDA"][0])] * 18
    product: list[Bit] = [FALSE] * 36
    for place, bit in enumerate(b):
        product[place:] = graph.add(product[place:], [graph.both(x, bit) for x in a])
    # A signed top bit weighs −2¹⁷, which is 2¹⁸ less than it was given.
    negative = graph.both(b[-1], pins["SIGNEDB"][0])
    excess = [graph.both(x, negative) for x in a[:18]]
    product[18:] = graph.subtract(product[18:], excess)
    return {f"P{at}": [bit] for at, bit in enumerate(product)}


def flip_flop(machine: Machine, cell: Cell) -> Clocked:
    held = machine.register(cell.initial)
    pins = yield {"Q": [held]}
    require_clock(machine, cell, pins["C"], cell.type == "$_DFF_P_")
    machine.registers[held] = pins["D"][0]


def memory(machine: Machine, cell: Cell) -> Clocked:
    """Yosys's own memory, before any register has been merged into it."""
    size, width, address_bits = map(cell.number, ("SIZE", "WIDTH", "ABITS"))
    if cell.number("OFFSET") or address_bits > 24:
        raise InputError("A memory must start at address 0, and have at most 24 address bits")
    contents = np.zeros((max(size, 1 << address_bits), width), np.uint8)
    contents[:size] = cell.bits("INIT", size * width).reshape(size, width)
    ram, data = machine.memory(contents), machine.graph.variables(cell.number("RD_PORTS") * width)
    pins = yield {"RD_DATA": data}

    def part(word: Word, port: int, length: int) -> Word:
        return word[port * length : (port + 1) * length]

    for port in range(cell.number("RD_PORTS")):
        ram.reads.append(Access(part(pins["RD_ADDR"], port, address_bits), part(data, port, width)))
    for port in range(cell.number("WR_PORTS")):
        rising = bool(cell.number("WR_CLK_POLARITY") >> port & 1)
        require_clock(machine, cell, part(pins["WR_CLK"], port, 1), rising)
        words = (part(pins[name], port, width) for name in ("WR_DATA", "WR_EN"))
        ram.writes.append(Access(part(pins["WR_ADDR"], port, address_bits), *words))


@dataclass(frozen=True)
class Model:
    """For the types that match ``types``: a pattern of its outputs, and what drives them."""

    types: str
    outputs: str
    logic: Callable[[Graph, Cell, Pins], Pins] | None = None
    clocked: Callable[[Machine, Cell], Clocked] | None = None

    @functools.cache  # noqa: B019
    def drives(self, pin: str) -> bool:
        return bool(re.fullmatch(self.outputs, pin))


MODELS = (
    Model(r"\$_(NOT|AND|OR|XN?OR|MUX)_", "Y", gate),
    Model("(SB_)?LUT[1-6]", "[OZF]", lookup),
    Model(r"\$shr", "Y", shift),
    Model("MULT18X18D", r"P\d+", multiplier),
    Model(r"\$_DFF_[PN]_", "Q", clocked=flip_flop),
    Model(r"\$mem_v2", "RD_DATA", clocked=memory),
)
