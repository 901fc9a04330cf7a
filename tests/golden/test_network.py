from dataclasses import replace

import numpy as np
import pytest

from fanin.errors import InputError
from fanin.golden.ntuple.network import LutNetwork
from tests.support import random_design

# With p = (x0 >= 0.3) and q = (x1 >= 2): class 0 has p AND q and p; class 1 has p XOR q and q.
WORKED = LutNetwork(
    features=np.array([0, 1]),
    thresholds=np.array([0.3, 2.0]),
    wiring=np.array([[[0, 1], [0, 1]], [[0, 1], [0, 1]]]),
    tables=np.array([[[0, 0, 0, 1], [0, 1, 0, 1]], [[0, 1, 1, 0], [0, 0, 1, 1]]], bool),
)


def test_worked_scores():
    X = np.array([[0, 0], [0.3, 1.9], [np.nextafter(0.3, 0), 2], [1e9, 2]])
    assert WORKED.scores(X).tolist() == [[0, 0], [1, 1], [0, 2], [2, 1]]


def test_the_kernel_is_the_plain_statement():
    design = random_design(tuple_size=6)
    network, X = design.network, design.random_values(np.random.default_rng(0), 700)
    address = (X[:, network.features] >= network.thresholds)[:, network.wiring] @ 2 ** np.arange(6)
    fired = np.take_along_axis(network.tables[None], address[..., None], axis=3)
    assert np.array_equal(network.scores(X), fired.sum(axis=(2, 3)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wiring": WORKED.wiring + 1}, "comparison that does not exist"),
        ({"features": np.array([0, -1])}, "numbered from 0"),
        ({"thresholds": np.array([0, np.nan])}, "thresholds are finite"),
        ({"tables": WORKED.tables[:, :, :2]}, "do not match the wiring"),
    ],
)
def test_a_network_that_would_read_out_of_bounds_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(WORKED, **change)


def test_narrow_rows_are_refused():
    with pytest.raises(InputError, match="need 2 features"):
        WORKED.scores(np.zeros((3, 1)))
