"""The netlist that synthesis mapped, on the emulator."""

from fanin.errors import InputError
from fanin.flow.exported import Subject
from fanin.fpga.families import Family
from fanin.fpga.liberty import LIBERTY
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import Design, Ports
from fanin.hdl.verilog import CORE
from fanin.sim.emulator.emulation import Emulator
from fanin.sim.emulator.lanes import Compiled
from fanin.sim.gates.netlist import Netlist
from fanin.sim.gates.reduction import Reduction


def obstacle(design: Design, family: Family) -> str | None:
    """Why the design's netlist on this family cannot be checked, if it cannot."""
    if family.liberty and design.tables:
        return (
            "Standard cells have no values at power-up, so their netlist lacks the trained tables, "
            "and cannot be checked against them"
        )
    return None


def emulator(subject: Subject, family: Family) -> Emulator:
    """Synthesis removes the probes, so this has the two ports alone."""
    if reason := obstacle(subject.design, family):
        raise InputError(reason)
    core = synthesise(subject.verilog, family)
    files = {LIBERTY: core.library.path.read_text(errors="replace")} if core.library else {}
    netlist = Netlist.of_cells(core.path.read_text(), CORE, family.models, files)
    ports = Ports(subject.ports.input, subject.ports.output)
    return Emulator(Compiled(Reduction(netlist).machine, ports), subject.design.independent)
