"""The placing of pipeline registers in a circuit, and the logic that stalls them."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from fanin.errors import InputError
from fanin.hdl.circuit import ONE, ZERO, Circuit, Net
from fanin.hdl.design import Design
from fanin.hdl.verilog import keep, keep_cell

LOGIC_DEPTH = 3

#: A datapath's outputs, and each probe with the cycle in which it is right.
Built = tuple[Signal, dict[str, tuple[Value, int]]]


def check_logic_depth(logic_depth: int | None) -> None:
    if logic_depth is not None and logic_depth < 1:
        raise InputError(f"A cycle holds at least 1 level of logic, not {logic_depth}")


@dataclass(frozen=True, eq=False)
class Plan:
    """What a circuit must deliver, and in how many levels of LUTs a cycle.

    ``probes`` are inner values to show to a bench. With no ``logic_depth`` there is no register.
    If ``apart``, synthesis keeps each cell apart from every other, and not only level from level.
    """

    circuit: Circuit
    outputs: Sequence[Net]
    probes: Mapping[str, Sequence[Net]]
    logic_depth: int | None = LOGIC_DEPTH
    apart: bool = False
    #: Inner values, by name, at which a proof may cut the circuit.
    landmarks: Mapping[str, Sequence[Net]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_logic_depth(self.logic_depth)

    def live(self) -> set[Net]:
        """The nets that an output or a probe depends on."""
        return self.circuit.support(
            [*self.outputs, *(net for nets in self.probes.values() for net in nets)]
        )

    def levels(self) -> list[tuple[str, list[Net]]]:
        """The live tables, level by level, each with its stage. No two stages share a level."""
        live = self.live()
        levels: list[tuple[str, list[Net]]] = []
        for stage, nets in self.circuit.stages.items():
            first, depth = len(levels), dict[Net, int]()
            for net in nets:
                if net in live:
                    depth[net] = 1 + max(depth.get(n, -1) for n in self.circuit.cells[net].inputs)
                    if first + depth[net] == len(levels):
                        levels.append((stage, []))
                    levels[first + depth[net]][1].append(net)
        return levels

    @property
    def latency(self) -> int:
        """Cycles from a beat in to its beat out. A pipeline's output is always registered."""
        if self.logic_depth is None:
            return 0
        return max(-(-len(self.levels()) // self.logic_depth), 1)


class Stalling(wiring.Component):
    """A datapath of ``latency`` registers between two streams, which takes one beat a clock.

    Every register advances together. When the sink stalls, one spare register catches the beat in
    flight, so ``i.ready`` comes from a flip-flop and no path runs from an input port to an output
    port. A reset empties the pipeline. With no latency, the handshake passes straight through.
    """

    i: Any
    o: Any

    def __init__(
        self, *, input_shape: Any, output_shape: Any, latency: int, probes: Mapping[str, int]
    ) -> None:
        super().__init__(
            {"i": In(stream.Signature(input_shape)), "o": Out(stream.Signature(output_shape))}
        )
        self.latency = latency
        #: For each probe, a stream that is valid once for each beat. Nothing drives its ready.
        self.probes = {
            name: stream.Signature(unsigned(bits), always_ready=True).create(path=(name,))
            for name, bits in probes.items()
        }

    @abstractmethod
    def datapath(self, m: Module, platform: Any, payload: Value, advance: Value) -> Built: ...

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        advance = Signal(init=1)
        valid = [self.i.valid, *(Signal(name=f"valid{n + 1}") for n in range(self.latency))]
        with m.If(advance):
            m.d.sync += [after.eq(before) for before, after in itertools.pairwise(valid)]

        result, probes = self.datapath(m, platform, Value.cast(self.i.payload), advance)
        for name, (value, cycle) in probes.items():
            m.d.comb += self.probes[name].payload.eq(value)
            m.d.comb += self.probes[name].valid.eq(valid[cycle] & advance)

        if not self.latency:
            m.d.comb += [
                advance.eq(self.o.ready),
                self.i.ready.eq(advance),
                self.o.valid.eq(self.i.valid),
                Value.cast(self.o.payload).eq(result),
            ]
            return m

        spare = Signal.like(result, reset_less=True)
        m.d.sync += spare.eq(Mux(advance, result, spare))
        m.d.sync += advance.eq(self.o.ready | ~self.o.valid)
        m.d.comb += [
            self.i.ready.eq(advance),
            self.o.valid.eq(valid[-1] | ~advance),
            Value.cast(self.o.payload).eq(Mux(advance, result, spare)),
        ]
        return m


class Pipeline(Stalling):
    """A circuit between two streams, with a register after every ``logic_depth`` levels.

    Its latency is ``plan.latency``. The payloads' bits are the circuit's inputs and the plan's
    outputs, in order. A plan with no ``logic_depth`` gives plain logic.
    """

    def __init__(self, plan: Plan, *, input_shape: Any, output_shape: Any) -> None:
        probes = {name: len(nets) for name, nets in plan.probes.items()}
        super().__init__(
            input_shape=input_shape, output_shape=output_shape, latency=plan.latency, probes=probes
        )
        self._plan = plan

    def datapath(self, m: Module, platform: Any, payload: Value, advance: Value) -> Built:
        return build_plan(m, platform, self._plan, payload, advance)


def build_plan(
    m: Module, platform: Any, plan: Plan, bits: Value, advance: Value, first_level: int = 0
) -> Built:
    """Add ``plan`` to ``m``. A report lists its stages as if they began at ``first_level``."""
    datapath = _Datapath(m, platform, plan, bits, advance, first_level)
    cycles = {name: datapath.cycle_after(nets) for name, nets in plan.probes.items()}
    probes = {name: (datapath.word(plan.probes[name], at), at) for name, at in cycles.items()}
    result = Signal(len(plan.outputs))
    m.d.comb += result.eq(datapath.word(plan.outputs, plan.latency))
    return result, probes


def unstalled(m: Module, platform: Any, plan: Plan, bits: Value, first_level: int = 0) -> Built:
    """Build ``plan`` with registers that never wait, so that no enable has to reach them all."""
    return build_plan(m, platform, plan, bits, Const(1), first_level)


def delayed(m: Module, value: Any, cycles: int, *, reset_less: bool = True) -> Any:
    """``value`` as it was ``cycles`` ago."""
    for _ in range(cycles):
        later = Signal(value.shape(), name="delayed", reset_less=reset_less)
        m.d.sync += later.eq(value)
        value = later
    return value


class PlannedDesign(Design):
    """A design whose hardware is one :class:`Plan`. It has a ``logic_depth`` among its fields."""

    @property
    @abstractmethod
    def plan(self) -> Plan: ...

    @cached_property
    def latency(self) -> int:
        return self.plan.latency

    @property
    def independent(self) -> bool:
        return True

    def component(self) -> Pipeline:
        sink, source = self.ports.input, self.ports.output
        return Pipeline(self.plan, input_shape=sink.beat_bits, output_shape=source.beat_bits)


class _Datapath:
    """The tables and registers of a plan, as submodules of ``m``.

    Yosys's mapper trades area for depth, and undoes tables that were packed with care. So tables
    stand in modules that synthesis keeps, where none feeds another and each must map to one LUT.
    Every kept module costs synthesis time, so a stage's levels that are whole cycles apart share
    one. It is named by its stage and its first level, from which a report sums each stage's area.
    """

    def __init__(
        self, m: Module, platform: Any, plan: Plan, payload: Value, advance: Value, base: int = 0
    ) -> None:
        circuit, levels, live = plan.circuit, plan.levels(), plan.live()
        self._depth = plan.logic_depth or len(levels) + 1
        self._advance = advance
        self._stage_of_level = [stage for stage, _ in levels]
        self._level = {net: level for level, (_, nets) in enumerate(levels) for net in nets}
        self._copies: dict[Net, list[Signal]] = {}

        homes: list[Module] = []
        for level, stage in enumerate(() if plan.apart else self._stage_of_level):
            if level - self._depth >= self._stage_of_level.index(stage):
                homes.append(homes[level - self._depth])
            else:
                homes.append(Module())
                keep(m, f"{stage}_{base + level}", homes[level])
        # The registers that end a cycle count toward the stage of its last level. They stand apart
        # from the tables, or Yosys would turn part of a table into a register's set or reset.
        # Odd and even cycles stand apart too, or a delay line would become a shift-register LUT.
        banks: dict[tuple[str, int], Module] = {}
        self._register_home = [] if levels else [m]
        for first in range(0, len(levels) if plan.latency else 0, self._depth):
            last = min(first + self._depth, len(levels)) - 1
            bank = self._stage_of_level[last], len(self._register_home) % 2
            if bank not in banks:
                banks[bank] = Module()
                keep(m, f"{bank[0]}_{base + last}_registers", banks[bank])
            self._register_home.append(banks[bank])
        for bit, net in enumerate(circuit.inputs):
            if net in live:
                self._copies[net] = [Signal(name=f"in{bit}")]
                m.d.comb += self._copies[net][0].eq(payload[bit])
        for level, (stage, nets) in enumerate(levels):
            for index, net in enumerate(nets):
                cell, result = circuit.cells[net], Signal(name=f"{stage}{level}_{index}")
                self._copies[net] = [result]
                bits = self.word(cell.inputs, level // self._depth)
                if plan.apart:
                    keep_cell(m, platform, stage, level, cell.logic, bits, result)
                else:
                    homes[level].d.comb += result.eq(cell.logic(bits))

    def cycle_after(self, nets: Sequence[Net]) -> int:
        """The cycle in which the stage that makes ``nets`` hands them on."""
        level = max(self._level.get(net, -1) for net in nets)
        if level < 0:
            return 0
        stage = self._stage_of_level[level]
        end = self._stage_of_level.index(stage) + self._stage_of_level.count(stage)
        return end // self._depth

    def word(self, nets: Sequence[Net], cycle: int) -> Any:
        """``nets`` as they are in ``cycle``, through as many registers as that takes."""
        return Cat(*(self._delayed(net, cycle) for net in nets))

    def _delayed(self, net: Net, cycle: int) -> Value:
        if net in (ZERO, ONE):
            return Const(net, 1)
        born, copies = self._level.get(net, 0) // self._depth, self._copies[net]
        while born + len(copies) <= cycle:
            copy = Signal(name=f"{copies[0].name}_d{len(copies)}", reset_less=True)
            home = self._register_home[born + len(copies) - 1]
            home.d.sync += copy.eq(Mux(self._advance, copies[-1], copy))
            copies.append(copy)
        return copies[cycle - born]
