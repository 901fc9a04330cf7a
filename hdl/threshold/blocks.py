"""Comparison trees and the threshold gate, for other circuits and as components of their own."""

from collections.abc import Sequence

from amaranth.hdl import Shape
from amaranth.lib import data

from fanin.golden.threshold.comparison import comparison, threshold_test
from fanin.hdl.circuit import Circuit, Net
from fanin.hdl.pipeline import LOGIC_DEPTH, Pipeline, Plan
from fanin.hdl.threshold.gates import place, threshold_gate


def greater(circuit: Circuit, a: Sequence[Net], b: Sequence[Net]) -> Net:
    """Unsigned ``a > b``, by the shallowest tree whose fan-in is the circuit's LUT size."""
    return place(circuit, comparison(bits=len(a), fan_in=circuit.lut_inputs), [*a, *b])[0]


def at_least(circuit: Circuit, a: Sequence[Net], constant: int) -> Net:
    """Unsigned ``a >= constant``, by the same tree with a level to spare."""
    tree = threshold_test(bits=len(a), constant=constant, fan_in=circuit.lut_inputs)
    return place(circuit, tree, a)[0]


class ComparisonTree(Pipeline):
    """Whether ``a`` is greater than ``b``, in threshold gates of ``fan_in`` (Δ) inputs.

    There is a register after every ``logic_depth`` gates, and none if that is None.
    """

    def __init__(
        self,
        *,
        width: int,
        fan_in: int = 4,
        signed: bool = False,
        logic_depth: int | None = LOGIC_DEPTH,
    ) -> None:
        network = comparison(bits=width, fan_in=fan_in, signed=signed)
        circuit = Circuit(input_bits=2 * width)
        operand = Shape(width, signed)
        super().__init__(
            Plan(circuit, place(circuit, network, circuit.inputs), {}, logic_depth),
            input_shape=data.StructLayout({"a": operand, "b": operand}),
            output_shape=1,
        )


class ThresholdGate(Pipeline):
    """Whether the ``weights`` of the input bits that are 1 add up to ``threshold`` or more.

    Its latency is 1 cycle, or 0 if it is not ``registered``.
    """

    def __init__(
        self, *, weights: Sequence[int], threshold: int, form: str = "auto", registered: bool = True
    ) -> None:
        circuit = Circuit(input_bits=len(weights))
        fires = threshold_gate(circuit, circuit.inputs, weights, threshold, form)
        super().__init__(
            Plan(circuit, [fires], {}, 1 if registered else None),
            input_shape=len(weights),
            output_shape=1,
        )
