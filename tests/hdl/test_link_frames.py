"""The frames of the serial link, in software."""

import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fanin.hdl.link.codec import Codec
from fanin.hdl.link.frames import Frame, Kind, Parser
from tests.support import random_design

awkward = st.sampled_from([0x7E, 0x7D, 0x5E, 0x5D, 0x00]) | st.integers(0, 255)
frames = st.builds(
    Frame,
    st.integers(0, 1023),
    st.integers(0, 15),
    st.integers(0, 3),
    st.lists(awkward, max_size=128).map(bytes),
)


def test_a_frame_worked_by_hand():
    crc = zlib.crc32(bytes.fromhex("0396 7e417d")).to_bytes(4, "little")
    wire = bytes.fromhex("0396 7d5e 41 7d5d") + crc + b"\x7e"
    assert bytes(Frame(0x203, 5, Kind.HELLO, b"~A}")) == wire
    assert bytes(Frame(1024 + 0x203, 16 + 5, Kind.HELLO, b"~A}")) == wire


@given(st.lists(frames, min_size=1, max_size=5), st.integers(1, 300))
def test_frames_survive_however_the_bytes_are_split(sent, size):
    wire, parser = b"".join(map(bytes, sent)), Parser()
    pieces = (wire[at : at + size] for at in range(0, len(wire), size))
    assert [frame for piece in pieces for frame in parser.feed(piece)] == sent


@given(frames, frames, st.integers(1, 255))
def test_a_fault_in_any_byte_loses_that_frame_and_no_later_one(frame, later, flip):
    wire = bytes(frame)
    for at, byte in enumerate(wire[:-1]):
        for fault in [], [byte ^ flip], [byte, byte]:
            damaged = wire[:at] + bytes(fault) + wire[at + 1 :]
            *lost, last = Parser().feed(damaged + bytes(later))
            assert (set(lost), last) == ({None}, later)


@given(st.binary(max_size=2000), frames)
def test_an_end_byte_puts_the_parser_back_in_step(junk, frame):
    parser = Parser()
    assert not any(parser.feed(junk))
    assert list(parser.feed(b"\x7e" + bytes(frame)))[-1] == frame


def test_only_the_used_bits_travel():
    design = random_design()
    codec = Codec.of(design)
    beats = design.encode(design.random_values(np.random.default_rng(0), 50)).beats
    sent = codec.encode(beats)
    assert len(sent) == 50 * -(-len(design.used_bits) // 8)
    assert np.array_equal(
        design.run(None, codec.decode(sent))[1]["output"], design.run(None, beats)[1]["output"]
    )
