"""What the hardware does to frames of pixels, step by step, and the golden model beside it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.golden.arrays import Floats, Integers
from fanin.golden.pcnn.dynamics import VARIABLES, advance
from fanin.golden.pcnn.neuron import Neuron
from fanin.hdl.pcnn.neuron import FIRED, PIXEL, PULSE, THRESHOLD, Datapath

_MARGIN = 2
_FLOAT_ERROR = 2.0**-36


def run_steps(datapath: Datapath, frames: Integers, steps: int) -> Iterator[dict[str, Integers]]:
    """The datapath's outputs at each step. Arrays are frames × rows × columns × bands."""
    codes: dict[str, Any] = {PIXEL: frames}
    codes |= {name: np.full_like(frames, code) for name, code in datapath.initial.items()}
    fired = np.zeros_like(frames)
    for _ in range(steps):
        codes |= {FIRED: fired, **_heard(datapath, "heard", fired)}
        fired = np.zeros_like(frames)
        while True:
            fast = _heard(datapath, "settled", fired)
            outputs = datapath.formula.evaluate(codes | fast)
            fired, earlier = fired | outputs[PULSE], fired
            if not fast or np.array_equal(fired, earlier):
                break
        outputs = {name: np.broadcast_to(value, frames.shape) for name, value in outputs.items()}
        codes |= {name: outputs[name] for name in datapath.initial}
        yield outputs | {PULSE: fired}


def _heard(datapath: Datapath, prefix: str, pulses: Integers) -> dict[str, NDArray[Any]]:
    if f"{prefix}0" not in datapath.formula.inputs:
        return {}
    _, height, width, _ = pulses.shape
    padded = np.pad(
        pulses.astype(np.uint8), ((0, 0), (_MARGIN, _MARGIN), (_MARGIN, _MARGIN), (0, 0))
    )
    heard = {}
    for at, (down, right, band, _) in enumerate(datapath.taps):
        moved = padded[:, _MARGIN + down :, _MARGIN + right :][:, :height, :width]
        heard[f"{prefix}{at}"] = np.roll(moved, -band, axis=3) if band else moved
    return heard


def step_in_float(
    neuron: Neuron, datapath: Datapath, frames: Integers, steps: int, pixel_bits: int
) -> Iterator[dict[str, tuple[Floats, Floats]]]:
    """The golden model's value of each shown variable, and how far off the hardware may be.

    Every step starts from the integer design's state, so errors do not add up. A pulse may differ
    only where |U − θ| is within the error of that difference.
    """
    planes = np.ascontiguousarray(frames.swapaxes(2, 3))
    # Frames × rows × variables × bands × columns.
    state = np.zeros((*planes.shape[:2], len(VARIABLES), *planes.shape[2:]))
    variables = dict(zip(VARIABLES, state.transpose(2, 0, 1, 4, 3), strict=True))
    start = datapath.initial.get(THRESHOLD)
    exact = (
        neuron.threshold_start
        if start is None
        else math.ldexp(start, -datapath.state[THRESHOLD].fraction)
    )
    variables[THRESHOLD][:] = exact
    before = np.zeros(planes.shape, np.uint8)
    for codes in run_steps(datapath, frames, steps):
        after = np.ascontiguousarray(codes[PULSE].swapaxes(2, 3), np.uint8)
        for frame in range(len(frames)):
            settled = after[frame] if neuron.fast_linking else None
            advance(
                neuron, planes[frame], state[frame], before[frame], bits=pixel_bits, settled=settled
            )
        margin, found = variables["potential"] - variables[THRESHOLD], {}
        for name, word in datapath.shown.items():
            error = word.error + datapath.rounded_threshold * (name in (PULSE, THRESHOLD))
            # Where nothing is rounded, float64 is exact too, and a tie must fall the same way.
            error += _FLOAT_ERROR * bool(error)
            if name == PULSE:
                found[name] = (margin > 0) * 1.0, (np.abs(margin) < error) * 1.0
            else:
                found[name] = variables[name].copy(), np.broadcast_to(error, frames.shape)
                variables[name][:] = np.ldexp(codes[name], -word.fraction)
        before = after
        yield found
