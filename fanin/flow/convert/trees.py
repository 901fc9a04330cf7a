"""scikit-learn's trees and forests as a golden :class:`Forest` on raw features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, tree
from sklearn.base import is_classifier

from fanin.errors import InputError
from fanin.flow.convert.steps import Steps
from fanin.golden.arrays import Booleans, Floats, Integers
from fanin.golden.forest.network import Forest, check_size
from fanin.golden.quantiser import least_reaching

TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


@dataclass(frozen=True, eq=False)
class FittedForest:
    """What ``ForestDesign.lower`` reads."""

    kind: str
    network_: Forest
    classes_: NDArray[Any] | None
    rows_: NDArray[Any]
    #: For each feature, whether it holds only whole numbers.
    whole_: Booleans

    @classmethod
    def of(cls, steps: Steps, rows: NDArray[Any]) -> Self:
        final = steps.final
        members = getattr(final, "estimators_", [final])
        classes = final.classes_ if is_classifier(final) else None
        leaves = sum(int(member.tree_.n_leaves) for member in members)
        check_size(len(members), leaves, 1 if classes is None else len(classes))
        forest = _forest([member.tree_ for member in members], steps, rows.dtype)

        whole = (rows == np.floor(rows)).all(axis=0)
        if members[0].splitter == "best":
            # It cuts midway between two values, which tells of the rows that it was fitted on.
            twice = 2 * forest.thresholds
            slack = 2.0**-20 * (np.abs(twice) + np.abs(steps.scaling()[0][forest.features]) + 1)
            whole[forest.features[np.abs(twice - np.rint(twice)) > slack]] = False
        else:
            whole &= np.ptp(rows, axis=0) > 0
        return cls(
            "forest-regression" if classes is None else "forest", forest, classes, rows, whole
        )

    def answers(self, rows: NDArray[Any]) -> tuple[str, Floats, Floats]:
        """A method of the estimator, what it should give for ``rows``, and the scores."""
        means = self.network_.means(self.network_.scores(rows.astype(np.float64)))
        return "predict" if self.classes_ is None else "predict_proba", means, means


def _forest(trees: list[Any], steps: Steps, precision: np.dtype[Any]) -> Forest:
    splits: list[tuple[int, float]] = []
    values: list[Floats] = []
    # The roots, and then two children for each branch. A leaf's number is complemented.
    links = [0] * len(trees)
    for index, each in enumerate(trees):
        left, right = each.children_left.tolist(), each.children_right.tolist()
        features, thresholds, held = each.feature.tolist(), each.threshold.tolist(), each.value
        waiting = [(0, index)]
        while waiting:
            node, link = waiting.pop()
            if left[node] < 0:
                links[link] = ~len(values)
                values.append(held[node, 0])
            elif thresholds[node] == np.inf:
                # Only a missing value goes right.
                waiting.append((left[node], link))
            else:
                links[link] = len(splits)
                splits.append((features[node], thresholds[node]))
                waiting += [(right[node], len(links) + 1), (left[node], len(links))]
                links += [0, 0]
    if not splits:
        raise InputError(
            f"The {type(steps.final).__name__} has no split, so it always gives one answer"
        )
    distinct, tests = np.unique(splits, axis=0, return_inverse=True)
    columns = distinct[:, 0].astype(np.int64)
    raw = _least_going_right(columns, distinct[:, 1], steps, precision)
    distinct, merged = np.unique(np.column_stack([columns, raw]), axis=0, return_inverse=True)
    nodes = np.array([link if link >= 0 else len(splits) + ~link for link in links], np.int64)
    return Forest(
        features=distinct[:, 0].astype(np.int64),
        thresholds=distinct[:, 1].copy(),
        tests=merged.ravel()[tests.ravel()].astype(np.int64),
        children=nodes[len(trees) :].reshape(-1, 2),
        roots=nodes[: len(trees)],
        values=np.array(values),
    )


def _least_going_right(
    features: Integers, thresholds: Floats, steps: Steps, precision: np.dtype[Any]
) -> Floats:
    """For each split, the least raw value that fails ``float32(scaled(x)) <= threshold``.

    Scaling and rounding never reverse an order, so bisection finds it. The scalers work in the
    ``precision`` of the rows. ``features`` are sorted.
    """
    centre, spread = steps.scaling()
    places = np.arange(len(features)) - np.searchsorted(features, features), features
    kind = precision if steps.scalers else np.dtype(np.float64)

    def goes_right(values: Floats) -> Booleans:
        if steps.scalers:
            table = np.zeros((places[0].max() + 1, len(centre)), kind)
            table[places] = values
            values = steps.scaled(table)[places]
        with np.errstate(over="ignore"):
            return values.astype(np.float32).astype(np.float64) > thresholds

    about = centre[features] + spread[features] * thresholds
    reach = (np.abs(about) + np.abs(centre[features]) + spread[features]) / 4
    ends = np.clip([about - reach, about + reach], np.finfo(kind).min, np.finfo(kind).max)
    return least_reaching(goes_right, *ends)
