"""Cues and commands aimed at what can go wrong in a matrix memory."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fanin.golden.arrays import Booleans, Integers
from fanin.golden.cmm.matrix import UNUSED, Matrix
from fanin.hdl.design import Stimulus

if TYPE_CHECKING:
    from fanin.hdl.cmm.design import MatrixDesign

_ROUNDS, _BURST, _QUORUMS = 6, 48, 2048


def random_cues(matrix: Matrix, rng: np.random.Generator, count: int) -> Integers:
    """Each with a share of unused lines of its own, so that levels take every size."""
    cues = rng.integers(matrix.rows, size=(count, matrix.lines))
    unused = rng.random(cues.shape) < 1.3 * rng.random((count, 1)) - 0.3
    return np.asarray(cues - matrix.rows * unused)


def corner_cues(matrix: Matrix, rng: np.random.Generator) -> Iterator[tuple[str, Integers]]:
    rows, lines = matrix.rows, matrix.lines
    alone = np.where(np.eye(lines + 1, lines), rng.integers(rows, size=lines), UNUSED)
    yield "single lines", alone
    yield "one row on every line", rng.integers(rows, size=(_BURST, 1)).repeat(lines, axis=1)
    ends = [-rows - 1, -rows, UNUSED, 0, rows - 1, rows, 10**9]
    yield "ends of the range", rng.choice(ends, size=(_BURST, lines))


def _codes(matrix: Matrix, rng: np.random.Generator, count: int) -> Booleans:
    """With one bit fewer than L-max needs, or just enough. Most are bunched, so counts carry."""
    weights = matrix.winners - rng.integers(2, size=(count, 1))
    places = (
        np.arange(matrix.columns) - rng.integers(matrix.columns, size=(count, 1))
    ) % matrix.columns
    blurred = places + rng.random(places.shape) * matrix.columns ** rng.random((count, 1))
    return np.asarray(blurred.argsort(axis=1).argsort(axis=1) < weights)


def _few_rows(matrix: Matrix, rng: np.random.Generator, count: int) -> Integers:
    """Cues in which a row recurs at every short distance, within a command and across two."""
    rows = rng.integers(matrix.rows, size=(count // 4 + 1, 3)).repeat(4, axis=0)[:count]
    cues = random_cues(matrix, rng, count)
    return np.where(cues < 0, cues, np.take_along_axis(rows, cues % 3, axis=1))


def directed(design: MatrixDesign, rng: np.random.Generator) -> Iterator[tuple[str, Stimulus]]:
    matrix = design.index.matrix
    for _ in range(_ROUNDS):
        cues, codes = _few_rows(matrix, rng, _BURST), _codes(matrix, rng, _BURST)
        yield "clears", design.clear()
        yield "back to back", design.store(cues, codes, rng.random(_BURST) < 0.5)
    for _ in range(-(-_QUORUMS // matrix.rows)):
        rows = design.upload(_codes(matrix, rng, matrix.rows))
        yield from (("near the quorum", stimulus) for stimulus in (*rows, *design.dump()))
    # From sparse to full, so that L-max stops at every threshold and every sum is carried.
    for load in (0.01, 0.05, 0.2, 0.5, 0.95):
        weights = rng.random(matrix.weights.shape) < load
        yield from (("random matrices", stimulus) for stimulus in design.upload(weights))
        yield "random matrices", design.encode(random_cues(matrix, rng, 8 * _BURST))
    yield "clears", design.clear()
    yield from (("read back", stimulus) for stimulus in design.dump())
    yield "mixed commands", mixed(design, rng, 16 * _BURST)


def mixed(design: MatrixDesign, rng: np.random.Generator, count: int) -> Stimulus:
    """Every command, on few enough rows that they meet, and some beats of random bits."""
    matrix = design.index.matrix
    cues, codes = _few_rows(matrix, rng, count), _codes(matrix, rng, count)
    beats = design.store(cues, codes, rng.random(count) < 0.3).beats
    noise = rng.integers(256, size=beats.shape, dtype=np.uint8)
    noise[:, -1] %= 1 << design.ports.input.user_bits
    return design.raw(np.where(rng.random((count, 1)) < 0.1, noise, beats))
