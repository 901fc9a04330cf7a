"""Tarr's claim: that pulse-coupled neurons find a road under two pixels wide. The data is made."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import feature, filters

import fanin
from benchmarks.measure import Workspace

SIDE = 128
#: Settings are chosen on the first scenes, and scored on the second.
TUNING, SCORING = range(5), range(100, 120)

_CONTRAST, _NOISE, _SHADING = 45, 8, 35

Detector = Callable[[Any], Any]


def scene(seed: int) -> tuple[Any, Any]:
    """A winding road of 1 to 2 pixels, brighter than a shaded and noisy ground, and where it is."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((SIDE, SIDE)) / SIDE
    phase = rng.uniform(0, 2 * np.pi, 3)
    middle = SIDE * (
        0.5 + 0.12 * np.sin(5 * columns + phase[0]) + rng.uniform(-0.3, 0.3) * (columns - 0.5)
    )
    width = 1.5 + 0.5 * np.sin(9 * columns + phase[1])
    road = np.abs(SIDE * rows - middle) < width / 2
    slope = np.cos(phase[2]) * (2 * rows - 1) + np.sin(phase[2]) * (2 * columns - 1)
    ground = 110 + _SHADING * slope + _NOISE * rng.standard_normal(road.shape)
    return (ground + _CONTRAST * road).clip(0, 255).astype(np.uint8), road


def f_score(found: Any, road: Any, slack: int) -> float:
    """A pixel counts as matched if the other map has one within ``slack``."""
    near_road, near_found = (ndimage.maximum_filter(x, 2 * slack + 1) for x in (road, found))
    precision, recall = (found & near_road).sum() / max(found.sum(), 1), near_found[road].mean()
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _first(image: Any, **options: Any) -> Any:
    first = fanin.segment(image, **options).first_pulse.astype(int)
    return np.where(first, first, options["steps"] + 1)


def _above_median(values: Any, size: int, margin: float) -> Any:
    return values - ndimage.median_filter(values, size) >= margin


def _top_otsu(image: Any, classes: int, top: int) -> Any:
    return image > filters.threshold_multiotsu(image, classes, nbins=64)[-top]


def methods() -> dict[str, list[Detector]]:
    """Each method at every setting that it may choose from."""
    grid = itertools.product
    neurons = [
        {"steps": steps, "linking_strength": strength, "fast_linking": fast}
        for steps, strength, fast in grid((16, 32), (1 / 64, 1 / 16, 1 / 4), (False, True))
    ]
    return {
        "Sobel": [
            lambda x, s=s, t=t: filters.sobel(ndimage.gaussian_filter(x * 1.0, s)) > t
            for s, t in grid((0, 0.5, 1, 1.5), range(2, 42, 2))
        ],
        "Canny": [
            lambda x, s=s, t=t, r=r: feature.canny(x * 1.0, s, r * t, t)
            for s, t, r in grid((0.5, 1, 1.5, 2), range(10, 170, 10), (0.4, 0.6, 0.8))
        ],
        "Multi-Otsu": [
            lambda x, c=c, t=t: _top_otsu(x * 1.0, c, t) for c in (2, 3, 4, 5) for t in range(1, c)
        ],
        "PCNN: first pulse by a given step": [
            lambda x, n=n, k=k: _first(x, **n) <= k for n, k in grid(neurons, range(1, 9))
        ],
        "PCNN: first pulse ahead of its neighbours' median": [
            lambda x, n=n, s=s, k=k: _above_median(-_first(x, **n), s, k)
            for n, s, k in grid(neurons, (5, 9), range(1, 8))
        ],
        "No neurons: brighter than its neighbours' median": [
            lambda x, s=s, k=k: _above_median(x * 1.0, s, k)
            for s, k in grid((5, 9), range(10, 50, 2))
        ],
    }


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    tuning, scoring = ([scene(seed) for seed in seeds] for seeds in (TUNING, SCORING))

    def scores(detect: Detector, scenes: list[tuple[Any, Any]]) -> Any:
        maps = [(detect(image), road) for image, road in scenes]
        return np.mean([[f_score(*pair, slack) for slack in (0, 1)] for pair in maps], axis=0)

    for name, detectors in methods().items():
        best = np.argmax([scores(detect, tuning) for detect in detectors], axis=0)
        exact, near = (scores(detectors[at], scoring)[slack] for slack, at in enumerate(best))
        yield {"Method": name, "F, exact": f"{exact:.3f}", "F, within a pixel": f"{near:.3f}"}
