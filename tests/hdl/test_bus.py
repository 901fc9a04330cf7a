"""The bus's integer design, on hand-worked beats. The conformance suite holds its logic to that."""

from dataclasses import replace

import numpy as np
import pytest

import fanin
from fanin.errors import InputError
from fanin.hdl.beats import Field, Stream
from fanin.hdl.bus.design import BusDesign
from fanin.hdl.bus.gearing import gather, split
from fanin.hdl.design import OUTPUT, Golden

WIDE = Stream.of([Field("x", 24)], user_bits=2, has_last=True)
BUS = Stream.of([Field("byte", 8)], user_bits=2, has_last=True)


def beats(stream, *rows):
    data, user, last = np.array(rows).T
    return stream.pack(data[:, None], user=user, last=last)


def rows(stream, packed):
    return [tuple(stream.named(beat).values()) for beat in packed]


def test_a_reply_goes_lowest_byte_first_and_is_padded():
    reply = beats(WIDE, (0x030201, 2, 1))
    assert rows(BUS, split(WIDE, BUS, reply)) == [(1, 2, 0), (2, 0, 0), (3, 0, 1)]
    words = Stream.of([Field("word", 32)], user_bits=2, has_last=True)
    assert rows(words, split(WIDE, words, reply)) == [(0x030201, 2, 1)]


def test_a_short_packet_is_filled_and_only_predicted_and_the_next_is_whole():
    sent = beats(BUS, (1, 1, 0), (2, 1, 1), (3, 3, 0), (4, 0, 0), (5, 2, 0), (6, 1, 0))
    samples, left = gather(WIDE, BUS, sent, video=False)
    assert rows(WIDE, samples) == [(0x000201, 0, 1), (0x050403, 3, 0)]
    assert rows(BUS, left) == [(6, 1, 0)]


def test_the_start_of_a_frame_drops_half_a_pixel():
    sent = beats(BUS, (1, 0, 0), (2, 1, 0), (3, 0, 0), (4, 0, 0), (5, 1, 1))
    samples, left = gather(WIDE, BUS, sent, video=True)
    assert rows(WIDE, samples) == [(0x040302, 1, 0), (5, 1, 1)]
    assert not len(left)


def test_beats_may_be_cut_into_blocks_anywhere():
    design = BusDesign(fanin.new("comparator", bits=12).design, 8)
    sent = next(design.faults(np.random.default_rng(0)))
    state, parts = design.initial_state(), []
    for beat in sent:
        state, response = design.run(state, beat[None])
        parts.append(response[OUTPUT])
    whole = design.run(design.initial_state(), sent)[1][OUTPUT]
    assert len(whole) > 30
    assert np.array_equal(np.concatenate(parts), whole)


def test_no_bytes_agree_with_a_golden_model_that_the_integer_design_misses(monkeypatch):
    core = replace(fanin.new("comparator", bits=12).design)
    design = BusDesign(core, 32)
    stimulus = design.encode(np.array([[5, 3], [3, 5]]))
    answers = core.predict(stimulus.values)
    answers[1] += 1
    monkeypatch.setattr(type(core), "golden", lambda *_: {OUTPUT: Golden(answers)})
    wanted = design.expect(design.initial_state(), stimulus)[1]
    agrees = design.ports.output.values(wanted.exact[OUTPUT]) == wanted.golden[OUTPUT].values
    assert agrees.all(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("width", [0, 16, -8, 32.0, "32"])
def test_other_widths_are_refused(width):
    with pytest.raises(InputError, match=f"8, 32 or 64 bits, not {width!r}"):
        BusDesign(fanin.new("comparator", bits=4).design, width)
