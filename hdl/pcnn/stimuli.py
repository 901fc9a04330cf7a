"""Frames that exercise a pulse-coupled design, and video that breaks the rules."""

from collections.abc import Iterator

import numpy as np

from fanin.golden.arrays import Integers
from fanin.hdl.beats import Beats, Stream


def scenes(rng: np.random.Generator, shape: tuple[int, int, int, int], top: int) -> Integers:
    """Patches of one level under a slope and noise, so that pulses come alone and in waves."""
    frames, height, width, bands = shape
    patch = int(rng.integers(2, 9))
    levels = rng.random((frames, height // patch + 1, width // patch + 1, bands))
    patches = levels.repeat(patch, axis=1).repeat(patch, axis=2)[:, :height, :width]
    slope = rng.uniform(-0.3, 0.3, (frames, 1, 1, bands)) * np.linspace(-1, 1, width)[:, None]
    noise = 0.5 * rng.random((frames, 1, 1, 1)) ** 3 * rng.standard_normal(shape)
    return np.clip((patches + slope + noise) * (top + 1), 0, top).astype(np.int64)


def extremes(shape: tuple[int, int, int], top: int) -> Integers:
    """Full and empty frames next to each other, which fill every word and test every border."""
    rows, columns, _ = np.indices(shape)
    ramp = (rows * shape[1] + columns) % (top + 1)
    frames = [np.full(shape, top + 9), ramp, (rows + columns) % 2 * top, np.full(shape, -1)]
    return np.array(frames)


def broken_video(rng: np.random.Generator, stream: Stream, frames: Integers) -> Iterator[Beats]:
    """Each of ``frames`` with one fault, and then the next one whole."""
    count, height, width, _ = frames.shape

    for index in range(count):
        lines, at = list(frames[index]), int(rng.integers(height))
        marked = [index % 6 != 5, True]
        match index % 6:
            case 0:
                lines[at] = lines[at][: rng.integers(1, max(width, 2))]
            case 1:
                lines[at] = np.concatenate([lines[at], lines[0][: rng.integers(1, width + 1)]])
            case 2:
                lines = [*lines[:at], lines[at][: rng.integers(1, width + 1)]]
            case 3:
                lines += lines[: at + 1]
            case 4:
                lines[at : at + 2] = [np.concatenate(lines[at : at + 2])]
        video = []
        for starts, parts in zip(marked, (lines, list(frames[index - 1])), strict=True):
            pixels = np.concatenate(parts)
            user, last = np.zeros((2, len(pixels)), int)
            user[0], last[np.cumsum([len(part) for part in parts]) - 1] = starts, 1
            # A frame that is cut short may also lack its last `tlast`.
            last[-1] = index % 6 != 2 or parts is not lines
            video.append(stream.pack(pixels, user=user, last=last))
        yield np.concatenate(video)
