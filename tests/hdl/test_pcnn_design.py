from dataclasses import replace

import numpy as np
import pytest

import fanin
from fanin.errors import InputError
from fanin.flow.export import core_verilog
from fanin.golden import pcnn
from fanin.hdl.design import OUTPUT
from fanin.hdl.framing import reframe
from fanin.sim import plan

SKEWED = np.arange(25).reshape(5, 5) % 7 * 0.3 - 0.4


def design(**parameters):
    return fanin.new("pcnn", **{"width": 7, "height": 6, "steps": 6, **parameters}).design


def cosimulate(wanted, verilog=None):
    bench = plan.design_bench(wanted, verilog or core_verilog(wanted))
    return bench.run(lambda: plan.everything(wanted, None, vectors=3000, seed=0))


@pytest.mark.long
@pytest.mark.parametrize(
    "parameters",
    [
        {"steps": 16},
        {"width": 1, "neuron": "icm"},
        {"width": 1, "height": 1, "steps": 1},
        {"width": 4, "height": 1, "linking_strength": 0.13, "linking_decay": 0.6, "pixel_bits": 12},
        {"width": 3, "neuron": "scm", "kernel": np.zeros(9), "bands": 2},
        {"neuron": "eckhorn", "kernel": SKEWED, "bands": 3, "steps": 5},
        {"architecture": "array", "width": 4, "height": 3, "steps": 16},
        {"architecture": "array", "width": 1, "height": 1, "steps": 2},
        {
            "architecture": "array",
            "width": 3,
            "height": 3,
            "neuron": "eckhorn",
            "kernel": SKEWED,
            "bands": 2,
        },
        {
            "architecture": "array",
            "width": 4,
            "height": 4,
            "neuron": "eckhorn",
            "fast_linking": True,
        },
    ],
    ids=str,
)
def test_state_and_pulses_match_at_every_step(parameters):
    result = cosimulate(design(**parameters))
    assert result.passed, result.failure
    assert result.golden_compared > 3000
    assert result.stimuli["broken frames"]
    assert result.free_running["random"] > 0.97


def test_the_architectures_give_the_same_beats():
    stream, array = design(bands=2), design(bands=2, architecture="array")
    beats = stream.encode(stream.random_values(np.random.default_rng(0), 200)).beats
    outputs = (one.run(one.initial_state(), beats)[1][OUTPUT] for one in (stream, array))
    assert np.array_equal(*outputs)


def test_a_frame_may_come_in_pieces():
    stream = design(steps=3)
    beats = stream.encode(stream.random_values(np.random.default_rng(0), 84)).beats
    state, pieces = stream.initial_state(), []
    for piece in np.split(beats, [5, 17, 18, 42, 70]):
        state, response = stream.run(state, piece)
        pieces.append(response[OUTPUT])
    assert [len(piece) for piece in pieces] == [0, 1, 1, 40, 12, 30]
    assert np.array_equal(np.concatenate(pieces), stream.run(state, beats)[1][OUTPUT])


@pytest.mark.parametrize(
    ("video", "frames", "known"),
    [
        ("9 S1 2E 3 4E", [[1, 2, 3, 4]], 0),
        ("S1E 3 4E", [[1, 0, 3, 4]], 0),
        ("S1 2 9 9E 3 4 9", [[1, 2, 3, 4]], 0),
        ("S1 2E 3 S5 6E 7 8E 9 9E", [[1, 2, 3, 0], [5, 6, 7, 8]], 0),
        ("S1 2 9 S5 6E 7", [[1, 2, 0, 0], [5, 6, 7, 0]], 3),
    ],
)
def test_broken_video_becomes_whole_frames(video, frames, known):
    beats = video.split()
    pixels = np.array([[int(beat.strip("SE"))] for beat in beats])
    found = reframe(pixels, *(np.array([mark in beat for beat in beats]) for mark in "SE"), 2, 2)
    assert (found[0].reshape(-1, 4).tolist(), found[1]) == (frames, known)


def test_a_potential_equal_to_its_threshold_fires_in_neither():
    model = fanin.new("pcnn", width=2, height=1, steps=2, threshold_decay=0.5, linking_strength=0)
    for on in ("golden", "rtl"):
        assert fanin.predict(model, np.array([[128, 129]]), on=on).predictions.tolist() == [2, 1]


@pytest.mark.parametrize("architecture", ["stream", "array"])
def test_a_kernel_the_wrong_way_round_fails(architecture):
    kernel, shape = (
        np.arange(9).reshape(3, 3) / 4,
        {"architecture": architecture, "width": 4, "height": 3},
    )
    wrong = core_verilog(design(kernel=kernel.T, **shape))
    assert cosimulate(design(kernel=kernel, **shape), wrong).mismatches


def test_a_datapath_that_is_not_the_golden_models_fails_the_second_claim_alone():
    built = design()
    other = replace(built, neuron=replace(built.neuron, linking_strength=0.07))
    vars(other).update(datapath=built.datapath, ports=built.ports)
    result = cosimulate(other, core_verilog(built))
    assert (result.mismatches, result.passed) == (0, False)
    assert "golden model" in result.failure.reason


def test_more_precision_tightens_the_bound_and_few_pulses_are_excused():
    coarse, fine = (design(precision=bits).datapath.shown["pulse"].error for bits in (10, 14))
    assert fine < coarse / 4
    usual = design(steps=16)
    golden = usual.golden(None, usual.random_values(np.random.default_rng(0), 4000))
    assert np.mean([golden[name].bound[:, 0].mean() for name in usual.ports.probes]) < 0.03


def test_the_counts_at_the_last_pixel_are_the_time_signature():
    image = np.random.default_rng(0).integers(256, size=(6, 7, 2))
    model = fanin.new("pcnn", width=7, height=6, steps=4, bands=2, precision=16)
    others = fanin.predict(model, image, on="rtl").others
    signature = pcnn.pulse(model.design.neuron, image, 4).signature
    assert [others[f"count{step}"][-1] for step in (1, 2, 3, 4)] == signature.tolist()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"width": 0}, "--width is from 1 to 8,192, not 0"),
        ({"steps": 50}, "--steps is from 1 to 48, not 50"),
        ({"fast_linking": True}, "use --architecture array"),
        ({"architecture": "array", "width": 512, "height": 512}, "4,096 neurons.*needs 262,144"),
        ({"architecture": "mesh"}, "no architecture 'mesh'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        design(**parameters)
