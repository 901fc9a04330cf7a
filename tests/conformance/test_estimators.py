"""Every kind's estimator among scikit-learn's own tools, with data frames."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fanin
from fanin import catalogue
from tests.conformance.quick import CLASSIFIERS, CLUSTERINGS, estimator


@pytest.mark.parametrize("kind", catalogue.ESTIMATORS)
def test_a_grid_search_over_a_pipeline_ends_in_a_model(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate("abc"))) if kind in CLASSIFIERS else y
    steps = make_pipeline(StandardScaler().set_output(transform="pandas"), estimator(kind))
    name = steps.steps[-1][0]
    knob = next(key for key in ("random_state", "pruning") if key in steps[-1].get_params())
    search = GridSearchCV(
        steps,
        {f"{name}__{knob}": [0, 1]},
        scoring="adjusted_rand_score" if kind in CLUSTERINGS else None,
        cv=ShuffleSplit(1, test_size=0.3, random_state=0),
        error_score="raise",
    ).fit(X, y)
    assert search.best_score_ > 0.4
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert list(best[-1].feature_names_in_) == list(X)
    scaled = best[0].transform(X)
    found = fanin.predict(fanin.Model.from_estimator(best[-1]), scaled.iloc[:, ::-1]).predictions
    if found.dtype.kind == "f":
        assert found == pytest.approx(search.predict(X), abs=0.02)
    else:
        assert np.array_equal(found, search.predict(X))
