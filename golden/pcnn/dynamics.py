"""A frame of pulse-coupled neurons, stepped in float64."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.pcnn.neuron import MAX_BANDS, Neuron, check_steps

#: The order of the variables in a state.
VARIABLES = ("feeding", "linking", "potential", "threshold")

Bits = NDArray[np.uint8]

# Rows of pulses have this many zeros at each end, for the widest kernel.
_MARGIN = 2
_RING = 8


@dataclass(frozen=True, eq=False)
class Pulses:
    """``words`` is rows × columns × bands. Bit ``n − 1`` of each is the pulse at step ``n``."""

    words: NDArray[np.unsignedinteger[Any]]
    steps: int

    def at(self, step: int) -> NDArray[np.bool_]:
        """Which neurons pulse at ``step``, counting from 1."""
        if not 1 <= step <= self.steps:
            raise InputError(f"The steps are 1 to {self.steps}, not {step}")
        return np.asarray(self.words & self.words.dtype.type(1 << step - 1), bool)

    @cached_property
    def first(self) -> NDArray[np.uint8]:
        """The step of each neuron's first pulse, or 0 if it has none."""
        through_lowest = np.bitwise_count(self.words ^ self.words - self.words.dtype.type(1))
        first: NDArray[np.uint8] = through_lowest * (self.words != 0)
        return first

    @cached_property
    def first_signature(self) -> Integers:
        """How many neurons never pulse, and then how many first pulse at each step."""
        return np.array([np.count_nonzero(self.first == step) for step in range(self.steps + 1)])

    @cached_property
    def signature(self) -> Integers:
        """The time signature: how many neurons pulse at each step."""
        return np.array([np.count_nonzero(self.at(step + 1)) for step in range(self.steps)])


def word_type(steps: int) -> np.dtype[Any]:
    return np.min_scalar_type((1 << steps) - 1)


class _Constants(NamedTuple):
    unit: float
    feeding_decay: float
    feeding_gain: float
    linking_decay: float
    #: 0 under fast linking, where L hears nothing of the step before.
    linking_gain: float
    linking_strength: float
    potential_decay: float
    threshold_start: float
    threshold_decay: float
    threshold_jump: float
    resets: bool
    #: Whether F and U are never read back, as in Tarr's neuron.
    memoryless: bool


def _constants(neuron: Neuron, bits: int, *, whole_state: bool) -> _Constants:
    own = {
        name: float(getattr(neuron, name) or 0)
        for name in _Constants._fields
        if hasattr(neuron, name)
    }
    remembers = whole_state or neuron.feeding_decay or neuron.potential_decay
    return _Constants(
        unit=2.0**-bits,
        linking_gain=float(not neuron.fast_linking),
        resets=neuron.threshold_jump is None,
        memoryless=not remembers,
        **own,
    )


def _taps(neuron: Neuron, bands: int) -> tuple[Integers, Floats]:
    """Places and weights, with equal weights side by side."""
    taps = sorted(neuron.taps(bands), key=lambda tap: tap.weight)
    places = np.array([tap[:3] for tap in taps], np.int64).reshape(-1, 3)
    return places, np.array([tap.weight for tap in taps], np.float64)


def pulse(neuron: Neuron, codes: NDArray[Any], steps: int, *, bits: int = 8) -> Pulses:
    """Run one frame from the reset. ``codes`` are rows × columns [× bands], each under 2^bits."""
    check_steps(steps)
    image = codes[..., None] if codes.ndim == 2 else codes
    if (
        image.ndim != 3
        or not image.size
        or image.shape[2] > MAX_BANDS
        or image.dtype.kind not in "iu"
    ):
        raise InputError(
            f"A frame is whole numbers, as rows × columns × up to {MAX_BANDS} bands, not "
            f"{image.dtype} of shape {codes.shape}"
        )
    planes = np.ascontiguousarray(image.transpose(0, 2, 1))
    words = np.zeros(planes.shape, word_type(steps))
    if neuron.fast_linking:
        state = np.zeros((len(planes), len(VARIABLES), *planes.shape[1:]))
        state[:, VARIABLES.index("threshold")] = neuron.threshold_start
        fired = np.zeros(planes.shape, np.uint8)
        for step in range(steps):
            fired = advance(neuron, planes, state, fired, bits=bits)
            words |= fired.astype(words.dtype) << words.dtype.type(step)
        return Pulses(words.transpose(0, 2, 1), steps)

    # Strips overlap by as far as a pulse can travel, so they need not wait for each other.
    reach = steps * neuron.radius
    strips = int(np.clip(len(planes) // (4 * reach), 1, os.process_cpu_count() or 1))
    ends = np.linspace(0, len(planes), strips + 1).astype(int).tolist()
    shared = *_taps(neuron, planes.shape[1]), _constants(neuron, bits, whole_state=False)

    def sweep(first: int, end: int) -> None:
        _sweep(planes, words, first, end, steps, neuron.radius, *shared)

    first, *others = itertools.pairwise(ends)
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(sweep, *strip) for strip in others]
        sweep(*first)
    for strip in running:
        strip.result()
    return Pulses(words.transpose(0, 2, 1), steps)


def advance(
    neuron: Neuron,
    planes: NDArray[Any],
    state: Floats,
    before: Bits,
    *,
    bits: int,
    settled: Bits | None = None,
) -> Bits:
    """One step of ``state``, in place, after the pulses ``before``. Returns the new pulses.

    Arrays are rows × bands × columns, and ``state`` has the variables after the rows. Under fast
    linking, ``settled`` gives the step's own pulses for L, in place of finding them.
    """
    taps, margins = _taps(neuron, planes.shape[1]), ((0, 0), (0, 0), (_MARGIN, _MARGIN))
    heard = np.pad(before, margins)
    after = np.zeros_like(heard)
    _advance_frame(planes, state, heard, after, *taps, _constants(neuron, bits, whole_state=True))
    fired = after[:, :, _MARGIN:-_MARGIN].copy()
    if neuron.fast_linking:
        _spread(
            state,
            fired if settled is None else settled.copy(),
            settled is None,
            *taps,
            neuron.linking_strength,
        )
    return fired if settled is None else (state[:, 2] > state[:, 3]).view(np.uint8)


@njit(cache=True, nogil=True, inline="always")
def _hear(
    pulses: Bits,
    wrap: int,
    row: int,
    band: int,
    height: int,
    places: Integers,
    weights: Floats,
    count: Bits,
    total: Floats,
) -> None:
    """K for a row. Pulses of one weight are first counted in bytes, many to an instruction."""
    fresh, opened = True, False
    if not len(weights):
        total[:] = 0
    for tap in range(len(weights)):
        if not opened:
            count[:] = 0
        source = row + places[tap, 0]
        if 0 <= source < height:
            line = pulses[
                source & wrap, (band + places[tap, 2]) % pulses.shape[1], _MARGIN + places[tap, 1] :
            ]
            for column in range(len(count)):
                count[column] += line[column]
        weight = weights[tap]
        opened = tap + 1 < len(weights) and weights[tap + 1] == weight
        if not opened:
            for column in range(len(count)):
                total[column] = (0.0 if fresh else total[column]) + weight * count[column]
            fresh = False


@njit(cache=True, nogil=True, inline="always")
def _fire(
    x: NDArray[Any],
    heard: Floats,
    state: Floats,
    band: int,
    before: Bits,
    after: Bits,
    c: _Constants,
) -> None:
    """The neuron's equations, for one band of one row."""
    # Short loops with no branch, so that each is vectorised.
    linking, threshold = state[1, band], state[3, band]
    for column in range(len(x)):
        linking[column] = c.linking_decay * linking[column] + c.linking_gain * heard[column]
        heard[column] = c.unit * x[column] + c.feeding_gain * heard[column]
    feeding = potential = heard
    if not c.memoryless:
        feeding, potential = state[0, band], state[2, band]
        for column in range(len(x)):
            feeding[column] = c.feeding_decay * feeding[column] + heard[column]
            carried = c.potential_decay * potential[column]
            potential[column] = carried + feeding[column] * (
                1 + c.linking_strength * linking[column]
            )
    strength = c.linking_strength if c.memoryless else 0.0
    kept = 0.0 if c.resets else 1.0
    added = c.threshold_decay * c.threshold_start if c.resets else c.threshold_jump
    for column in range(len(x)):
        level = c.threshold_decay * threshold[column]
        level = threshold[column] = kept * level + added if before[column] else level
        after[column] = potential[column] * (1 + strength * linking[column]) > level


@njit(cache=True, nogil=True)
def _advance_frame(
    planes: NDArray[Any],
    state: Floats,
    before: Bits,
    after: Bits,
    places: Integers,
    weights: Floats,
    c: _Constants,
) -> None:
    height, bands, width = planes.shape
    count, heard = np.empty(width, np.uint8), np.zeros(width)
    for row in range(height):
        for band in range(bands):
            _hear(before, -1, row, band, height, places, weights, count, heard)
            _fire(
                planes[row, band],
                heard,
                state[row],
                band,
                before[row, band, _MARGIN:],
                after[row, band, _MARGIN:],
                c,
            )


@njit(cache=True, nogil=True)
def _sweep(
    planes: NDArray[Any],
    words: NDArray[Any],
    first: int,
    end: int,
    steps: int,
    radius: int,
    places: Integers,
    weights: Floats,
    c: _Constants,
) -> None:
    """Fill ``words`` from row ``first`` up to ``end``, in one pass down the frame.

    Each step trails the one before by ``radius`` rows. So only the rows between the first step and
    the last have a state, and that stays in the processor's cache.
    """
    height, bands, width = planes.shape
    live = steps * radius + 1
    states = np.empty((live, 4, bands, width))
    pulses = np.zeros((steps + 1, _RING, bands, width + 2 * _MARGIN), np.uint8)
    count, heard = np.empty(width, np.uint8), np.zeros(width)
    for front in range(first - (steps - 1) * radius, end + (steps - 1) * radius):
        for step in range(steps):
            row, reach = front - step * radius, (steps - 1 - step) * radius
            if not max(first - reach, 0) <= row < min(end + reach, height):
                continue
            state, slot = states[row % live], row & _RING - 1
            if step == 0:
                state[:3], state[3] = 0.0, c.threshold_start
            for band in range(bands):
                before, after = (
                    pulses[step, slot, band, _MARGIN:],
                    pulses[step + 1, slot, band, _MARGIN:],
                )
                _hear(pulses[step], _RING - 1, row, band, height, places, weights, count, heard)
                _fire(planes[row, band], heard, state, band, before, after, c)
                if first <= row < end:
                    word, bit = words[row, band], words.dtype.type(np.uint64(1) << np.uint64(step))
                    for column in range(width):
                        word[column] |= bit if after[column] else words.dtype.type(0)


@njit(cache=True, nogil=True)
def _spread(
    state: Floats, fired: Bits, grow: bool, places: Integers, weights: Floats, strength: float
) -> None:
    """Add each pulse to the L and U of those that hear it. If ``grow``, they may fire in turn."""
    height, bands, width = fired.shape
    waiting, size = np.empty(fired.size, np.int64), 0
    for index, pulsed in enumerate(fired.ravel()):
        waiting[size] = index
        size += int(pulsed)
    while size:
        size -= 1
        line, x = divmod(waiting[size], width)
        y, source = divmod(line, bands)
        for tap in range(len(weights)):
            row, column, band = (
                y - places[tap, 0],
                x - places[tap, 1],
                (source - places[tap, 2]) % bands,
            )
            if 0 <= row < height and 0 <= column < width:
                mine = state[row, :, band, column]
                mine[1] += weights[tap]
                mine[2] += mine[0] * strength * weights[tap]
                if grow and not fired[row, band, column] and mine[2] > mine[3]:
                    fired[row, band, column] = 1
                    waiting[size] = (row * bands + band) * width + column
                    size += 1
