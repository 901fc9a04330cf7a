"""Allinson and Kolcz's laws of tuple distance and of the regression kernel, beside measurement."""

import math
from collections.abc import Iterator

import numpy as np

import fanin
from benchmarks.datasets import CONCRETE, find
from benchmarks.measure import Workspace
from fanin.data import load_training
from fanin.golden.ram.addressing import expected_distance

_NODES, _TUPLE_SIZE = 32, 8
_RETINA = _NODES * _TUPLE_SIZE
_WIRINGS, _PAIRS = 200, 50


def _mean_distance(hamming: int, *, repetition: bool) -> float:
    rng, means = np.random.default_rng(hamming), []
    sizes = {"nodes": _NODES, "tuple_size": _TUPLE_SIZE, "address_bits": _TUPLE_SIZE}
    for seed in range(_WIRINGS):
        x = rng.integers(2, size=(_PAIRS, _RETINA), dtype=np.uint8)
        y = x ^ rng.permuted(np.tile(np.arange(_RETINA) < hamming, (_PAIRS, 1)), axis=1)
        wisard = fanin.WisardClassifier(
            **sizes, counter_bits=1, repetition=repetition, random_state=seed
        )
        addressing = wisard.fit(np.vstack([x, 1 - x]), [0, 1] * _PAIRS).network_.addressing
        means.append((addressing.addresses(x) != addressing.addresses(y)).sum(axis=0).mean())
    return float(np.mean(means))


def distances(workspace: Workspace) -> Iterator[dict[str, str]]:
    sizes = {"nodes": _NODES, "tuple_size": _TUPLE_SIZE, "retina": _RETINA}
    for hamming in (1, 4, 16, 32, 64, 128):
        h = hamming / _RETINA
        figures = {
            "Without repetition": _mean_distance(hamming, repetition=False),
            "Exact mean": expected_distance(hamming, **sizes, repetition=False),
            "Equation 24": _NODES * (1 - (1 - 1 / _NODES) ** hamming),
            "With repetition": _mean_distance(hamming, repetition=True),
            "Equation 26, corrected": expected_distance(hamming, **sizes, repetition=True),
            "As printed": _NODES * (1 - (1 + h) ** _TUPLE_SIZE),
            "Equations 25 and 27": _NODES * (1 - math.exp(-_TUPLE_SIZE * h)),
        }
        yield {"H": str(hamming)} | {name: f"{value:.2f}" for name, value in figures.items()}


def kernel(workspace: Workspace) -> Iterator[dict[str, str]]:
    rows = load_training(find(workspace.data, CONCRETE), continuous=True)
    X, y, new = rows.X[::2], np.asarray(rows.y)[::2], np.ascontiguousarray(rows.X[1::2])
    for code in ("quantile", "gray", "cmac"):
        estimator = fanin.TupleRegressor(code=code).fit(X, y)
        addressing = estimator.network_.addressing
        learnt, asked = addressing.addresses(np.ascontiguousarray(X)), addressing.addresses(new)
        closeness = 1 - (asked[:, :, None] != learnt[:, None]).mean(axis=0)
        reached = closeness.any(axis=1)
        wanted = closeness[reached] @ y / closeness[reached].sum(axis=1)
        worst = np.abs(estimator.predict(new)[reached] / wanted - 1).max()
        yield {"Code": f"`{code}`", "Largest relative difference from equation 32": f"{worst:.1e}"}
