"""The C header, compiled and compared with the design's own packing."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

import fanin
from fanin.flow.ip import header
from fanin.flow.ip.core import NamedCore
from fanin.flow.manifest import variant
from fanin.golden.quantiser import Quantiser
from fanin.hdl.design import OUTPUT
from tests import support
from tests.fanin.ip.tools import COMPILERS, WARNINGS, run

TEXTS = ['"a" \\', "*/ /* //", "??/ ??=", "größe\n1 %s", "\x017 \U0001f600", "<b>{{ x }}</b>"]

#: Gives the header's inline functions names that a library exports.
LIBRARY = """
#include "unit.h"
#include "unit.h"
#ifdef __cplusplus
extern "C" {
#endif
int pack(uint8_t *sample, const double *row) { return unit_pack(sample, row); }
void unpack(const uint8_t *reply, double *values) { unit_unpack(reply, values); }
void put(uint8_t *to, int at, const uint8_t *code) { unit_put_code(to, &unit_fields[at], code); }
void get(const uint8_t *in, int at, uint8_t *code) { unit_get_code(in, &unit_fields[at], code); }
const char *feature(uint32_t index) { return unit_feature_name(index); }
int size(void) { return unit_INPUT_BYTES; }
#ifdef unit_LABEL_COUNT
const char *label(const uint8_t *reply) { return unit_label(reply); }
#endif
#ifdef unit_LEARN_TUSER
int command(uint8_t *sample, int tuser, const double *row, const double *operands)
{ return unit_pack_command(sample, tuser, row, operands); }
void reply(const uint8_t *from, int tuser, double *values)
{ unit_unpack_command(from, tuser, values); }
#endif
#ifdef __cplusplus
}
#endif
"""


@pytest.fixture(params=COMPILERS)
def compiled(request, tmp_path):
    def compile_for(design, **options):
        model = fanin.Model.untrained(design, "ecp5")
        text = header.text(NamedCore(model, variant(model, **options), "unit"))
        (tmp_path / "unit.h").write_text(text, "ascii")
        (tmp_path / "library.c").write_text(LIBRARY)
        flags = [*WARNINGS, "-O2", "-shared", "-fPIC", "-o", "library.so"]
        run(tmp_path, *COMPILERS[request.param], *flags, "library.c", "-lm")
        return ctypes.CDLL(str(tmp_path / "library.so"))

    return compile_for


def at(array):
    return None if array is None else np.ascontiguousarray(array).ctypes.data_as(ctypes.c_void_p)


def filled(library, function, *arguments):
    """What ``function`` returns, and its sample, beyond which it must write nothing."""
    sample = np.full(library.size() + 8, 0xA5, np.uint8)
    status = function(at(sample), *arguments)
    assert set(sample[-8:]) == {0xA5}
    return status, sample[:-8]


def check_packing(library, design, rows, exact=None):
    statuses, samples = zip(*(filled(library, library.pack, at(row)) for row in rows), strict=True)
    wanted = design.encode(rows if exact is None else exact)
    size = design.ports.input.data_bits // 8
    assert np.array_equal(np.array(samples)[:, :size], wanted.beats[:, :size])
    assert not np.array(samples)[:, size:].any()
    assert sum(statuses) == wanted.saturated > 0


def any_doubles(rng, columns):
    """Of every exponent, with the greatest, the least and both zeros."""
    found = rng.integers(2**64, size=(500, columns), dtype=np.uint64).view(np.float64)
    ends = np.array([0.0, 5e-324, 1.0, np.finfo(float).max])[:, None].repeat(columns, axis=1)
    return np.concatenate([found[np.isfinite(found).all(axis=1)], ends, -ends])


def test_codes_are_the_quantisers_on_both_sides_of_its_steps(compiled):
    rng = np.random.default_rng(0)
    quantisers = [
        *support.random_design().quantisers,
        Quantiser(53, -1e15),
        Quantiser(9, 0.3, 1e-7),
        Quantiser(3, 0.0, 5e-324),
        Quantiser(5, -1e300, 1e299),
    ]
    used = [index for index in range(len(quantisers)) if index != 1]
    wiring = np.arange(12).reshape(2, 2, 3) % len(used)
    design = support.lut_design(
        quantisers, [(f, 1) for f in used], wiring, rng.random((2, 2, 8)) < 0.5
    )
    steps = np.column_stack(
        [q.least([1, q.top, *rng.integers(1, q.top + 1, size=300)]) for q in quantisers]
    )
    near = [np.nextafter(steps, way) for way in (-np.inf, np.inf)]
    library = compiled(design, bus_width=64)
    assert library.size() == 8 * -(-design.ports.input.data_bits // 64)
    check_packing(library, design, np.concatenate([steps, *near, any_doubles(rng, steps.shape[1])]))
    for column, bad, status in (0, np.nan, -1), (2, np.inf, -1), (2, -np.inf, -1), (1, np.nan, 0):
        row = steps[0].copy()
        row[column] = bad
        assert filled(library, library.pack, at(row))[0] == status


@pytest.mark.parametrize(("bits", "signed"), [(2, True), (64, True), (1024, False), (1024, True)])
def test_signed_and_very_wide_fields(compiled, bits, signed):
    design, rng = fanin.new("comparator", bits=bits, signed=signed).design, np.random.default_rng(0)
    library = compiled(design)
    ends = np.ldexp([[1.0, -1.0]], np.clip(bits + np.arange(-2, 1), 0, 1023)[:, None])
    inside = np.ldexp(rng.uniform(-1, 1, (300, 2)), rng.integers(min(bits, 1023), size=(300, 2)))
    near = [np.nextafter(ends, way) for way in (-np.inf, np.inf)]
    rows = np.concatenate([ends, *near, inside, any_doubles(rng, 2)])
    check_packing(library, design, rows, np.frompyfunc(int, 1, 1)(np.floor(rows)))

    numbers = design.random_values(rng, 1)
    sample, size = np.zeros(library.size(), np.uint8), -(-bits // 8)
    for index, number in reversed(list(enumerate(map(int, numbers[0])))):
        library.put(at(sample), index, number.to_bytes(size, "little", signed=signed))
        code = np.full(size, 0xFF, np.uint8)
        library.get(at(sample), index, at(code))
        assert int.from_bytes(code, "little") == number % 2**bits
    assert np.array_equal(sample, design.encode(numbers).beats[0])


def test_names_and_labels_stay_text(compiled):
    design = replace(support.random_design(classes=6), features=tuple(TEXTS), labels=tuple(TEXTS))
    library = compiled(design)
    library.feature.restype = library.label.restype = ctypes.c_char_p
    wanted = [*(text.encode() for text in TEXTS), None]
    assert [library.feature(index) for index in range(7)] == wanted
    assert [library.label(bytes([index])) for index in range(7)] == wanted


@pytest.mark.parametrize("kind", ["wisard", "sllup"])
def test_commands_and_their_replies(compiled, kind):
    design, rng = support.learner(kind), np.random.default_rng(0)
    library, state = compiled(design), design.initial_state()
    X, y = design.random_values(rng, 40), design.random_targets(rng, 40)
    check_packing(library, design, np.concatenate([X, any_doubles(rng, X.shape[1])]))
    nodes, addresses, words = np.arange(40) % 5, np.arange(40) // 5, design.brims(rng, 40)
    meant = design.ports.input.view(design.word)
    loaded = np.column_stack([meant.values(meant.pack(words)), addresses, nodes])
    for name, stimulus, rows, operands in (
        ("predict", design.encode(X), X, None),
        ("learn", design.teach(X, y), X, y[:, None] * 1.0),
        ("load", design.load(nodes, addresses, words), None, loaded),
        ("read", design.read(nodes, addresses), None, loaded[:, -2:]),
        ("clear", design.clear(), None, None),
    ):
        command = design.commands[name]
        state, response = design.run(state, stimulus.beats)
        source = design.ports.output.view(command.outputs or design.ports.output.fields)
        for index, (beat, reply) in enumerate(zip(stimulus.beats, response[OUTPUT], strict=True)):
            given = (at(None if each is None else each[index]) for each in (rows, operands))
            status, sample = filled(library, library.command, int(command.code), *given)
            assert (status >= 0, sample.tolist()) == (True, beat[:-1].tolist()), name
            values = np.zeros(len(source.fields))
            library.reply(at(reply), int(command.code), at(values))
            assert values.tolist() == source.values(reply[None])[0].tolist(), name
    assert filled(library, library.command, 7, None, None)[0] == -1


def test_every_output_is_unpacked(compiled):
    design = support.random_design().with_scores()
    library, source = compiled(design), design.ports.output
    for reply in np.random.default_rng(0).integers(256, size=(20, source.beat_bytes), dtype="u1"):
        values = np.zeros(len(source.fields))
        library.unpack(at(reply), at(values))
        assert values.tolist() == source.values(reply[None])[0].tolist()
