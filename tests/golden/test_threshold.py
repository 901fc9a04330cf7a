import pytest

from fanin.errors import InputError
from fanin.golden.threshold import Gate, comparison


def test_a_leaf_weighs_bit_pairs_by_powers_of_two():
    assert comparison(bits=2, fan_in=4).gates == (Gate((0, 2, 1, 3), (1, -1, 2, -2), 1),)


def test_an_inner_gate_has_the_weights_of_beius_construction():
    root = comparison(bits=6, fan_in=5).gates[-1]
    assert (root.weights, root.threshold) == ((1, 1, 1, 2, 2), 4)


@pytest.mark.parametrize("fan_in", range(3, 11))
def test_no_gate_exceeds_the_fan_in(fan_in):
    for bits in [*range(1, 40), 256]:
        for constant in (None, (1 << bits) // 3):
            gates = comparison(bits=bits, fan_in=fan_in, constant=constant).gates
            assert max(len(gate.inputs) for gate in gates) <= fan_in


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 0, "fan_in": 4}, "at least 1 bit, not 0"),
        ({"bits": 4, "fan_in": 2}, "fan-in of at least 3, not 2"),
        ({"bits": 4, "fan_in": 4, "constant": 16}, "fit in 4 unsigned bits, not 16"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        comparison(**options)
