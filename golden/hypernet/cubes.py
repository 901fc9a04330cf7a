"""The sums of a layer's subunits, and their reverse accumulation.

Values are inputs × rows, so that the innermost loop runs along a lane of rows. The access
probabilities are a heap: row ``2**c + μ`` has those of the address μ on the first ``c`` inputs.
"""

import numpy as np
from numba import njit

from fanin.golden.arrays import Floats, Integers

# Sums along a lane may be taken in any order.
_kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


@_kernel
def _heap(sites: int, rows: int) -> Floats:
    return np.ones((2 * sites, min(max(4096 // sites, 8), 256, max(rows, 1))))


@_kernel
def _access(z: Floats, inputs: Integers, first: int, lanes: int, heap: Floats) -> None:
    """P(μ): the product of z where μ has a 1, and of 1 − z where it has a 0."""
    for c in range(len(inputs)):
        value, level = z[inputs[c], first:], 1 << c
        for node in range(level, 2 * level):
            parent, zero, one = heap[node], heap[node + level], heap[node + 2 * level]
            for lane in range(lanes):
                one[lane] = parent[lane] * value[lane]
            for lane in range(lanes):
                zero[lane] = parent[lane] - one[lane]


@_kernel
def responses(z: Floats, inputs: Integers, sites: Floats) -> Floats:
    """Σ S·P(μ) over all of each unit's sites, as units × rows."""
    (units, subunits, size), rows = sites.shape, z.shape[1]
    sums, heap = np.zeros((units, rows)), _heap(size, rows)
    for first in range(0, rows, heap.shape[1]):
        lanes = min(heap.shape[1], rows - first)
        for unit in range(units):
            total = sums[unit, first:]
            for subunit in range(subunits):
                _access(z, inputs[unit, subunit], first, lanes, heap)
                for address in range(size):
                    site, access = sites[unit, subunit, address], heap[size + address]
                    for lane in range(lanes):
                        total[lane] += site * access[lane]
    return sums


@_kernel
def site_adjoints(z: Floats, inputs: Integers, adjoints: Floats) -> Floats:
    """S̄ = P(μ)·s̄, summed over the rows. ``adjoints`` are each unit's s̄."""
    units, subunits, tuple_size = inputs.shape
    size, rows = 1 << tuple_size, z.shape[1]
    found, heap = np.zeros((units, subunits, size)), _heap(size, rows)
    for first in range(0, rows, heap.shape[1]):
        lanes = min(heap.shape[1], rows - first)
        for unit in range(units):
            adjoint = adjoints[unit, first:]
            for subunit in range(subunits):
                _access(z, inputs[unit, subunit], first, lanes, heap)
                for address in range(size):
                    access, total = heap[size + address], 0.0
                    for lane in range(lanes):
                        total += access[lane] * adjoint[lane]
                    found[unit, subunit, address] += total
    return found


@_kernel
def input_adjoints(z: Floats, inputs: Integers, sites: Floats, adjoints: Floats) -> Floats:
    """z̄, from P̄(μ) = S·s̄ and back through the products, a factor at a time."""
    (units, subunits, size), rows = sites.shape, z.shape[1]
    found, heap = np.zeros(z.shape), _heap(size, rows)
    back = np.empty((size, heap.shape[1]))
    for first in range(0, rows, heap.shape[1]):
        lanes = min(heap.shape[1], rows - first)
        for unit in range(units):
            adjoint = adjoints[unit, first:]
            for subunit in range(subunits):
                _access(z, inputs[unit, subunit], first, lanes, heap)
                for address in range(size):
                    site, own = sites[unit, subunit, address], back[address]
                    for lane in range(lanes):
                        own[lane] = site * adjoint[lane]
                for c in range(inputs.shape[2] - 1, -1, -1):
                    source, level = inputs[unit, subunit, c], 1 << c
                    value, total = z[source, first:], found[source, first:]
                    for address in range(level):
                        parent = heap[level + address]
                        zero, one = back[address], back[level + address]
                        for lane in range(lanes):
                            rise = one[lane] - zero[lane]
                            total[lane] += rise * parent[lane]
                            zero[lane] += rise * value[lane]
    return found
