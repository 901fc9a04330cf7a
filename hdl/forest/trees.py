"""From a tree's comparisons to the word of the leaf that they lead to, in few LUTs.

A tree is cut into twigs: the largest subtrees of at most so many leaves. A bit of the word is an
OR over the twigs of "the input is in this twig's box, and the twig gives 1". Boxes share the ANDs
of their common path, and bits share a twig's table wherever they agree on its leaves.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fanin.golden.arrays import Booleans, Integers
from fanin.golden.forest.network import Forest
from fanin.hdl.circuit import ONE, ZERO, Circuit, Net, address_bits

# Small twigs suit wide words. Larger ones than these would make the pipeline long.
_TWIGS = (3, 8, 32)
# A style is chosen on the first trees that have this many leaves between them.
_TRIAL_LEAVES = 150


class _Term(NamedTuple):
    """Logic that fits one table, and has not been given one, since more may yet fit beside it.

    ``logic`` is a net, or three parts: a condition, and the values if it holds and if not.
    """

    inputs: frozenset[Net]
    logic: Any


def _wire(net: Net) -> _Term:
    return _Term(frozenset({net} - {ZERO, ONE}), net)


_FALSE, _TRUE = _wire(ZERO), _wire(ONE)


class _Packer:
    """Gathers terms into the tables of a circuit."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._placed: dict[_Term, Net] = {}
        self._levels: dict[Net, int] = {}

    def place(self, term: _Term) -> Net:
        if isinstance(term.logic, Net):
            return term.logic
        if term not in self._placed:
            inputs = sorted(term.inputs)
            columns = dict(zip(inputs, address_bits(len(inputs)), strict=True))

            def value(logic: Any) -> Any:
                if isinstance(logic, Net):
                    return columns.get(logic, logic)
                return np.where(*map(value, logic))

            net = self._placed[term] = self.circuit.lookup(inputs, value(term.logic))
            self._levels.setdefault(net, self._level(term))
        return self._placed[term]

    def select(self, condition: _Term, if_true: _Term, if_false: _Term) -> _Term:
        if if_true == if_false or condition == _TRUE:
            return if_true
        if condition == _FALSE:
            return if_false
        if (if_true, if_false) == (_TRUE, _FALSE):
            return condition
        parts = [condition, if_true, if_false]
        while len(inputs := _inputs(parts)) > self.circuit.lut_inputs:
            # A table that exists already costs nothing.
            at = max(range(3), key=lambda at: self._gain(parts[at]))
            parts[at] = _wire(self.place(parts[at]))
        return _Term(inputs, tuple(part.logic for part in parts))

    def any_of(self, terms: Iterable[_Term]) -> _Term:
        """First fit into tables, the widest terms first. Then a shallowest tree over those."""
        size = self.circuit.lut_inputs
        bins: list[_Term] = []
        roomy: list[_Term] = []
        for term in sorted(terms, key=lambda term: (-len(term.inputs), self._level(term))):
            fits = [held for held in roomy if len(held.inputs | term.inputs) <= size]
            if fits:
                roomy.remove(fits[0])
                term = self.select(fits[0], _TRUE, term)
            (bins if len(term.inputs) == size else roomy).append(term)
            if len(roomy) > size:
                bins.append(roomy.pop(0))
        if len(bins := bins + roomy) < 2:
            return bins[0] if bins else _FALSE
        last = min(bins, key=lambda term: len(term.inputs))
        if len(last.inputs) == size:
            last = _FALSE
        nets = [_wire(self.place(term)) for term in bins if term is not last]
        # What is left over waits for the top of the tree, where it adds no level.
        while len(nets) + len(last.inputs) > size:
            nets.sort(key=self._level)
            count = min(size, len(nets) + len(last.inputs) - size + 1)
            nets = [*nets[count:], _wire(self.place(self._either(nets[:count])))]
        return self._either([*nets, last])

    def _either(self, terms: Sequence[_Term]) -> _Term:
        return functools.reduce(lambda a, b: self.select(a, _TRUE, b), terms)

    def _gain(self, term: _Term) -> tuple[bool, int]:
        return len(term.inputs) > 1 and term in self._placed, len(term.inputs)

    def _level(self, term: _Term) -> int:
        return 1 + max((self._levels.get(net, 0) for net in term.inputs), default=0)


def _inputs(terms: Iterable[_Term]) -> frozenset[Net]:
    return frozenset[Net]().union(*(term.inputs for term in terms))


class _Style(NamedTuple):
    #: The most leaves in a twig.
    twig: int
    #: Whether to find the number of the leaf's word, and then look the word up.
    numbered: bool


class _Tree:
    """One tree of a forest. ``words`` has a row of bits for each of the forest's leaves."""

    def __init__(self, forest: Forest, nodes: Integers, words: Booleans) -> None:
        branches = nodes[nodes < forest.branches]
        self._root = int(nodes[0])
        self._tests = dict(zip(branches.tolist(), forest.tests[branches].tolist(), strict=True))
        self._children = dict(zip(self._tests, forest.children[branches].tolist(), strict=True))
        self.leaves: list[int] = nodes[len(branches) :].tolist()
        self._words = words[nodes[len(branches) :] - forest.branches]
        self._sizes = dict.fromkeys(self.leaves, 1)
        for branch, (low, high) in reversed(self._children.items()):
            self._sizes[branch] = self._sizes[low] + self._sizes[high]

    def build(self, circuit: Circuit, passed: Sequence[Net], style: _Style) -> list[Net]:
        packer = _Packer(circuit)
        distinct, numbers = np.unique(self._words, axis=0, return_inverse=True)
        width = (len(distinct) - 1).bit_length()
        if not (style.numbered and width <= circuit.lut_inputs):
            return self._bits(packer, passed, self._words, style.twig)
        digits = numbers.reshape(-1, 1) >> np.arange(width) & 1 > 0
        number = self._bits(packer, passed, digits, style.twig)
        return [circuit.lookup(number, np.resize(bit, 1 << width)) for bit in distinct.T]

    def _bits(
        self, packer: _Packer, passed: Sequence[Net], words: Booleans, most: int
    ) -> list[Net]:
        rows = dict(zip(self.leaves, words.tolist(), strict=True))
        select: Callable[..., _Term] = functools.cache(packer.select)

        def twig(node: int) -> list[_Term]:
            if node in rows:
                return [_TRUE if bit else _FALSE for bit in rows[node]]
            test, (low, high) = _wire(passed[self._tests[node]]), self._children[node]
            return [select(test, *pair) for pair in zip(twig(high), twig(low), strict=True)]

        boxes, twigs, waiting = [], [], [(self._root, _TRUE)]
        while waiting:
            node, box = waiting.pop()
            if self._sizes[node] <= most:
                boxes.append(box)
                twigs.append(twig(node))
                continue
            test = _wire(passed[self._tests[node]])
            sides = select(test, _FALSE, _TRUE), test
            for child, side in zip(self._children[node], sides, strict=True):
                waiting.append((child, select(box, side, _FALSE)))

        # A bit that is mostly 1 is found as its complement, which what follows gets for nothing.
        columns = list(zip(*twigs, strict=True))
        flips = [column.count(_TRUE) > column.count(_FALSE) for column in columns]
        sums = [
            [
                select(box, select(term, _FALSE, _TRUE) if flip else term, _FALSE)
                for box, term in zip(boxes, column, strict=True)
            ]
            for column, flip in zip(columns, flips, strict=True)
        ]
        uses = Counter(itertools.chain.from_iterable(set(map(tuple, sums))))
        nets = []
        for terms, flip in zip(sums, flips, strict=True):
            shared = (_wire(packer.place(term)) if uses[term] > 2 else term for term in terms)
            net = packer.place(packer.any_of(term for term in shared if term != _FALSE))
            nets.append(packer.circuit.lookup([net], [flip, not flip]))
        return nets


def leaf_words(
    circuit: Circuit, forest: Forest, passed: Sequence[Net], words: Booleans
) -> list[list[Net]]:
    """For each tree, the row of ``words`` for the leaf that the ``passed`` comparisons reach."""
    order = np.argsort(forest.owners, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(forest.owners))[:-1])
    trees = [_Tree(forest, nodes, words) for nodes in groups]
    enough = np.searchsorted(np.cumsum([len(tree.leaves) for tree in trees]), _TRIAL_LEAVES)

    def luts(style: _Style) -> int:
        trial = Circuit(input_bits=len(passed), lut_inputs=circuit.lut_inputs)
        nets = [
            net for tree in trees[: enough + 1] for net in tree.build(trial, trial.inputs, style)
        ]
        return trial.luts(nets)

    best = min(itertools.starmap(_Style, itertools.product(_TWIGS, (False, True))), key=luts)
    return [tree.build(circuit, passed, best) for tree in trees]
