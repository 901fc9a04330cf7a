"""Putting a threshold network together, with constants folded and twin gates merged."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fanin.golden.threshold.network import Gate, ThresholdNetwork

#: A signal of a :class:`Builder`, or its complement: ``literal ^ 1``.
Literal = int
FALSE: Literal = 0
TRUE: Literal = 1


class Digit(NamedTuple):
    """What a run of bits says about ``a > b``, as Beiu's pair (g, e).

    ``greater`` says that a's run is greater than b's, and ``at_least`` that it is no less, so the
    first implies the second. A ``raw`` digit is a bit of a and the complement of b's instead.
    """

    greater: Literal
    at_least: Literal
    raw: bool = False


def either(literal: Literal) -> Digit:
    """The digit that ORs ``literal`` with whatever the digits below it say."""
    return Digit(literal, TRUE)


def both(literal: Literal) -> Digit:
    """The digit that ANDs ``literal`` with whatever the digits below it say."""
    return Digit(FALSE, literal)


class Builder:
    """Gates on literals. A complement costs nothing: it changes the sign of a weight."""

    def __init__(self, inputs: int) -> None:
        self.inputs: Sequence[Literal] = range(2, 2 * inputs + 2, 2)
        self.stage = "gates"
        self._gates: dict[Gate, Literal] = {}

    def gate(self, terms: Iterable[tuple[Literal, int]], threshold: int) -> Literal:
        """Whether the weighted sum of these (literal, weight) terms reaches ``threshold``."""
        weights: dict[int, int] = {}
        for literal, weight in terms:
            if literal & 1:
                threshold, weight = threshold - weight, -weight
            if literal > TRUE:
                weights[literal >> 1] = weights.get(literal >> 1, 0) + weight
        weights = {node: weight for node, weight in weights.items() if weight}
        if sum(weight for weight in weights.values() if weight < 0) >= threshold:
            return TRUE
        if sum(weight for weight in weights.values() if weight > 0) < threshold:
            return FALSE
        if len(weights) == 1:
            [(node, weight)] = weights.items()
            return 2 * node + (weight < 0)
        gate = Gate(tuple(weights), tuple(weights.values()), threshold, self.stage)
        return self._gates.setdefault(gate, 2 * (1 + len(self.inputs) + len(self._gates)))

    def judge(self, digits: Iterable[Digit], *, strict: bool) -> Literal:
        """One gate for ``a > b`` on ``digits``, lowest first, or if not ``strict`` for ``a >= b``.

        Each digit gets the least weights that let it overrule all those below it.
        """
        terms: list[tuple[Literal, int]] = []
        most, threshold = 0, int(strict)
        for greater, at_least, raw in digits:
            lift, veto = threshold, most - threshold + 1
            if raw:
                lift = veto = max(lift, veto)
            if greater != FALSE:
                terms.append((greater, lift))
                most += lift
            if at_least != TRUE:
                terms.append((at_least, veto))
                most, threshold = most + veto, threshold + veto
        return self.gate(terms, threshold)

    def verdict(self, digits: Sequence[Digit]) -> Digit:
        """The two gates that make one digit of several."""
        return Digit(self.judge(digits, strict=True), self.judge(digits, strict=False))

    def all_of(self, literals: Iterable[Literal], fan_in: int) -> Literal:
        """AND, as a shallowest tree of the fewest gates. The first literals go deepest."""
        return self._reduce([x for x in dict.fromkeys(literals) if x != TRUE], fan_in, True)

    def any_of(self, literals: Iterable[Literal], fan_in: int) -> Literal:
        """OR, likewise."""
        return self._reduce([x for x in dict.fromkeys(literals) if x != FALSE], fan_in, False)

    def _reduce(self, queue: list[Literal], fan_in: int, every: bool) -> Literal:
        if len(queue) < 2:
            return queue[0] if queue else int(every)
        # One short gate at the bottom leaves every other gate full.
        first, size = 0, (len(queue) - 2) % (fan_in - 1) + 2
        while first < len(queue) - 1:
            group = queue[first : first + size]
            queue.append(self.gate(((x, 1) for x in group), size if every else 1))
            first, size = first + size, fan_in
        return queue[-1]

    def finish(self, outputs: Sequence[Literal]) -> ThresholdNetwork:
        """The gates that ``outputs`` depend on."""
        live = {literal >> 1 for literal in outputs}
        for gate, literal in reversed(self._gates.items()):
            if literal >> 1 in live:
                live.update(gate.inputs)
        inputs = len(self.inputs)
        signals = {node + 1: node for node in range(inputs)}
        gates: list[Gate] = []
        for gate, literal in self._gates.items():
            if literal >> 1 in live:
                signals[literal >> 1] = inputs + len(gates)
                sources = tuple(map(signals.__getitem__, gate.inputs))
                gates.append(Gate(sources, gate.weights, gate.threshold, gate.stage))
        results = []
        for literal in outputs:
            if literal <= TRUE:
                gates.append(Gate((), (), 1 - literal, self.stage))
            elif literal & 1:
                gates.append(Gate((signals[literal >> 1],), (-1,), 0, self.stage))
            else:
                results.append(signals[literal >> 1])
                continue
            results.append(inputs + len(gates) - 1)
        return ThresholdNetwork(inputs, tuple(gates), tuple(results))
