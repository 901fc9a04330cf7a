"""Converted trees against scikit-learn's own predictions."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fanin
from fanin.errors import FitError, InputError
from fanin.flow.remedies import for_room
from fanin.fpga.boards import find_board
from fanin.fpga.routing import RoomError
from fanin.golden.quantiser import Quantiser
from fanin.hdl.circuit import Circuit
from fanin.hdl.design import OUTPUT
from fanin.hdl.forest.comparisons import compare_all
from fanin.hdl.threshold import at_least
from tests.support import evaluate, mixed_rows

SAVED = Path(__file__).parents[1] / "saved"
X, TARGET = mixed_rows(np.random.default_rng(0), 150)
X[:, 5] = X[:, 5].round(3)
NOISY = TARGET + np.random.default_rng(1).normal(size=len(X))
Y = np.digitize(NOISY, [-19, -17.5])


def forest(trees=4, **options):
    return RandomForestClassifier(trees, random_state=0, **options)


def tree(**options):
    return DecisionTreeClassifier(random_state=0, **options)


def core(design, rows):
    """The integer design's first output."""
    beats = design.encode(np.ascontiguousarray(rows, np.float64)).beats
    return design.ports.output.values(design.run(None, beats)[1][OUTPUT])[:, 0]


def aimed_rows(design):
    corners = design.corners(np.random.default_rng(0))
    return np.vstack([rows for aim, rows in corners if aim == "branches"]).astype(float)


def at_thresholds(design, *makers):
    """Rows that reach each branch, with its feature at what each maker makes of its threshold."""
    network = design.network
    reaching = aimed_rows(design)[: network.branches]
    thresholds = network.thresholds[network.tests]
    rows = np.tile(reaching, (len(makers), 1))
    columns = np.tile(network.features[network.tests], len(makers))
    rows[np.arange(len(rows)), columns] = np.concatenate([make(thresholds) for make in makers])
    return rows


SCALINGS = {
    "none": [],
    "standard": [StandardScaler()],
    "several": [RobustScaler(), "passthrough", MinMaxScaler((-3, 5)), MaxAbsScaler()],
}


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize(
    "final",
    [tree(), forest(), ExtraTreesClassifier(3, random_state=0)],
    ids=["tree", "forest", "extra"],
)
def test_it_agrees_on_both_sides_of_every_threshold(final, scaling, precision):
    rows = X.astype(precision)
    fitted = make_pipeline(*SCALINGS[scaling], final).fit(rows, Y)
    design = fanin.convert(fitted, rows).design

    def wanted(values):
        return fitted.predict(values.astype(precision))

    def single(step):
        return lambda t: np.nextafter(t.astype(np.float32), np.float32(t + step * 1e9))

    # The golden model on any float64 at all.
    edges = at_thresholds(design, lambda t: t, lambda t: np.nextafter(t, -np.inf))
    assert (design.predict(edges)[:, 0] == wanted(edges)).all()
    assert len(set(wanted(edges))) == 3
    means = design.network.means(design.network.scores(edges))
    assert (means == fitted.predict_proba(edges.astype(precision))).all()

    # The core on the values of codes, on float32 values and on short decimals.
    decimals = np.vectorize(lambda t: float(f"{t:.7g}"))
    likely = at_thresholds(design, np.float32, single(-1), single(1), decimals)
    likely[:, [0, 1, 2, 4]] = likely[:, [0, 1, 2, 4]].round()
    for values in X, aimed_rows(design), likely:
        assert (core(design, values) == wanted(values)).all()


def test_a_value_that_rounds_onto_the_threshold_goes_left():
    fitted = tree().fit([[0.25], [0.75]], ["low", "high"])
    model = fanin.convert(fitted, [[0.25], [0.75]])
    rows = np.array([[-1e9], [0.5], [0.5 + 2**-26], [0.5 + 2**-24], [1e9]])
    wanted = ["low", "low", "low", "high", "high"]
    assert (
        fitted.predict(rows).tolist() == fanin.predict(model, rows).predictions.tolist() == wanted
    )
    assert core(model.design, rows).tolist() == [1, 1, 1, 0, 0]


def test_whole_columns_keep_scale_1_unless_the_trees_or_the_user_say_otherwise():
    whole = np.array([[0], [3], [4], [200]])
    fitted = tree().fit(whole, [0, 0, 1, 1])
    assert fanin.convert(fitted, whole).design.quantisers == (Quantiser(8),)
    # One row is enough, since a field also covers the thresholds.
    assert fanin.convert(fitted, whole[:1]).design.quantisers == (Quantiser(3),)
    assert core(fanin.convert(fitted, whole, fractions=True).design, [[3.5], [3.6]]).tolist() == [
        0,
        1,
    ]
    fitted.fit(whole + 0.2, [0, 0, 1, 1])
    assert core(fanin.convert(fitted, whole).design, [[3.6], [3.8]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "column",
    [[-0.5, 0.5], [-1, 1], [2**40, 2**40 + 2**20], [1e-3, 2e-3, 1e30], [-3e38, 3e38], [1e-6, 2e-6]],
)
def test_awkward_ranges(column):
    rows = np.array(column, float)[:, None]
    labels = (np.arange(len(rows)) > 0).astype(int)
    design = fanin.convert(tree().fit(rows, labels), rows).design
    assert core(design, rows).tolist() == labels.tolist()


def test_a_tree_that_was_fitted_with_missing_values_agrees_on_finite_ones():
    gappy = np.where((Y == 1)[:, None] & (np.arange(6) == 3), np.nan, X)
    fitted = tree().fit(gappy, Y)
    assert np.isinf(fitted.tree_.threshold).any()
    assert (core(fanin.convert(fitted, X).design, X) == fitted.predict(X)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_tied_votes_go_to_the_lowest_class(classes):
    fitted = forest(2).fit(X, np.minimum(Y, classes - 1))
    design = fanin.convert(fitted, X).design
    assert design.leaf_bits == 0
    assert (fitted.predict_proba(X).max(axis=1) == 0.5).sum() > 10
    assert (core(design, X) == fitted.predict(X)).all()


def test_fractional_votes_are_within_their_bound_and_a_note_counts_what_changes():
    fitted = forest(5, max_depth=3).fit(X, Y)
    usual = fanin.convert(fitted, X).design
    assert (core(usual, X) == fitted.predict(X)).all()
    assert 0 < usual.leaves.error <= 5 * 1.5 * 2**-12
    with fanin.progress.collect_notes() as notes:
        coarse = fanin.convert(fitted, X, leaf_bits=1, input_bits=4).design
    changed = core(coarse, X) != fitted.predict(X)
    assert max(field.width for field in coarse.ports.input.fields) == 4
    assert changed.any()
    assert f"on {changed.sum()} of the 150 rows" in notes[0]
    assert np.isinf(coarse.golden(None, X)[OUTPUT].bound[changed]).all()


def test_fractional_votes_change_only_a_near_tie():
    fitted = forest(6, min_samples_leaf=3).fit(X, Y)
    design = fanin.convert(fitted, X).design
    rows = np.random.default_rng(0).permuted(np.tile(X, (100, 1)), axis=0)
    second, first = np.sort(fitted.predict_proba(rows), axis=1)[:, -2:].T
    clear = first - second > 3 * 2.0**-design.leaf_bits
    assert clear.mean() > 0.98
    assert (core(design, rows) == fitted.predict(rows))[clear].all()


@pytest.mark.parametrize("bits", [0, 1, 12])
def test_a_lone_tree_keeps_its_class_at_any_precision(bits):
    fitted = tree(max_depth=2).fit(X, Y)
    assert (core(fanin.convert(fitted, X, leaf_bits=bits).design, X) == fitted.predict(X)).all()


@pytest.mark.parametrize(
    "fitted", [DecisionTreeRegressor(max_depth=4), RandomForestRegressor(3, random_state=0)]
)
def test_a_regression_is_within_half_a_step(fitted):
    model = fanin.convert(fitted.fit(X, NOISY), X, test=(X, NOISY))
    assert (fanin.predict(model, X).predictions == fitted.predict(X)).all()
    assert np.abs(core(model.design, X) - fitted.predict(X)).max() <= np.ptp(NOISY) / 2**16
    assert model.evaluation.r2 == pytest.approx(fitted.score(X, NOISY))


@pytest.mark.parametrize("lut_inputs", [4, 6])
@pytest.mark.parametrize(
    ("fitted", "classes"),
    [(tree(), 7), (forest(), 2), (forest(3), 5), (forest(3, min_samples_leaf=3), 3)],
)
def test_the_tables_equal_the_integer_design(fitted, classes, lut_inputs):
    labels = np.argsort(np.argsort(NOISY)) % 50 * classes // 50
    design = fanin.convert(fitted.fit(X, labels), X, lut_inputs=lut_inputs).design
    rows = aimed_rows(design)[: 4 * design.network.branches]
    words = [int.from_bytes(beat.tobytes(), "little") for beat in design.encode(rows).beats]
    plan = design.plan
    assert evaluate(plan.circuit, plan.outputs, words) == core(design, rows).tolist()
    assert max(len(cell.inputs) for cell in plan.circuit.cells.values()) == lut_inputs


def test_constants_share_the_comparison_of_their_low_bits():
    cuts = np.random.default_rng(0).integers(1, 2**30, size=30).tolist()
    shared, plain = Circuit(input_bits=30), Circuit(input_bits=30)
    passed = compare_all(shared, shared.inputs, cuts)
    assert shared.luts(passed) < 0.7 * plain.luts(at_least(plain, plain.inputs, c) for c in cuts)
    words = [cut ^ 1 << bit for cut in cuts for bit in range(30)] + cuts
    wanted = [sum((word >= cut) << at for at, cut in enumerate(cuts)) for word in words]
    assert evaluate(shared, passed, words) == wanted


@pytest.fixture(scope="module")
def soft():
    data = load_iris()
    return fanin.convert(forest(3, min_samples_leaf=8).fit(data.data, data.target > 1), data.data)


def test_the_verilog_is_verified_and_proved(soft):
    result = fanin.verify(soft, vectors=2000, formal=True)
    assert result.passed
    proved = {claim.name for claim in result.proof.claims if claim.status == "proved"}
    assert {"thresholds", "trees", "sums", "arg-max", "answer"} <= proved


def test_the_golden_model_tells_of_a_cut_that_is_one_code_out(soft):
    def astray(design):
        rows = aimed_rows(soft.design)
        golden = design.golden(None, rows)["scores"]
        scores = design.run(None, design.encode(rows).beats)[1]["scores"]
        return (
            abs(design.ports.probes["scores"].values(scores) - golden.values) > golden.bound
        ).any()

    assert not astray(soft.design)
    for at in range(len(soft.design.cuts)):
        broken = replace(soft.design)
        broken.cuts[at] += 1
        assert astray(broken)


def test_a_forest_that_is_too_large_is_refused_with_the_numbers():
    rng = np.random.default_rng(0)
    rows, labels = rng.random((4000, 2)), rng.integers(4, size=4000)
    with pytest.raises(FitError, match=r"has [\d,]+ leaves in 20 trees, and the limit is 50,000"):
        fanin.convert(ExtraTreesClassifier(20).fit(rows, labels), rows)
    with pytest.raises(FitError, match=r"about [\d,]+ LUTs, and the limit is 100,000.*input_bits"):
        fanin.convert(ExtraTreesClassifier(6).fit(rows, labels), rows)


def test_a_forest_that_overfills_a_board_is_not_told_to_train(soft):
    target = Mock(cells_used=lambda: 6000, blocks_used=lambda: 0)
    target.core.total.luts = 5000
    with (
        pytest.raises(FitError, match=r"^Full\. Fit fewer trees.*--board ice40-hx8k"),
        for_room(soft.design, find_board("icebreaker"), target),
    ):
        raise RoomError("Full.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda net: {"children": np.zeros_like(net.children)}, "child of one earlier branch"),
        (lambda net: {"tests": net.tests + 99}, "comparison that does not exist"),
        (lambda net: {"values": net.values * 2}, "add up to 1"),
        (lambda net: {"thresholds": net.thresholds + 99}, "both sides of each threshold"),
    ],
)
def test_a_damaged_forest_is_refused(soft, change, message):
    network = soft.design.network
    with pytest.raises(InputError, match=message):
        replace(soft.design, network=replace(network, **change(network)))


@pytest.mark.parametrize("kind", ["forest", "forest-regression"])
def test_a_saved_file_predicts_as_it_did(kind):
    table = np.loadtxt(SAVED / f"{kind}-1.csv", delimiter=",")
    model = fanin.load(SAVED / f"{kind}-1.fanin")
    assert fanin.predict(model, table[:, :-2]).predictions.tolist() == table[:, -2].tolist()
    assert core(model.design, table[:, :-2]).tolist() == table[:, -1].tolist()
