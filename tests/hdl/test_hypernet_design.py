"""The HyperNet's core: equal to its integer design, and that within its bound of float64."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fanin
from fanin.errors import FitError, InputError
from fanin.flow.export import core_verilog
from fanin.golden.hypernet.size import Size
from fanin.golden.quantiser import Quantiser
from fanin.hdl.hypernet import fixed
from fanin.sim import plan
from tests.support import command, mixed_rows

SAVED = Path(__file__).parents[1] / "fanin/saved"


def made(gain=1, **options):
    X, y = mixed_rows(np.random.default_rng(0), 120)
    classes = np.digitize(y, np.quantile(y, [0.3, 0.7]))
    fitted = fanin.HyperNetClassifier(**{"hidden": 5, "epochs": 15} | options).fit(X, classes)
    fitted.network_ = fitted.network_.with_sites(gain * fitted.network_.sites)
    return fanin.Model.from_estimator(fitted).design


def verified(design, verilog=None):
    bench = plan.design_bench(design, verilog or core_verilog(design))
    return bench.run(lambda: plan.everything(design, None, vectors=300, seed=0))


def misses(design):
    """Each score's error, as a share of its bound."""
    rng = np.random.default_rng(0)
    rows = np.vstack([design.random_values(rng, 2000), *(r for _, r in design.corners(rng))])
    _, expected = design.expect(None, design.encode(rows))
    golden = expected.golden["scores"]
    scores = design.ports.probes["scores"].values(expected.exact["scores"])
    return abs(scores - golden.values) / golden.bound


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": 3, "tuple_size": 4, "weight_bits": 8},
        {"hidden": 1, "subunits": 1, "tuple_size": 1, "weight_bits": 6, "gain": 300},
    ],
    ids=["smaller output cubes", "a unit in every cycle, moved up to the table"],
)
def test_the_rtl_equals_the_integer_design(options):
    result = verified(made(**options))
    assert result.passed, result.failure


def test_a_changed_site_in_the_rtl_fails():
    design = made(hidden=2, tuple_size=2, weight_bits=6)
    sites = design.network.sites
    sites[-1] -= np.sign(sites[-1]) * abs(design.network.output.sites).max() / 4
    changed = replace(design, network=design.network.with_sites(sites))
    assert changed.ports == design.ports
    assert not verified(design, core_verilog(changed)).passed


@pytest.mark.parametrize("bits", [6, 12, 20])
@pytest.mark.parametrize("gain", [0, 1e-9, 1, 50, 1e15])
@pytest.mark.parametrize("tuple_size", [1, 3, 5])
def test_scores_keep_within_their_bound(bits, gain, tuple_size):
    design = made(gain, weight_bits=bits, tuple_size=tuple_size, hidden=4, epochs=5)
    assert misses(design).max() <= 1


def test_the_bound_is_close_enough_to_catch_a_coarse_interpolation(monkeypatch):
    design = made()
    assert 0.2 < misses(design).max() <= 1
    sums = fixed._sums
    monkeypatch.setattr(fixed, "_sums", lambda z, *rest: sums(z & ~15, *rest))
    assert misses(design).max() > 1


def test_no_row_has_a_bound_above_the_worst():
    design = made()
    rows = design.random_values(np.random.default_rng(0), 2000)
    whole = [quantiser.scale == 1 for quantiser in design.quantisers]
    bounds = design.fixed.bounds(np.where(whole, np.floor(rows), rows))
    assert design.fixed.worst_error / 4 < bounds.max() <= design.fixed.worst_error


def test_the_memories_that_were_foreseen_are_the_cores():
    design = made(tuple_size=3, subunits=2)
    assert Size(len(design.fixed.columns), 3, 5, 2, 3, 12).memories == design.memories


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"labels": (0, 1)}, "3 scores cannot have 2 labels"),
        (lambda d: {"site_bits": 64}, "site_bits must be"),
        (lambda d: {"quantisers": (Quantiser(4, 0.5),) * 6}, "do not cover its span"),
        (lambda d: {"network": replace(d.network, rho=1e-300)}, "too much for fixed point"),
    ],
)
def test_an_invalid_design_is_refused(change, message):
    design = made(epochs=1)
    with pytest.raises(InputError, match=message):
        replace(design, **change(design))


def test_a_subunit_too_large_for_the_board_is_refused_before_training(tmp_path):
    options = "--kind", "hypernet", "--tuple-size", "10", "--board", "icebreaker"
    done = command("run", "digits", *options, "-o", tmp_path / "out")
    assert done.returncode == 1
    assert "block RAMs" in done.stderr
    assert "Training" not in done.stderr


def test_a_budget_that_is_too_small_is_refused_with_advice():
    with pytest.raises(FitError, match=r"% of its room.*--tuple-size"):
        fanin.train("iris", kind="hypernet", luts=50, hidden=1, tuple_size=1, epochs=1)


def test_a_saved_file_predicts_as_it_did():
    design = fanin.load(SAVED / "hypernet-1.fanin").design
    rows = np.loadtxt(SAVED / "hypernet-1.csv", delimiter=",", skiprows=1)
    assert design.predict(rows[:, :-1])[:, 0].tolist() == rows[:, -1].tolist()
    _, response = design.run(None, design.encode(rows[:, :-1]).beats)
    assert design.ports.output.unpack(response["output"])[:, 0].tolist() == rows[:, -1].tolist()
    assert len(set(rows[:, -1])) == 3
