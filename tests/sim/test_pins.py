"""The board's top, driven through its serial pins by a UART that shares nothing with its own."""

from dataclasses import replace

import numpy as np
import pytest

from fanin.errors import LinkError
from fanin.flow.export import core_verilog
from fanin.flow.link import link_for
from fanin.fpga.families import ICE40
from fanin.fpga.synthesis import synthesise
from fanin.golden.quantiser import Quantiser
from fanin.hdl.design import OUTPUT
from fanin.hdl.link import RAM_BLOCKS, frames
from fanin.hdl.link.frames import Frame, Kind, Parser, Status
from fanin.hdl.link.session import Session
from fanin.sim import pins
from fanin.sim.line import simulated_line
from tests.support import lut_design, model_of, random_design

DESIGN = random_design(scores_out=True)


def linked(clock_hz=12e6):
    return link_for(model_of(DESIGN), clock_hz=clock_hz, most_baud=3_000_000)


LINK = linked()


def sources(link=LINK, core=None):
    return {"core.v": core or core_verilog(DESIGN), "top.v": link.verilog()}


def check(link, files, **options):
    bench = pins.pins_bench(DESIGN, link, files, **options)
    return bench.run(lambda: pins.requests(DESIGN, link, None, 0))


def samples(count):
    """Beats, their bytes on the line, and the bytes of their replies."""
    beats = DESIGN.encode(DESIGN.random_values(np.random.default_rng(1), count)).beats
    return beats, LINK.codec.encode(beats), DESIGN.run(None, beats)[1][OUTPUT].tobytes()


def ask(line, data):
    line.write(data)
    return list(Parser().feed(line.read(len(data) + 1000)))


@pytest.mark.parametrize("baud_error", [0.02, -0.02])
def test_replies_are_right_with_a_host_that_is_fast_or_slow(baud_error):
    result = check(LINK, sources(), baud_error=baud_error)
    assert result.passed, result.failure
    assert (LINK.baud, result.compared) == (3_000_000, 256)


def test_long_replies_hold_the_requests_back_at_a_fractional_rate():
    cuts = [(0, 16 * code) for code in range(1, 16)]
    rng = np.random.default_rng(0)
    wiring, tables = rng.integers(15, size=(9, 5, 4)), rng.random((9, 5, 16)) < 0.5
    design = lut_design([Quantiser(8)], cuts, wiring, tables, scores_out=True)
    link = link_for(model_of(design), clock_hz=25e6, most_baud=3_000_000)
    files = {"core.v": core_verilog(design), "top.v": link.verilog()}
    for baud_error in 0.02, -0.02:
        bench = pins.pins_bench(design, link, files, baud_error=baud_error)
        result = bench.run(lambda: pins.requests(design, link, None, 0))
        assert result.passed, result.failure
    assert (link.baud, link.request_bytes, link.codec.reply_bytes) == (3_000_000, 1, 4)
    beats = design.encode(design.random_values(rng, 3000)).beats
    assert pins.line_use(link, files, beats).payload > 0.9


def test_the_link_is_as_fast_as_bridge_and_clock_allow():
    assert [linked(hz).baud for hz in (11.9e6, 4e6, 0.5e6)] == [2_000_000, 1_000_000, 115_200]
    with pytest.raises(ValueError, match=r"slowest link .* at 0\.4 MHz"):
        linked(0.4e6)


def test_the_link_is_small():
    area = synthesise(LINK.verilog_alone(self_test=False), ICE40).total
    assert area.luts <= 350
    assert area.cells["SB_RAM40_4K"] == RAM_BLOCKS


def test_the_line_stays_busy_unless_the_host_is_very_late():
    beats, _, _ = samples(3000)
    prompt, late = (pins.line_use(LINK, sources(), beats, delay) for delay in (0.0005, 0.005))
    assert 1 >= prompt.busy > prompt.payload > 0.9 > 0.5 > late.busy


def test_a_top_at_another_rate_or_of_another_design_fails():
    assert "no greeting" in check(LINK, sources(), baud_error=0.2).failure.reason
    other = replace(LINK, identity=replace(LINK.identity, design=bytes(8)))
    assert "another design" in check(other, sources()).failure.reason


def test_a_host_that_packs_the_bits_wrongly_fails():
    codec = replace(LINK.codec, request_bits=LINK.codec.request_bits[::-1])
    assert check(replace(LINK, codec=codec), sources()).mismatches > 0


def wrong_table():
    tables = DESIGN.network.tables.copy()
    tables[1, 2] ^= True
    return core_verilog(replace(DESIGN, network=replace(DESIGN.network, tables=tables)))


def never_valid():
    return """module fanin_core(input clk, rst, s_axis_tvalid, m_axis_tready,
        input [47:0] s_axis_tdata, output s_axis_tready = 1, m_axis_tvalid = 0,
        output [15:0] m_axis_tdata = 0); endmodule"""


@pytest.mark.parametrize("core", [wrong_table, never_valid])
def test_a_broken_core_fails_the_self_test_and_the_led_blinks(core):
    link = linked(clock_hz=4 * 115_200)
    files = sources(link, core())
    assert "self-test failed" in check(link, files).failure.reason
    with simulated_line(link, files) as line:
        assert not Session(line, retry=1, patience=1).open(1).passed
        shown = {(line.read(1000), line.led)[1] for _ in range(8)}
    assert shown == {False, True}


def test_the_self_test_runs_at_a_sample_a_clock_even_if_the_host_speaks_at_once():
    with simulated_line(LINK, sources()) as line:
        greeting = Session(line, retry=1, patience=1).open(0.01)
        assert (greeting.passed, greeting.taught, line.led) == (True, False, True)
    assert greeting.cycles == 1024 + DESIGN.latency


def test_only_a_sound_frame_in_its_turn_reaches_the_core():
    _, data, wanted = samples(4)
    start = frames.GREETING_BYTES
    frame = bytes(Frame(start, 1, Kind.DATA, data))
    with simulated_line(LINK, sources()) as line:
        assert ask(line, bytes(Frame(0, 0, Kind.DATA, data))) == [Frame(0, 0, 0)]
        pins.session_on(line, LINK)
        line.read(100)
        damaged = [frame[:5] + frame[6:], bytes(4) + b"\x7e"]
        for wire in damaged:
            assert ask(line, wire) == [Frame(start, 1, Status.OPEN | Status.DAMAGED)]
        early, hello = Frame(start, 2, Kind.DATA, data), Frame(start, 1, Kind.HELLO, data)
        for refused in early, hello, Frame(start, 1, Kind.DATA, bytes(600)):
            assert ask(line, bytes(refused)) == [Frame(start, 1, Status.OPEN)]
        heard = ask(line, 3 * frame)
        assert (b"".join(each.payload for each in heard), heard[-1].number) == (wanted, 2)
        again = ask(line, bytes(Frame(start + 3, 0, Kind.REWIND)))
        assert again == [Frame(start + 3, 2, Status.OPEN, wanted[3:])]


def test_a_new_host_is_not_misled_by_any_leftovers_of_one_that_was_killed():
    _, data, wanted = samples(40)
    old = [Frame(0, 0, Kind.RESET), Frame(0, 0, Kind.HELLO, b"old!"), Frame(0, 1, 0, data[1:48])]
    wire = b"".join(map(bytes, [*old, Frame(0, 2, 0, b"}~}~")]))
    with simulated_line(LINK, sources()) as line:
        for cut in range(len(wire) + 1):
            line.write(wire[:cut])
            assert pins.session_on(line, LINK).exchange(data, len(wanted)) == wanted


def test_a_board_that_falls_silent_is_reported_and_the_session_is_over():
    _, data, wanted = samples(4)
    with simulated_line(LINK, sources()) as line:
        session = pins.session_on(line, LINK)
        with pytest.raises(LinkError, match=r"no progress .* 8 of 9 bytes"):
            session.exchange(data, len(wanted) + 1)
        with pytest.raises(LinkError, match="cut short"):
            session.exchange(data, len(wanted))
