"""The netlist that synthesis mapped, on the emulator."""

from fanin.flow.exported import Subject
from fanin.fpga.families import Family
from fanin.fpga.liberty import LIBERTY
from fanin.fpga.synthesis import synthesise
from fanin.hdl.design import Ports
from fanin.hdl.verilog import CORE
from fanin.sim.emulator.emulation import Emulator
from fanin.sim.emulator.lanes import Compiled
from fanin.sim.gates.netlist import Netlist
from fanin.sim.gates.reduction import Reduction


def emulator(subject: Subject, family: Family) -> Emulator:
    """Synthesis removes the probes, so this has the two ports alone."""
    core = synthesise(subject.verilog, family)
    files = {LIBERTY: core.library.path.read_text(errors="replace")} if core.library else {}
    netlist = Netlist.of_cells(core.path.read_text(), CORE, family.models, files)
    ports = Ports(subject.ports.input, subject.ports.output)
    return Emulator(Compiled(Reduction(netlist).machine, ports), subject.design.independent)
