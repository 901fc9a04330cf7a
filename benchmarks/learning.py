"""Networks that learn on the chip: taught from empty in RTL, routed, and beside neighbours."""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fanin
from benchmarks.datasets import CONCRETE, LASER, LETTER, SATIMAGE, find
from benchmarks.measure import Workspace
from fanin.data import load_test, load_training

SEEDS = (0, 1, 2)
_BOARD = "ulx3s-25f"
_LAGS = 8


def _routed(name: str, model: fanin.Model, result: str) -> dict[str, str]:
    report = fanin.report(model)
    if not (report.verification.passed and report.timing and report.tables):
        raise SystemExit(f"{name} failed or was not routed: {report}")
    return {
        "Core": name,
        "Network": model.design.summary,
        "From empty, in RTL": result,
        "LUTs": f"{report.area.luts:,}",
        "Block RAMs": f"{report.tables.blocks} of an {report.timing.device}",
        "Fmax": f"{report.timing.fmax_mhz:.1f} MHz",
        "Interval": str(report.interval),
    }


def hardware(workspace: Workspace) -> Iterator[dict[str, str]]:
    for data in (LETTER, SATIMAGE):
        train, test = data.files(workspace.data)
        models, accuracies = [], []
        for seed in SEEDS:
            wired = fanin.train(train, test=test, kind="wisard", board=_BOARD, seed=seed)
            models.append(fanin.learn(wired, train, on="rtl", clear=True))
            truth = load_test(test, wired.schema).y
            accuracies.append(
                (fanin.predict(models[-1], test, on="rtl").predictions == truth).mean()
            )
        spread = (
            f"{statistics.median(accuracies):.2%} ({min(accuracies):.2%} to {max(accuracies):.2%})"
        )
        yield _routed(f"`wisard`, {data.name}", models[0], spread)

    train, test = _concrete(workspace)[0]
    spline = {"kind": "sllup", "kernel": "linear", "tuple_size": 2}
    for name, options in {
        "`regression`": {"kind": "regression"},
        "`sllup`": {"kind": "sllup"},
        "`sllup`, linear": spline,
        "`sllup`, linear, normalised": spline | {"normalised": True},
    }.items():
        wired = fanin.train(train, test=test, board=_BOARD, **options)
        model = fanin.learn(wired, train, on="rtl", clear=True)
        found = fanin.predict(model, test[0], on="rtl").predictions
        yield _routed(f"{name}, concrete", model, f"NMSE {_nmse(found, test[1]):.3f}")


def _nmse(found: Any, truth: Any) -> float:
    return float(np.mean((found - truth) ** 2) / np.var(truth))


def _concrete(workspace: Workspace) -> list[tuple[Any, Any]]:
    rows = load_training(find(workspace.data, CONCRETE), continuous=True)
    X, y = rows.X, np.asarray(rows.y)
    folds = KFold(5, shuffle=True, random_state=0).split(X)
    return [((X[train], y[train]), (X[test], y[test])) for train, test in folds]


def _laser(workspace: Workspace) -> list[tuple[Any, Any]]:
    series = np.loadtxt(find(workspace.data, LASER), delimiter=",", skiprows=1)[:, -1]
    windows = np.lib.stride_tricks.sliding_window_view(series, _LAGS + 1)
    train, test = np.split(windows, [len(windows) * 4 // 5])
    return [((train[:, :-1], train[:, -1]), (test[:, :-1], test[:, -1]))]


def regression(workspace: Workspace) -> Iterator[dict[str, str]]:
    splits = {"Concrete": _concrete(workspace), "Laser": _laser(workspace)}
    nearest = make_pipeline(StandardScaler(), KNeighborsRegressor())
    grid = {
        "kneighborsregressor__n_neighbors": [1, 2, 3, 5, 8, 13],
        "kneighborsregressor__weights": ["uniform", "distance"],
    }
    for name, estimator in {
        "k nearest neighbours": GridSearchCV(
            nearest, grid, cv=KFold(5, shuffle=True, random_state=0)
        ),
        "`regression`": fanin.TupleRegressor(),
        "`regression`, 1,000 nodes of 16 address bits": fanin.TupleRegressor(
            code="quantile", nodes=1000, address_bits=16
        ),
        "`sllup`": fanin.SllupRegressor(),
        "`sllup`, CMAC": fanin.SllupRegressor(code="cmac"),
        "`sllup`, linear B-spline": fanin.SllupRegressor(kernel="linear"),
        "The same, normalised": fanin.SllupRegressor(kernel="linear", normalised=True),
        "`sllup`, Gaussian, normalised": fanin.SllupRegressor(kernel="gaussian", normalised=True),
    }.items():
        row = {"Model": name}
        for title, folds in splits.items():
            errors = [_nmse(estimator.fit(*train).predict(X), y) for train, (X, y) in folds]
            row[title] = f"{np.mean(errors):.4f}"
        yield row

    row = {"Model": "`regression` in RTL: largest error from float64, and its bound"}
    for title, [(train, (X, _)), *_] in splits.items():
        estimator = fanin.TupleRegressor().fit(*train)
        model = fanin.learn(fanin.Model.from_estimator(estimator), train, on="rtl", clear=True)
        design: Any = model.design
        floats = design.network.cleared()
        floats.learn(*map(np.ascontiguousarray, train))
        wanted = floats.respond(np.ascontiguousarray(X))[:, 0]
        worst = np.abs(fanin.predict(model, X, on="rtl").predictions - wanted).max()
        span = np.ptp(train[1])
        row[title] = f"{worst / span:.3%} and {design.error_bound / span:.3%} of the range"
    yield row
