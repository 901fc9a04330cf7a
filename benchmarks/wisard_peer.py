"""The WiSARD's golden model beside wisardpkg, on the same retina and with one thread each."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import fanin
from benchmarks.datasets import FASHION
from benchmarks.measure import Workspace
from fanin.data import load_test, load_training

_TUPLE_SIZE = 28
_SEEDS = range(5)


def _timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return job(*arguments), time.perf_counter() - started


def rows(workspace: Workspace) -> Iterator[dict[str, str]]:
    try:
        import wisardpkg
    except ImportError:
        yield {"Skipped": "this needs `pip install wisardpkg`, which builds with pybind11"}
        return
    train_file, test_file = FASHION.files(workspace.data)
    train = load_training(train_file)
    test = load_test(test_file, train.schema)
    y, truth = np.asarray(train.y), np.asarray(test.y)
    for thresholds in [64], [8, 64, 128, 192]:
        X, new = (
            np.hstack([t <= part.X for t in thresholds]).view(np.uint8) for part in (train, test)
        )
        listed, new_listed, names = X.tolist(), new.tolist(), list(map(str, y))
        options = {
            "code": "uniform",
            "nodes": X.shape[1] // _TUPLE_SIZE,
            "tuple_size": _TUPLE_SIZE,
            "address_bits": 17,
            "counter_bits": 8,
            "bleaching": range(1, 8),
        }
        fanin.WisardClassifier(**options).fit(X[:999], y[:999]).predict(new[:9])
        ours, theirs = [], []
        for seed in _SEEDS:
            estimator = fanin.WisardClassifier(**options, random_state=seed)
            taught = _timed(estimator.fit, X, y)[1]
            found, asked = _timed(estimator.predict, new)
            ours.append((len(X) / taught, len(new) / asked, (found == truth).mean()))
            peer = wisardpkg.Wisard(_TUPLE_SIZE)
            taught = _timed(peer.train, listed, names)[1]
            found, asked = _timed(peer.classify, new_listed)
            theirs.append(
                (len(X) / taught, len(new) / asked, (np.array(found, int) == truth).mean())
            )
        (a, b, c), (d, e, f) = (
            map(statistics.median, zip(*side, strict=True)) for side in (ours, theirs)
        )
        yield {
            "Bits a pixel": str(len(thresholds)),
            "Trained a second": f"{a:,.0f} against {d:,.0f}: {a / d:.1f}×",
            "Predicted a second": f"{b:,.0f} against {e:,.0f}: {b / e:.1f}×",
            "Accuracy": f"{c:.2%} against {f:.2%}",
        }
