"""Parameters for small models of each kind. No other part of the suite knows one kind from another.

A kind has a strategy for each variant whose hardware differs, so that none is left to chance.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fanin
from fanin import catalogue
from fanin.data import load_training
from fanin.golden.pcnn.neuron import PRESETS
from fanin.golden.threshold.comparison import BOUNDED
from fanin.hdl.threshold.comparator import CIRCUITS
from tests.support import mixed_rows


@dataclass(frozen=True)
class Recipe:
    """``parameters`` are for ``fanin.new``, or for the estimator but for those that follow."""

    kind: str
    parameters: dict

    def model(self):
        if catalogue.KINDS[self.kind].converted:
            return self._converted(**self.parameters)
        if self.kind not in catalogue.ESTIMATORS:
            return fanin.new(self.kind, **self.parameters)
        return self._trained(**self.parameters)

    @property
    def scores(self):
        return self.parameters.get("scores", False)

    def _converted(self, *, classes=None, scores=False, random_state, trees, leaves, **options):
        X, y = mixed_rows(np.random.default_rng(random_state), 120)
        fitter = RandomForestClassifier if classes else RandomForestRegressor
        fitted = fitter(trees, max_leaf_nodes=leaves, random_state=random_state)
        fitted.fit(X, pd.qcut(y, classes, labels=False) if classes else y)
        return fanin.convert(fitted, X, **options)

    def _trained(self, *, classes=None, logic_depth=None, scores=False, **options):
        # `fanin.train` would synthesise, to confirm a budget.
        rng = np.random.default_rng(options["random_state"])
        X, y = mixed_rows(rng, 120)
        table = pd.DataFrame(X, columns=["flag", "count", "same", "größe", "wide", "narrow"])
        table["colour"] = rng.choice(["red", "green", "blue"], len(X))
        y = y + 2 * (table["colour"] == "red")
        table["y"] = pd.qcut(y, classes, list("zyxwv")[:classes]).astype(str) if classes else y
        rows = load_training(table, continuous=not classes)
        lowering = {n: options.pop(n) for n in ("macs", "error") if n in options}
        fitted = catalogue.estimator_class(self.kind)(**options).fit(rows.X, rows.y)
        design = catalogue.design_class(self.kind).lower(fitted, rows.schema.features, **lowering)
        if logic_depth:
            design = replace(design, logic_depth=logic_depth)
        return fanin.Model(design, rows.schema, "ecp5")


def between(least, most):
    """Even over the range. With ``st.integers``, a lone example would mostly be near its start."""
    count = most - least + 1
    size = count.bit_length() // 8 + 3
    return st.binary(min_size=size, max_size=size).map(lambda b: least + int.from_bytes(b) % count)


def one_of(*values):
    return between(0, len(values) - 1).map(values.__getitem__)


def parameters(*shared, **own):
    """All of the ``shared`` strategies' parameters, and then ``own``: strategies or constants."""
    drawn = {k: v if isinstance(v, st.SearchStrategy) else st.just(v) for k, v in own.items()}
    parts = st.tuples(*shared, st.fixed_dictionaries(drawn))
    return parts.map(lambda parts: {k: v for part in parts for k, v in part.items()})


def numbers(bits, signed=False):
    least = -(signed << bits - 1)
    return between(least, least + 2**bits - 1)


@st.composite
def comparators(draw, *, bits):
    bits, signed, circuit = draw(bits), draw(st.booleans()), draw(one_of(*CIRCUITS))
    gates = parameters(fan_in=between(3, 8), form=FORMS) if circuit in BOUNDED else parameters()
    other = numbers(bits, signed) if draw(one_of(False, False, True)) else None
    return draw(parameters(gates, bits=bits, signed=signed, circuit=circuit, constant=other))


@st.composite
def functions(draw, *, bits):
    bits = draw(bits)
    groups = st.tuples(numbers(bits), numbers(bits)).map(lambda ends: tuple(sorted(ends)))
    ones = st.lists(st.lists(groups, min_size=1, max_size=2), min_size=1, max_size=3)
    return draw(parameters(bits=bits, ones=ones, fan_in=between(3, 7), form=FORMS))


@st.composite
def gates(draw, *, bits):
    weights = draw(st.lists(numbers(draw(bits), signed=True), min_size=3, max_size=10))
    return draw(parameters(weights=weights, threshold=sum(weights) // 2 + 1, form=FORMS))


FORMS = one_of("auto", "table", "adder")
PIPELINED = parameters(logic_depth=between(1, 3))
TRAINED = parameters(random_state=between(0, 99))
CLASSES = parameters(TRAINED, classes=between(2, 5))
LUTS = parameters(CLASSES, PIPELINED, effort="low", luts=between(60, 120), tuple_size=between(3, 6))
BOXES = parameters(CLASSES, PIPELINED, luts=between(40, 120), fan_in=between(3, 6))
HARD = parameters(CLASSES, PIPELINED, luts=between(50, 120), fan_in=between(3, 6))
RAM = parameters(
    nodes=between(1, 4),
    address_bits=between(2, 5),
    lut_inputs=one_of(4, 6),
)
# A rank code compares every pair in a tuple, so a long tuple is not a small model.
CODED = one_of("quantile", "uniform", "gray", "cmac", "rank").flatmap(
    lambda code: parameters(RAM, code=code, tuple_size=between(2, 3 if code == "rank" else 8))
)
WISARD = parameters(CODED, CLASSES)
REGRESSOR = parameters(TRAINED, target_bits=between(3, 8))
SLLUP = parameters(REGRESSOR, weight_bits=between(6, 12))
PERCEPTRON = parameters(TRAINED, epochs=30, penalty=0.1, hidden=between(2, 3))
FOLDED = parameters(PERCEPTRON, macs=between(1, 3))
PCNN = parameters(
    neuron=one_of(*PRESETS), steps=between(2, 4), bands=between(1, 2), pixel_bits=between(3, 10)
)
ARRAY = parameters(PCNN, architecture="array", width=between(2, 3), height=between(2, 3))
FOREST = parameters(
    TRAINED, PIPELINED, trees=between(2, 3), leaves=between(4, 8), leaf_bits=between(2, 5)
)

STRATEGIES = {
    "lut": {"class": LUTS, "scores": parameters(LUTS, scores=True)},
    "boxes": {"class": BOXES},
    "upstart": {"class": parameters(HARD, dichotomies=one_of("pairs", "tree"))},
    "discrete": {"scores": parameters(HARD, hidden=one_of(4, (4, 3)), epochs=20, scores=True)},
    "wisard": {
        "binary": parameters(WISARD, counter_bits=1),
        "scores": parameters(
            WISARD, counter_bits=between(2, 4), bleaching=one_of("off", 2, (1, 3)), scores=True
        ),
    },
    "regression": {"mean": parameters(CODED, REGRESSOR, counter_bits=between(1, 6))},
    "sllup": {
        "plain": parameters(CODED, SLLUP),
        "spline": parameters(
            RAM,
            SLLUP,
            kernel="linear",
            tuple_size=between(1, 2),
            levels=4,
            normalised=st.booleans(),
        ),
    },
    "forest": {
        "scores": parameters(FOREST, CLASSES, scores=True),
        "one tree": parameters(FOREST, CLASSES, trees=1),
    },
    "forest-regression": {"mean": FOREST},
    "mlp": {"parallel": parameters(PERCEPTRON, CLASSES, macs="all", error=3.0, scores=True)},
    "mlp-regression": {"folded": parameters(FOLDED, activation="relu")},
    "tree-perceptron": {"folded": parameters(FOLDED, CLASSES, sessions=1, scores=True)},
    "tree-shared": {
        "parallel": parameters(PERCEPTRON, classes=2, macs="all", activation="relu", error=3.0)
    },
    "coding-layer": {"folded": parameters(FOLDED, CLASSES, coding=3, activation="logistic")},
    "hypernet": {
        "scores": parameters(
            CLASSES,
            hidden=between(2, 5),
            tuple_size=between(1, 3),
            weight_bits=between(6, 12),
            epochs=20,
            scores=True,
        ),
    },
    "cmm": {
        "records": parameters(
            records=[{"a": n % 3, "b": n} for n in range(12)],
            rows=one_of(16, 32),
            columns=one_of(32, 64),
            lines=between(2, 5),
            winners=between(2, 6),
        )
    },
    "solnn": {
        "clusters": parameters(
            RAM,
            TRAINED,
            clusters=between(2, 5),
            tuple_size=between(2, 8),
            counter_bits=between(2, 4),
            scores=st.booleans(),
        )
    },
    "comparator": {
        "wide": parameters(comparators(bits=between(63, 70)), PIPELINED),
        "combinational": parameters(comparators(bits=between(1, 20)), logic_depth=None),
    },
    "function": {"groups": parameters(functions(bits=between(3, 24)), PIPELINED)},
    "pcnn": {
        # Lines this long are held in RAM.
        "stream": parameters(PCNN, width=between(5, 8), height=between(2, 4)),
        "array": ARRAY,
        "fast linking": parameters(ARRAY, fast_linking=True, neuron=one_of("tarr", "eckhorn")),
    },
    "gate": {"weights": parameters(gates(bits=one_of(3, 8, 70)), PIPELINED)},
}
