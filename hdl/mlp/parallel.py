"""A perceptron with an adder for each weight's digits, which takes a sample every clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal, Value

from fanin.golden.arrays import Integers
from fanin.hdl.argmax import arg_max
from fanin.hdl.circuit import Circuit
from fanin.hdl.design import Ports
from fanin.hdl.fixed import Formula, Word
from fanin.hdl.mlp.adders import products
from fanin.hdl.mlp.layers import Layer
from fanin.hdl.mlp.network import FixedNetwork
from fanin.hdl.pipeline import Built, Plan, Stalling, build_plan
from fanin.hdl.verilog import keep_cell

_ADDERS_A_CYCLE = 2
# Each stage has a range of levels to itself, which puts a report's stages in order.
_LEVELS_A_STAGE = 10


def estimated_luts(fixed: FixedNetwork) -> float:
    """Roughly, on four-input LUTs, and without searching for common sums."""
    luts = 2.5 * (len(fixed.reading.top) - 1) * fixed.reading.bits
    for at, layer in enumerate(fixed.layers):
        sizes = np.abs(layer.weights)
        digits = np.bitwise_count(sizes ^ 3 * sizes).sum(axis=1)
        widths = np.frexp(layer.inputs.top)[1] - (0 if at else fixed.padding)
        luts += 0.76 * digits @ (widths + 1) + 2 * np.frexp(layer.high - layer.low)[1].sum()
        if layer.squashing:
            table = layer.squashing.table
            luts += len(layer.biases) * (2 * table.bits + table.bits * len(table.half) / 24)
    return float(luts)


def _formula(layer: Layer, weights: Integers, padding: Sequence[int]) -> Formula:
    """From a layer's inputs to the bits of its sums that go on."""
    inputs = [
        Word(-zeros, 0, top >> zeros)
        for zeros, top in zip(padding, layer.inputs.top.tolist(), strict=True)
    ]
    outputs = {}
    for unit, (word, excess) in enumerate(products(inputs, weights)):
        low, high = (int(ends[unit]) >> layer.shift for ends in (layer.low, layer.high))
        outputs[str(unit)] = _lifted(word, int(layer.biases[unit]) - excess, layer.shift, low, high)
    return Formula({str(at): word for at, word in enumerate(inputs)}, outputs)


def _lifted(word: Word, constant: int, shift: int, low: int, high: int) -> Word:
    """``word + constant``, from the bit ``shift`` up. It lies from ``low`` to ``high``."""
    return Word(0, low, high, 0.0, (word.at(0),), lambda code: code + constant >> shift)


@dataclass(frozen=True, eq=False)
class Parallel:
    """A formula for each layer, and a plan for the choice of the class if there is one."""

    fixed: FixedNetwork
    ports: Ports
    formulas: Sequence[Formula]
    decision: Plan | None

    @classmethod
    def of(cls, fixed: FixedNetwork, ports: Ports, lut_inputs: int) -> Parallel:
        formulas: list[Formula] = []
        needed: Any = np.ones(len(fixed.reading.top), bool)
        for layer in reversed(fixed.layers):
            # Synthesis cannot see into a kept module, to drop units that are unused or never on.
            weights = layer.weights * needed * (layer.inputs.top > 0)[:, None]
            padding = fixed.padding.tolist() if layer is fixed.layers[0] else [0] * len(weights)
            formulas.insert(0, _formula(layer, weights, padding))
            needed = weights.any(axis=1)
        if not ports.probes:
            return cls(fixed, ports, formulas, None)
        fields = ports.probes["scores"].fields
        circuit = Circuit(input_bits=fields[-1].span.stop, lut_inputs=lut_inputs)
        circuit.begin("argmax")
        outputs = arg_max(circuit, [circuit.inputs[field.span] for field in fields])
        if len(ports.output.fields) > 1:
            outputs += circuit.inputs
        return cls(fixed, ports, formulas, Plan(circuit, outputs, {"scores": circuit.inputs}))

    @property
    def latency(self) -> int:
        sums = sum(formula.latency(_ADDERS_A_CYCLE) for formula in self.formulas)
        return sums + len(self.formulas) - 1 + (self.decision.latency if self.decision else 0)


class ParallelCore(Stalling):
    def __init__(self, parallel: Parallel) -> None:
        ports, self._parallel = parallel.ports, parallel
        super().__init__(
            input_shape=ports.input.beat_bits,
            output_shape=ports.output.beat_bits,
            latency=parallel.latency,
            probes={name: probe.beat_bits for name, probe in ports.probes.items()},
        )

    def datapath(self, m: Module, platform: Any, payload: Value, advance: Value) -> Built:
        fixed, decision = self._parallel.fixed, self._parallel.decision
        fields = zip(self._parallel.ports.input.fields, fixed.dropped.tolist(), strict=True)
        codes: list[Any] = [payload[field.span][dropped:] for field, dropped in fields]
        level = 0
        for at, (layer, formula) in enumerate(
            zip(fixed.layers, self._parallel.formulas, strict=True), 1
        ):
            named = {str(index): code for index, code in enumerate(codes)}
            stage = f"layer{at}", level
            built = formula.build(m, named, _ADDERS_A_CYCLE, advance=advance, stage=stage)
            codes, level = list(built.values()), level + _LEVELS_A_STAGE
            if at < len(fixed.layers):
                for unit, value in enumerate(codes):
                    code = Signal(layer.outputs.bits, name=f"activation{at}_{unit}")
                    if layer.squashing:
                        address = value if value.shape().signed else Cat(value, 0)
                        table = layer.squashing.table
                        keep_cell(m, platform, f"sigmoid{at}", level, table, address, code)
                    else:
                        m.d.comb += code.eq(Mux(value < 0, 0, value))
                    codes[unit] = held = Signal.like(code, reset_less=True)
                    m.d.sync += held.eq(Mux(advance, code, held))
                level += _LEVELS_A_STAGE

        scores = Signal(len(codes) * fixed.reading.bits)
        m.d.comb += [scores.word_select(at, fixed.reading.bits).eq(c) for at, c in enumerate(codes)]
        if decision is None:
            return scores, {}
        result, probes = build_plan(m, platform, decision, scores, advance, level)
        before = self.latency - decision.latency
        return result, {name: (value, before + cycle) for name, (value, cycle) in probes.items()}
