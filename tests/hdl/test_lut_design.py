from dataclasses import replace

import numpy as np
import pytest

from fanin import Model
from fanin.errors import InputError
from fanin.flow.export import core_verilog
from fanin.golden.quantiser import Quantiser
from fanin.hdl.design import OUTPUT
from fanin.hdl.ntuple.contests import Contests
from fanin.sim import plan
from tests.conformance.driving import check_driving, needs_icarus
from tests.conformance.subjects import Subject
from tests.support import lut_design, random_design


def verified(design, values=None):
    bench = plan.design_bench(design, core_verilog(design))
    result = bench.run(lambda: plan.everything(design, values, vectors=3000, seed=0))
    assert result.passed, result.failure
    assert result.sent == result.received == result.compared == result.golden_compared > 3000
    return result


def voters(nodes_by_class, nodes):
    """One 1-bit feature; when it is 1, the given number of each class's nodes fire."""
    tables = [[[0, n < firing] for n in range(nodes)] for firing in nodes_by_class]
    wiring = np.zeros((len(tables), nodes, 1), int)
    return lut_design([Quantiser(1)], [(0, 1)], wiring, tables, scores_out=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classes": 2, "nodes": 1, "logic_depth": 1},
        {"classes": 7, "nodes": 16, "tuple_size": 6, "scores_out": True},
        {"classes": 5, "nodes": 9, "logic_depth": 50},
    ],
)
def test_rtl_integers_and_floats_agree(options):
    single = float(np.float32(0.3))
    near = [0.3, single, *np.nextafter([0.3, 0.3, single, single], [0, 1, 0, 1]), -1, 11, 1e9]
    verified(random_design(**options), np.repeat(np.array(near)[:, None], 6, axis=1))


@pytest.mark.long
@pytest.mark.parametrize(
    ("firing", "nodes", "expected"),
    [([3, 7, 7, 1, 7], 7, 1), ([15, 16], 16, 1), ([200, 199], 200, 0), ([0, 0], 2, 0)],
)
def test_full_scores_and_ties(firing, nodes, expected):
    design, X = voters(firing, nodes), np.array([[1.0], [0.0]])
    answer = [[expected, *firing], [0] * (len(firing) + 1)]
    assert design.golden(None, X)[OUTPUT].values.tolist() == answer
    response = design.run(None, design.encode(X).beats)[1]
    assert design.ports.output.unpack(response[OUTPUT]).tolist() == answer
    verified(design, X)


def test_only_bits_above_a_cuts_trailing_zeros_are_used():
    quantisers = [Quantiser(8), Quantiser(8), Quantiser(4)]
    design = lut_design(quantisers, [(0, 96), (2, 8)], [[[0]], [[1]]], [[[0, 1]], [[0, 1]]])
    assert [(f.name, f.lsb) for f in design.ports.input.fields] == [("x0", 0), ("x2", 8)]
    assert design.used_bits == (5, 6, 7, 11)


def with_raw_bits(**options):
    """Four more signals: bits 6, 5 and 4 of a field that has comparisons too, and an interval."""
    design = random_design(**options)
    network, quantiser = design.network, design.quantisers[3]
    groups = [*(range(2**bit, 256, 2**bit) for bit in (6, 5, 4)), (40, 104)]
    added = np.repeat(np.arange(18, 22), list(map(len, groups)))
    network = replace(
        network,
        features=np.append(network.features, np.full(len(added), 3)),
        thresholds=np.append(network.thresholds, quantiser.least(np.concatenate(groups))),
        wiring=np.where(network.wiring < 6, 18 + network.wiring % 4, network.wiring),
        toggles=np.append(np.arange(18), added),
    )
    return replace(design, network=network)


def test_a_raw_bit_is_a_wire():
    design = with_raw_bits()
    verified(design)
    one = lut_design([Quantiser(3)], [(0, 2), (0, 4), (0, 6)], [[[0]], [[0]]], [[[1, 0]], [[0, 1]]])
    one = replace(one, network=replace(one.network, toggles=np.zeros(3, int)))
    assert one.predict(np.arange(-1.0, 9)[:, None])[:, 0].tolist() == [0, 0, 0, 1, 1, 0, 0, 1, 1, 1]
    assert one.used_bits == (1,)
    assert "thresholds" not in dict(one.plan.levels())


@pytest.mark.parametrize("make", [random_design, with_raw_bits])
def test_corners_reach_every_address_that_any_input_can(make):
    design, rng = make(), np.random.default_rng(0)
    network = design.network

    def reached(rows):
        flips = np.eye(network.signals[-1] + 1, dtype=int)[network.signals]
        addresses = ((rows[:, network.features] >= network.thresholds) @ flips % 2)[
            :, network.wiring
        ]
        addresses = (addresses @ [1, 2, 4, 8]).reshape(len(rows), -1)
        return {(node, a) for node, column in enumerate(addresses.T) for a in set(column)}

    aimed = np.concatenate([rows for aim, rows in design.corners(rng) if aim == "table entries"])
    assert reached(aimed) >= reached(design.random_values(rng, 100_000))
    assert len(aimed) == len(reached(aimed))


def test_a_threshold_between_codes_is_refused():
    design = random_design()
    with pytest.raises(InputError, match="on feature 0 must be the least value of a code"):
        replace(design, network=replace(design.network, thresholds=design.network.thresholds + 0.5))


@needs_icarus
def test_constant_nodes_leave_no_x(tmp_path):
    design = random_design()
    tables = design.network.tables.copy()
    tables[0, 0], tables[1, 1] = True, False
    design = replace(design, network=replace(design.network, tables=tables))
    check_driving(Subject.exported(Model.untrained(design, "ice40"), tmp_path / "core"), tmp_path)


def test_contests_reach_the_scores_that_random_rows_do_not():
    # Each node is one input bit, so a random row gives a class all 24 votes once in 17 million.
    wiring, cuts = np.arange(72).reshape(3, 24, 1), [(feature, 1) for feature in range(72)]
    design = lut_design([Quantiser(1)] * 72, cuts, wiring, np.tile([0, 1], (3, 24, 1)))
    corners = design.corners(np.random.default_rng(0))
    scores = design.network.scores(np.concatenate([r for aim, r in corners if aim == "contests"]))
    assert (scores.max(axis=0) == 24).all()
    ranked = np.sort(scores)
    assert len(set(ranked[ranked[:, 2] == 24, 1])) >= 20


@pytest.mark.parametrize("make", [random_design, with_raw_bits])
def test_the_walk_keeps_true_scores(make):
    design, rng = make(tuple_size=6), np.random.default_rng(0)
    network = design.network
    walk = Contests(network, design.cuts, 6)
    for _ in range(20):
        beats = design.ports.input.pack(walk.next(rng, 4)[-1:])
        scores = design.ports.probes["scores"].unpack(design.run(None, beats)[1]["scores"])
        assert np.array_equal(scores[0], walk._place.scores)
