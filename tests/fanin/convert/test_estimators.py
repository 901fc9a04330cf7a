"""What ``convert`` takes, what it refuses, and its perceptrons."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fanin
from fanin.errors import FitError, InputError, VerificationError
from fanin.flow.convert import steps
from fanin.flow.export import core_verilog
from fanin.fpga.families import ICE40
from fanin.fpga.synthesis import synthesise
from fanin.hdl.mlp import precision

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

IRIS = load_iris(as_frame=True)
FRAME, X, Y = IRIS.data, IRIS.data.to_numpy(), IRIS.target.to_numpy()
NAMES = IRIS.target_names[Y]
BOTH = np.column_stack([Y > 0, Y > 1])


def mlp(kind=MLPClassifier, **options):
    return kind(hidden_layer_sizes=(5, 4), solver="lbfgs", max_iter=30, random_state=0, **options)


@pytest.mark.parametrize("labels", [NAMES, Y > 1], ids=["three", "two"])
@pytest.mark.parametrize(
    "fitted",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(with_mean=False), LogisticRegression(fit_intercept=False)),
        make_pipeline(StandardScaler(copy=False), mlp()),
        make_pipeline(MinMaxScaler((-1, 2)), RobustScaler(), mlp(activation="tanh")),
        make_pipeline(RobustScaler(with_scaling=False), mlp(activation="logistic")),
        make_pipeline("passthrough", mlp(activation="identity")),
    ],
    ids=range(6),
)
def test_a_perceptron_predicts_as_the_estimator_does(fitted, labels):
    rows = X.copy()
    model = fanin.convert(fitted.fit(X.copy(), labels), rows)
    assert (rows == X).all()
    assert model.design.kind == "mlp"
    assert (fanin.predict(model, X).predictions == fitted.predict(X.copy())).all()
    assert model.design.changed_classes(X) <= 1


def test_a_regression_in_float32_takes_options_and_is_saved(tmp_path):
    rows = X[:, :3].astype(np.float32)
    fitted = make_pipeline(StandardScaler(), mlp(MLPRegressor)).fit(rows, X[:, 3])
    fanin.convert(fitted, rows, macs=2, family="xc7", output=tmp_path / "m.fanin")
    model = fanin.load(tmp_path / "m.fanin")
    assert (model.design.macs, model.design.lut_inputs, model.family) == (2, 6, "xc7")
    assert fanin.predict(model, rows).predictions == pytest.approx(fitted.predict(rows), abs=1e-4)


def test_words_grow_where_the_usual_ones_change_classes(monkeypatch):
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
    # A class that is far from the others spreads the scores, and leaves the margins as they were.
    fitted[-1].coef_[0] *= 300
    fitted[-1].intercept_[0] *= 300
    assert fanin.convert(fitted, X).design.changed_classes(X) <= 1
    monkeypatch.setattr(precision, "_TIGHTENINGS", ())
    assert fanin.convert(fitted, X).design.changed_classes(X) > 3


def test_a_perceptron_is_folded_to_a_budget_on_its_board():
    fitted = make_pipeline(StandardScaler(), mlp(activation="tanh")).fit(X, Y)
    assert fanin.convert(fitted, X, family="ecp5").design.macs is None
    model = fanin.convert(fitted, X, board="icebreaker", luts=700)
    assert model.design.macs
    assert synthesise(core_verilog(model.design), ICE40).total.luts <= 700


def test_what_cannot_fit_a_board_or_a_budget_is_refused(tmp_path):
    wide = MLPClassifier((150, 150), max_iter=1, random_state=0).fit(X, Y)
    with pytest.raises(FitError, match=r"needs \d+ block RAMs.*should fit --board"):
        fanin.convert(wide, X, board="icebreaker", output=tmp_path / "m.fanin")
    with pytest.raises(FitError, match=r"about \d+ LUTs, and there is room for 20. Fit fewer"):
        fanin.convert(DecisionTreeClassifier().fit(X, Y), X, luts=20)
    assert not list(tmp_path.iterdir())


def test_a_column_that_is_constant_in_x_still_counts():
    fitted = LogisticRegression(max_iter=300).fit(X, Y)
    rows = np.column_stack([X[:, :2], np.full(len(X), 4.9), X[:, 3]])
    with fanin.progress.collect_notes() as notes:
        model = fanin.convert(fitted, rows)
    assert "constant in X" in notes[0]
    assert "'x2'" in notes[0]
    assert (fanin.predict(model, rows).predictions == fitted.predict(rows)).all()
    assert model.design.changed_classes(rows) <= 1


@pytest.mark.parametrize("final", [LogisticRegression(), DecisionTreeClassifier(), mlp()])
def test_the_check_fails_if_the_scaler_is_misread(final, monkeypatch):
    fitted = make_pipeline(StandardScaler(), final).fit(X, Y)
    monkeypatch.setattr(steps, "_scaling", lambda scaler: (0, scaler.scale_))
    with pytest.raises(VerificationError, match=r"disagrees with the estimator on row \d+ of X"):
        fanin.convert(fitted, X)


def test_the_check_fails_if_only_the_class_differs(monkeypatch):
    fitted = LogisticRegression(max_iter=300).fit(X, Y)
    monkeypatch.setattr(LogisticRegression, "predict", lambda self, rows: np.zeros(len(rows), int))
    with pytest.raises(VerificationError, match="row 50 of X: predict gives 0"):
        fanin.convert(fitted, X)


def test_names_come_from_the_frame_or_the_estimator_and_accuracy_from_test_rows():
    named = make_pipeline("passthrough", StandardScaler(), DecisionTreeClassifier(max_depth=2))
    named.set_output(transform="pandas").fit(FRAME, NAMES)
    unnamed = DecisionTreeClassifier(max_depth=2).fit(X, NAMES)
    for fitted, rows in (named, FRAME), (named, X), (unnamed, FRAME):
        model = fanin.convert(fitted, rows, test=(FRAME.iloc[:, ::-1], NAMES))
        assert model.design.features == tuple(FRAME)
        assert (model.evaluation.rows, model.evaluation.accuracy) == (150, 0.96)
    with pytest.raises(InputError, match=r"Column 0 of X is 'petal width.*with 'sepal length"):
        fanin.convert(named, FRAME.iloc[:, ::-1])


def test_a_search_gives_its_best_estimator():
    inner = Pipeline(
        [("scale", make_pipeline(StandardScaler())), ("tree", DecisionTreeClassifier())]
    )
    search = GridSearchCV(inner, {"tree__max_depth": [1, 2]}, cv=2).fit(X, Y)
    assert "1 tree with 3 leaves" in fanin.convert(search, X).design.summary
    with pytest.raises(InputError, match="refit=False"):
        fanin.convert(GridSearchCV(inner, {}, cv=2, refit=False).fit(X, Y), X)


def test_an_estimator_of_fanins_own_is_lowered():
    fitted = fanin.BoxClassifier().fit(X, Y)
    model = fanin.convert(fitted, FRAME, test=(X, Y))
    assert (model.design.kind, model.design.features) == ("boxes", tuple(FRAME))
    assert model.evaluation.accuracy == 1


class Cautious(DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(X)


class Renamed(DecisionTreeClassifier):
    pass


def test_a_subclass_that_keeps_its_answers_is_taken():
    assert fanin.convert(Renamed().fit(X, Y), X).design.kind == "forest"


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (GradientBoostingClassifier(n_estimators=1), Y, "GradientBoostingClassifier cannot be"),
        (make_pipeline(PCA(), LogisticRegression()), Y, "step 'pca' is a PCA"),
        (make_pipeline(MinMaxScaler(clip=True), mlp()), Y, "MinMaxScaler with clip=True"),
        (make_pipeline(StandardScaler()), Y, "The StandardScaler cannot be converted"),
        (make_pipeline(StandardScaler(), fanin.BoxClassifier()), Y, "behind a StandardScaler"),
        (Cautious(), Y, "Cautious overrides the predict of DecisionTreeClassifier"),
        (mlp(), BOTH, "MLPClassifier is multilabel"),
        (mlp(MLPRegressor), X[:, :2], "MLPRegressor is multi-output, with 2 targets"),
        (mlp(MLPRegressor, loss="poisson"), Y, "loss='poisson'"),
        (RandomForestClassifier(2), BOTH, "RandomForestClassifier is multi-output"),
        (DecisionTreeClassifier(), 0 * Y, "2 classes or more"),
        (DecisionTreeRegressor(), 0 * Y, "DecisionTreeRegressor has no split"),
        (RandomForestClassifier(), None, "RandomForestClassifier is not fitted"),
        (make_pipeline(StandardScaler(), mlp()), None, "StandardScaler is not fitted"),
        (GridSearchCV(mlp(), {}), None, "GridSearchCV is not fitted"),
        (fanin.BoxClassifier(), None, "BoxClassifier is not fitted"),
        (LogisticRegression, None, "LogisticRegression is a class"),
    ],
)
def test_an_unsupported_estimator_is_refused_by_name(estimator, y, message):
    fitted = estimator if y is None else estimator.fit(X, y)
    with pytest.raises(InputError, match=message):
        fanin.convert(fitted, X)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (FRAME.mask(FRAME == 3.0), {}, r"NaN in row 1, column 'sepal width \(cm\)'"),
        (X[:, :3], {}, "X has 3 columns, and the DecisionTreeClassifier was fitted on 4"),
        (X[:0], {}, "0 sample"),
        (X[0], {}, "rows × features"),
        (X * 1e300, {}, "estimator refuses X"),
        (pd.DataFrame([list("abcd")]), {}, "of numbers"),
        (sparse.csr_array(X), {}, "sparse"),
        ("iris", {}, "an array or a data frame"),
        (X, {"macs": 2}, "kind forest has no option 'macs'"),
        (X, {"leaf_bits": 25}, "leaf_bits must be a whole number from 0 to 24"),
        (X, {"input_bits": 1}, "input_bits must be a whole number from 2 to 52"),
        (X, {"logic_depth": 2.5}, "logic_depth must be a whole number"),
        (X, {"lut_inputs": "4"}, "lut_inputs must be a whole number"),
        (X, {"luts": 0}, "luts must be a whole number"),
        (X, {"board": "icebreaker", "family": "ecp5"}, "of family ice40, not ecp5"),
        (X, {"family": "asic"}, "FPGA family"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_bad_rows_and_options_are_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        fanin.convert(DecisionTreeClassifier().fit(X, Y), rows, **options)


def test_a_forest_is_not_trained_here():
    with pytest.raises(InputError, match=r"fanin\.convert"):
        fanin.train("iris", kind="forest")
