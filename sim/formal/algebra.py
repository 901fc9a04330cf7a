"""That a circuit of tables counts, by rewriting a polynomial from its outputs to its inputs.

The products that one output of a counter brings in cancel against those of its others. So the
polynomial stays small, where both SAT and decision diagrams grow out of hand.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from fanin.hdl.circuit import ONE, ZERO, Cell, Circuit, Net, Table

#: The coefficient of each product of nets.
Polynomial = Counter[frozenset[Net]]

_SPARE_TERMS = 5000


def counts(circuit: Circuit, bits: Sequence[Net], total: Sequence[Net], width: int = 1) -> bool:
    """Whether ``total`` is proved to be the sum of ``bits``, which are words of ``width``."""
    added = [(net, 1 << at % width) for at, net in enumerate(bits)]
    # Both sides are less than the modulus, by which a carry that was left out does not matter.
    places = max((at + 1 for at, net in enumerate(total) if net != ZERO), default=0)
    modulus = 1 << max(places, sum(w for net, w in added if net != ZERO).bit_length())
    difference = Polynomial()
    for net, weight in [
        *((n, 1 << at) for at, n in enumerate(total)),
        *((n, -w) for n, w in added),
    ]:
        difference[frozenset([net]) - {ONE}] += weight * (net != ZERO)
    while terms := {product: c % modulus for product, c in difference.items() if c % modulus}:
        last = max(max(product, default=ZERO) for product in terms)
        if last not in circuit.cells or len(terms) > len(bits) + _SPARE_TERMS:
            return False
        difference = Polynomial({product: c for product, c in terms.items() if last not in product})
        holding = [(product - {last}, c) for product, c in terms.items() if last in product]
        for factors, weight in _polynomial(circuit.cells[last]):
            for product, coefficient in holding:
                difference[product | factors] += weight * coefficient
    return True


def _polynomial(cell: Cell) -> Iterator[tuple[frozenset[Net], int]]:
    """The terms of a table, by Möbius inversion."""
    assert isinstance(cell.logic, Table)
    weights = [cell.logic.entries >> address & 1 for address in range(1 << len(cell.inputs))]
    for place in range(len(cell.inputs)):
        for address in range(len(weights)):
            if address >> place & 1:
                weights[address] -= weights[address ^ 1 << place]
    for address, weight in enumerate(weights):
        if weight:
            yield frozenset(n for at, n in enumerate(cell.inputs) if address >> at & 1), weight
