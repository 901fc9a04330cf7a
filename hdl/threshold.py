"""Threshold gates and comparison trees, as lookup tables."""

from collections.abc import Sequence

import numpy as np
from amaranth.lib import data

from fanin.golden.threshold import ThresholdNetwork, comparison
from fanin.hdl.circuit import ONE, ZERO, Circuit, Net
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan


def threshold_gate(
    circuit: Circuit, inputs: Sequence[Net], weights: Sequence[int], threshold: int
) -> Net:
    """Whether the weighted sum of ``inputs`` reaches ``threshold``, as one table."""
    return circuit.function(inputs, lambda bits: np.array(weights, np.int64) @ bits >= threshold)


def place(circuit: Circuit, network: ThresholdNetwork, inputs: Sequence[Net]) -> Net:
    """Build each gate of ``network`` on ``inputs``, and return the last."""
    nets = list(inputs)
    for gate in network.gates:
        sources = [nets[signal] for signal in gate.inputs]
        nets.append(threshold_gate(circuit, sources, gate.weights, gate.threshold))
    return nets[-1]


def greater(circuit: Circuit, a: Sequence[Net], b: Sequence[Net]) -> Net:
    """Unsigned ``a > b``, by the shallowest tree whose fan-in is the circuit's LUT size."""
    return place(circuit, comparison(bits=len(a), fan_in=circuit.lut_inputs), [*a, *b])


def at_least(circuit: Circuit, a: Sequence[Net], constant: int) -> Net:
    """Unsigned ``a >= constant``. One spare level makes the usual widths as small as can be."""
    if not 0 < constant < 1 << len(a):
        return ONE if constant <= 0 else ZERO
    tree = comparison(bits=len(a), fan_in=circuit.lut_inputs, constant=constant - 1, spare_depth=1)
    return place(circuit, tree, a)


class ComparisonTree(Pipeline):
    """Whether unsigned ``a`` is greater than ``b``, in threshold gates of ``fan_in`` inputs."""

    def __init__(self, *, width: int, fan_in: int = 4, logic_depth: int = LOGIC_DEPTH) -> None:
        circuit = Circuit(input_bits=2 * width, lut_inputs=fan_in)
        result = greater(circuit, circuit.inputs[:width], circuit.inputs[width:])
        super().__init__(
            Plan(circuit, [result], {}, logic_depth),
            input_shape=data.StructLayout({"a": width, "b": width}),
            output_shape=1,
        )
