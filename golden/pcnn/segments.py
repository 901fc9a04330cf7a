"""What is made of an image before its neurons see it, and of their pulses afterwards."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.errors import InputError
from fanin.golden.arrays import Floats, Integers
from fanin.golden.pcnn.dynamics import Pulses, pulse
from fanin.golden.pcnn.neuron import DARKEST, Neuron
from fanin.golden.quantiser import Quantiser

_SAMPLE = 2**18
# A wave of pulses has at least this many times the height of the trough beside it.
_WAVE = 1.5


def stretch(band: NDArray[Any], bits: int = 8) -> Quantiser:
    """The quantiser that spreads ``band`` over the levels at which a preset's neurons fire.

    Outliers saturate where they would squeeze the other values into under a third of that range.
    """
    low, high = float(band.min()), float(band.max())
    step = max(int((band.size / _SAMPLE) ** 0.5), 1)
    dark, bright = np.quantile(band[::step, ::step].astype(np.float64), [0.005, 0.995])
    if dark < bright:
        low, high = max(low, 2 * dark - bright), min(high, 2 * bright - dark)
    # The darkest value sits a little over the last threshold, so that it fires too.
    least, most = 1.125 * DARKEST * 2**bits + 0.5, 2**bits - 0.5
    scale = (high - low or abs(low) or 1) / (most - least)
    return Quantiser(bits, low - least * scale, scale)


def _arrivals(pulses: Pulses) -> NDArray[np.uint8]:
    """First pulses counted from 0, with a neuron that has none after all the others."""
    return np.asarray(np.minimum(pulses.first - np.uint8(1), np.uint8(pulses.steps)))


def segments(pulses: Pulses, levels: int | None = None) -> NDArray[np.int32]:
    """Number each pixel's segment from 0, the brightest first.

    A segment is the pixels whose first pulses, in every band, fall in the same wave of steps.
    Waves end at the troughs of a band's count of first pulses. With ``levels``, the steps are
    instead divided into that many runs, with the least spread within them.
    """
    if levels is not None and levels < 1:
        raise InputError(f"There must be at least 1 level, not {levels}")
    arrivals = _arrivals(pulses)
    # Each step stands for a level that is the same share of the one before.
    brightness = DARKEST ** (np.arange(pulses.steps + 1) / pulses.steps)
    labels = np.zeros(arrivals.shape[:2], np.int32)
    for band in np.moveaxis(arrivals, 2, 0):
        counts: Any = sum(np.bincount(row, minlength=pulses.steps + 1) for row in band)
        starts = _troughs(counts, brightness) if levels is None else []
        starts = starts or _runs(counts, brightness, levels or 2)
        waves = np.searchsorted(starts, np.arange(len(counts)), "right").astype(np.uint8)
        labels = labels * np.int32(len(starts) + 1) + waves[band]
        present = np.zeros(labels.max() + 1, bool)
        present[labels] = True
        labels = (np.cumsum(present, dtype=np.int32) - 1)[labels]
    return labels


def _troughs(counts: Any, brightness: Floats) -> list[int]:
    """The step that starts each wave but the first. A trough joins its higher side."""
    # A darker step spans fewer levels, so its count is worth more.
    heights, noise = counts / brightness, 3 * np.sqrt(counts) / brightness

    def stands_out(step: int) -> bool:
        return bool(heights[step] - noise[step] > _WAVE * heights[trough])

    starts: list[int] = []
    peak = trough = 0
    for step, height in enumerate(heights):
        if stands_out(step) and stands_out(peak):
            starts.append(trough + int(heights[trough - 1] > heights[trough + 1]))
            peak = trough = step
        elif height > heights[peak]:
            peak = trough = step
        elif height < heights[trough]:
            trough = step
    return starts


def _runs(counts: Any, brightness: Floats, levels: int) -> list[int]:
    """Otsu's division of the steps with pulses into ``levels`` runs, by dynamic programming."""
    steps = np.flatnonzero(counts)
    mass, moment = (
        np.append(0, np.cumsum(x)).astype(float)
        for x in (counts[steps], (counts * brightness)[steps])
    )
    # For the first `end` steps: the greatest sum over runs of moment² / mass, and their starts.
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
    for _ in range(min(levels, len(steps))):
        best = {
            end: max(
                (score + (moment[end] - moment[at]) ** 2 / (mass[end] - mass[at]), [*starts, at])
                for at, (score, starts) in best.items()
                if at < end
            )
            for end in range(min(best) + 1, len(steps) + 1)
        }
    return [int(steps[at]) for at in best[len(steps)][1][1:]]


def edges(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels that have a later segment above, below or beside them: a line one pixel wide."""
    found = np.zeros(labels.shape, bool)
    for marks, values in (found, labels), (found.T, labels.T):
        marks[:-1] |= values[:-1] < values[1:]
        marks[1:] |= values[1:] < values[:-1]
    return found


def equaliser(neuron: Neuron, first_signature: NDArray[Any], *, bits: int = 8) -> Integers:
    """Tarr's feedback: a new code for each, which spreads the next frame evenly over the steps.

    ``first_signature`` is as :attr:`Pulses.first_signature`. Later pulses are left out of it, since
    under linking they say little of a pixel's level.
    """
    steps, codes = len(first_signature) - 1, np.arange(1 << bits)
    alone = replace(neuron, kernel=((0.0,) * 3,) * 3, fast_linking=False)
    ramp = pulse(alone, codes[None], steps, bits=bits)
    first, arrival = ramp.first[0, :, 0], _arrivals(ramp)[0, :, 0]
    density = np.asarray(first_signature)[first] / ramp.first_signature[first]
    if not density.any() or not first.any():
        return codes
    # A code's share of darker pixels becomes the same share of the steps, from the last back.
    darker: Floats = (np.cumsum(density) - density / 2) / density.sum()
    bounds = np.append(np.flatnonzero(np.diff(arrival, prepend=steps)), codes[-1])
    return np.rint(np.interp(darker, np.linspace(0, 1, len(bounds)), bounds)).astype(np.int64)
