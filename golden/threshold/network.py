"""A network of threshold gates: what it computes, and what it costs by Beiu's measures."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError

# Every whole number up to this is a float64, so sums that stay below it are exact.
_EXACT = 2**53
_LIMB_BYTES = 4
_MOST_CELLS = 2**23


@dataclass(frozen=True)
class Gate:
    """Fires when the weighted sum of its inputs reaches its threshold.

    Signals are numbered through the network's inputs, and then through its gates. ``stage`` names
    the part of the network that the gate belongs to.
    """

    inputs: tuple[int, ...]
    weights: tuple[int, ...]
    threshold: int
    stage: str = field(default="gates", compare=False)

    @property
    def area(self) -> int:
        """Equation 2: the sum of the magnitudes of the weights and the threshold."""
        return sum(map(abs, self.weights)) + abs(self.threshold)


@dataclass(frozen=True)
class Cost:
    """Counted on a network. ``size`` is its gates, and ``area`` is equation 2."""

    size: int
    depth: int
    largest_fan_in: int
    connections: int
    #: To write down every weight and threshold, with a sign.
    weight_bits: int
    largest_weight: int
    largest_threshold: int
    area: int
    at2: int


@dataclass(frozen=True)
class ThresholdNetwork:
    """Gates in an order in which each follows those it reads. ``outputs`` are signals."""

    inputs: int
    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]

    @cached_property
    def cost(self) -> Cost:
        depths = [0] * self.inputs
        for gate in self.gates:
            depths.append(1 + max(map(depths.__getitem__, gate.inputs), default=0))
        weights = [abs(weight) for gate in self.gates for weight in gate.weights]
        thresholds = [abs(gate.threshold) for gate in self.gates]
        area = sum(weights) + sum(thresholds)
        return Cost(
            size=len(self.gates),
            depth=max(depths),
            largest_fan_in=max((len(gate.inputs) for gate in self.gates), default=0),
            connections=len(weights),
            weight_bits=sum(value.bit_length() + 1 for value in (*weights, *thresholds)),
            largest_weight=max(weights, default=0),
            largest_threshold=max(thresholds, default=0),
            area=area,
            at2=area * max(depths) ** 2,
        )

    def evaluate(self, bits: NDArray[Any]) -> NDArray[np.float64]:
        """Each output, for each row of zeros and ones.

        Sums are in float64. A gate whose weights are too large for that uses Python's integers.
        """
        if bits.ndim != 2 or bits.shape[1] != self.inputs:
            raise InputError(f"The network takes rows of {self.inputs} bits, not {bits.shape}")
        signals = self.inputs + len(self.gates)
        step = max(_MOST_CELLS // signals, 1024)
        outputs = np.empty((len(bits), len(self.outputs)))
        for first in range(0, len(bits), step):
            rows = bits[first : first + step]
            values = np.empty((signals, len(rows)), np.uint8)
            values[: self.inputs] = rows.T
            for signal, (sources, limbs, threshold) in enumerate(self._terms, self.inputs):
                sums = limbs @ values[sources].astype(np.float64)
                values[signal] = (sums[0] if len(limbs) == 1 else _joined(sums)) >= threshold
            outputs[first : first + step] = values[list(self.outputs)].T
        return outputs

    @cached_property
    def _terms(self) -> list[tuple[NDArray[np.intp], NDArray[np.float64], int]]:
        return [(np.array(g.inputs, np.intp), _limbs(g), g.threshold) for g in self.gates]


def _limbs(gate: Gate) -> NDArray[np.float64]:
    """The weights as one row, or if float64 cannot sum them, as a row for each 32 bits."""
    if gate.area <= _EXACT:
        return np.array([gate.weights], np.float64)
    size = _LIMB_BYTES * (gate.area.bit_length() // (8 * _LIMB_BYTES) + 1)
    raw = b"".join(abs(weight).to_bytes(size, "little") for weight in gate.weights)
    limbs = np.frombuffer(raw, f"<u{_LIMB_BYTES}").reshape(-1, size // _LIMB_BYTES).T
    return np.where([weight < 0 for weight in gate.weights], -1.0 * limbs, limbs)


def _joined(sums: NDArray[np.float64]) -> NDArray[Any]:
    total = np.zeros(sums.shape[1], object)
    for limb in sums[::-1]:
        total = (total << 8 * _LIMB_BYTES) + limb.astype(np.int64).astype(object)
    return total
