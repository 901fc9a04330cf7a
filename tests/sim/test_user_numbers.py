"""What goes to a user's reference and what may come back, with no simulator."""

import itertools

import numpy as np
import pandas as pd
import pytest
from amaranth.hdl import signed
from amaranth.lib.data import ArrayLayout, StructLayout

from fanin import Field
from fanin.errors import InputError
from fanin.hdl.design import OUTPUT
from fanin.sim.user.layout import lay_out
from fanin.sim.user.pinout import Pin
from fanin.sim.user.plan import Plan
from fanin.sim.user.reference import Reference
from fanin.sim.user.rows import own_rows

PINS = {"tdata": Pin("port", 256), "tlast": Pin("last", 1)}
QUARTERS = Field("y", 4, scale=0.25, signed=True)


def expected(function, outputs=8, tolerance=0, inputs=8, values=(1, 200)):
    sent, given = lay_out(inputs, PINS), lay_out(outputs, PINS)
    reference = Reference(function, sent, given, tolerance)
    beats = sent.stream.pack(own_rows(sent, values))
    return given.stream.unpack(reference.run(reference.initial_state(), beats)[1][OUTPUT]).tolist()


def sent(inputs, aim, packet=None):
    layout = lay_out(inputs, PINS, drive_last=True)
    blocks = Plan(layout, None, 1000, packet, True, True, 0).blocks()
    beats = [block.stimulus.beats for block in blocks if aim in (None, block.aim)]
    return layout.stream.unpack(np.concatenate(beats))


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: x + 56, {}, "tdata=256 for tdata=200, which is outside its range of 0 to 255"),
        (lambda x: x[:1] - 2, {}, "tdata=-1 in output beat 0, which is outside"),
        (lambda x: x + 58, {"tolerance": 2}, "tdata=258 .* outside"),
        (lambda x: x.astype(np.uint64) << 56, {}, "outside its range"),
        (lambda x: x / 2, {}, r"0\.5 for tdata=1, which is not a whole number"),
        (lambda x: x / 2, {"outputs": 80}, "not a whole number"),
        (lambda x: x * np.nan, {"tolerance": 1}, "nan .* not finite"),
        (lambda x: [1, None], {}, "None .* not a finite real number"),
        (lambda x: x + 1j, {}, "not a finite real number"),
        (lambda x: x * 2.0**60, {"outputs": 80}, "came as a float"),
        (lambda x: x * 0 + 0.3, {"outputs": QUARTERS}, "between two codes"),
        (lambda x: x * 0 + 2, {"outputs": QUARTERS}, r"range of -2\.0 to 1\.75"),
        (lambda x: x.sum(), {}, r"shape \(\) for 'tdata', not \(beats\)"),
        (lambda x: None, {}, r"shape \(\)"),
        (lambda x: x[:, None], {}, r"shape \(2, 1\)"),
        (lambda x: x, {"outputs": {"a": 8, "b": 8}}, r"each of \['a', 'b'\], and gave 1"),
        (lambda x: (x, x[1:]), {"outputs": {"a": 8, "b": 8}}, "arrays of one length"),
        (lambda x: {"b": x}, {"outputs": {"a": 8}}, r"named \['a'\], not \['b'\]"),
        (abs, {"tolerance": np.inf}, "finite number from 0 up, not inf"),
        (abs, {"tolerance": {"z": 1}}, r"Tolerances must be named \['tdata'\], not \['z'\]"),
        (abs, {"values": [0, 256]}, "values has tdata=256 in row 1, which is outside"),
        (abs, {"values": [0.5]}, "not a whole number"),
        (abs, {"values": [[1, 2]]}, r"rows × 1 fields, not \(1, 2\)"),
        (abs, {"values": []}, "1 or more"),
        (abs, {"inputs": {"a": "eight"}}, "'a' must be a width.*not 'eight'"),
        (abs, {"inputs": Field("a", 60, scale=0.5)}, "must fit the 53 bits"),
        (abs, {"inputs": [Field("a", 4), Field("b", 4, lsb=2)]}, "start at bit 4"),
    ],
)
def test_nothing_wraps_or_is_lost(function, options, message):
    with pytest.raises(InputError, match=message):
        expected(function, **options)


def test_numbers_arrive_intact():
    assert expected(lambda x: x << 70, outputs=80) == [[2**70], [200 << 70]]
    assert expected(lambda x: x > 1, outputs=1) == [[0], [1]]
    assert expected(lambda x: x * 2.0, outputs=60) == [[2], [400]]
    same = {"inputs": signed(65), "outputs": signed(65), "values": [-1, 2**63 + 1]}
    assert expected(lambda x: x, **same) == [[-1], [2**63 + 1]]
    assert expected(lambda y: -y, QUARTERS, inputs=QUARTERS, values=[0.3, -1.7]) == [[-1], [7]]
    table = pd.DataFrame({"b": np.int8([-1]), "a": np.uint8([200])})
    pair = {"a": 8, "b": signed(8)}
    assert expected(lambda a, b: (a, b), pair, inputs=pair, values=table) == [[200, -1]]


def test_an_array_of_structs_is_an_array_for_each_member():
    points = ArrayLayout(StructLayout({"x": 4, "y": 4}), 2)
    values = {"x": [[1, 2]], "y": [[3, 4]]}
    layout = lay_out(points, PINS)
    assert layout.stream.pack(own_rows(layout, values)).tolist() == [[0x31, 0x42]]
    assert expected(lambda x, y: x + y, ArrayLayout(8, 2), inputs=points, values=values) == [[4, 6]]


def test_an_error_in_the_reference_says_what_it_was_given():
    with pytest.raises(ValueError, match=r"(?s)cannot reshape.*tdata: int64\[2\]"):
        expected(lambda x: x.reshape(-1, 3))


def test_stimuli_reach_the_corners_and_keep_to_what_is_legal():
    small = {"a": signed(3), "b": range(10, 0, -3)}
    legal = set(itertools.product(range(-4, 4), (1, 4, 7, 10)))
    assert set(map(tuple, sent(small, "exhaustive")[:32, :2].tolist())) == legal
    assert set(map(tuple, sent(small, None)[:, :2].tolist())) == legal
    assert {-(2**69), -1, 0, 2**69 - 1} <= set(sent(signed(70), "extremes")[:, 0])
    assert {1 << bit for bit in range(200)} <= set(sent(200, "walking bits")[:, 0])
    assert sent(8, "random", packet=7)[:, 1].tolist() == [0, 0, 0, 0, 0, 0, 1] * 143
