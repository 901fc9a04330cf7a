"""The kernel that moves a block of beats through every lane, by the rules of ``transactor.sv``."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fanin.golden.arrays import Integers
from fanin.golden.ntuple.bits import LANES, Words, trailing_zeros, turn_squares
from fanin.sim.emulator.cycle import ONE, State, settle, tick, value
from fanin.sim.emulator.program import Indices, Program

#: Beats are turned into planes, and back, this many bytes at a time.
WINDOW = 64

_ZERO, _ALL = np.uint64(0), ~np.uint64(0)

Bytes = NDArray[np.uint8]


class Pins(NamedTuple):
    """Slots of the inputs, and operands of the outputs."""

    reset: int
    source_valid: int
    sink_ready: int
    source_ready: int
    #: Rows of a bit of the input beat, and its slot.
    inputs: Indices
    #: For the output and then each probe: its valid, and its first byte in a record of them all.
    valids: Indices
    starts: Integers
    #: Each bit of that record.
    outputs: Indices


class Job(NamedTuple):
    """Each lane sends ``counts[lane]`` rows of ``beats``, and should get ``wanted[stream, lane]``.

    If ``dealt``, the lanes share the rows out like cards, and their beats are stored in ``records``
    in the same order. Otherwise each sends every row, and its beats are compared with ``records``.
    """

    beats: Bytes
    counts: Integers
    wanted: Integers
    dealt: bool
    #: Each stream's beats, one stream after another, and the row at which each stream begins.
    records: Bytes
    times: Integers
    first_bytes: Integers
    first_rows: Integers
    #: Chances out of 256.
    source_stall: int
    sink_stall: int
    sink_waits: bool
    then_reset: bool
    drain: int
    patience: int


class Tally(NamedTuple):
    """What each lane has done. A lane stops being ``live`` at a wrong or surplus beat."""

    live: Words
    sent: Integers
    received: Integers
    first_taken: Integers
    last_taken: Integers
    first_given: Integers
    unsteady_at: Integers


def _copy_window(_: Any, target: Any, row: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        window = ir.VectorType(ir.IntType(8), WINDOW).as_pointer()
        target, source = (
            context.make_array(signature.args[at])(context, builder, arguments[at]).data
            for at in (0, 2)
        )
        loaded = builder.load(builder.bitcast(builder.gep(source, [arguments[3]]), window), align=1)
        builder.store(loaded, builder.gep(builder.bitcast(target, window), [arguments[1]]), align=1)

    return types.void(target, types.intp, source, types.intp), generate


copy_window: Any = intrinsic(_copy_window)


@njit(cache=True, nogil=True)
def _present(
    pins: Pins, slots: Words, job: Job, sent: Integers, word: int, valid: Any, squares: Words
) -> None:
    """Put each lane's next beat on its inputs, inverted where it is not ``valid``."""
    lanes, width, flat = len(sent), job.beats.shape[1], job.beats.reshape(-1)
    square_bytes = squares.view(np.uint8)
    # The beats are read from first byte to last, which memory serves several times as fast.
    for row in range(min(LANES, lanes - LANES * word)):
        lane = LANES * word + row
        beat = lane + lanes * sent[lane] if job.dealt else sent[lane]
        start = min(beat, len(job.beats) - 1) * width
        if start + WINDOW * len(squares) <= len(flat):
            for window in range(len(squares)):
                copy_window(squares, LANES * window + row, flat, start + WINDOW * window)
        else:
            for byte in range(width):
                square_bytes[byte // WINDOW, row, byte % WINDOW] = flat[start + byte]
    for window in range(len(squares)):
        turn_squares(squares[window])
    for at in range(len(pins.inputs)):
        bit = pins.inputs[at, 0]
        slots[pins.inputs[at, 1], word] = squares[bit >> 9, bit & 63, bit >> 6 & 7] ^ ~valid


@njit(cache=True, nogil=True)
def _gather(pins: Pins, slots: Words, word: int, squares: Words, record: Words) -> None:
    """Turn the outputs and the probes of 64 lanes into a row of ``record`` for each."""
    for window in range(record.shape[1] // 8):
        for bit in range(min(8 * WINDOW, len(pins.outputs) - 8 * WINDOW * window)):
            squares[bit & 63, bit >> 6] = value(
                slots, pins.outputs[8 * WINDOW * window + bit], word
            )
        turn_squares(squares)
        for row in range(LANES):
            for column in range(8):
                record[row, 8 * window + column] = squares[row, column]


@njit(cache=True, nogil=True)
def _receive(
    pins: Pins,
    job: Job,
    tally: Tally,
    stream: int,
    word: int,
    given: Any,
    record: Bytes,
    cycle: int,
) -> None:
    start, width = pins.starts[stream], pins.starts[stream + 1] - pins.starts[stream]
    while given:
        row = np.int64(trailing_zeros(given))
        given &= given - ONE
        lane = LANES * word + row
        count = tally.received[stream, lane]
        tally.received[stream, lane] += 1
        if stream == 0 and count == 0:
            tally.first_given[lane] = cycle
        wrong = count >= job.wanted[stream, lane]
        if not wrong:
            beat = lane + len(tally.sent) * count if job.dealt else count
            at = np.uint64(job.first_bytes[stream] + beat * width)
            if job.dealt:
                job.times[job.first_rows[stream] + beat] = cycle
                for byte in range(np.uint64(width)):
                    job.records[at + byte] = record[row, np.uint64(start) + byte]
            else:
                for byte in range(np.uint64(width)):
                    wrong |= job.records[at + byte] != record[row, np.uint64(start) + byte]
        if wrong:
            tally.live[word] &= ~(ONE << np.uint64(row))


@njit(cache=True, nogil=True)
def _lanes(counts: Integers, goals: Integers, word: int) -> Any:
    """Those of a word that are short of their goal."""
    short = _ZERO
    for row in range(min(LANES, len(counts) - LANES * word)):
        lane = np.uint64(LANES * word + row)
        short |= np.uint64(counts[lane] < goals[lane]) << np.uint64(row)
    return short


@njit(cache=True, nogil=True)
def exchange(
    program: Program, state: State, pins: Pins, job: Job, tally: Tally, cycle: int, dice: Words
) -> tuple[int, int]:
    """Run a block from ``cycle``. Returns the cycle after it, and the last in which beats moved."""
    slots, live, words = state.slots, tally.live, len(tally.live)
    squares = np.zeros((-(-job.beats.shape[1] // WINDOW), LANES, 8), np.uint64)
    record = np.zeros((LANES, 8 * -(-pins.starts[-1] // WINDOW)), np.uint64)
    record_bytes = record.view(np.uint8)
    offered, seen, stalled = np.zeros((3, words), np.uint64)
    sending, finished, restarted = np.zeros((3, words), np.uint64)
    held = np.zeros((words, 8 * pins.starts[1]), np.uint64)
    for word in range(words):
        sending[word] = _lanes(tally.sent, job.counts, word)
    quiet, active = 0, cycle
    while True:
        dice[0] ^= dice[0] << np.uint64(13)
        dice[0] ^= dice[0] >> np.uint64(7)
        dice[0] ^= dice[0] << np.uint64(17)
        offers = _ALL if np.int64(dice[0] & np.uint64(255)) >= job.source_stall else _ZERO
        takes = _ALL if np.int64(dice[0] >> np.uint64(56)) >= job.sink_stall else _ZERO
        for word in range(words):
            offered[word] |= offers & sending[word]
            if sending[word] & live[word]:
                _present(pins, slots, job, tally.sent, word, offered[word], squares)
            ready = takes & (seen[word] if job.sink_waits else _ALL)
            slots[pins.source_valid, word] = offered[word]
            slots[pins.sink_ready, word] = ready & ~restarted[word] | finished[word]
            slots[pins.reset, word] = ~sending[word] & ~restarted[word] if job.then_reset else _ZERO

        settle(program, state, live)

        moved = busy = _ZERO
        for word in range(words):
            reset, ready = slots[pins.reset, word], slots[pins.sink_ready, word]
            valid, running = value(slots, pins.valids[0], word), live[word] & ~reset
            changed = ~valid
            for bit in range(held.shape[1]):
                plane = value(slots, pins.outputs[bit], word)
                changed |= plane ^ held[word, bit]
                held[word, bit] = plane
            changed &= stalled[word] & running
            for at in range(LANES if changed else 0):
                if changed >> np.uint64(at) & ONE and not tally.unsteady_at[LANES * word + at]:
                    tally.unsteady_at[LANES * word + at] = cycle
            seen[word] = stalled[word] = valid & ~ready & running

            taken = offered[word] & value(slots, pins.source_ready, word) & running
            moved |= taken | valid & ready & running
            offered[word] &= ~taken
            while taken:
                row = np.int64(trailing_zeros(taken))
                taken &= taken - ONE
                lane = LANES * word + row
                if not tally.sent[lane]:
                    tally.first_taken[lane] = cycle
                tally.sent[lane] += 1
                tally.last_taken[lane] = cycle
                sending[word] ^= np.uint64(tally.sent[lane] == job.counts[lane]) << np.uint64(row)

            gathered = False
            for stream in range(len(pins.valids)):
                given = value(slots, pins.valids[stream], word) & (_ALL if stream else ready)
                if given & running:
                    if not gathered:
                        _gather(pins, slots, word, squares[0], record)
                        gathered = True
                    _receive(pins, job, tally, stream, word, given & running, record_bytes, cycle)
            restarted[word] |= reset
            if not job.then_reset and ~sending[word] & ~finished[word] & live[word]:
                finished[word] = ~sending[word]
                for stream in range(len(pins.valids)):
                    finished[word] &= ~_lanes(tally.received[stream], job.wanted[stream], word)
            busy |= live[word] & ~(restarted[word] | finished[word])

        tick(program, state, live, cycle)
        quiet, active = (0, cycle) if moved else (quiet + 1, active)
        cycle += 1
        if (not busy and (job.then_reset or quiet >= job.drain)) or quiet >= job.patience:
            return cycle, active
