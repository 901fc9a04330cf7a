from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import fanin
from fanin.golden.hard.network import HardNetwork, Sum
from fanin.golden.quantiser import Quantiser
from fanin.hdl.hard import DiscreteDesign
from tests.support import evaluate, model_of, single_faults

SAVED = Path(__file__).parents[1] / "fanin/saved"


def random_design(seed, *, fan_in=4, features=3):
    """Two layers and three scores, on four comparisons of each 4-bit feature."""
    rng, count = np.random.default_rng(seed), 4 * features

    def sums(number, signals):
        rows = rng.integers(-3, 4, (number, signals)) * (
            rng.random((number, signals)) < 9 / signals
        )
        return [Sum.of(row, -row.sum() // 2) for row in rows]

    network = HardNetwork.of(
        np.repeat(np.arange(features), 4),
        np.tile([3.0, 6, 8, 13], features),
        sums(6, count) + sums(3, count + 6),
        sums(3, count + 9),
    )
    names = tuple(f"x{at}" for at in range(features))
    return DiscreteDesign(network, (Quantiser(4),) * features, names, (0, 1, 2), fan_in)


@pytest.mark.parametrize("fan_in", range(3, 9))
def test_the_tables_give_the_golden_scores_and_class_on_every_input(fan_in):
    design = random_design(fan_in, fan_in=fan_in)
    plan, words = design.plan, np.arange(2**12)
    codes = words[:, None] >> [0, 4, 8] & 15
    scores = design.network.scores(codes.astype(float))
    packed = scores @ 2 ** (design.network.score_bits * np.arange(3))
    assert evaluate(plan.circuit, plan.probes["scores"], words) == packed.tolist()
    assert evaluate(plan.circuit, plan.outputs, words) == scores.argmax(axis=1).tolist()
    assert (design.score(codes) == scores).all()
    assert design.theory.counted.largest_fan_in <= fan_in
    assert max(len(cell.inputs) for cell in plan.circuit.cells.values()) <= fan_in


@pytest.mark.parametrize(("fan_in", "tables"), [(4, 120), (6, 66)])
def test_a_majority_of_64_takes_about_two_small_tables_a_bit_or_one_large(fan_in, tables):
    scores = [Sum({}, 0), Sum({64: 1}, 0)]
    network = HardNetwork.of(np.arange(64), np.ones(64), [Sum.of(np.ones(64), -32)], scores)
    names = tuple(map(str, range(64)))
    design = DiscreteDesign(network, (Quantiser(1),) * 64, names, (0, 1), fan_in)
    assert design.gates.luts <= tables
    assert design.theory.estimate.area == 64 + 32 + 1


def test_the_directed_rows_turn_every_unit_on_and_off():
    X, y = load_digits(return_X_y=True)
    fitted = fanin.UpstartClassifier(pruning=0, dichotomies="tree").fit(X, y)
    design = fanin.Model.from_estimator(fitted).design
    corners = design.corners(np.random.default_rng(0))
    rows = np.concatenate([rows for aim, rows in corners if aim.startswith("sums")])
    network = design.network
    each = [Sum({len(network.features) + at: 1}, 0) for at in range(network.units)]
    shown = HardNetwork.of(network.features, network.thresholds, network.sums[: len(each)], each)
    assert np.ptp(shown.scores(rows), axis=0).all()


@pytest.mark.long
def test_a_core_is_proved_by_steps_and_one_wrong_gate_is_caught():
    designs = (random_design(seed, features=9) for seed in range(20))
    design = next(each for each in designs if max(each.network.layers) == 2)
    # The fields do not fill their last byte.
    assert design.gates.core.inputs % 8
    proof = fanin.verify(model_of(design), vectors=1000, formal=True).proof
    assert proof.status == "proved"
    assert {"layer 1", "layer 2", "scores"} <= {claim.name for claim in proof.claims}

    broken, gates = replace(design), design.gates.core
    at = next(at for at, gate in enumerate(gates.gates) if gate.stage == "layer1")
    faults = (wrong for wrong in single_faults(gates) if wrong.gates[at] != gates.gates[at])
    vars(broken.gates)["core"] = next(faults)
    assert not fanin.verify(model_of(broken), vectors=1000).passed


@pytest.mark.parametrize("kind", ["upstart", "discrete"])
def test_a_saved_file_predicts_as_it_did(kind):
    rows = SAVED / f"{kind}-1.csv"
    wanted = [row.rpartition(",")[2] for row in rows.read_text().splitlines()[1:]]
    assert fanin.predict(SAVED / f"{kind}-1.fanin", rows).predictions.tolist() == wanted
    assert len(set(wanted)) == 3
