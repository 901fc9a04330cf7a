"""Kernels on bits that are packed 64 to a word, lowest first.

A *plane* has one bit for each row. Training keeps the candidates both as planes and row by row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers

Words = NDArray[np.uint64]

LANES = 64

_ONE = np.uint64(1)


def _add_where(_: Any, array: Any, index: Any, word: Any, value: Any) -> Any:
    """Add ``value`` to ``array[64 * index + lane]``, for each lane that is set in ``word``.

    LLVM does not find this in a loop, though with AVX-512 it is one instruction.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, word, value = arguments
        element = signature.args[0].dtype
        vector, mask, places = (
            ir.VectorType(sort, LANES)
            for sort in (context.get_data_type(element), ir.IntType(1), ir.IntType(32))
        )
        data = context.make_array(signature.args[0])(context, builder, array).data
        first = builder.gep(data, [builder.mul(index, index.type(LANES))])
        place = builder.bitcast(first, vector.as_pointer())
        value = context.cast(builder, value, signature.args[3], element)
        values = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        values = builder.shuffle_vector(values, values, places(None))
        chosen = builder.select(builder.bitcast(word, mask), values, vector(None))
        builder.store(builder.add(builder.load(place, align=1), chosen), place, align=1)

    return types.void(array, types.intp, types.uint64, value), generate


add_where: Any = intrinsic(_add_where)
trailing_zeros: Any = numbers.trailing_zeros


@njit(cache=True, nogil=True)
def compare(
    columns: NDArray[Any], features: Integers, thresholds: Floats, toggles: Integers, planes: Words
) -> None:
    """Flip plane ``toggles[t]`` where ``columns[features[t]] >= thresholds[t]``."""
    for t in range(len(features)):
        column, threshold = columns[features[t]], thresholds[t]
        for w in range(planes.shape[1]):
            values, word = column[LANES * w : LANES * (w + 1)], np.uint64(0)
            for lane in range(len(values)):
                word |= np.uint64(values[lane] >= threshold) << np.uint64(lane)
            planes[toggles[t], w] ^= word


def _swap_corners(_: Any, squares: Any, upper: Any, width: Any, mask: Any) -> Any:
    """Swap the ``mask`` bits of row ``upper + width`` with those above them in row ``upper``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, places = (ir.VectorType(ir.IntType(size), 8) for size in (64, 32))
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        first = builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])
        second = builder.gep(first, [arguments[2]])
        width, mask = (
            builder.shuffle_vector(one, one, places(None))
            for argument in arguments[2:]
            for one in [builder.insert_element(vector(None), argument, ir.IntType(32)(0))]
        )
        upper, lower = builder.load(first, align=8), builder.load(second, align=8)
        differs = builder.and_(builder.xor(builder.lshr(upper, width), lower), mask)
        builder.store(builder.xor(upper, builder.shl(differs, width)), first, align=8)
        builder.store(builder.xor(lower, differs), second, align=8)

    return types.void(squares, types.intp, types.intp, types.uint64), generate


swap_corners: Any = intrinsic(_swap_corners)


@njit(cache=True, nogil=True)
def turn_squares(squares: Words) -> None:
    """Turn over each of 8 columns of 64 × 64 bits, whose corners swap at each scale in turn."""
    width, mask = 32, np.uint64(2**32 - 1)
    while width:
        for pair in range(LANES // 2):
            swap_corners(squares, pair + (pair & -width), width, mask)
        width >>= 1
        mask ^= mask << np.uint64(width)


@njit(cache=True, nogil=True)
def transpose(source: Words) -> Words:
    """A matrix of bits turned over."""
    turned = np.empty((LANES * source.shape[1], len(source) // LANES), np.uint64)
    squares = np.zeros((LANES, 8), np.uint64)
    for first in range(0, source.shape[1], 8):
        count = min(8, source.shape[1] - first)
        for i in range(turned.shape[1]):
            for row in range(LANES):
                for j in range(count):
                    squares[row, j] = source[LANES * i + row, first + j]
            turn_squares(squares)
            for j in range(count):
                for row in range(LANES):
                    turned[LANES * (first + j) + row, i] = squares[row, j]
    return turned


@njit(inline="always")
def _spread(word: Any, bit: int) -> Any:
    return np.uint64(0) - (np.uint64(word) >> np.uint64(bit) & _ONE)


@njit(inline="always")
def _select(by: Any, if_low: Any, if_high: Any) -> Any:
    return if_low ^ by & (if_low ^ if_high)


@njit(cache=True, nogil=True)
def look_up(planes: Words, inputs: Integers, table: np.uint64, fired: Words) -> None:
    """Set ``fired`` to the plane of a node of six ``inputs``, an eighth of its table at a time."""
    a, b, c = planes[inputs[0]], planes[inputs[1]], planes[inputs[2]]
    d, e, f = planes[inputs[3]], planes[inputs[4]], planes[inputs[5]]
    fired[:] = 0
    for high in range(8):
        part = table >> np.uint64(8 * high) & np.uint64(255)
        t0, t1, t2, t3 = _spread(part, 0), _spread(part, 1), _spread(part, 2), _spread(part, 3)
        t4, t5, t6, t7 = _spread(part, 4), _spread(part, 5), _spread(part, 6), _spread(part, 7)
        not_d, not_e, not_f = ~_spread(high, 0), ~_spread(high, 1), ~_spread(high, 2)
        for w in range(len(fired) if part else 0):
            lower = _select(b[w], _select(a[w], t0, t1), _select(a[w], t2, t3))
            upper = _select(b[w], _select(a[w], t4, t5), _select(a[w], t6, t7))
            here = (d[w] ^ not_d) & (e[w] ^ not_e) & (f[w] ^ not_f)
            fired[w] |= _select(c[w], lower, upper) & here


@njit(cache=True, nogil=True)
def score_rows(planes: Words, wiring: Integers, tables: Words) -> NDArray[np.uint16]:
    """Votes, as classes × rows."""
    scores = np.zeros((len(wiring), LANES * planes.shape[1]), np.uint16)
    fired = np.empty(planes.shape[1], np.uint64)
    for c in range(len(wiring)):
        score = scores[c]
        for n in range(wiring.shape[1]):
            look_up(planes, wiring[c, n], tables[c, n], fired)
            for w in range(len(fired)):
                add_where(score, w, fired[w], 1)
    return scores
