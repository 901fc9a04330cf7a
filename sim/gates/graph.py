"""Combinational logic as multiplexers and inverters, in which equal structure is stored once."""

import functools
from collections.abc import Container, Iterable, Sequence

#: Twice a node's index, plus 1 if it is inverted. So ``bit ^ 1`` is NOT.
Bit = int
#: Lowest bit first.
Word = Sequence[Bit]

FALSE: Bit = 0
TRUE: Bit = 1


class Graph:
    """``nodes`` are ``(select, if_true, if_false)``, or empty for a variable and for node 0.

    A node comes after all that it depends on.
    """

    def __init__(self) -> None:
        self.nodes: list[tuple[Bit, ...]] = [()]
        self._known: dict[tuple[Bit, ...], Bit] = {}

    def variable(self) -> Bit:
        self.nodes.append(())
        return 2 * len(self.nodes) - 2

    def variables(self, width: int) -> list[Bit]:
        return [self.variable() for _ in range(width)]

    def mux(self, select: Bit, if_true: Bit, if_false: Bit) -> Bit:
        if select & 1:
            select, if_true, if_false = select ^ 1, if_false, if_true
        if select == FALSE:
            return if_false
        if if_true ^ select < 2:
            if_true ^= select ^ 1
        if if_false ^ select < 2:
            if_false ^= select
        if if_true == if_false:
            return if_true
        # AND and XOR put their operands in order, so that either order finds the same node.
        if if_true < 2:
            if if_false < 2:
                return select ^ if_false
            inverted = if_true
            first, second = select ^ 1, if_false ^ inverted
            key = (first, second, FALSE) if first < second else (second, first, FALSE)
        elif if_false < 2:
            inverted = if_false
            second = if_true ^ inverted
            key = (select, second, FALSE) if select < second else (second, select, FALSE)
        else:
            inverted = if_false & 1
            key = select, if_true ^ inverted, if_false ^ inverted
            if if_true ^ if_false == 1 and key[2] < select:
                key = key[2], select ^ 1, select
        found = self._known.get(key)
        if found is None:
            found = self._known[key] = 2 * len(self.nodes)
            self.nodes.append(key)
        return found ^ inverted

    def both(self, a: Bit, b: Bit) -> Bit:
        return self.mux(a, b, FALSE)

    def either(self, a: Bit, b: Bit) -> Bit:
        return self.mux(a, TRUE, b)

    def xor(self, a: Bit, b: Bit) -> Bit:
        return self.mux(a, b ^ 1, b)

    def all(self, bits: Iterable[Bit]) -> Bit:
        return functools.reduce(self.both, bits, TRUE)

    def any(self, bits: Iterable[Bit]) -> Bit:
        return functools.reduce(self.either, bits, FALSE)

    def table(self, entries: int, address: Word) -> Bit:
        """Bit ``a`` of ``entries``, where ``address`` spells ``a``."""
        size = 1 << len(address)
        entries &= (1 << size) - 1
        if entries in (0, (1 << size) - 1):
            return entries & 1
        rest = address[:-1]
        return self.mux(
            address[-1], self.table(entries >> size // 2, rest), self.table(entries, rest)
        )

    def choose(self, select: Bit, if_true: Word, if_false: Word) -> list[Bit]:
        return [self.mux(select, a, b) for a, b in zip(if_true, if_false, strict=True)]

    def pick(self, address: Word, words: Sequence[Word]) -> Word:
        """The one of ``words`` that ``address`` spells. There must be one for each address."""
        for bit in address:
            words = [self.choose(bit, a, b) for a, b in zip(words[1::2], words[::2], strict=True)]
        return words[0]

    def equal(self, a: Word, b: Word) -> Bit:
        return self.all(self.xor(x, y) ^ 1 for x, y in zip(a, b, strict=True))

    def spells(self, word: Word, value: int) -> Bit:
        return self.equal(word, constant(value, len(word)))

    def add(self, a: Word, b: Word, carry: Bit = FALSE) -> list[Bit]:
        """As wide as ``a``. A shorter ``b`` is filled with zeros."""
        total = []
        for x, y in zip(a, [*b, *[FALSE] * len(a)], strict=False):
            half = self.xor(x, y)
            total.append(self.xor(half, carry))
            carry = self.mux(half, carry, x)
        return total

    def subtract(self, a: Word, b: Word) -> list[Bit]:
        return inverse(self.add(inverse(a), b))

    def less(self, a: Word, b: Word) -> Bit:
        return self.subtract([*a, FALSE], b)[-1]

    def cone(
        self, bits: Iterable[Bit], stop: Container[int] = (), last: Container[int] = ()
    ) -> list[int]:
        """The nodes that ``bits`` depend on, in order, back to ``last`` and short of ``stop``."""
        found, waiting = set[int](), [bit >> 1 for bit in bits]
        while waiting:
            node = waiting.pop()
            if node not in found and node not in stop:
                found.add(node)
                waiting += [] if node in last else [bit >> 1 for bit in self.nodes[node]]
        return sorted(found)


def constant(value: int, width: int) -> list[Bit]:
    return [value >> place & 1 for place in range(width)]


def inverse(word: Word) -> list[Bit]:
    return [bit ^ 1 for bit in word]
