"""From an iCE40 bitstream back to Verilog that a simulator can run in place of the top."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from fanin import progress
from fanin.errors import InputError, ToolError, VerificationError
from fanin.fpga.boards import Board
from fanin.fpga.families import ICE40
from fanin.fpga.pll import Ice40Pll
from fanin.fpga.synthesis import SECONDS
from fanin.fpga.wrapper import BOARD, Wrapper
from fanin.hdl.verilog import TOP
from fanin.tools import cache, programs, yowasp

_CHIP = "fanin_chip"

# The bench's clock stands for the PLL's output, whose dividers are checked apart.
_PLL = """\
module SB_PLL40_{kind} (
    input {pin}, EXTFEEDBACK, BYPASS, RESETB, LATCHINPUTVALUE, SDI, SCLK,
    input [7:0] DYNAMICDELAY, output PLLOUTCORE, PLLOUTGLOBAL, LOCK, SDO
);
  parameter FEEDBACK_PATH = "", PLLOUT_SELECT = "", SHIFTREG_DIV_MODE = 0, TEST_MODE = 0;
  parameter DELAY_ADJUSTMENT_MODE_FEEDBACK = "", DELAY_ADJUSTMENT_MODE_RELATIVE = "";
  parameter FDA_FEEDBACK = 0, FDA_RELATIVE = 0, ENABLE_ICEGATE = 0;
  parameter DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0;
  assign LOCK = RESETB && !BYPASS && FEEDBACK_PATH == "SIMPLE" && PLLOUT_SELECT == "GENCLK";
  assign {{PLLOUTCORE, PLLOUTGLOBAL}} = {{2{{{pin}}}}};
endmodule
"""


def check_possible(board: Board) -> None:
    if board.family is not ICE40:
        raise InputError(
            f"--check reads back iCE40 bitstreams only, and the {board.title} is of family "
            f"{board.family.name}. `fanin verify --netlist` checks the mapped core on any family."
        )
    programs.ICEBOX_VLOG.find()


def read_back(bitstream: bytes, wrapper: Wrapper) -> dict[str, str]:
    """Sources that define ``fanin_top``, whose logic comes from ``bitstream`` alone."""
    chip, pins = _decompile(bitstream, wrapper.board), wrapper.board.pins
    _check_pll(chip, wrapper)
    unused = set(re.findall(r"unmatched port '(\w+)'", chip))
    pll = wrapper.board.pll
    if wrapper.pll and isinstance(pll, Ice40Pll) and pll.on_its_pad:
        # No bit selects this pin, which is wired to the PLL, so icebox_vlog does not name it.
        chip, found = re.subn(r"\.PACKAGEPIN\(\w+\)", ".PACKAGEPIN(clk)", chip)
        unused -= {"clk"} if found else set()
    if lost := [name for name in pins if name in unused]:
        raise VerificationError(
            f"The bitstream does not use pin {pins[lost[0]].name}, which is the board's {lost[0]}"
        )
    sense = {name: "~" * pin.inverted for name, pin in pins.items()}
    outputs = [name for name in ("tx", "led") if name in pins]
    top = "".join(
        [
            f"module {TOP} (input clk, rx, output tx, led);\n",
            *(f"  wire {n}_pin;\n  assign {n} = {sense[n]}{n}_pin;\n" for n in outputs),
            f"  {_CHIP} chip (.clk, .rx({sense['rx']}rx)",
            *(f", .{name}({name}_pin)" for name in outputs),
            ");\nendmodule\n",
        ]
    )
    return {"cells.v": _cells(), "chip.v": _legal(chip), "top.sv": top}


def check_memories(sources: Mapping[str, str], netlist: Path) -> int:
    """Compare every bit of block RAM with the mapped ``netlist``, and return how many there are.

    A simulation through a serial line reads only a few entries.
    """
    names = [f"INIT_{at:X}" for at in range(16)]
    cells = json.loads(netlist.read_bytes())["modules"][BOARD]["cells"].values()
    rams = [cell["parameters"] for cell in cells if cell["type"] == "SB_RAM40_4K"]
    wanted = Counter(
        tuple(int(ram.get(name, "0").replace("x", "0"), 2) for name in names) for ram in rams
    )
    found = Counter[tuple[int, ...]]()
    for ram in re.findall(r"(?s)SB_RAM40_4K #\((.*?)\) ram40", sources["chip.v"]):
        words = dict(re.findall(r"\.(INIT_\w)\(256'h(\w+)\)", ram))
        found[tuple(int(words.get(name, "0"), 16) for name in names)] += 1
    if found != wanted:
        raise VerificationError(
            f"The bitstream has {found.total()} block RAMs and its netlist {wanted.total()}, and "
            f"the contents of {max((found - wanted).total(), (wanted - found).total())} differ"
        )
    return 4096 * len(rams)


def _legal(chip: str) -> str:
    """icebox_vlog declares each port twice, which Verilog allows only of an old-style header."""
    header, _, body = chip.partition(");")
    ports = re.findall(r"(input|output|inout) (\w+)", header)
    declared = "".join(f"{direction} {name};\n" for direction, name in ports)
    return f"module {_CHIP} ({', '.join(name for _, name in ports)});\n{declared}{body}"


def _cells() -> str:
    """Yosys's model of the block RAM, and a PLL that is always in lock."""
    library = yowasp.yosys_library("ice40/cells_sim.v")
    ram = re.findall(r"(?ms)^module SB_RAM40_4K \(.*?^endmodule\n", library)[0]
    plls = (
        _PLL.format(kind=kind, pin=pin)
        for kind, pin in (("PAD", "PACKAGEPIN"), ("CORE", "REFERENCECLK"))
    )
    return re.sub(r"`ICE40_DEFAULT_ASSIGNMENT_\w(\(.*\))?", "", ram) + "".join(plls)


def _check_pll(chip: str, wrapper: Wrapper) -> None:
    dividers = re.findall(r"\.(DIV[RFQ]|FILTER_RANGE)\(\d'b([01]+)\)", chip)
    found = {name: int(bits, 2) for name, bits in dividers}
    wanted = Ice40Pll.parameters(wrapper.pll) if wrapper.pll else {}
    if found != wanted:
        raise VerificationError(
            f"The bitstream sets the PLL to {found or 'off'}, and a clock of "
            f"{wrapper.clock_hz / 1e6:g} MHz needs {wanted or 'none'}"
        )


def _decompile(bitstream: bytes, board: Board) -> str:
    # icebox_vlog reads no -pullup, and has its own names for the packages of the 4K parts.
    pins = "".join(f"set_io {port} {pin.name}\n" for port, pin in board.pins.items())
    package = board.device.options[-1] + ":4k" * board.device.name.endswith("4K")
    program = programs.ICEBOX_VLOG.find()

    def make(folder: Path) -> None:
        (folder / "chip.bin").write_bytes(bitstream)
        (folder / "pins.pcf").write_text(pins)
        stage = "Reading the bitstream back"
        with progress.step(stage):
            log = folder / "unpack.log"
            yowasp.ICEUNPACK.run(stage, ["chip.bin", "chip.asc"], log=log, seconds=SECONDS)
            arguments = ["-s", "-n", _CHIP, "-d", package, "-p", "pins.pcf", "chip.asc"]
            log = folder / "icebox.log"
            text = programs.ICEBOX_VLOG.run(stage, arguments, log=log, seconds=SECONDS)
        if (start := text.find(f"module {_CHIP} ")) < 0:
            raise ToolError(f"{program} wrote no module. The log is {log}")
        (folder / "chip.v").write_text(text[start:])
        for name in ("chip.bin", "chip.asc", log.name):
            (folder / name).unlink()

    key = [bitstream.hex(), pins, package, program, program.stat().st_mtime_ns]
    return (cache.cached("builds/readback", key, make) / "chip.v").read_text()
