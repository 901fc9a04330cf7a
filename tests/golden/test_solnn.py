from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import SolnnClusterer
from fanin.errors import FitError, InputError
from fanin.fpga.families import UP5K
from fanin.golden.ram.room import machine
from fanin.golden.ram.solnn import Solnn
from tests.golden.test_ram_networks import TWO, column


def empty(clusters=2, radius=0.25):
    return Solnn(TWO, np.zeros((2, 2, clusters), np.uint16), 3, radius)


def blobs(rows=200):
    return make_blobs(rows, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)


@parametrize_with_checks([SolnnClusterer(clusters=3, nodes=12, epochs=1)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_founding_and_learning_by_hand():
    network = empty()
    assert network.threshold == 2 * (1 + 6 * 0.75)
    scores = network.step(column(0, 2, 1), np.zeros(3), np.ones(3, bool))
    assert scores.tolist() == [[0, 0], [2, 0], [8, 8]]
    # The third row is outside, with no cluster free. The dice are 8 ^ 8, so entry 0 does not fade.
    assert network.counts[:, :, 0].tolist() == [[7, 2], [7, 1]]
    assert network.counts[:, :, 1].tolist() == [[1, 7], [1, 7]]
    # Now they are 9 ^ 8 backwards, so counts over 4 fall in entry 0, and those over 5 in entry 1.
    network.learn(column(1))
    assert network.counts[:, :, 0].tolist() == [[6, 3], [7, 1]]


def test_a_score_at_the_threshold_is_inside():
    for radius, clusters in (0.5, 1), (0.49, 2):
        network = empty(radius=radius)
        network.learn(column(0))
        assert network.decide(network.respond(column(1)))[1] == (clusters == 2)
        network.learn(column(1))
        assert network.in_use == clusters


def test_counts_follow_frequencies():
    X = np.random.default_rng(0).random((10_000, 4))
    options = {"nodes": 16, "tuple_size": 3, "counter_bits": 6, "epochs": 1}
    network = SolnnClusterer(clusters=2, radius=1, **options).fit(X[:50]).network_
    seen = []
    for rows in np.split(X, 200):
        network.learn(rows)
        seen.append(network.counts[:, :, 0].copy())
    frequencies = [
        np.bincount(node, minlength=8) / len(X) for node in network.addressing.addresses(X)
    ]
    assert (np.mean(seen[20:], axis=0) - 1) / 64 == pytest.approx(np.array(frequencies), abs=0.03)


def test_the_threshold_is_the_mean_score_at_the_radius():
    rng = np.random.default_rng(0)
    for address_bits in (6, 4):
        options = {"nodes": 200, "address_bits": address_bits, "repetition": True, "epochs": 1}
        fitted = SolnnClusterer(clusters=2, radius=0.3, **options).fit(np.eye(2)[:, [0] * 200])
        network = fitted.network_.cleared()
        network.learn(np.zeros((1, 200)))
        scores = network.respond((rng.random((500, 200)) < 0.3).astype(float))[:, 0]
        assert scores.mean() == pytest.approx(network.threshold, rel=0.03)


def test_it_finds_how_many_clusters_there_are():
    X, y = blobs()
    labels = make_pipeline(StandardScaler(), SolnnClusterer(epochs=2)).fit_predict(X)
    assert adjusted_rand_score(y, labels) == 1


def test_the_radius_that_is_chosen_holds_the_rows_of_clear_clusters():
    X, _ = blobs()
    assert SolnnClusterer(clusters=4).fit(X).outside(X).mean() < 0.02


def test_a_stray_value_does_not_hide_its_feature():
    X, y = blobs()
    X[0, 0] = 1e4
    assert adjusted_rand_score(y, SolnnClusterer(clusters=4).fit_predict(X)) > 0.95


def test_a_smaller_radius_makes_more_clusters():
    X, _ = blobs()
    fits = [SolnnClusterer(radius=radius, epochs=1).fit(X) for radius in (1, 0.25, 0.03)]
    assert [each.network_.in_use for each in fits] == [1, 4, 10]
    assert fits[1].outside([[0, 0], [9, 9]]).tolist() == [False, False]


def test_labels_make_no_difference_and_a_seed_does():
    X, y = load_iris(return_X_y=True)
    one, same, other = (
        SolnnClusterer(clusters=3, random_state=seed).fit(X, labels)
        for seed, labels in [(0, None), (0, y), (1, None)]
    )
    assert np.array_equal(one.network_.counts, same.network_.counts)
    assert not np.array_equal(one.network_.counts, other.network_.counts)
    assert adjusted_rand_score(y, one.labels_) > 0.65


def test_a_rare_cluster_outside_the_trials_rows_is_found():
    X = np.random.default_rng(0).random((40_000, 2))
    X[-1] = 9
    labels = SolnnClusterer(radius=0.3, nodes=8, epochs=1).fit_predict(X)
    assert np.flatnonzero(labels == labels[-1]).tolist() == [39_999]


def test_tables_too_large_for_the_machine_are_refused(monkeypatch):
    monkeypatch.setattr(
        "fanin.golden.ram.clusterer.machine", lambda: replace(machine(), size=2**20)
    )
    with pytest.raises(FitError, match="and 1 MiB is half of this machine's memory"):
        SolnnClusterer(clusters=10, nodes=32, tuple_size=10, address_bits=10).fit(blobs()[0])


def test_a_device_is_left_room_to_route_and_a_budget_is_spent():
    fits = (SolnnClusterer(clusters=2, epochs=1, **{name: 2160}) for name in ("room", "luts"))
    assert [each.fit(blobs()[0]).network_.addressing.nodes for each in fits] == [15, 20]


def test_later_rows_found_a_cluster_of_their_own():
    X, y = blobs()
    clusterer = SolnnClusterer(radius=0.25, epochs=1).partial_fit(X[y < 3])
    assert clusterer.outside([[9, 9]]).all()
    clusterer.partial_fit(X[y == 3])
    assert set(clusterer.labels_) == {3}
    assert adjusted_rand_score(y, clusterer.predict(X)) == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"radius": 0}, InputError, "above 0 and up to 1, not 0"),
        ({"radius": float("nan")}, InputError, "not nan"),
        ({"clusters": 1}, InputError, "clusters must be a whole number from 2 to 256"),
        ({"counter_bits": 1}, InputError, "from 2 to 8, not 1"),
        ({"code": "cmac"}, InputError, "no code 'cmac'"),
        ({"tuple_size": 12, "address_bits": 12}, InputError, "4,096 entries.*limit is 1,024"),
        ({"tuple_size": 24, "address_bits": 24}, InputError, "Give --address-bits 10 or fewer"),
        ({"clusters": 10, "nodes": 30, "ram": [UP5K.ram]}, FitError, "62 block RAMs.*--nodes 14"),
        ({"luts": 50}, FitError, "One node takes about 108 LUTs"),
    ],
)
def test_what_cannot_be_built_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        SolnnClusterer(**options).fit(blobs()[0])
