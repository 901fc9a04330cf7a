"""A network of threshold gates in a circuit, where several gates may share a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from fanin.golden.threshold.network import ThresholdNetwork
from fanin.hdl.circuit import Circuit, Net, address_bits
from fanin.hdl.threshold.gates import threshold_gate


def place_packed(
    circuit: Circuit, network: ThresholdNetwork, tables: Mapping[int, Sequence[int]]
) -> list[Net]:
    """Build ``network`` on the circuit's inputs, each gate in its stage, and return its outputs.

    ``tables`` has the signals from which each gate is to be worked out, as ``pack`` gives them.
    """

    def value(signal: int, known: dict[int, Any]) -> Any:
        if signal not in known:
            gate = network.gates[signal - network.inputs]
            terms = zip(gate.inputs, gate.weights, strict=True)
            known[signal] = sum(w * value(s, known) for s, w in terms) >= gate.threshold
        return known[signal]

    nets = dict(enumerate(circuit.inputs[: network.inputs]))
    for signal, reads in tables.items():
        gate = network.gates[signal - network.inputs]
        circuit.begin(gate.stage)
        if set(reads) == set(gate.inputs):
            inputs = [nets[source] for source in gate.inputs]
            nets[signal] = threshold_gate(circuit, inputs, gate.weights, gate.threshold)
        else:
            entries = value(signal, dict(zip(reads, address_bits(len(reads)), strict=True)))
            nets[signal] = circuit.lookup([nets[source] for source in reads], entries)
    return [nets[signal] for signal in network.outputs]
