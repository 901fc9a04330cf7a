"""The self-organising network: Tambouratzis's experiment, real data beside k-means, and a board."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import minmax_scale

import fanin
from benchmarks.datasets import SATIMAGE
from benchmarks.measure import Workspace
from fanin.data import load_training
from fanin.flow.train import Recipe

_BITS, _PHONEMES, _EACH = 80, "AONIMUS", 10
_CLASSES = np.repeat(np.arange(len(_PHONEMES)), _EACH)
#: The chapter's table 1, in bits: the least distances between classes under 10% noise.
_NEAREST = {"AO": 18, "NO": 19, "IM": 16, "UO": 19, "SI": 21}
#: The bits that each level of noise flips, and the chapter's passes for it.
_PASSES = {2: 20, 4: 50, 6: 150, 8: 500}
#: Its table 2, under 10% noise.
_NOISIEST = {7: "86%; 7; 4", 10: "100%; 10; 0"}
_SEEDS, _FITS = range(10), range(3)
_NODES = 40
_BOARD = "icebreaker"

Rows = NDArray[np.float64]


def _noise(rng: np.random.Generator, flips: int) -> NDArray[np.bool_]:
    """The first row of each class is its prototype."""
    masks = rng.permuted(np.tile(np.arange(_BITS) < flips, (len(_CLASSES), 1)), axis=1)
    masks[::_EACH] = False
    return masks


def _patterns(levels: NDArray[Any], noise: NDArray[np.bool_]) -> Rows:
    prototypes = (levels[:, :, None] > np.arange(4)).reshape(len(levels), _BITS)
    return np.asarray(prototypes[_CLASSES] ^ noise, float)


def _distances(X: Rows) -> Rows:
    """Class × class × pair of rows."""
    every = (X @ (1 - X.T) + (1 - X) @ X.T).reshape((len(_PHONEMES), _EACH) * 2)
    return np.asarray(every.swapaxes(1, 2).reshape(len(_PHONEMES), len(_PHONEMES), -1))


@functools.cache
def _experiment(seed: int) -> dict[int, Rows]:
    """The rows at each level of noise. Prototypes are moved until table 1 holds exactly."""
    rng = np.random.default_rng(seed)
    noises = {flips: _noise(rng, flips) for flips in _PASSES}
    named = np.zeros((len(_PHONEMES),) * 2)
    for pair, bits in _NEAREST.items():
        one, other = map(_PHONEMES.index, pair)
        named[one, other] = named[other, one] = bits
    own = np.where(named, named, _BITS).min(axis=1)
    least = np.maximum.outer(own, own) * (1 - np.eye(len(own)))

    def misses(levels: NDArray[Any]) -> float:
        found = _distances(_patterns(levels, noises[8])).min(axis=2)
        return float(np.where(named, abs(found - named), (least - found).clip(0)).sum())

    levels = rng.integers(5, size=(len(_PHONEMES), _BITS // 4))
    while miss := misses(levels):
        moved = levels.copy()
        moved.flat[rng.integers(levels.size)] = rng.integers(5)
        levels = moved if misses(moved) <= miss else levels
    return {flips: _patterns(levels, noise) for flips, noise in noises.items()}


def _spread(X: Rows) -> tuple[float, float]:
    """As shares: the mean distance within classes, and that between the nearest two."""
    means = _distances(X).mean(axis=2) / _BITS
    within = means.diagonal().mean() * _EACH / (_EACH - 1)
    return within, means[~np.eye(len(means), dtype=bool)].min()


def _midway(flips: int) -> float:
    return round(float(np.mean([_spread(_experiment(seed)[flips]) for seed in _SEEDS])), 2)


def _stream(seed: int, flips: int) -> Rows:
    rng, X = np.random.default_rng(seed), _experiment(seed)[flips]
    return np.concatenate([rng.permutation(X) for _ in range(_PASSES[flips])])


def _wired(seed: int, clusters: int, radius: float) -> Any:
    """A network with empty tables, wired on a row of ones and a row of zeros."""
    clusterer = fanin.SolnnClusterer(
        clusters=clusters, radius=radius, nodes=_NODES, epochs=1, random_state=seed
    )
    clusterer.fit(np.eye(2)[:, [0] * _BITS])
    clusterer.network_ = clusterer.network_.cleared()
    return clusterer


def _taught(flips: int, clusters: int, radius: float) -> list[Any]:
    return [
        _wired(seed, clusters, radius)
        .partial_fit(_stream(seed, flips))
        .predict(_experiment(seed)[flips])
        for seed in _SEEDS
    ]


def _criteria(runs: list[Any]) -> dict[str, str]:
    """The means of criteria i, iv and ii of the chapter's table 2."""
    tables = [contingency_matrix(_CLASSES, labels) for labels in runs]
    correct = np.mean([table.max(axis=0).sum() / len(_CLASSES) for table in tables])
    formed = np.mean([table.shape[1] for table in tables])
    mixed = np.mean([((table > 0).sum(axis=0) > 1).sum() for table in tables])
    perfect = sum(adjusted_rand_score(_CLASSES, labels) == 1 for labels in runs)
    return {
        "Correct; clusters; mixed": f"{correct:.1%}; {formed:.1f}; {mixed:.1f}",
        "Perfect runs": f"{perfect} of {len(runs)}",
    }


def prototypes(workspace: Workspace) -> Iterator[dict[str, str]]:
    def row(flips: int, clusters: int, how: str, runs: list[Any]) -> dict[str, str]:
        within = np.mean([_spread(_experiment(seed)[flips])[0] for seed in _SEEDS])
        chapter = "100%; 7; 0" if flips < 8 else _NOISIEST.get(clusters, "–")
        return {
            "Noise": f"{flips / _BITS:.1%}",
            "Within a class": f"{within:.1%}",
            "Discriminators": str(clusters),
            "Taught": how,
            "The chapter": chapter,
            **_criteria(runs),
        }

    for flips in _PASSES:
        radius = _midway(flips)
        for clusters in (7, 10, 70):
            yield row(flips, clusters, f"radius {radius}", _taught(flips, clusters, radius))
        fits = (fanin.SolnnClusterer(clusters=7, nodes=_NODES, random_state=s) for s in _SEEDS)
        runs = [fit.fit_predict(_experiment(s)[flips]) for s, fit in enumerate(fits)]
        yield row(flips, 7, "`fit`", runs)

    clusterer, stream, X = _wired(0, 10, _midway(6)), _stream(0, 6), _experiment(0)[6]
    chip: Any = fanin.learn(fanin.Model.from_estimator(clusterer), stream, on="rtl", clear=True)
    if not np.array_equal(
        chip.design.network.counts, clusterer.partial_fit(stream).network_.counts
    ):
        raise SystemExit("The tables that the RTL learnt are not the golden model's")
    yield row(6, 10, f"radius {_midway(6)}, in RTL", [fanin.predict(chip, X, on="rtl").predictions])


def radii(workspace: Workspace) -> Iterator[dict[str, str]]:
    for radius in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4):
        row = {"Radius": str(radius)}
        for flips in _PASSES:
            found = _criteria(_taught(flips, 20, radius))
            correct, formed, _ = found["Correct; clusters; mixed"].split("; ")
            row[f"{flips / _BITS:.1%} noise"] = f"{formed} ({correct})"
        yield row


def quality(workspace: Workspace) -> Iterator[dict[str, str]]:
    names = ("iris", "wine", "digits", "breast_cancer")
    sets = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    sets["blobs"] = datasets.make_blobs(500, 4, centers=5, cluster_std=1.5, random_state=1)
    satimage = load_training(SATIMAGE.files(workspace.data)[0])
    sets["satimage"] = satimage.X, satimage.y
    small = Recipe.of(kind="solnn", luts=None, family=None, board=_BOARD, seed=0).settings
    for name, (X, y) in sets.items():
        classes = len(set(y))

        def fits(X: Any = X, **options: Any) -> list[Any]:
            return [fanin.SolnnClusterer(**options | {"random_state": s}).fit(X) for s in _FITS]

        def index(runs: Any, y: Any = y) -> str:
            return f"{np.mean([adjusted_rand_score(y, labels) for labels in runs]):.2f}"

        means = (KMeans(classes, n_init=10, random_state=seed) for seed in _FITS)
        told, untold = fits(clusters=classes), fits()
        row = {
            "Data": name,
            "Classes": str(classes),
            "k-means": index(each.fit_predict(minmax_scale(X)) for each in means),
            "ECP5-25F": index(each.labels_ for each in told),
        }
        for seed, each in enumerate(told):
            each.network_ = each.network_.cleared()
            each.partial_fit(np.random.default_rng(seed).permutation(X))
        yield row | {
            "The same, one pass from empty": index(each.predict(X) for each in told),
            "iCEBreaker": index(each.labels_ for each in fits(clusters=classes, **small)),
            "ECP5-25F, not told how many": index(each.labels_ for each in untold),
            "It found": ", ".join(str(each.network_.in_use) for each in untold),
        }


def hardware(workspace: Workspace) -> Iterator[dict[str, str]]:
    for data in ("iris", "digits"):
        model = fanin.train(data, kind="solnn", board=_BOARD)
        routing = fanin.build(model, workspace.folder / data, board=_BOARD).routing
        yield {
            "Data": data,
            "Network": model.design.summary,
            "LUTs": f"{model.training and model.training.luts:,}",
            "Logic cells, with the link": f"{routing.cells:,} of {routing.cells_available:,}",
            "Fmax": f"{routing.fmax_mhz:.1f} MHz",
            "Latency": str(model.design.latency),
            "Cycles to learn": str(model.design.interval),
        }
