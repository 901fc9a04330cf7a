"""From a netlist to a machine, with any faults built in behind switches."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fanin.errors import InputError
from fanin.sim.gates.cells import Clocked, Pins, is_table
from fanin.sim.gates.graph import FALSE, TRUE, Bit, Word
from fanin.sim.gates.machine import Machine, Memory
from fanin.sim.gates.netlist import Net, Netlist, Placed


@dataclass(frozen=True)
class Stuck:
    """``net`` is always ``value``."""

    net: Net
    value: int


@dataclass(frozen=True)
class Flipped:
    """One bit is wrong in a table, or in a memory's first contents. It drives ``net``."""

    net: Net
    address: int
    bit: int = 0


Fault = Stuck | Flipped


class Reduction:
    """Builds ``machine`` from the logic that the ports and probes depend on.

    What the ports alone depend on is listed: ``bits`` has the value of each net that a cell drives,
    ``tables`` the address of each table, and ``memories`` each memory, by the net that it drives.
    An undefined or undriven bit is 0, or if ``strict`` a variable.
    """

    def __init__(
        self,
        netlist: Netlist,
        faults: Sequence[Fault] = (),
        *,
        show: str = "",
        strict: bool = False,
    ) -> None:
        self._strict = strict
        self.machine = machine = Machine()
        self._drivers, self._graph = netlist.drivers, machine.graph
        self._values: dict[Net, Bit] = {0: FALSE, 1: TRUE}
        self._unconnected: list[tuple[Placed, Clocked]] = []
        self.tables: dict[Net, Word] = {}
        self.memories: dict[Net, Memory] = {}
        machine.switches += machine.graph.variables(len(faults))
        self._faults = defaultdict[Net, list[tuple[Bit, Fault]]](list)
        for switch, fault in zip(machine.switches, faults, strict=True):
            self._faults[fault.net].append((switch, fault))

        for name, (direction, nets) in netlist.ports.items():
            if direction == "input":
                machine.wires[name] = machine.graph.variables(len(nets))
                self._values.update(zip(nets, machine.wires[name], strict=True))
        self._show((name, nets) for name, (_, nets) in netlist.ports.items())
        self.bits = {
            net: bit
            for net, bit in self._values.items()
            if isinstance(self._drivers.get(net), Placed)
        }
        listed = dict(self.tables), dict(self.memories)
        self._show(netlist.wires(rf"probe_\w+|{show}"))
        self.tables, self.memories = listed

    def _show(self, wires: Iterable[tuple[str, list[Net]]]) -> None:
        for name, nets in wires:
            self.machine.wires[name] = self._word(nets)
        while self._unconnected:
            placed, cell = self._unconnected.pop()
            with contextlib.suppress(StopIteration):
                cell.send({pin: self._word(placed.nets(n)) for pin, n in placed.inputs.items()})

    def _word(self, nets: list[Net]) -> list[Bit]:
        values, opened = self._values, set[Net]()
        waiting = [net for net in nets if net not in values]
        while waiting:
            net = waiting[-1]
            driver = self._drivers.get(net, 0)
            if self._strict and net not in self._drivers and net not in values:
                values[net] = self._graph.variable()
            if net in values:
                waiting.pop()
                continue
            if isinstance(driver, int):
                needed = [driver]
            else:
                groups = driver.inputs.values() if driver.model.logic else ()
                needed = [source for group in groups for source in driver.nets(group)]
            if missing := [source for source in needed if source not in values]:
                if net in opened:
                    raise InputError("The circuit has a loop with no register in it")
                opened.add(net)
                waiting += missing
            elif isinstance(driver, int):
                values[net] = values[driver]
            else:
                self._build(driver)
                values.setdefault(net, FALSE)
        return [values[net] for net in nets]

    def _build(self, placed: Placed) -> None:
        graph, machine, model = self._graph, self.machine, placed.model
        first = placed.nets(next(iter(placed.outputs.values())))[0]
        outputs: Pins
        if model.logic:
            pins = {p: [self._values[n] for n in placed.nets(g)] for p, g in placed.inputs.items()}
            outputs = model.logic(graph, placed.cell, pins)
            if is_table(placed.cell, pins):
                self.tables[first] = pins["B"]
        else:
            assert model.clocked
            cell = model.clocked(machine, placed.cell)
            outputs = next(cell)
            self._unconnected.append((placed, cell))
            if placed.cell.type == "$mem_v2":
                self.memories[first] = machine.memories[-1]
        for pin, nets in placed.outputs.items():
            for net, bit in zip(placed.nets(nets), outputs.get(pin, ()), strict=False):
                for switch, fault in self._faults.get(net, ()):
                    if isinstance(fault, Stuck):
                        bit = graph.mux(switch, fault.value, bit)
                    elif net in self.tables:
                        wrong = graph.both(switch, graph.spells(self.tables[net], fault.address))
                        bit = graph.xor(bit, wrong)
                    else:
                        machine.flips.append((switch, self.memories[net], fault.address, fault.bit))
                if net > 1:
                    self._values[net] = bit
