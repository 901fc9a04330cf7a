import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanin.errors import InputError
from fanin.hdl.beats import Field, Stream


def test_no_sign_leaks_into_a_neighbour():
    stream = Stream.of([Field("a", 8, signed=True), Field("b", 4), Field("c", 8)])
    beats = stream.pack([[-1, 0, 200]])
    assert beats.tobytes() == bytes([0xFF, 0x80, 0x0C])
    assert stream.unpack(beats).tolist() == [[-1, 0, 200]]


def test_side_bands_lie_above_whole_bytes_of_data():
    stream = Stream.of([Field("x", 3, offset=1, scale=0.5)], user_bits=2, has_last=True)
    beats = stream.pack([[5], [7]], user=[2, 1], last=[0, 1])
    assert beats.tolist() == [[5, 0b010], [7, 0b101]]
    assert stream.named(beats[1]) == {"x": 7, "tuser": 1, "tlast": 1}
    assert stream.values(beats).tolist() == [[3.5], [4.5]]


@given(st.lists(st.tuples(st.integers(1, 200), st.booleans()), min_size=1, max_size=6), st.data())
def test_fields_of_any_width_are_one_little_endian_number(shapes, data):
    stream = Stream.of(Field("f", width, signed=signed) for width, signed in shapes)
    codes = [
        data.draw(st.integers(0, 2**width - 1)) - (signed << width - 1) for width, signed in shapes
    ]
    pairs = zip(codes, stream.fields, strict=True)
    number = sum(code % 2**field.width << field.lsb for code, field in pairs)
    beats = stream.pack([codes])
    assert int.from_bytes(beats.tobytes(), "little") == number
    assert stream.unpack(beats).tolist() == [codes]


def test_limits_and_shapes_are_named():
    with pytest.raises(InputError, match="at most 65,000 bits, not 80,000"):
        Stream.of([Field("x", 80_000)])
    with pytest.raises(InputError, match=r"rows × 1, not \(1, 2\)"):
        Stream.of([Field("x", 8)]).pack([[1, 2]])
