"""Each kernel of the trainer, against a plain NumPy statement of it."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

from fanin.golden.ntuple import augment, bits, descent, pool
from fanin.golden.ntuple.candidates import Candidates
from fanin.golden.ntuple.costs import CostTable
from fanin.golden.ntuple.teacher import Teacher
from fanin.golden.quantiser import Quantiser, round_cuts

RULES = descent.Rules(2, 0.8, 0.0, 0.0, price=0.0, allowance=9, moves=4, draws=2000)


def packed(matrix):
    return np.packbits(np.ascontiguousarray(matrix), axis=1, bitorder="little").view(np.uint64)


def unpacked(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def random_rows(rng, rows=640):
    """Candidate 0 is never true."""
    by_row = (rng.random((rows, 128)) < 0.5).astype(np.uint8)
    by_row[:, 0] = 0
    return by_row


def blank_nodes(classes, count):
    wiring, luts = np.zeros((classes, count, 6), np.int64), np.ones(128, np.int64)
    tables, worth = np.zeros((classes, count), np.uint64), np.zeros((classes, count), np.float32)
    return descent.Nodes(wiring, tables, worth, np.bincount(wiring.ravel(), minlength=128), luts)


def test_cuts_are_round_and_divide_the_data():
    assert round_cuts(np.arange(256), 3) == [64, 128, 192]
    assert round_cuts(np.array([70, 90, 100]), 9) == [80, 96]
    assert round_cuts(np.array([5, 5]), 9) == []


def test_the_free_candidates_are_the_upper_bits_of_the_code():
    X = np.arange(256.0)[:, None]
    candidates = Candidates.choose(X, [Quantiser(8)], CostTable(6, 6), raw_bits=True)
    planes = unpacked(candidates.planes(np.array([np.arange(-64.0, 320)])))
    codes = np.arange(-64, 320).clip(0, 255)
    free = planes[np.flatnonzero(candidates.luts == 0)]
    assert free.tolist() == [[0] * 384, *((codes >> bit & 1).tolist() for bit in (7, 4, 5, 6))]
    assert not planes[len(candidates.luts) :].any()


def test_bits_are_turned_over():
    by_row = random_rows(np.random.default_rng(0))
    assert np.array_equal(unpacked(bits.transpose(packed(by_row))), by_row.T)
    assert np.array_equal(unpacked(bits.transpose(packed(by_row.T))), by_row)


def test_scores_are_counts_of_table_bits():
    rng = np.random.default_rng(0)
    by_row, wiring = random_rows(rng), rng.integers(128, size=(3, 300, 6))
    tables = rng.random((3, 300, 64)) < 0.95
    addresses = by_row[:, wiring] @ (1 << np.arange(6))
    wanted = np.take_along_axis(tables, addresses.transpose(1, 2, 0), axis=2).sum(axis=1)
    words = packed(tables.reshape(-1, 64)).reshape(3, 300)
    assert np.array_equal(bits.score_rows(packed(by_row.T), wiring, words), wanted)


def test_rows_are_drawn_in_proportion_to_their_benefit():
    benefits = np.array([50, 0, -125, 25, 0, 0, 0, 0], np.int32)
    times, drawn = np.empty(8, np.int8), np.empty(8, np.int32)
    assert descent.draw_rows(benefits, 8, np.full(8, 0.5, np.float32), times, drawn) == (3, 25)
    assert (times[:4].tolist(), drawn[:3].tolist()) == ([2, 0, -5, 1], [0, 2, 3])


@pytest.mark.parametrize("seed", range(5))
def test_best_rewiring_is_the_best_of_all_replacements(seed):
    rng = np.random.default_rng(seed)
    by_row, times = random_rows(rng), rng.choice(np.int8([-126, -3, 1, 2, 126]), 640)
    drawn, inputs = np.arange(0, 640, 2, dtype=np.int32), np.array([1, 5, 7, 0, 0, 0])
    charge, refund = 300 * rng.random(128, np.float32), 90 * rng.random(3, np.float32)

    def merit(wiring):
        return np.bincount(by_row[drawn][:, wiring] @ [1, 2, 4], times[drawn]).clip(0).sum()

    gains = {
        (k, t): merit(np.where(np.arange(3) == k, t, inputs[:3])) - charge[t] + refund[k]
        for k, t in itertools.product(range(3), range(128))
        if t != inputs[k]
    }
    address, sums = np.empty(640, np.uint8), np.empty((8, 128), np.int16)
    descent.address_rows(packed(by_row.T), inputs, address)
    given = packed(by_row), drawn, times, address, inputs, charge, refund, sums
    assert descent.best_rewiring(*given) == max(gains, key=gains.get)


@pytest.mark.parametrize("boldness", [0.0, 1.0])
def test_a_benefit_is_the_fall_in_the_loss(boldness):
    rng = np.random.default_rng(0)
    logits, fired = rng.normal(size=(3, 64)), rng.random((1, 64)) < 0.5
    targets = 5 * rng.dirichlet(np.ones(3), 64).T

    def loss(fires):
        shares = softmax(logits + np.outer([0.8, 0, 0], fires - fired[0]), axis=0)
        return -(targets * (2 * shares if boldness else np.log(shares))).sum(axis=0)

    others = np.exp(logits[1:])
    odds, rival = np.exp(logits[0]) / others.sum(0), (others * targets[1:]).sum(0) / others.sum(0)
    singles = np.array([odds, targets[0], rival, targets.sum(axis=0)], np.float32)
    benefits = np.empty(64, np.int32)
    descent.weigh(packed(fired)[0], *singles, RULES._replace(boldness=boldness), benefits)
    assert benefits / 2**16 == pytest.approx(loss(0.0) - loss(1.0), abs=0.01)


def test_a_sweep_finds_a_planted_rule_and_keeps_its_books():
    rng = np.random.default_rng(0)
    by_row = random_rows(rng)
    member = by_row[:, 3] & by_row[:, 100]
    targets = np.array([1 - member, member], np.float32)
    batch = descent.Batch(packed(by_row), packed(by_row.T), targets, targets.sum(axis=0))
    nodes, powers = blank_nodes(2, 1), np.ones((2, 640), np.float32)
    descent.sweep(batch, nodes, RULES, powers, rng.random(640, np.float32), np.zeros((2, 1), int))
    scores = bits.score_rows(batch.planes, nodes.wiring, nodes.tables)
    assert np.sort(nodes.wiring[:, 0, :2]).tolist() == [[3, 100]] * 2
    assert np.array_equal(scores, targets)
    assert powers / powers.sum(axis=0) == pytest.approx(softmax(0.8 * scores, axis=0), abs=1e-5)
    assert np.array_equal(nodes.users, np.bincount(nodes.wiring.ravel(), minlength=128))


def test_the_softmax_gives_a_tie_to_the_lowest_class():
    scores = np.array([[3, 0, 2], [7, 0, 2], [7, 0, 3]], np.uint16)
    assert descent.exponentials(scores, 0.5).argmax(axis=0).tolist() == [1, 0, 2]


def test_hard_rows_are_all_taken_and_stand_with_the_rest_for_the_pool():
    rng, blocks = np.random.default_rng(0), []
    for _ in range(4):
        by_row = random_rows(rng)
        hard = by_row[:, 1:6].all(axis=1)
        targets = np.array([~hard, hard], np.float32)
        blocks.append(pool.Block(packed(by_row), packed(by_row.T), targets))
    nodes = blank_nodes(2, 1)
    nodes.tables[0] = 1
    batch = pool.hard_rows(blocks, pool.scored(blocks, nodes), 5.0, 0.0, 256, rng)
    hard = sum(block.targets[1].sum() for block in blocks)
    assert batch.targets[1].sum() == np.count_nonzero(batch.targets[1]) == hard
    assert np.array_equal(unpacked(batch.planes)[1:6].all(axis=0), batch.targets[1])
    assert batch.weights.sum() == pytest.approx(4 * 640, rel=0.02)
    assert pool.accuracy(blocks, pool.scored(blocks, nodes)) == pytest.approx(1 - hard / 2560)


def test_a_warp_interpolates_and_holds_the_edge():
    picture = np.array([[0.0, 10, 20, 100, 110, 120]]).T
    motions = np.zeros((2, 1, 2, 2, 3))
    motions[0, 0, 1], motions[1, 0, 0] = 0.5, -1
    varied = [augment._warp(picture, motion, 0.0)[:, 0].tolist() for motion in motions]
    assert varied == [[5, 15, 20, 105, 115, 120], [0, 10, 20, 0, 10, 20]]


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_teacher_learns_a_ring(unit):
    X = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    y = (np.hypot(*X.T) < 0.7).astype(int)
    teacher = Teacher(X[:600] * unit, y[:600], 2)
    assert (teacher.label(X[600:] * unit).argmax(axis=1) == y[600:]).mean() > 0.96
    distances = np.hypot(*(X[:600] - X[0]).T)
    assert teacher.neighbours[0].tolist() == sorted(distances.argsort()[1:21])
