import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanin.errors import InputError
from fanin.golden.quantiser import Quantiser, quantise


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 10], Quantiser(4)),
        ([27, 157], Quantiser(8)),
        ([2000, 2020], Quantiser(5, 2000)),
        ([-128, 127], Quantiser(8, -128)),
        ([0, 1], Quantiser(1)),
        ([7, 7], Quantiser(1, 7)),
        ([0, 3, 10**9], Quantiser(30)),
        ([0.1, 2.5], Quantiser(8, 0, 1 / 64)),
        ([-0.3, 0.3], Quantiser(8, -77 / 256, 1 / 256)),
    ],
)
def test_fit(values, expected):
    assert Quantiser.fit(np.array(values, float)) == expected


def test_codes_round_down_and_saturate():
    X = np.array([[-1], [0], [2.999], [10], [15.9], [16], [1e9], [-1e308]])
    codes, saturated = quantise(X, [0], [Quantiser(4)])
    assert codes[:, 0].tolist() == [0, 0, 2, 10, 15, 15, 15, 0]
    assert saturated == 4


def test_an_outlier_does_not_cost_the_other_rows_their_resolution():
    values = np.append(np.linspace(0, 1, 500), 1e9)
    assert len(set(Quantiser.fit(values).codes(values))) > 20


def test_least_is_not_offset_plus_code_times_scale():
    # Adding 1 to any float down to -2**-54 gives 1.
    assert Quantiser(8, -1.0, 2**-7).least(128) == -(2.0**-54)
    assert Quantiser(4).least([3]).tolist() == [3.0]


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=40), st.floats(0, 1))
def test_fit_covers_its_column_and_least_is_the_edge_of_a_code(values, share):
    column = np.array(values)
    quantiser = Quantiser.fit(column)
    assert quantise(column[:, None], [0], [quantiser])[1] == 0
    code = max(int(share * quantiser.top), 1)
    edge = quantiser.least(code)
    assert quantiser.codes(np.nextafter(edge, -np.inf)) < code <= quantiser.codes(edge)


def test_bad_parameters_are_named():
    with pytest.raises(InputError, match="1 to 53 bits, not 54"):
        Quantiser(54)
    with pytest.raises(InputError, match=r"positive scale, not 0\.0 and 0"):
        Quantiser(4, scale=0)
    with pytest.raises(InputError, match=r"within ±1e300, not -1e\+308"):
        Quantiser.fit(np.array([-1e308, 1]))
