import itertools

import numpy as np
import pytest

import fanin
from fanin.errors import InputError
from fanin.flow.export import core_verilog
from fanin.golden.threshold.numbers import binary_digits
from fanin.hdl.threshold.comparator import ComparatorDesign
from fanin.sim import proof
from fanin.sim.proof import Proof, prove
from tests.support import single_faults, with_network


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
def test_the_emitted_verilog_is_proved(kind, parameters):
    design = fanin.new(kind, **parameters).design
    assert prove(design, core_verilog(design)) == Proof("proved")


@pytest.mark.parametrize("logic_depth", [None, 3])
def test_one_wrong_weight_is_refuted_with_an_input_that_shows_it(logic_depth):
    design = ComparatorDesign(bits=256, fan_in=6, logic_depth=logic_depth)
    wrong = next(itertools.islice(single_faults(design.network), 1, None))
    assert (
        sum(a.weights != b.weights for a, b in zip(wrong.gates, design.network.gates, strict=True))
        == 1
    )
    found = prove(design, core_verilog(with_network(design, wrong)))
    assert found.status == "refuted"
    a, b = found.counterexample["a"], found.counterexample["b"]
    assert wrong.evaluate(binary_digits(np.array([[a, b]], object), 256))[0, 0] != (a > b)


def test_the_wrong_latency_is_refuted():
    quick, slow = (ComparatorDesign(bits=16, fan_in=4, logic_depth=depth) for depth in (4, 2))
    assert prove(quick, core_verilog(slow)).status == "refuted"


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
    monkeypatch.setattr(proof, "_SECONDS", 0.001)
    result = fanin.verify(fanin.new("comparator", bits=300), vectors=1, formal=True)
    assert (result.passed, result.proof.status) == (False, "unproved")


def test_a_kind_with_no_specification_says_so(iris):
    with pytest.raises(InputError, match="'lut' has no specification"):
        fanin.verify(iris, formal=True)
