"""Perceptrons in fixed point: the table, the adders, the bounds, and both forms of core."""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fanin
from fanin.data import Dataset
from fanin.errors import FitError, InputError
from fanin.flow import render
from fanin.flow.evaluate import evaluate
from fanin.flow.export import core_verilog
from fanin.flow.report import assemble
from fanin.fpga.boards import BOARDS
from fanin.fpga.families import ICE40
from fanin.fpga.routing import beside_link
from fanin.golden.mlp.network import ACTIVATIONS, Perceptron, sample_of
from fanin.golden.quantiser import Quantiser
from fanin.hdl.design import OUTPUT
from fanin.hdl.fixed import Formula, Word, signed_digits
from fanin.hdl.mlp import precision
from fanin.hdl.mlp.adders import products
from fanin.hdl.mlp.design import MlpDesign, MlpRegressionDesign
from fanin.hdl.mlp.network import WordLengths
from fanin.hdl.sigmoid import SigmoidTable
from fanin.sim.formal.proof import prove
from tests.support import mixed_rows, model_of


def fitted(*sizes, activation="tanh", seed=0, kept=1.0):
    """What ``lower`` reads of an estimator, with random weights of which a share are ``kept``."""
    rng = np.random.default_rng(seed)
    X = mixed_rows(rng)[0]
    shapes = list(itertools.pairwise((X.shape[1], *sizes)))
    weights = [rng.normal(size=shape) * (rng.random(shape) < kept) for shape in shapes]
    weights[0][2] = 0
    biases = tuple(rng.normal(size=size) / 4 for size in sizes)
    spread = np.maximum(X.std(axis=0), 0.01) * rng.choice([-1, 1], X.shape[1])
    network = Perceptron(X.mean(axis=0), spread, tuple(weights), biases, activation)
    return SimpleNamespace(network_=network, sample_=sample_of(X), classes_=np.arange(sizes[-1]))


def lowered(estimator, **options):
    kind = MlpDesign if len(estimator.classes_) > 1 else MlpRegressionDesign
    return kind.lower(estimator, "abcdef", **options)


def errors(design, rows):
    """Of each score, with its bound."""
    name = OUTPUT if design.continuous else "scores"
    found = design.ports.watched[name].values(design.run(None, design.encode(rows).beats)[1][name])
    golden = design.golden(None, rows)[name]
    return np.abs(found - golden.values), golden.bound


def test_a_sigmoid_table_on_hand_worked_values():
    # The middles of the cells are ±0.5, ±1.5 and ±2.5, whose sigmoids are 0.62, 0.82 and 0.92.
    codes = SigmoidTable(bits=3, fraction=0).codes(np.array([-900, -3, -2, -1, 0, 1, 2, 900]))
    assert codes.tolist() == [0, 0, 1, 3, 4, 6, 7, 7]


@pytest.mark.parametrize(("bits", "fraction"), [(2, 0), (5, 1), (8, 4), (16, 10)])
def test_a_table_is_within_half_a_code_at_and_beyond_its_end(bits, fraction):
    addresses = np.arange(-40 << fraction, 40 << fraction)
    found = (SigmoidTable(bits, fraction).codes(addresses) + 0.5) / 2**bits
    wanted = ACTIVATIONS["logistic"]((addresses + 0.5) / 2**fraction)
    assert np.abs(found - wanted).max() <= 0.5 / 2**bits + 1e-12


def adders_of(weights, widths, zeros):
    words = {
        str(at): Word(-int(padding), 0, (1 << int(width)) - 1)
        for at, (width, padding) in enumerate(zip(widths, zeros, strict=True))
    }
    found = products(list(words.values()), weights)
    outputs = {unit: word.at(0) for unit, (word, _) in enumerate(found)}
    return Formula(words, outputs), np.array([excess for _, excess in found])


@pytest.mark.parametrize("seed", range(12))
def test_shared_adders_multiply_by_the_matrix(seed):
    rng = np.random.default_rng(seed)
    inputs, size = rng.choice([1, 3, 9, 40]), rng.choice([1, 7, 2000])
    weights = rng.integers(-size, size + 1, (inputs, 6)) * (rng.random((inputs, 6)) < 0.8)
    widths, zeros = rng.integers(1, 9, inputs), rng.integers(3, size=inputs)
    codes = rng.integers(1 << widths, size=(200, inputs))
    formula, excess = adders_of(weights, widths, zeros)
    sums = formula.evaluate({str(at): column for at, column in enumerate(codes.T)})
    for unit, word in formula.outputs.items():
        assert (sums[unit] - excess[unit] == (codes << zeros) @ weights[:, unit]).all()
        assert word.low <= np.min(sums[unit]) <= np.max(sums[unit]) <= word.high


def test_common_sums_are_made_once():
    weights = np.random.default_rng(0).integers(-127, 128, (16, 16))
    formula, _ = adders_of(weights, [8] * 16, [0] * 16)
    apart = sum(len(signed_digits(int(weight))) for weight in weights.flat) - 16
    assert sum(word.cost for word in formula._levels if word.rule) < 0.6 * apart


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("seed", range(10))
def test_any_word_lengths_keep_to_their_bounds(activation, seed):
    rng = np.random.default_rng(seed)
    sizes = [*rng.integers(1, 6, seed % 4).tolist(), int(rng.integers(1, 4))]
    design = lowered(fitted(*sizes, activation=activation, seed=seed, kept=0.8))
    first, *rest = rng.integers(2, 13, 3 + len(sizes)).tolist()
    lengths = WordLengths(first, tuple(rest[2:]), rest[0], int(rng.integers(6)), rest[1])
    design = replace(design, lengths=lengths)
    rows = np.vstack([design.random_values(rng, 3000), *(r for _, r in design.corners(rng))])
    off, bounds = errors(design, rows)
    assert (off <= bounds).all()
    assert off.max() <= design.fixed.worst_error


def test_a_bound_is_nearly_reached_where_one_rounding_makes_it():
    network = Perceptron(np.zeros(1), np.ones(1), (np.array([[0.75]]),), (np.zeros(1),), "relu")
    lengths = WordLengths(4, (20,), 2, 0, 28)
    design = MlpRegressionDesign(network, ("x",), (Quantiser(4),), (False,), (), lengths, None)
    assert design.fixed.worst_error == pytest.approx(0.75 / 2, rel=1e-3)
    assert errors(design, np.array([[3.0], [3.5]]))[0].ravel().tolist() == [0.375, 0]


@pytest.mark.parametrize("error", [1.0, 0.1, 0.02])
def test_a_stated_error_is_kept_with_no_bit_to_spare(error):
    design = lowered(fitted(5, 3), error=error)
    assert design.fixed.worst_error <= error
    shorter = replace(design.lengths, activations=design.lengths.activations - 1)
    assert replace(design, lengths=shorter).fixed.worst_error > error


def test_the_usual_error_is_a_share_of_the_scores_spread():
    estimator = fitted(8, 1, activation="relu")
    rows = estimator.sample_[2:]
    share = np.sqrt(np.mean(errors(lowered(estimator), rows)[0] ** 2))
    share /= estimator.network_.scores(rows).std()
    assert precision.USUAL_SHARE / 4 < share <= precision.USUAL_SHARE


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"error": 1e-12}, FitError, "within 1e-12: the longest reach"),
        ({"error": 0}, InputError, "above 0"),
        ({"error": float("nan")}, InputError, "above 0"),
        ({"error": "0.1"}, InputError, "above 0, not '0.1'"),
        ({"macs": 2.5}, InputError, "not 2.5"),
        ({"macs": 2.0}, InputError, "not 2.0"),
        ({"macs": 0}, InputError, "1 to 256, or all, not 0"),
        ({"macs": "many"}, InputError, "not 'many'"),
        ({"luts": 50}, FitError, "Even on one multiplier.*fewer features.*--board"),
    ],
)
def test_what_cannot_be_met_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        lowered(fitted(5, 3), **options)


def test_bad_options_are_refused_with_no_network():
    MlpDesign.check_lowering(macs="all", epochs=3)
    with pytest.raises(InputError, match="1 to 256, or all, not 257"):
        MlpDesign.check_lowering(macs=257)


@pytest.mark.parametrize("offset", [1e4, 1.7e9, -3e11])
def test_a_target_far_from_zero_keeps_its_precision(offset):
    estimator = fitted(8, 1)
    network, rows = estimator.network_, estimator.sample_[2:]
    estimator.network_ = replace(network, biases=(network.biases[0], network.biases[1] + offset))
    off, bounds = errors(lowered(estimator), rows)
    assert np.sqrt(np.mean(off**2)) <= precision.USUAL_SHARE * network.scores(rows).std()
    assert (off <= bounds).all()


def test_the_least_error_that_a_refusal_names_can_be_had():
    estimator = fitted(40, 1)
    with pytest.raises(FitError) as refusal:
        lowered(estimator, error=1e-12)
    least = 1.01 * float(re.search(r"reach (\S+)\. ", str(refusal.value))[1])
    assert lowered(estimator, error=least).fixed.worst_error <= least


def test_a_column_with_one_fraction_is_not_taken_for_whole_numbers():
    X = np.resize([0.0, 1.0], (50_000, 1))
    X[7] = 0.9
    network = Perceptron(np.zeros(1), np.ones(1), (np.array([[10.0]]),), (np.zeros(1),), "relu")
    estimator = SimpleNamespace(network_=network, sample_=sample_of(X))
    design = MlpRegressionDesign.lower(estimator, "x", error=0.05)
    assert errors(design, X[:10])[0].max() <= 0.05


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_measurement_says_what_rounding_costs_the_core(outputs):
    estimator = fitted(8, outputs)
    rows, designs = estimator.sample_[2:], [lowered(estimator, error=e) for e in (0.02, 30)]
    golden = designs[0].predict(rows)[:, 0]
    truth = golden.astype(int) if outputs > 1 else golden + np.resize([-0.5, 0.5], len(rows))
    with fanin.progress.collect_notes() as notes:
        for design in designs:
            evaluate(design, Dataset(X=rows, y=truth, schema=model_of(design).schema), "held-out")
    coarse = fanin.predict(model_of(designs[1]), rows, on="rtl").predictions
    rms = np.sqrt(np.mean((coarse - truth) ** 2))
    (note,) = notes
    assert (f"is {np.mean(coarse == truth):.2%}" if outputs > 1 else f"to {rms:.4g}") in note


def test_a_fraction_in_a_whole_column_is_dropped_by_both_models_and_counted():
    network = Perceptron(np.zeros(1), np.ones(1), (np.array([[10.0]]),), (np.zeros(1),), "relu")
    estimator = SimpleNamespace(network_=network, sample_=sample_of(np.arange(-3.0, 8)[:, None]))
    design, rows = MlpRegressionDesign.lower(estimator, "x", error=0.05), [[5.9], [-0.5], [2.0]]
    with fanin.progress.collect_notes() as notes:
        golden = fanin.predict(model_of(design), np.array(rows)).predictions
    assert golden.tolist() == [50, -10, 20]
    assert design.answers(np.array(rows)) == pytest.approx(golden, abs=0.05)
    assert [note[:31] for note in notes] == ["2 of the values have a fraction"]


def test_a_numpy_integer_is_a_number_of_multipliers():
    assert "onto 2 multipliers" in lowered(fitted(3), macs=np.int64(2)).summary


def test_a_reports_luts_by_stage_leave_out_carry_cells():
    model = model_of(lowered(fitted(2, 2), macs=1, error=1))
    report = assemble(model, ICE40, fanin.verify(model, vectors=100), "not routed")
    assert report.area.size > report.area.luts
    assert dict(render.summary(report))["LUTs by stage"] == f"all {report.area.luts:,}"


def test_classes_whose_scores_are_close_get_longer_words():
    estimator = fitted(3)
    network, rows = estimator.network_, estimator.sample_[2:]
    (weights,), (biases,) = network.weights, network.biases
    mixing = np.array([[1, 1, -1], [0, 0.005, 0], [0, 0, 0]])
    estimator.network_ = replace(network, weights=(weights @ mixing,), biases=(biases @ mixing,))
    assert lowered(estimator).changed_classes(rows) <= max(0.005 * len(rows), 1)


def test_a_column_with_no_weight_has_no_field():
    assert [field.name for field in lowered(fitted(3)).ports.input.fields] == list("abdef")


def test_the_form_is_the_fastest_that_fits():
    estimator = fitted(30, 4)
    forms = [lowered(estimator, luts=luts) for luts in (100_000, 3000, 600)]
    assert forms[0].interval == 1 < forms[1].interval < forms[2].interval
    assert forms[0].macs is None


def test_weights_that_no_ram_holds_are_refused_before_synthesis(tmp_path):
    ram = [beside_link(BOARDS["icebreaker"].device).ram]
    design = lowered(fitted(200, 100, 3), ram=ram)
    with pytest.raises(FitError, match=r"needs \d+ block RAMs.* 28.*--board"):
        fanin.build(model_of(design), tmp_path, board="icebreaker")


@pytest.mark.long
@pytest.mark.parametrize(
    ("sizes", "activation", "macs", "kept"),
    [
        ((3,), "relu", 1, 1),
        ((9, 1, 4), "identity", 8, 1),
        ((7, 6, 1), "logistic", 3, 0.4),
        ((4, 3, 2), "relu", "all", 0.4),
        ((3, 1), "identity", "all", 1),
        ((2, 2), "tanh", "all", 0),
    ],
)
def test_odd_shapes_verify(sizes, activation, macs, kept):
    design = lowered(fitted(*sizes, activation=activation, kept=kept), macs=macs)
    assert fanin.verify(model_of(design), vectors=1000).passed


def test_one_wrong_bias_breaks_the_bounds_on_a_score_and_on_the_class():
    design = lowered(fitted(4, 3))
    rows = design.random_values(np.random.default_rng(0), 2000)

    def kept():
        off, bounds = errors(design, rows)
        classes = design.ports.output.values(design.run(None, design.encode(rows).beats)[1][OUTPUT])
        golden = design.golden(None, rows)[OUTPUT]
        return (off <= bounds).all(), (np.abs(classes - golden.values) <= golden.bound).all()

    assert kept() == (True, True)
    layer = design.fixed.layers[-1]
    layer.biases[1] += 2**layer.fraction // 2
    assert kept() == (False, False)


@pytest.mark.parametrize(("macs", "claim"), [("all", "order"), (2, "turns")])
def test_both_forms_are_proved_to_keep_the_stream_rules(macs, claim):
    design = lowered(fitted(2, 2), macs=macs, error=1)
    proof = prove(design, core_verilog(design))
    assert proof.status == "proved"
    assert claim in [each.name for each in proof.claims]


def test_a_folded_core_that_takes_a_beat_out_of_turn_is_refuted():
    design = lowered(fitted(2, 2), macs=2, error=1)
    verilog, count = re.subn(r"(assign i__ready = )", r"\1o__ready | ", core_verilog(design))
    assert count
    claims = {claim.name: claim.status for claim in prove(design, verilog).claims}
    assert claims["turns"] == "refuted"


@pytest.mark.parametrize(
    "kind", ["mlp", "mlp-regression", "tree-perceptron", "tree-shared", "coding-layer"]
)
def test_a_saved_file_makes_the_integers_that_it_did(kind):
    """The file has only floats and word lengths. The last column is the last score's code."""
    saved = Path(__file__).parents[1] / "fanin/saved"
    design = fanin.load(saved / f"{kind}-1.fanin").design
    table = np.loadtxt(saved / f"{kind}-1.csv", delimiter=",", skiprows=1)
    rows, predictions, codes = table[:, :-2], table[:, -2], table[:, -1]
    assert design.predict(rows)[:, 0] == pytest.approx(predictions)
    assert (
        design.score(design.ports.input.unpack(design.encode(rows).beats))[:, -1] == codes
    ).all()
