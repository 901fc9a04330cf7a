import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fanin.errors import InputError
from fanin.golden import pcnn
from fanin.golden.pcnn import Neuron, Pulses, pulse
from fanin.golden.pcnn.neuron import PRESETS


def plain(n, codes, steps):
    """The equations of Neuron's docstring, as they stand. Steps × rows × columns × bands."""

    def heard(Y):
        around = ndimage.correlate(Y, np.array(n.kernel)[:, :, None], mode="constant")
        return around + n.band_coupling * (Y.sum(axis=2, keepdims=True) - Y)

    X = codes / 256
    F, L, U, Y, T, found = 0 * X, 0 * X, 0 * X, 0 * X, 0 * X + n.threshold_start, []
    for _ in range(steps):
        F = n.feeding_decay * F + X + n.feeding_gain * heard(Y)
        if n.threshold_jump is None:
            T = n.threshold_decay * np.where(Y, n.threshold_start, T)
        else:
            T = n.threshold_decay * T + n.threshold_jump * Y
        linked, Y = (0 * Y if n.fast_linking else Y), None
        while Y is None or (n.fast_linking and (linked != Y).any()):
            linked = linked if Y is None else Y
            new_L = n.linking_decay * L + heard(linked)
            new_U = n.potential_decay * U + F * (1 + n.linking_strength * new_L)
            Y = (new_U > T) * 1.0
        L, U = new_L, new_U
        found.append(Y > 0)
    return np.array(found)


def by_step(pulses):
    return np.array([pulses.at(step + 1) for step in range(pulses.steps)])


def test_three_neurons_worked_by_hand():
    # θ falls 1/2, 1/4, 1/8. The first neuron fires at every step. The second, at 0.1875, is lifted
    # to 0.28 at step 2 by the first, and fires early. The third, at 0.125, only equals θ at step 3,
    # but by then has heard the second.
    options = {"threshold_decay": 0.5, "linking_strength": 0.5, "linking_decay": 0.0}
    found = pulse(Neuron(**options), np.array([[192, 48, 32]]), 3)
    assert found.first[0, :, 0].tolist() == [1, 2, 3]
    assert found.signature.tolist() == [1, 2, 2]
    alone = pulse(Neuron(**options | {"linking_strength": 0.0}), np.array([[192, 48, 32]]), 3)
    assert alone.first[0, :, 0].tolist() == [1, 3, 0]


def test_fast_linking_spreads_within_a_step():
    line = np.array([[200, *[120] * 30, 20]])
    neuron = Neuron(threshold_decay=0.5, linking_strength=0.25, fast_linking=True)
    assert pulse(neuron, line, 2).first[0, :, 0].tolist() == [1] * 31 + [0]


@given(
    st.sampled_from(list(PRESETS)),
    st.tuples(st.integers(1, 12), st.integers(1, 12), st.integers(1, 3)),
    st.sampled_from([None, 3, 5]),
    st.booleans(),
    st.integers(0, 999),
)
def test_the_kernels_follow_the_equations(preset, shape, side, fast, seed):
    rng = np.random.default_rng(seed)
    changes = {"kernel": rng.integers(0 if fast else -2, 4, (side, side)) / 4} if side else {}
    neuron = Neuron.preset(preset, steps=10, fast_linking=fast, **changes)
    codes = rng.integers(256, size=shape).astype(np.uint8)
    assert np.array_equal(by_step(pulse(neuron, codes, 10)), plain(neuron, codes, 10))


@pytest.mark.parametrize(("steps", "side"), [(8, 3), (9, 5), (40, 3)])
def test_strips_on_several_cores_join_without_a_seam(monkeypatch, steps, side):
    monkeypatch.setattr("os.process_cpu_count", lambda: 3)
    neuron = Neuron.preset(steps=steps, kernel=np.ones((side, side)), linking_strength=0.25)
    codes = np.random.default_rng(0).integers(256, size=(500, 9, 1)).astype(np.uint8)
    assert np.array_equal(by_step(pulse(neuron, codes, steps)), plain(neuron, codes, steps))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "1 2 3 4"}, "9 or 25 weights, not 4"),
        ({"kernel": [np.nan] * 9}, "unlike nan"),
        ({"linking_decay": 1.5}, "linking decay is from 0 to 1, not 1.5"),
        ({"linking_strength": "much"}, "must be numeric, not 'much'"),
        ({"beta": 1}, "no parameter 'beta'"),
        ({"kernel": [-1] * 9, "fast_linking": True}, "no negative weight"),
        ({"steps": 65}, "1 to 64 steps, not 65"),
    ],
)
def test_bad_parameters_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Neuron.preset(**changes)


def first_pulses_at(counts):
    steps = np.repeat(np.arange(len(counts)), counts)
    return Pulses((1 << steps).astype(np.uint16)[None, :, None], 16)


def test_waves_end_at_troughs_or_where_they_are_told():
    pulses = first_pulses_at([0, 100, 900, 50, 0, 0, 40, 800, 300, 0, 0, 0, 500])
    assert np.bincount(pcnn.segments(pulses).ravel()).tolist() == [1050, 1140, 500]
    assert np.bincount(pcnn.segments(pulses, 2).ravel()).tolist() == [1050, 1640]
    assert pcnn.segments(pulses, 99).max() == 6


def test_an_edge_is_one_pixel_wide_on_the_brighter_side():
    labels = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [2, 2, 2, 2]])
    assert pcnn.edges(labels).astype(int).tolist() == [[0, 1, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]


def test_an_outlier_does_not_squeeze_the_other_levels_together():
    band = np.random.default_rng(0).uniform(1000, 1100, (50, 50))
    band[0, 0] = 60_000
    assert np.ptp(pcnn.stretch(band).codes(band[1:])) > 100


@pytest.mark.parametrize("preset", PRESETS)
def test_feedback_spreads_the_next_frame_over_the_steps(preset):
    neuron = Neuron.preset(preset)
    codes = np.random.default_rng(0).normal(120, 15, (80, 80)).astype(np.uint8)
    before = pulse(neuron, codes, 16)
    remap = pcnn.equaliser(neuron, before.first_signature)
    assert (np.diff(remap) >= 0).all()
    crowds = [np.bincount(p.first.ravel()).max() for p in (before, pulse(neuron, remap[codes], 16))]
    assert crowds[1] < 0.4 * crowds[0]
