"""Whether some values of the variables make a bit true, by SAT and by decision diagrams."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from oxidd.bcdd import BCDDManager
from oxidd.util import DDMemoryError
from pysat.solvers import Cadical195

from fanin.sim.gates.graph import FALSE, Bit, Graph, Word
from fanin.tools.process import check_cancelled

_SLICE = 2000
_DIAGRAM_NODES = 2**24


class UndecidedError(Exception):
    """The search ran past its limit."""


@dataclass(frozen=True)
class Witness:
    """The variables that are 1, by node."""

    ones: Collection[int]

    def number(self, variables: Word) -> int:
        return sum((bit >> 1 in self.ones) << place for place, bit in enumerate(variables))


def check_time(deadline: float) -> None:
    check_cancelled()
    if time.monotonic() > deadline:
        raise UndecidedError


class Solver:
    """CaDiCaL, which is told of nodes as they are needed. Those in ``cut`` count as variables."""

    def __init__(self, graph: Graph, cut: Collection[int] = ()) -> None:
        self._graph, self._cut, self._solver = graph, frozenset(cut), Cadical195()
        self._numbers = {0: 1}
        self._solver.add_clause([-1])

    def find(self, *bits: Bit, conflicts: int = _SLICE) -> Witness | None:
        """Values that make all of ``bits`` true, or None if there are none."""
        if FALSE in bits:
            return None
        self._solver.conf_budget(conflicts)
        found = self._solver.solve_limited([self._literal(bit) for bit in bits])
        if found is None:
            raise UndecidedError
        if not found:
            return None
        model = set(self._solver.get_model())
        return Witness({node for node, number in self._numbers.items() if number in model})

    def needed(self, bit: Bit) -> bool:
        """Whether the last :meth:`find`, which found nothing, relied on this one of its bits."""
        return self._literal(bit) in (self._solver.get_core() or ())

    def assume(self, bit: Bit) -> None:
        self._solver.add_clause([self._literal(bit)])

    def _literal(self, bit: Bit) -> int:
        numbers, nodes, add = self._numbers, self._graph.nodes, self._solver.add_clause
        for node in self._graph.cone([bit], numbers, self._cut):
            out = numbers[node] = len(numbers) + 1
            if nodes[node] and node not in self._cut:
                select, high, low = (numbers[b >> 1] * (1 - 2 * (b & 1)) for b in nodes[node])
                add([-select, -high, out])
                add([-select, high, -out])
                add([select, -low, out])
                add([select, low, -out])
                add([-high, -low, out])
                add([high, low, -out])
        return numbers[bit >> 1] * (1 - 2 * (bit & 1))


def decide(graph: Graph, bit: Bit, deadline: float, cut: Sequence[int] = ()) -> Witness | None:
    """Values that make ``bit`` true, or None. ``cut`` nodes count as variables, in that order.

    SAT settles most questions at once. Sums and maxima can defeat it, yet have small diagrams.
    """
    solver = Solver(graph, cut)
    solver.assume(bit)
    diagram_tried = False
    while True:
        try:
            return solver.find()
        except UndecidedError:
            check_time(deadline)
        if not diagram_tried:
            diagram_tried = True
            try:
                return _by_diagram(graph, bit, deadline, cut)
            except DDMemoryError:
                pass


def _by_diagram(graph: Graph, bit: Bit, deadline: float, cut: Sequence[int]) -> Witness | None:
    nodes, order = graph.nodes, graph.cone([bit], (0,), frozenset(cut))
    # A trace makes its variables as it meets them, so those that belong together are neighbours.
    variables = list(dict.fromkeys([*cut, *_met_in_order(graph, order, frozenset(cut))]))
    manager = BCDDManager(_DIAGRAM_NODES, _DIAGRAM_NODES // 16, 1)
    manager.add_vars(len(variables))
    values: dict[int, Any] = {node: manager.var(at) for at, node in enumerate(variables)}
    values[0] = manager.false()
    inner = [node for node in order if node not in values]
    readers = Counter(part >> 1 for node in inner for part in nodes[node])
    for node in inner:
        check_time(deadline)
        select, high, low = (~values[b >> 1] if b & 1 else values[b >> 1] for b in nodes[node])
        values[node] = select.ite(high, low)
        for part in nodes[node]:
            readers[part >> 1] -= 1
            if not readers[part >> 1]:
                del values[part >> 1]
    cube = (~values[bit >> 1] if bit & 1 else values[bit >> 1]).pick_cube()
    if cube is None:
        return None
    return Witness({node for node, value in zip(variables, cube, strict=True) if value})


def _met_in_order(graph: Graph, order: Sequence[int], cut: Collection[int]) -> list[int]:
    gates = (node for node in order if node not in cut)
    return [
        b >> 1 for node in gates for b in graph.nodes[node] if b > 1 and not graph.nodes[b >> 1]
    ]
