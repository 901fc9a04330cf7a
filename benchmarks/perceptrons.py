"""Perceptrons: the thesis's experiments beside its figures, and training beside scikit-learn's."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import fanin
from benchmarks.datasets import CONCRETE, LETTER, SATIMAGE, DataSet, find
from benchmarks.measure import Workspace
from fanin.data import load_training
from fanin.golden.mlp.diagnostics import history
from fanin.golden.mlp.tree import critical_ratio

#: What the thesis states. It gives no starting weights, and no batch: its machine takes a row.
_THESIS: dict[str, Any] = {
    "activation": "logistic",
    "loss": "squared",
    "solver": "sgd",
    "learning_rate": 0.01,
    "batch_size": 1,
    "standardise": False,
}
#: The thesis ran 10,000 epochs a session, and kept the best of 10 to 32 sessions.
_EPOCHS = 500
_SESSIONS = 2
_XOR_RUNS = 500


def _split(workspace: Workspace, data: DataSet) -> list[Any]:
    train, test = (load_training(path) for path in data.files(workspace.data))
    return [train.X, test.X, np.asarray(train.y), np.asarray(test.y)]


def _letter_bits(workspace: Workspace) -> list[Any]:
    """The first 100 training rows of each letter and all the test rows, at 4 bits a feature."""
    X, X_test, y, y_test = _split(workspace, LETTER)
    chosen = np.concatenate([np.flatnonzero(y == letter)[:100] for letter in np.unique(y)])
    bits = [(rows.astype(int)[:, :, None] >> np.arange(4) & 1) for rows in (X[chosen], X_test)]
    return [*(part.reshape(-1, 64).astype(float) for part in bits), y[chosen], y_test]


def _timed(work: Callable[..., object], *arguments: Any, clock: Any = time.process_time) -> float:
    started = clock()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        work(*arguments)
    return float(clock() - started)


def _errors(estimator: Any, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, str]:
    """The thesis counts a row wrong if any output is, and a tree's wrong outputs one by one."""
    seconds = _timed(estimator.fit, X, y)
    wrong = (estimator.votes(X) > 0) != (y[:, None] == estimator.classes_)
    tree = isinstance(estimator, fanin.TreePerceptronClassifier)
    return {
        "Its measure": f"{min(wrong.sum() / len(y), 1) if tree else wrong.any(axis=1).mean():.1%}",
        "Training, by arg-max": f"{1 - estimator.score(X, y):.1%}",
        "Test": f"{1 - estimator.score(X_test, y_test):.1%}",
        "CPU s": f"{seconds:.0f}",
    }


def letter(workspace: Workspace) -> Iterator[dict[str, str]]:
    data, common = _letter_bits(workspace), _THESIS | {"epochs": _EPOCHS}
    parts = {"hidden": 20, "credit_scale": 16, **common}
    tree = fanin.TreePerceptronClassifier(max_hidden=20, sessions=_SESSIONS, **parts)
    scaled = fanin.MlpClassifier(hidden=500, credit_scale=8, **common)
    for name, source, estimator in (
        ("MLP, unscaled", "41.7%", fanin.MlpClassifier(hidden=500, **common)),
        ("MLP, scaled by 8", "0", scaled),
        ("Tree-Like Perceptron", "1.2%", tree),
        ("Tree-Like Shared", "15.8%", fanin.TreeSharedClassifier(**parts)),
    ):
        for precision in ("fixed", "float64"):
            row = {"Network": name, "Precision": precision, "Thesis": source}
            yield row | _errors(estimator.set_params(precision=precision), *data)
    scaled.set_params(loss="cross-entropy", epochs=_EPOCHS // 5)
    row = {"Network": f"MLP, scaled, cross entropy, {scaled.epochs} epochs", "Precision": "float64"}
    yield row | {"Thesis": ""} | _errors(scaled, *data) | {"Its measure": ""}


def coding(workspace: Workspace) -> Iterator[dict[str, str]]:
    data, common = _letter_bits(workspace), _THESIS | {"epochs": _EPOCHS, "hidden": 100}
    for units, scale in (0, 1), (10, 1), (20, 1), (40, 1), (20, 16):
        if units:
            estimator = fanin.CodingLayerClassifier(coding=units, credit_scale=scale, **common)
        else:
            estimator = fanin.MlpClassifier(**common)
        for precision in ("fixed", "float64"):
            yield {
                "Coding units": str(units or "none"),
                "Credit scale": str(scale),
                "Precision": precision,
                "Thesis": "100%" if units and scale == 1 and precision == "fixed" else "",
            } | _errors(estimator.set_params(precision=precision), *data)


def coding_in_full(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Whether fixed point is only slow: one session of the thesis's whole length."""
    data, common = _letter_bits(workspace), _THESIS | {"epochs": 10_000, "hidden": 100}
    for name, estimator in (
        ("none", fanin.MlpClassifier(precision="fixed", **common)),
        ("20", fanin.CodingLayerClassifier(coding=20, precision="fixed", **common)),
    ):
        yield {"Coding units": name} | _errors(estimator, *data)


def xor(workspace: Workspace) -> Iterator[dict[str, str]]:
    """The thesis gives no rate or duration. This is 0.5 on equation 2.1's sum of four rows."""
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    settings = _THESIS | {"learning_rate": 2.0, "batch_size": 4, "epochs": 8000}
    for hidden, source in (2, "299"), (4, "500"):
        runs = [
            history(
                fanin.MlpClassifier(hidden=hidden, random_state=seed, **settings), X, y, every=1000
            )
            for seed in range(_XOR_RUNS)
        ]
        for stage in (1, 2, 8):
            converged = np.array([run.errors[stage] < 0.05 for run in runs])
            conditions = np.array([run.condition_numbers[stage] for run in runs])
            row = {"Hidden units": str(hidden), "Epochs": f"{runs[0].epochs[stage]:,}"}
            row |= {"Converged": str(converged.sum()), "Thesis": source}
            for name, part in (
                ("converged", conditions[converged]),
                ("others", conditions[~converged]),
            ):
                figures = f"{part.mean():,.1f} ({np.median(part):,.1f})" if len(part) else ""
                row[f"Condition number, {name}: mean (median)"] = figures
            yield row


def ratio(workspace: Workspace) -> Iterator[dict[str, str]]:
    """The critical ratio for the thesis's Letter networks, from β as it is on this machine."""
    X, _, y, _ = _letter_bits(workspace)
    common = _THESIS | {"epochs": 50}
    tree = fanin.TreePerceptronClassifier(hidden=20, sessions=1, **common)
    fanin.MlpClassifier(epochs=1).fit(X, y)
    beta = _timed(tree.fit, X, y) / 26 / _timed(fanin.MlpClassifier(hidden=500, **common).fit, X, y)
    for parallel in (1, 2, 26):
        theta = critical_ratio(beta, 26, parallel=parallel)
        yield {"In parallel": str(parallel), "β": f"{beta:.3f}", "Critical ratio": f"{theta:.2f}"}


def accuracy(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Defaults on both sides, except that scikit-learn is given standardised values."""

    def held_out(X: Any, y: Any) -> Any:
        return train_test_split(X, y, test_size=0.2, random_state=0)

    concrete = load_training(find(workspace.data, CONCRETE), continuous=True)
    classifiers = {
        "`mlp`": fanin.MlpClassifier(),
        "`tree-perceptron`": fanin.TreePerceptronClassifier(),
        "`tree-shared`": fanin.TreeSharedClassifier(),
        "`coding-layer`": fanin.CodingLayerClassifier(),
        "scikit-learn": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    }
    peer = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
    regressors = {
        "`mlp-regression`": fanin.MlpRegressor(),
        "scikit-learn": TransformedTargetRegressor(peer, transformer=StandardScaler()),
    }
    fanin.MlpRegressor(epochs=1).fit([[0], [1]], [0, 1])
    for data, (X, X_test, y, y_test), estimators in (
        ("wine", held_out(*load_wine(return_X_y=True)), classifiers),
        ("digits", held_out(*load_digits(return_X_y=True)), classifiers),
        ("Satimage", _split(workspace, SATIMAGE), classifiers),
        ("Letter", _split(workspace, LETTER), classifiers),
        ("diabetes", held_out(*load_diabetes(return_X_y=True)), regressors),
        ("Concrete", held_out(concrete.X, np.asarray(concrete.y)), regressors),
    ):
        for name, estimator in estimators.items():
            with threadpool_limits(1):
                seconds = _timed(estimator.fit, X, y)
            score = estimator.score(X_test, y_test)
            if name == "scikit-learn":
                weights = getattr(estimator, "regressor_", estimator)[-1].coefs_
            else:
                weights = estimator.network_.weights
            yield {
                "Data": data,
                "Kind": name,
                "Test": f"R² {score:.3f}" if estimators is regressors else f"{score:.1%}",
                "Weights": f"{sum(map(np.count_nonzero, weights)):,}",
                "CPU s": f"{seconds:.1f}",
            }


def _row_time(estimator: Any, X: Any, y: Any, epochs: int, threads: int | None) -> float:
    """Microseconds a row by the wall's clock, in the best of three fits."""
    with threadpool_limits(threads):
        fits = [_timed(estimator.fit, X, y, clock=time.perf_counter) for _ in range(3)]
    return 1e6 * min(fits) / epochs / len(X)


def speed(workspace: Workspace) -> Iterator[dict[str, str]]:
    rng = np.random.default_rng(0)
    for sizes, activation, solver in (
        ((16, 128, 26), "tanh", "adam"),
        ((64, 500, 26), "logistic", "sgd"),
        ((36, 64, 64, 6), "relu", "adam"),
        ((784, 128, 10), "relu", "adam"),
    ):
        for batch in (1, 32, 200):
            rows, epochs = (200, 3) if batch == 1 else (2000, 10)
            X, y = rng.normal(size=(rows, sizes[0])), np.arange(rows) % sizes[-1]
            common = {"activation": activation, "solver": solver, "batch_size": batch}
            ours = fanin.MlpClassifier(
                hidden=sizes[1:-1], epochs=epochs, learning_rate=1e-3, penalty=1e-4, **common
            )
            peer = MLPClassifier(
                sizes[1:-1], max_iter=epochs, n_iter_no_change=epochs, momentum=0, **common
            )
            own = _row_time(ours, X, y, epochs, None)
            single, threaded = (_row_time(peer, X, y, epochs, threads) for threads in (1, None))
            yield {
                "Network": f"{'-'.join(map(str, sizes))}, {activation}, {solver}",
                "Batch": str(batch),
                "µs a row": f"{own:.1f}",
                "scikit-learn, one thread": f"{single / own:.1f}×",
                "All threads": f"{threaded / own:.1f}×",
            }
