"""Each claim, proved of sound Verilog and not of Verilog that breaks it."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

import fanin
from fanin.flow.export import core_verilog
from fanin.golden.threshold.numbers import binary_digits
from fanin.hdl import queue
from fanin.hdl.circuit import ONE, ZERO, Circuit, Table
from fanin.hdl.compressor import count_ones
from fanin.hdl.ntuple import classifier
from fanin.hdl.threshold.comparator import ComparatorDesign
from fanin.sim.formal import proof
from fanin.sim.formal.algebra import counts
from fanin.sim.formal.proof import prove
from tests.support import learner, random_design, single_faults, with_network


def statuses(design, verilog=None):
    claims = prove(design, verilog or core_verilog(design)).claims
    return {claim.name: claim.status for claim in claims}


def edited(design, pattern, replacement):
    verilog, count = re.subn(pattern, replacement, core_verilog(design), count=1)
    assert count
    return verilog


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("comparator", {"bits": 256, "fan_in": 4, "logic_depth": None}),
        ("comparator", {"bits": 256, "fan_in": 7, "signed": True}),
        ("comparator", {"bits": 256, "circuit": "lookahead"}),
        ("comparator", {"bits": 256, "fan_in": 20, "constant": 3**150}),
        ("comparator", {"bits": 64, "circuit": "boolean", "signed": True, "constant": -(3**30)}),
        ("comparator", {"bits": 64, "circuit": "wide"}),
        ("function", {"bits": 32, "ones": ["7-1000000,4000000001", "0-8"]}),
        ("gate", {"weights": range(-9, 10), "threshold": 3}),
    ],
)
def test_threshold_designs_are_proved(kind, parameters):
    found = statuses(fanin.new(kind, **parameters).design)
    assert found == dict.fromkeys(["steady", "order", "progress", "cover", "answer"], "proved")


@pytest.mark.parametrize("scores_out", [False, True])
def test_a_classifier_is_proved_step_by_step(scores_out):
    found = statuses(random_design(classes=5, nodes=40, scores_out=scores_out))
    assert set(found.values()) == {"proved"}
    assert {"thresholds", "nodes", "count", "arg-max", "answer", "order"} < set(found)


@pytest.mark.parametrize(("size", "lut_inputs"), [(1, 4), (7, 4), (100, 4), (1000, 6)])
def test_a_count_is_proved_and_no_wrong_table_in_it(size, lut_inputs):
    circuit = Circuit(input_bits=size, lut_inputs=lut_inputs)
    bits = [ZERO, ONE, circuit.lookup(circuit.inputs[:1], [1, 0]), *circuit.inputs]
    total = count_ones(circuit, bits)
    assert counts(circuit, bits, total)
    assert not counts(circuit, bits[:-1], total)
    cell = circuit.cells[total[0]] if size > 1 else circuit.cells[bits[2]]
    wrong = replace(cell, logic=Table(cell.logic.entries ^ 1))
    circuit.cells[total[0] if size > 1 else bits[2]] = wrong
    assert not counts(circuit, bits, total)


def test_boxes_are_proved():
    assert statuses(fanin.train("wine", kind="boxes").design)["answer"] == "proved"


@pytest.mark.parametrize(
    "make",
    [
        lambda: learner("wisard"),
        lambda: learner("sllup"),
        lambda: fanin.new("pcnn", width=6, height=5, steps=3).design,
        lambda: fanin.new("pcnn", width=3, height=2, steps=3, architecture="array").design,
    ],
)
def test_cores_with_state_keep_the_stream_rules(make):
    assert statuses(make()) == dict.fromkeys(["steady", "room", "order", "cover"], "proved")


@pytest.mark.parametrize("logic_depth", [None, 3])
def test_one_wrong_weight_is_refuted_with_an_input_that_shows_it(logic_depth):
    design = ComparatorDesign(bits=256, fan_in=6, logic_depth=logic_depth)
    wrong = next(itertools.islice(single_faults(design.network), 1, None))
    found = prove(design, core_verilog(with_network(design, wrong)))
    assert found.status == "refuted"
    a, b = found.counterexample["a"], found.counterexample["b"]
    assert wrong.evaluate(binary_digits(np.array([[a, b]], object), 256))[0, 0] != (a > b)


@pytest.mark.parametrize(
    ("block", "wrong"),
    [
        ("count_ones", lambda real: lambda circuit, bits: real(circuit, [bits[1], *bits[1:]])),
        ("arg_max", lambda real: lambda circuit, scores: real(circuit, [s[1:] for s in scores])),
        (
            "at_least",
            lambda real: lambda circuit, field, cut: real(circuit, field, max(cut - 1, 1)),
        ),
    ],
)
def test_a_wrong_block_in_a_classifier_is_refuted(monkeypatch, block, wrong):
    """The landmarks then come from the wrong circuit too, and must not vouch for it."""
    monkeypatch.setattr(classifier, block, wrong(getattr(classifier, block)))
    design = random_design()
    found = prove(design, core_verilog(design))
    assert [claim.name for claim in found.claims if claim.status != "proved"] == ["answer"]
    assert (found.status, len(found.claims)) == ("refuted", 5)


def test_a_classifier_with_other_tables_is_refuted():
    design = random_design()
    other = replace(design, network=replace(design.network, tables=design.network.tables[::-1]))
    found = prove(design, core_verilog(other))
    beat = design.ports.input.pack([list(found.counterexample.values())])
    assert design.run(None, beat)[1]["output"] != other.run(None, beat)[1]["output"]


def test_the_wrong_latency_is_refuted():
    quick, slow = (ComparatorDesign(bits=16, fan_in=4, logic_depth=depth) for depth in (4, 2))
    assert statuses(quick, core_verilog(slow))["answer"] == "refuted"


@pytest.mark.parametrize(
    ("pattern", "replacement", "claim", "status"),
    [
        (r"if \(\S+ ?\) spare <=", "spare <=", "steady", "refuted"),
        (r"if \(\S+ ?\) valid1 <=", "valid1 <=", "order", "refuted"),
    ],
)
def test_a_broken_handshake_is_refuted(pattern, replacement, claim, status):
    design = ComparatorDesign(bits=8, fan_in=4, logic_depth=1)
    assert statuses(design, edited(design, pattern, replacement))[claim] == status


MAGIC = "s_axis_tdata == 16'h9e37"


def wrapped(design, body):
    """``body`` gives the core its ``data``, and lets beats in only while it is ``open``."""
    return f"""{core_verilog(design).replace("module fanin_core(", "module inner(")}
    module fanin_core(input clk, rst, s_axis_tvalid, m_axis_tready, input [15:0] s_axis_tdata,
                      output [7:0] m_axis_tdata, output s_axis_tready, m_axis_tvalid);
      wire [15:0] data;
      wire ready;
      reg open = 1;
      {body}
      assign s_axis_tready = ready && open;
      inner core(.s_axis_tdata(data), .s_axis_tvalid(s_axis_tvalid && open),
                 .s_axis_tready(ready), .*);
    endmodule"""


@pytest.mark.parametrize(
    ("body", "failing"),
    [
        ("always @(posedge clk) open <= !rst; assign data = s_axis_tdata;", {}),
        (
            "reg [3:0] rom[16]; initial for (int i = 0; i < 16; i++) rom[i] = i;"
            "assign data = {s_axis_tdata[15:4], rom[s_axis_tdata[3:0]]};",
            {},
        ),
        (
            f"always @(posedge clk) open <= rst || open && !({MAGIC}); assign data = s_axis_tdata;",
            {"progress": "refuted"},
        ),
        (f"assign data = {MAGIC} ? 'x : s_axis_tdata;", {"answer": "refuted"}),
        ("assign data = ~s_axis_tdata; assign data = -s_axis_tdata;", {"model": "unproved"}),
        (
            "reg [15:0] mask = 0; always @(posedge clk) mask <= mask << 1;"
            "assign data = s_axis_tdata ^ mask;",
            {"answer": "unproved"},
        ),
    ],
)
def test_edited_verilog(body, failing):
    design = ComparatorDesign(bits=8, fan_in=4)
    found = statuses(design, wrapped(design, body))
    assert failing.items() <= found.items()
    assert failing or set(found.values()) == {"proved"}


def test_a_core_that_never_moves_is_steady_but_fails_the_cover():
    design = ComparatorDesign(bits=4, fan_in=4)
    dead = """module fanin_core(input clk, rst, s_axis_tvalid, m_axis_tready,
        input [7:0] s_axis_tdata, output [7:0] m_axis_tdata, output s_axis_tready, m_axis_tvalid);
      assign {m_axis_tdata, s_axis_tready, m_axis_tvalid} = 0;
    endmodule"""
    found = statuses(design, dead)
    assert (found["steady"], found["progress"], found["cover"]) == ("proved", "refuted", "unproved")


def test_a_queue_with_too_little_reserve_is_not_proved(monkeypatch):
    real = queue.Queue.__init__
    monkeypatch.setattr(
        queue.Queue, "__init__", lambda q, width, in_flight: real(q, width=width, in_flight=4)
    )
    found = statuses(learner("wisard"))
    assert (found["room"], found["order"]) == ("unproved", "proved")


def test_a_port_that_does_not_show_the_queue_is_not_proved():
    design = learner("wisard")
    verilog = edited(design, r"(assign m_axis_tdata\[\S+ = \d+'h)0+", r"\g<1>1")
    assert statuses(design, verilog)["order"] == "unproved"


def test_a_queue_that_fetches_while_stalled_is_not_proved():
    design = learner("wisard")
    found = statuses(design, edited(design, r"if \(\S+ ?\) fetched <=", "fetched <="))
    assert (found["room"], found["order"]) == ("proved", "unproved")


def test_a_fault_that_no_vector_meets_fails_verify_formal(tmp_path):
    model = fanin.new("comparator", bits=32, circuit="operator")
    path = fanin.rtl(model, tmp_path).verilog
    plain = "assign y = x[31:0] > x[63:32];"
    assert plain in path.read_text()
    trap = "assign y = x[31:0] > x[63:32] || x == 64'hfedcba9812345678;"
    path.write_text(path.read_text().replace(plain, trap))
    assert fanin.verify(model, rtl=tmp_path, vectors=1000).passed
    result = fanin.verify(model, rtl=tmp_path, vectors=1000, formal=True)
    assert not result.passed
    assert result.failure.input == {"a": 0x12345678, "b": 0xFEDCBA98}


def test_a_solver_that_runs_out_of_time_proves_nothing(monkeypatch):
    monkeypatch.setattr(proof, "SECONDS", 0)
    result = fanin.verify(fanin.new("comparator", bits=30), vectors=1, formal=True)
    assert (result.passed, result.proof.status) == (False, "unproved")
    assert "is unproved: The solver did not finish" in result.failure.reason
