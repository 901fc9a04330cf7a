"""The quickest way from a table to a model of each kind that is fitted to one."""

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fanin
from fanin import catalogue
from fanin.data import load_training
from fanin.flow.inputs import noted

_PERCEPTRON = {"hidden": 4, "epochs": 60, "penalty": 0.01}
_RAM = {"nodes": 6, "tuple_size": 6, "code": "uniform"}
SETTINGS = {
    "lut": {"effort": "low", "luts": 150},
    "boxes": {},
    "upstart": {},
    "discrete": {"hidden": 4, "epochs": 30},
    "wisard": _RAM,
    "regression": _RAM,
    "sllup": _RAM,
    "solnn": _RAM | {"clusters": 2},
    "mlp": _PERCEPTRON,
    "mlp-regression": _PERCEPTRON,
    "tree-perceptron": _PERCEPTRON | {"sessions": 1},
    "tree-shared": _PERCEPTRON,
    "coding-layer": _PERCEPTRON,
    "hypernet": {"hidden": 3, "epochs": 40},
    "forest": {},
    "forest-regression": {},
}
FITTED = [name for name, kind in catalogue.KINDS.items() if kind.estimator or kind.converted]
REGRESSIONS = [kind for kind in FITTED if catalogue.design_class(kind).continuous]
CLUSTERINGS = [kind for kind in FITTED if catalogue.design_class(kind).unsupervised]
CLASSIFIERS = [kind for kind in FITTED if kind not in REGRESSIONS + CLUSTERINGS]


def estimator(kind):
    if kind in catalogue.ESTIMATORS:
        return catalogue.estimator_class(kind)(**SETTINGS[kind])
    forest = RandomForestRegressor if kind in REGRESSIONS else RandomForestClassifier
    return forest(3, max_leaf_nodes=6, max_features=None, random_state=0)


def fitted(kind, table):
    """As ``fanin.train`` would, but on every row. The label is ``y``."""
    how = {"continuous": kind in REGRESSIONS, "unsupervised": kind in CLUSTERINGS}
    rows = noted(load_training(table, label="y", **how))
    trained = estimator(kind).fit(X := pd.DataFrame(rows.X, columns=rows.schema.features), rows.y)
    return fanin.Model(fanin.convert(trained, X).design, rows.schema, "ecp5")
