import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanin.errors import InputError
from fanin.golden.quantiser import Quantiser
from fanin.golden.ram.addressing import Addressing, expected_distance
from fanin.golden.ram.codes import Lattice, RankOrder, Thermometer
from fanin.golden.ram.sampling import SAMPLERS, sample

RNG = np.random.default_rng


def direct(code, quantisers):
    return Addressing.hashed(code, tuple(quantisers), 30, RNG(0))


def drawn(name, X, nodes, size, levels, *, steps=16, repetition=False):
    sampler = SAMPLERS[name](X, levels=levels, steps=steps, repetition=repetition)
    return direct(sampler.draw(nodes, (size, levels), RNG(0)), sampler.quantisers)


@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
def test_a_thermometer_by_hand(dtype):
    code = Thermometer(np.array([[0, 0, 1], [1, 1, 0]]), np.array([[2, 5, 1], [3, 1.5, 9]]))
    rows = np.array([[1, 0], [2, 1], [5, 2], [9, 3]], dtype)
    addresses = direct(code, [Quantiser(4)] * 2).addresses(rows)
    assert addresses.tolist() == [[0, 5, 7, 7], [0, 0, 2, 7]]


def test_uniform_thresholds_divide_the_range_and_quantiles_the_rows():
    X = np.array([[*range(12), 100, 101, 102, 255]], float).T
    cuts = {n: sorted(drawn(n, X, 1, 3, 3).code.thresholds[0]) for n in ("uniform", "quantile")}
    assert cuts == {"uniform": [64, 128, 192], "quantile": [4, 8, 12]}


def test_a_rare_value_gets_a_threshold_and_a_constant_none():
    X = np.zeros((1000, 2))
    X[500, 1] = 1
    code = drawn("quantile", X, 1, 1, 7).code
    assert (code.features.tolist(), code.thresholds.tolist()) == ([[1]], [[1]])


def test_a_lattice_gives_the_gray_code_of_the_shifted_cell():
    zeros = np.zeros((2, 3), int)
    offsets, places = np.array([[0] * 3, [1] * 3]), zeros + np.arange(3)
    code = Lattice(zeros, offsets, places, np.array([0]), np.array([1]), boxes=False)
    addresses = direct(code, [Quantiser(3)]).addresses(np.arange(8.0)[:, None])
    assert addresses.tolist() == [[0, 0, 1, 1, 3, 3, 2, 2], [0, 1, 1, 3, 3, 2, 2, 6]]


def test_concatenated_gray_codes_keep_distance_up_to_their_number():
    X = np.arange(32.0)[:, None]
    sampler = SAMPLERS["gray"](X, levels=8, steps=4, repetition=False)
    retina = 3 + 3 * 4
    bits = direct(sampler.draw(retina, (1, 8), RNG(0)), sampler.quantisers).addresses(X)
    for a, b in itertools.combinations(range(32), 2):
        hamming = (bits[:, a] != bits[:, b]).sum()
        assert hamming == b - a if b - a <= 4 else hamming >= 4


def test_neighbours_in_a_cmac_share_all_but_one_cell_for_each_step():
    X = np.arange(64.0)[:, None]
    addresses = drawn("cmac", X, 8, 1, 8, steps=8).addresses(X)
    for a, b in itertools.combinations(range(64), 2):
        assert (addresses[:, a] == addresses[:, b]).sum() == max(8 - (b - a), 0)


def test_rank_orders_are_numbered_in_turn():
    addressing = direct(RankOrder(np.arange(4)[None]), [Quantiser(8)] * 4)
    orders = np.array(list(itertools.permutations([3.0, 20, 21, 200])))
    assert addressing.addresses(orders)[0].tolist() == list(range(24))
    assert addressing.addresses(np.full((1, 4), 7.0)).tolist() == [[0]]


def test_the_rank_order_of_the_papers_example():
    addressing = direct(RankOrder(np.arange(6)[None]), [Quantiser(8)] * 6)
    number = list(itertools.permutations(range(6))).index((0, 3, 2, 4, 5, 1))
    assert addressing.addresses(np.array([[20.0, 63, 40, 84, 122, 38]])).tolist() == [[number]]


@given(st.integers(1, 30), st.integers(1, 20), st.data())
def test_without_repetition_a_retina_is_dealt_evenly(retina, nodes, data):
    size = data.draw(st.integers(1, retina))
    places = sample(retina, nodes, size, RNG(0), repetition=False)
    assert np.ptp(np.bincount(places.ravel(), minlength=retina)) <= 1
    assert all(len(set(node)) == size for node in places.tolist())


@pytest.mark.parametrize("repetition", [False, True])
def test_tuple_distance_follows_its_law(repetition):
    sizes, rng = {"nodes": 8, "tuple_size": 4, "retina": 32}, RNG(0)
    wirings = (sample(32, 8, 4, rng, repetition=repetition) for _ in range(4000))
    measured = np.mean([(places < 8).any(axis=1).sum() for places in wirings])
    assert measured == pytest.approx(expected_distance(8, **sizes, repetition=repetition), abs=0.06)
    assert abs(measured - expected_distance(8, **sizes, repetition=not repetition)) > 0.1


def test_tuples_of_28_that_differ_in_three_bits_never_share_an_address():
    code = Thermometer(np.arange(28)[None], np.ones((1, 28)))
    addressing = Addressing.hashed(code, (Quantiser(1),) * 28, 9, RNG(0))
    near = [c for count in (1, 2, 3) for c in itertools.combinations(range(28), count)]
    rows = np.array([np.isin(np.arange(28), bits) for bits in [(), *near]], float)
    first, *others = addressing.addresses(rows)[0]
    assert addressing.shape == (1, 512)
    assert first not in others


def test_a_tuple_larger_than_the_retina_needs_repetition():
    X = np.eye(4)
    with pytest.raises(InputError, match=r"tuple size is 5.*without repetition.*at most 4"):
        SAMPLERS["uniform"](X, levels=1, steps=1, repetition=False).settings(5, 1)
    assert drawn("uniform", X, 2, 5, 1, repetition=True).code.bits == 5
