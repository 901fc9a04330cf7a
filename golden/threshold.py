"""Networks of threshold gates, and the constant fan-in tree that compares two numbers.

The tree follows Beiu, "Constant fan-in digital neural networks are VLSI-optimal". Each gate
judges a run of digits, and says either that it is greater (g) or that it is greater or equal (e).
A digit is a pair of operand bits, one bit beside a constant's bit, or the (g, e) of a lower gate.
"""

import functools
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fanin.errors import InputError


@dataclass(frozen=True)
class Gate:
    """Fires when the weighted sum of its inputs reaches its threshold.

    Signals are numbered through the network's inputs, and then through its gates.
    """

    inputs: tuple[int, ...]
    weights: tuple[int, ...]
    threshold: int


@dataclass(frozen=True)
class ThresholdNetwork:
    """Gates in an order in which each follows those it reads. The last gives the result."""

    inputs: int
    gates: tuple[Gate, ...]


class _Digit(NamedTuple):
    kind: Literal["bits", "verdicts", "above 0", "below 1"]
    signals: tuple[int, ...]


@functools.lru_cache(maxsize=4096)
def comparison(
    *, bits: int, fan_in: int, constant: int | None = None, spare_depth: int = 0
) -> ThresholdNetwork:
    """The tree for unsigned ``a > b``, in gates of at most ``fan_in`` (Δ) inputs.

    Its inputs are the bits of ``a``, lowest first, then those of ``b`` unless ``b`` is a
    ``constant``. It is as shallow as the fan-in allows. Each level of ``spare_depth`` lets more
    bits go straight into the lowest run's chain of gates, which needs no e, and so saves gates.
    """
    if bits < 1:
        raise InputError(f"A comparison needs at least 1 bit, not {bits}")
    if fan_in < 3:
        raise InputError(f"A comparison tree needs a fan-in of at least 3, not {fan_in}")
    if constant is None:
        digits = [_Digit("bits", (bit, bits + bit)) for bit in range(bits)]
    elif 0 <= constant < 1 << bits:
        digits = [_Digit("below 1" if constant >> b & 1 else "above 0", (b,)) for b in range(bits)]
        # No bit under the constant's lowest zero can make a greater.
        digits = digits[(~constant & constant + 1).bit_length() - 1 :]
    else:
        raise InputError(f"The constant must fit in {bits} unsigned bits, not {constant}")

    tree = _Tree(bits if constant is not None else 2 * bits, fan_in, 1 + (constant is None))
    depth = 1
    while tree.capacity(depth, lowest=True) < len(digits):
        depth += 1
    tree.judge(digits, depth + spare_depth, lowest=True)
    return ThresholdNetwork(tree.inputs, tuple(tree.gates))


class _Tree:
    def __init__(self, inputs: int, fan_in: int, inputs_per_bit: int) -> None:
        self.inputs = inputs
        self.gates: list[Gate] = []
        self._fan_in = fan_in
        self._inputs_per_bit = inputs_per_bit

    def capacity(self, depth: int, *, lowest: bool) -> int:
        """How many operand bits a subtree can judge. The lowest run has only g to pass up."""
        total = other = self._fan_in // self._inputs_per_bit
        for _ in range(depth - 1):
            total += self._room(self._fan_in - 1, other)
            other = self._room(self._fan_in, other)
        return total if lowest else other

    def _room(self, inputs: int, subtree: int) -> int:
        """How many bits go through ``inputs`` gate inputs, given subtrees of this capacity."""
        direct = inputs // self._inputs_per_bit
        return max(direct, inputs // 2 * subtree + inputs % 2 // self._inputs_per_bit)

    def judge(self, digits: list[_Digit], depth: int, *, lowest: bool) -> _Digit:
        if len(digits) * self._inputs_per_bit > self._fan_in:
            digits = self._divide(digits, depth - 1, lowest)
        greater = self._add_gate(digits, strict=True)
        if lowest:
            return _Digit("above 0", (greater,))
        return _Digit("verdicts", (greater, self._add_gate(digits, strict=False)))

    def _divide(self, digits: list[_Digit], depth: int, lowest: bool) -> list[_Digit]:
        """Hand runs of digits to as few subtrees as will let the rest enter one gate directly."""
        size = self.capacity(depth, lowest=False)
        base = self.capacity(depth, lowest=True) if lowest else 0
        free = self._fan_in - lowest
        subtrees = next(
            count
            for count in range(free // 2 + 1)
            if base + count * size + (free - 2 * count) // self._inputs_per_bit >= len(digits)
        )
        handed = len(digits) - (free - 2 * subtrees) // self._inputs_per_bit
        start = min(base, handed)
        parts = [self.judge(digits[:start], depth, lowest=True)] if lowest else []
        for first in range(start, handed, size):
            run = digits[first : min(first + size, handed)]
            parts.append(run[0] if len(run) == 1 else self.judge(run, depth, lowest=False))
        return parts + digits[handed:]

    def _add_gate(self, digits: list[_Digit], *, strict: bool) -> int:
        """Give each digit, lowest first, the least weights that let it overrule all below it."""
        terms: list[tuple[int, int]] = []
        least, most, threshold = 0, 0, int(strict)
        for kind, signals in digits:
            lift, veto = threshold - least, most - threshold + 1
            weights: tuple[int, ...]
            if kind == "bits":
                weights = (max(lift, veto), -max(lift, veto))
            elif kind == "above 0":
                weights = (lift,)
            else:
                weights = (veto,) if kind == "below 1" else (lift, veto)
                threshold += veto
            least += sum(weight for weight in weights if weight < 0)
            most += sum(weight for weight in weights if weight > 0)
            terms += [term for term in zip(signals, weights, strict=True) if term[1]]
        inputs, weights = zip(*terms, strict=True) if terms else ((), ())
        self.gates.append(Gate(inputs, weights, threshold))
        return self.inputs + len(self.gates) - 1
