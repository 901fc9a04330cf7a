from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import BSpline
from sklearn.datasets import load_digits, load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import Model, SllupRegressor, TupleRegressor, WisardClassifier, progress
from fanin.errors import FitError, InputError
from fanin.fpga.families import UP5K
from fanin.golden.quantiser import Quantiser
from fanin.golden.ram.addressing import Addressing
from fanin.golden.ram.codes import Lattice, Thermometer
from fanin.golden.ram.kernels import KERNELS
from fanin.golden.ram.regression import Regression
from fanin.golden.ram.sllup import Sllup
from fanin.golden.ram.wisard import Wisard

#: Node 0 is addressed by x ≥ 1, and node 1 by x ≥ 2.
TWO = Addressing(
    Thermometer(np.zeros((2, 1), int), np.array([[1.0], [2.0]])), np.array([1]), (Quantiser(2),)
)


def column(*values):
    return np.array(values, float)[:, None]


def wave(rows=600):
    X = np.random.default_rng(0).random((rows, 2))
    return X, np.sin(6 * X[:, 0]) + X[:, 1] ** 2


@parametrize_with_checks(
    [
        WisardClassifier(code="quantile", counter_bits=1, address_bits=8),
        TupleRegressor(code="quantile", address_bits=9),
        SllupRegressor(code="uniform", address_bits=9, epochs=5),
    ]
)
def test_they_are_scikit_learn_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("bits", "bleaching", "scores"),
    [
        (1, (), [[2, 1], [1, 2], [0, 2]]),
        (2, (), [[6, 1], [3, 3], [0, 3]]),
        (4, (), [[8, 1], [4, 3], [0, 3]]),
        (4, (2,), [[2, 0], [1, 1], [0, 1]]),
        (4, (1, 3), [[2.5, 1], [1.25, 2], [0, 2]]),
    ],
)
def test_a_wisard_by_hand(bits, bleaching, scores):
    network = Wisard(TWO, np.zeros((2, 2, 2), np.uint16), bits, bleaching)
    network.learn(column(0, 0, 0, 0, 1, 2), np.array([0, 0, 0, 0, 1, 1]))
    assert network.respond(column(0, 1, 2)).tolist() == scores


def test_a_row_is_answered_before_it_is_learnt():
    network = Wisard(TWO, np.zeros((2, 2, 2), np.uint16), 2, ())
    scores = network.step(column(*[0] * 6), np.ones(6), np.array([1, 0, 1, 1, 1, 1], bool))
    assert scores[:, 1].tolist() == [0, 2, 2, 4, 6, 6]


def test_regression_by_hand():
    network = Regression(TWO, 0.0, 100.0, np.zeros((2, 2)), np.zeros((2, 2), int), 2)
    network.learn(column(0), np.array([10.0]))
    assert network.respond(column(0, 1, 2)).tolist() == [[10, 0], [10, 0], [0, 1]]
    network.learn(column(1), np.array([40.0]))
    assert network.respond(column(0, 1, 2))[:, 0].tolist() == [20, 30, 40]
    # The counters fill after the first two of these, whose targets are held at 100.
    network.learn(column(2, 2, 2, 2), np.array([500.0, 500, 0, 0]))
    assert network.sums.tolist() == [[10, 240], [50, 200]]
    assert network.counts.tolist() == [[1, 3], [2, 3]]


def test_lms_by_hand():
    network = Sllup(TWO, -99.0, 99.0, np.zeros((2, 2)), baseline=1.0, step_exponent=-2)
    found = network.step(column(0, 1, 0), np.array([9.0, 7, 0]), np.array([1, 1, 0], bool))
    assert found[:, 0].tolist() == [1, 3, 6]
    assert network.weights.tolist() == [[2, 1], [3, 0]]


@pytest.mark.parametrize(("normalised", "first"), [(False, 0.25 * 4 + 0.75 * 8), (True, 7)])
def test_kernels_by_hand(normalised, first):
    zeros = np.zeros((2, 1), int)
    code = Lattice(zeros, np.array([[0], [1]]), zeros, np.array([0]), np.array([2]), boxes=True)
    addressing = Addressing(code, np.array([1]), (Quantiser(2),))
    weights = np.array([[4.0, 0], [8, 16]])
    network = Sllup(addressing, 0.0, 99.0, weights, 0.0, 0, "linear", normalised)
    sums = np.array([first, 0.75 * 4 + 0.75 * 8, 0.75 * 4 + 0.25 * 8, 0.25 * 4 + 0.25 * 16])
    wanted = sums / [1, 1.5, 1, 0.5] if normalised else sums
    assert network.respond(column(0, 1, 2, 3))[:, 0].tolist() == wanted.tolist()
    network.learn(column(0), np.array([11.0]))
    assert network.weights.tolist() == [[5, 0], [11, 16]]


@pytest.mark.parametrize(("name", "degree"), [("linear", 1), ("quadratic", 2), ("cubic", 3)])
def test_b_splines_are_scipys(name, degree):
    theirs, at = BSpline.basis_element(np.linspace(0, 1, degree + 2)), np.linspace(0, 1, 41)
    assert KERNELS[name](at) == pytest.approx(theirs(at) / theirs(0.5))


def test_a_gaussian_ends_at_two_deviations():
    assert KERNELS["gaussian"](np.array([0, 0.5, 0.75])) == pytest.approx(np.exp([-2, 0, -0.5]))


@pytest.mark.parametrize("kernel", list(KERNELS))
def test_a_kernel_makes_a_small_cmac_smooth(kernel):
    X = np.linspace(0, 0.999, 2000)[:, None]
    y, sizes = np.sin(6 * X[:, 0]), {"code": "cmac", "nodes": 4, "levels": 4, "steps": 256}
    plain = SllupRegressor(**sizes).fit(X, y)
    smooth = SllupRegressor(**sizes, kernel=kernel, normalised=True).fit(X, y)
    assert 1 - smooth.score(X, y) < (1 - plain.score(X, y)) / 5


def closeness(estimator, X, new):
    addresses = estimator.network_.addressing.addresses
    return (addresses(new)[:, :, None] == addresses(X)[:, None]).mean(axis=0)


def test_regression_is_the_kernel_estimate_of_equation_32():
    X, y = wave()
    fitted = TupleRegressor(tuple_size=8).fit(X[:500], y[:500])
    kernel = closeness(fitted, X[:500], X[500:])
    assert fitted.predict(X[500:]) == pytest.approx(kernel @ y[:500] / kernel.sum(axis=1), 1e-12)
    assert not fitted.unaddressed(X).any()


def test_frequencies_are_equation_35():
    X, y = load_iris(return_X_y=True)
    fitted = WisardClassifier(tuple_size=4, counter_bits=8, bleaching=2).fit(X, y)
    kernel = closeness(fitted, X, X)
    wanted = kernel @ np.eye(3)[y] / kernel.sum(axis=1, keepdims=True)
    assert fitted.frequencies(X) == pytest.approx(wanted)
    assert fitted.set_params(bleaching="off").fit(X, y).predict_proba(X) == pytest.approx(wanted)


@pytest.mark.parametrize("code", [None, "quantile", "uniform", "gray", "cmac", "rank"])
def test_each_code_learns_digits(code):
    X, y = load_digits(return_X_y=True)
    fitted = WisardClassifier(code=code, counter_bits=1).fit(X[::2], y[::2])
    assert fitted.score(X[1::2], y[1::2]) > 0.92


@pytest.mark.parametrize("estimator", [TupleRegressor, SllupRegressor])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, -3), (1, 1000)])
def test_regressors_learn_a_wave_of_any_size(estimator, scale, shift):
    X, y = wave()
    fitted = estimator(code="quantile").fit(X[:500], (y[:500] + shift) * scale)
    found = Model.from_estimator(fitted).design.predict(X[500:])[:, 0]
    usual = estimator(code="quantile").fit(X[:500], y[:500])
    assert found / scale - shift == pytest.approx(usual.predict(X[500:]), abs=1e-3)
    assert usual.score(X[500:], y[500:]) > 0.95


def test_a_sorted_table_does_not_bias_counters_that_fill():
    y = np.linspace(0, 1, 4000)
    X = np.arange(4000)[:, None] % 2
    assert TupleRegressor(counter_bits=8).fit(X, y).predict([[0], [1]]) == pytest.approx(0.5, 0.15)


def test_partial_fit_goes_on_from_where_it_was():
    X, y = load_iris(return_X_y=True)
    online = WisardClassifier(counter_bits=8).partial_fit(X[:100], y[:100], classes=[0, 1, 2])
    lowered, whole = Model.from_estimator(online), online.network_.cleared()
    whole.learn(X, y)
    assert np.array_equal(online.partial_fit(X[100:], y[100:]).network_.counts, whole.counts)
    assert not lowered.design.network.counts[:, :, 2].any()
    with pytest.raises(InputError, match="label 7 is not among"):
        online.partial_fit(X[:2], [0, 7])


def test_a_first_batch_of_one_class_gets_tuples_of_a_middle_size():
    online = WisardClassifier().partial_fit(load_iris().data[::5], [0] * 30, classes=[0, 1, 2])
    assert 8 <= online.network_.addressing.code.bits <= 22


def test_targets_outside_a_given_range_are_counted():
    X, y = wave()
    with progress.collect_notes() as notes:
        TupleRegressor(target_range=(0, 9)).fit(X, y)
    assert notes[0].startswith(f"{(y < 0).sum()} of the targets lie outside")


def test_a_depth_that_no_tuple_reaches_is_not_refused():
    fitted = TupleRegressor(code="rank", nodes=2, address_bits=14, ram=[UP5K.ram]).fit(*wave())
    assert fitted.network_.addressing.shape == (2, 2)


def test_partial_fit_widens_the_targets_range_unless_one_was_given():
    X, y = wave()
    for given, high in (None, 50), ((-2, 3), 3):
        fitted = TupleRegressor(target_range=given).partial_fit(X, y).partial_fit(X[:1], [50])
        assert fitted.network_.high == high


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (
            WisardClassifier(tuple_size=24, address_bits=24, nodes=8, ram=[UP5K.ram]),
            r"402,653,184 bits.*UP5K has 122,880 bits in 30.*trained with --address-bits 11",
        ),
        (WisardClassifier(address_bits=16, ram=[UP5K.ram]), "65,536 × 3.*--address-bits 14"),
        (TupleRegressor(nodes=100, ram=[UP5K.ram]), "trained with --nodes 14"),
        (SllupRegressor(nodes=4096, tuple_size=40, address_bits=30), "MiB is half of this machine"),
        (WisardClassifier(luts=20), "about 88 LUTs.*20"),
    ],
)
def test_tables_too_large_are_refused_with_what_would_fit(estimator, message):
    with pytest.raises(FitError, match=message):
        estimator.fit(*load_iris(return_X_y=True))


def test_tables_too_large_for_a_model_file_are_not_lowered():
    fitted = TupleRegressor(nodes=4, tuple_size=30, address_bits=20).fit(*wave())
    with pytest.raises(FitError, match=r"64 MiB.*model file.*--address-bits 19"):
        Model.from_estimator(fitted)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (WisardClassifier(code="morse"), "no code 'morse'"),
        (WisardClassifier(nodes=0), "nodes must be a whole number from 1"),
        (WisardClassifier(counter_bits=2, bleaching=4), "at most 3"),
        (WisardClassifier(bleaching=(2, 1)), "must rise"),
        (WisardClassifier(bleaching="lots"), "auto, off or whole"),
        (WisardClassifier(steps=3), "power of two"),
        (WisardClassifier(code="rank", tuple_size=5), "at most 4"),
        (TupleRegressor(target_range=(3, 1)), r"\(low, high\)"),
        (TupleRegressor(target_range=(5, 9)), "Every target lies outside"),
        (TupleRegressor(target_bits=None), "target_bits must be"),
        (SllupRegressor(kernel="linear", code="gray"), "only the code cmac"),
        (SllupRegressor(kernel="box"), "A kernel is gaussian, linear"),
        (SllupRegressor(normalised=True), "Only a kernel"),
        (SllupRegressor(learning_rate=2), "from 1e-06 to 1"),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(*load_iris(return_X_y=True))


def test_only_the_linear_kernel_is_lowered():
    fitted = SllupRegressor(kernel="cubic", levels=4).fit(*wave())
    with pytest.raises(InputError, match="Only the linear kernel"):
        Model.from_estimator(fitted)
    fitted.network_ = replace(fitted.network_, kernel="linear")
    assert "linear B-spline" in Model.from_estimator(fitted).design.summary
