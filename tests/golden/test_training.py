"""Each kernel of the trainer, against a plain NumPy statement of it."""

import itertools

import numpy as np
import pytest

from fanin.golden.ntuple import augment, descent
from fanin.golden.ntuple.candidates import Candidates, round_cuts


def bits(rng, rows=400, candidates=12):
    by_row = (rng.random((rows, candidates)) < 0.5).astype(np.uint8)
    return by_row, np.ascontiguousarray(by_row.T)


def test_cuts_are_round_and_divide_the_data():
    assert round_cuts(np.arange(256), 3) == [64, 128, 192]
    assert round_cuts(np.array([70, 90, 100]), 9) == [80, 96]
    assert round_cuts(np.array([5, 5]), 9) == []


def test_candidates_on_rows():
    X = np.random.default_rng(0).random((150, 3))
    candidates = Candidates(np.array([0, 2, 1]), np.array([np.inf, 0.5, X[7, 1]]), np.zeros(3, int))
    by_row, by_candidate = candidates.evaluate(X)
    assert np.array_equal(by_row, X[:, candidates.features] >= candidates.thresholds)
    assert np.array_equal(by_candidate, by_row.T)


def test_rows_are_drawn_in_proportion_to_their_residual():
    drawn = np.zeros(8, np.int64)
    assert descent.draw_rows(np.array([50, 0, -125, 25, 0], np.int32), 0.5, drawn) == 25
    assert drawn.tolist() == [0, 0, 2, 2, 2, 2, 2, 3]


@pytest.mark.parametrize("seed", range(5))
def test_best_rewiring_is_the_best_of_all_replacements(seed):
    rng = np.random.default_rng(seed)
    by_row, _ = bits(rng)
    residual, drawn = rng.choice(np.int32([-7, 2]), 400), rng.integers(400, size=300)
    inputs, charge, refund = np.array([1, 5, 7]), 3 * rng.random(12), rng.random(3)

    def merit(wiring):
        address = by_row[drawn][:, wiring] @ [1, 2, 4]
        return np.abs(np.bincount(address, np.sign(residual[drawn]))).sum()

    gains = {
        (k, t): merit(np.where(np.arange(3) == k, t, inputs)) - charge[t] + refund[k]
        for k, t in itertools.product(range(3), range(12))
        if t != inputs[k]
    }
    found = descent.best_rewiring(by_row, drawn, residual, inputs, charge, refund)
    assert found == max(gains, key=gains.get)


def test_refitting_finds_a_planted_rule_and_keeps_its_books():
    rng = np.random.default_rng(0)
    by_row, by_candidate = bits(rng)
    member = (by_row[:, 3] & by_row[:, 8]).astype(bool)
    wiring, tables = np.zeros((1, 2), np.int64), np.zeros((1, 4), bool)
    score, users = np.zeros(400, np.int32), np.bincount([0, 0], minlength=12)
    odds, luts = np.full(400, 0.3), np.ones(12, np.int64)
    state = (wiring, tables, score, users, luts)
    phases = rng.random(1)
    descent.refit_class(by_row, by_candidate, member, odds, *state, 1.0, 0.0, 9, 4, 400, phases)
    assert sorted(wiring[0]) == [3, 8]
    assert np.array_equal(score, member)
    assert np.array_equal(score, descent.score_rows(by_candidate, wiring[None], tables[None])[0])
    assert np.allclose(odds, 0.3 * np.exp(score))
    assert np.array_equal(users, np.bincount([3, 8], minlength=12))


def test_a_warp_interpolates_and_holds_the_edge():
    picture, varied = np.array([[0.0, 10, 20, 100, 110, 120]]), np.empty((2, 6))
    motions = np.array([[0, 0, 0, 0.5, 0, 0], [-1, 0, 0, 0, 0, 0]])
    augment._warp(picture, np.array([0, 0]), 2, 3, motions, 0.0, varied)
    assert varied.tolist() == [[5, 15, 20, 105, 115, 120], [0, 10, 20, 0, 10, 20]]
