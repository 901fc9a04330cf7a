"""The makers' block RAMs, in the modes that Yosys uses. Its own libraries leave most of them empty.

None has its second output register. A word that is read while the other port writes it has its
old value here, where a device may give anything.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.sim.gates.cells import Cell, Clocked, Model, bus, require_clock
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Word, constant
from fanin.sim.gates.machine import Access, Machine


@dataclass(frozen=True)
class _Port:
    """``address`` counts bits other than each byte's ninth, so a wide port ignores its low bits.

    It reads into the registers ``held``, and writes ``data`` where the byte's ``writes`` is high.
    """

    clock: Word
    enable: Bit
    address: Word
    held: Word = ()
    data: Word = ()
    writes: Word = ()
    reset: Bit = FALSE
    reset_value: int = 0
    #: What ``held`` takes during a write: the "old" word, the "new" one, or "none".
    shows: str = "old"


def _connect(machine: Machine, cell: Cell, bits: NDArray[np.uint8], ports: Sequence[_Port]) -> None:
    """``bits`` are the first contents, in bytes of 9."""
    graph = machine.graph
    width = max(9, *(len(word) for port in ports for word in (port.held, port.data)))
    ram, low = machine.memory(bits.reshape(-1, width)), _address_bits(width)

    def slices(port: _Port, size: int) -> tuple[Word, list[list[int]]]:
        """The address within a word of the memory, and the bits that each value of it picks."""
        places = [at for at in range(width) if size >= 9 or at % 9 < 8]
        groups = [places[first : first + size] for first in range(0, len(places), size)]
        return port.address[_address_bits(size) : low], groups

    for port in ports:
        if port.enable == FALSE:
            continue
        require_clock(machine, cell, port.clock)
        address = port.address[low : low + len(ram.contents).bit_length() - 1]
        writing = graph.any(port.writes)
        if port.data and writing != FALSE:
            within, groups = slices(port, len(port.data))
            data, enables = [FALSE] * width, [FALSE] * width
            for index, group in enumerate(groups):
                chosen = graph.both(port.enable, graph.spells(within, index))
                for bit, at in enumerate(group):
                    data[at], enables[at] = (
                        port.data[bit],
                        graph.both(chosen, port.writes[bit // 9]),
                    )
            ram.writes.append(Access(address, data, enables))
        if port.held:
            ram.reads.append(Access(address, graph.variables(width)))
            within, groups = slices(port, len(port.held))
            word = graph.pick(within, [[ram.reads[-1].data[at] for at in g] for g in groups])
            if port.shows == "new" and port.data and writing != FALSE:
                word = [graph.mux(port.writes[n // 9], port.data[n], b) for n, b in enumerate(word)]
            elif port.shows == "none":
                word = graph.choose(writing, port.held, word)
            word = graph.choose(port.reset, constant(port.reset_value, len(word)), word)
            after = graph.choose(port.enable, word, port.held)
            machine.registers.update(zip(port.held, after, strict=True))


def _address_bits(width: int) -> int:
    return (width - width // 9).bit_length() - 1


def _registers(machine: Machine, width: int, initial: int = 0) -> list[Bit]:
    return [machine.register(bit) for bit in constant(initial, width)]


def _padded(word: Word, width: int) -> list[Bit]:
    return [*word, *[FALSE] * width][:width]


def _with_parity(data: Word, parity: Word) -> list[Bit]:
    return [bit for at, ninth in enumerate(parity) for bit in (*data[8 * at : 8 * at + 8], ninth)]


def _contents(cell: Cell, prefix: str, count: int, width: int) -> NDArray[np.uint8]:
    return np.concatenate([cell.bits(f"{prefix}{at:02X}", width) for at in range(count)])


def _refuse(cell: Cell, unknown: bool) -> None:
    if unknown:
        raise InputError(f"There is no model of a {cell.type} in this mode")


def ice40(machine: Machine, cell: Cell) -> Clocked:
    """Mode ``m`` cuts a word of 16 into groups of ``2^m``, of which the top address picks one."""
    graph = machine.graph
    reading, writing = (cell.number(f"{side}_MODE") for side in ("READ", "WRITE"))
    # The pin in each group that carries its data.
    pin = (0, 0, 1, 3)
    held, shown = _registers(machine, 16 >> reading), [FALSE] * 16
    shown[pin[reading] :: 1 << reading] = held
    pins = yield {"RDATA": shown}
    bits = np.concatenate([cell.bits(f"INIT_{at:X}", 256) for at in range(16)])
    ram = machine.memory(bits.reshape(256, 16))
    reads, writes = (graph.both(pins[f"{side}E"][0], pins[f"{side}CLKE"][0]) for side in "RW")
    require_clock(machine, cell, pins["RCLK"])
    ram.reads.append(Access(pins["RADDR"][:8], word := graph.variables(16)))
    choices = [word[at :: 1 << reading] for at in range(1 << reading)]
    after = graph.choose(reads, graph.pick(pins["RADDR"][8 : 8 + reading], choices), held)
    machine.registers.update(zip(held, after, strict=True))
    if writes != FALSE:
        require_clock(machine, cell, pins["WCLK"])
        data = [pins["WDATA"][(at >> writing << writing) + pin[writing]] for at in range(16)]
        chosen = [
            graph.spells(pins["WADDR"][8 : 8 + writing], at) if writing else pins["MASK"][at] ^ 1
            for at in range(16)
        ]
        ram.writes.append(Access(pins["WADDR"][:8], data, [graph.both(writes, c) for c in chosen]))


def ecp5(machine: Machine, cell: Cell) -> Clocked:
    """With a width of 36, port A only writes and port B only reads, each on the pins of both."""
    widths = {side: cell.number(f"DATA_WIDTH_{side}") for side in "AB"}
    _refuse(cell, any(cell.parameters.get(f"REGMODE_{s}", "NOREG") != "NOREG" for s in "AB"))
    joined = 36 in widths.values()
    held = {
        side: _registers(machine, 0 if joined and side == "A" else widths[side]) for side in "AB"
    }
    shown = held["B"] if widths["B"] == 36 else _padded(held["A"], 18) + _padded(held["B"], 18)
    pins = yield {f"DO{'AB'[at // 18]}{at % 18}": [bit] for at, bit in enumerate(shown)}
    ports = []
    for side, width in widths.items():
        address, write = bus(pins, f"AD{side}", 14), pins[f"WE{side}"][0]
        data = (bus(pins, f"DI{side}", 18) + bus(pins, "DIB", 18))[:width]
        masks = address[: width // 9] if width >= 18 else [TRUE]
        mode = cell.parameters.get(f"WRITEMODE_{side}", "NORMAL")
        ports.append(
            _Port(
                *(pins[f"CLK{side}"], pins[f"CE{side}"][0], address, held[side], data),
                writes=[machine.graph.both(write, mask) for mask in masks],
                reset=pins[f"RST{side}"][0],
                shows={"NORMAL": "none", "WRITETHROUGH": "new", "READBEFOREWRITE": "old"}[mode],
            )
        )
    _connect(machine, cell, _contents(cell, "INITVAL_", 64, 320).reshape(-1, 20)[:, :18], ports)


def xilinx(machine: Machine, cell: Cell) -> Clocked:
    """In the mode SDP, port A only reads and port B only writes, each on the pins of both."""
    size, given = 4 if cell.type == "RAMB36E1" else 2, cell.parameters
    chained = given.get("RAM_EXTENSION_A", "NONE") != "NONE"
    _refuse(cell, chained or bool(cell.number("DOA_REG") | cell.number("DOB_REG")))
    reads, writes = (
        {side: cell.number(f"{access}_WIDTH_{side}") for side in "AB"}
        for access in ("READ", "WRITE")
    )

    def value(name: str, side: str) -> int:
        """These parameters have the parity bits above the rest."""
        halves = "AB" if reads[side] > 9 * size else side
        count = max(reads[side] // 9 // len(halves), 1)
        words = (constant(cell.number(f"{name}_{half}"), 9 * count) for half in halves)
        bits = [bit for word in words for bit in _with_parity(word, word[8 * count :])]
        return sum(bit << at for at, bit in enumerate(bits))

    held = {side: _registers(machine, reads[side], value("INIT", side)) for side in "AB"}
    shown = held["A"] if reads["A"] > 9 * size else _padded(held["A"], 9 * size) + held["B"]
    shown = _padded(shown, 18 * size)
    data, parity = [bit for at, bit in enumerate(shown) if at % 9 < 8], shown[8::9]
    pins = yield {
        "DOADO": data[: 8 * size],
        "DOBDO": data[8 * size :],
        "DOPADOP": parity[:size],
        "DOPBDOP": parity[size:],
    }
    a, b = (_with_parity(pins[f"DI{s}DI"], pins[f"DIP{s}DIP"][:size]) for s in "AB")
    names = {
        "A": (a, "CLKARDCLK", "ENARDEN", "ADDRARDADDR", "WEA", "RSTRAMARSTRAM"),
        "B": (b, "CLKBWRCLK", "ENBWREN", "ADDRBWRADDR", "WEBWE", "RSTRAMB"),
    }
    modes = {"READ_FIRST": "old", "WRITE_FIRST": "new", "NO_CHANGE": "none"}
    ports = [
        _Port(
            *(pins[clock], pins[enable][0], pins[address], held[side]),
            data=(a + b if writes[side] > 9 * size else word)[: writes[side]],
            writes=pins[write][: -(-writes[side] // 9)],
            reset=pins[reset][0],
            reset_value=value("SRVAL", side),
            shows=modes[given.get(f"WRITE_MODE_{side}", "WRITE_FIRST")],
        )
        for side, (word, clock, enable, address, write, reset) in names.items()
        if reads[side] or writes[side]
    ]
    contents = _contents(cell, "INIT_", 32 * size, 256), _contents(cell, "INITP_", 4 * size, 256)
    _connect(machine, cell, np.column_stack([contents[0].reshape(-1, 8), contents[1]]), ports)


def gowin(machine: Machine, cell: Cell) -> Clocked:
    """SP has one port, DP two, and SDP one that writes and one that reads. X9 has parity bits."""
    _refuse(cell, any(cell.number(f"READ_MODE{side}") for side in ("", "0", "1")))
    simple, sides = cell.type.startswith("SDP"), [""] if cell.type.startswith("SP") else ["A", "B"]
    index = {"": "", "A": "0", "B": "1"}
    widths = {side: cell.number(f"BIT_WIDTH_{index[side]}".rstrip("_")) for side in sides}
    nine = "X9" in cell.type
    _refuse(cell, not nine and max(widths.values()) >= 8)
    held = {
        side: _registers(machine, 0 if simple and side == "A" else widths[side]) for side in sides
    }
    pins = yield {"DO" + side * (not simple): _padded(held[side], 36) for side in sides}
    ports = []
    for side, width in widths.items():
        address = pins[f"AD{side}"]
        port = _Port(pins[f"CLK{side}"], pins[f"CE{side}"][0], address, held[side])
        port = dataclasses.replace(port, reset=pins[f"RESET{side}"][0])
        if not (simple and side == "B"):
            write = TRUE if simple else pins[f"WRE{side}"][0]
            masks = address[: width // 9] if width >= 18 else [TRUE]
            port = dataclasses.replace(
                port,
                data=pins["DI" + side * (not simple)][:width],
                writes=[machine.graph.both(write, mask) for mask in masks],
                shows=("none", "new", "old")[cell.number(f"WRITE_MODE{index[side]}")],
            )
        ports.append(port)
    bits = _contents(cell, "INIT_RAM_", 64, 288 if nine else 256)
    _connect(machine, cell, bits if nine else np.pad(bits.reshape(-1, 8), ((0, 0), (0, 1))), ports)


MODELS = (
    Model("SB_RAM40_4K", "RDATA", clocked=ice40),
    Model("DP16KD", r"DO[AB]\d+", clocked=ecp5),
    Model("RAMB(18|36)E1", "DO.*", clocked=xilinx),
    Model("SP(X9)?|S?DP(X9)?B", "DO[AB]?", clocked=gowin),
)
