"""The kernels that take every lane of a program through one clock cycle."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fanin.golden.ntuple.bits import Words, trailing_zeros
from fanin.sim.emulator.program import Indices, Program

#: The words of 64 lanes that one vector step covers.
VECTOR = 16

#: A prime, so that it keeps step with no counter.
HISTORY_STRIDE = 7

ONE = np.uint64(1)


class State(NamedTuple):
    #: Slots × words, where the words are 1 or ``VECTOR``.
    slots: Words
    #: Words × the bits of all memories.
    memories: Words
    marks: NDArray[np.uint8]
    #: Lane 0 of the first few slots, in some of the latest cycles. It may have no rows.
    history: NDArray[np.uint8]


def _select_vectors(_: Any, slots: Any, target: Any, select: Any, high: Any, low: Any) -> Any:
    """One step on whole rows of ``slots``. A loop would test its rows for overlap every time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(64)
        vector, places = ir.VectorType(word, VECTOR), ir.VectorType(ir.IntType(32), VECTOR)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        rows = builder.bitcast(data, vector.as_pointer())
        target, select, high, low = arguments[1:]

        def load(row: Any) -> Any:
            return builder.load(builder.gep(rows, [row]), align=8)

        def operand(code: Any) -> Any:
            inverted = builder.neg(builder.and_(code, word(1)))
            mask = builder.insert_element(vector(None), inverted, ir.IntType(32)(0))
            spread = builder.shuffle_vector(mask, mask, places(None))
            return builder.xor(load(builder.lshr(code, word(1))), spread)

        high, low = operand(high), operand(low)
        chosen = builder.xor(low, builder.and_(load(select), builder.xor(high, low)))
        builder.store(chosen, builder.gep(rows, [target]), align=8)

    return types.void(slots, *[types.uint64] * 4), generate


select_vectors: Any = intrinsic(_select_vectors)


@njit(inline="always")
def value(slots: Words, operand: Any, word: Any) -> Any:
    code = np.uint64(operand)
    return slots[code >> ONE, np.uint64(word)] ^ np.uint64(0) - (code & ONE)


@njit(cache=True, nogil=True)
def _run(steps: Indices, first: int, stop: int, slots: Words, words: int) -> None:
    if words == 1:
        for at in range(np.uint64(first), np.uint64(stop)):
            high, low = value(slots, steps[at, 2], 0), value(slots, steps[at, 3], 0)
            slots[steps[at, 0], 0] = low ^ slots[steps[at, 1], 0] & (high ^ low)
    else:
        for at in range(np.uint64(first), np.uint64(stop)):
            select_vectors(slots, steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3])


@njit(cache=True, nogil=True)
def _access(
    port: NDArray[np.int64], operands: Indices, state: State, live: Words, write: bool
) -> None:
    """Serve together all the lanes of a word that have one address. Mostly that is all of them."""
    start, address_bits, width, first = port[1], port[2], port[3], port[4]
    slots, data = state.slots, first + address_bits
    for word in range(len(live)):
        waiting, bits = live[word], state.memories[word]
        while waiting:
            lane, alike, address = np.uint64(trailing_zeros(waiting)), waiting, np.int64(0)
            for place in range(address_bits):
                plane = value(slots, operands[first + place], word)
                high = plane >> lane & ONE
                alike &= plane ^ high - ONE
                address |= np.int64(high) << place
            waiting ^= alike
            for place in range(width):
                at = np.uint64(start + address * width + place)
                if write:
                    lanes = alike & value(slots, operands[data + width + place], word)
                    bits[at] ^= lanes & (bits[at] ^ value(slots, operands[data + place], word))
                else:
                    slot = np.uint64(operands[data + place]) >> ONE
                    slots[slot, word] ^= alike & (slots[slot, word] ^ bits[at])


@njit(cache=True, nogil=True)
def settle(program: Program, state: State, live: Words) -> None:
    """Find every value from the inputs and the state, in the lanes that are ``live``."""
    done = 0
    for port in program.reads:
        _run(program.steps, done, port[0], state.slots, len(live))
        _access(port, program.operands, state, live, False)
        done = port[0]
    _run(program.steps, done, program.edge, state.slots, len(live))
    for at in range(len(program.watched)):
        mark, width, first = program.watched[at, 0], program.watched[at, 1], program.watched[at, 2]
        for place in range(width):
            mark += np.int64(value(state.slots, program.operands[first + place], 0) & ONE) << place
        state.marks[mark] = 1


@njit(cache=True, nogil=True)
def tick(program: Program, state: State, live: Words, cycle: int) -> None:
    if len(state.history) and not cycle % HISTORY_STRIDE:
        row = state.history[cycle // HISTORY_STRIDE % len(state.history)]
        for slot in range(len(row)):
            row[slot] = state.slots[slot, 0] & ONE
    for port in program.writes:
        _access(port, program.operands, state, live, True)
    _run(program.steps, program.edge, len(program.steps), state.slots, len(live))
