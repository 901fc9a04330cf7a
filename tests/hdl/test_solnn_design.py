import numpy as np
import pytest

from fanin import SolnnClusterer
from fanin.errors import InputError
from fanin.flow.export import core_verilog
from fanin.hdl.ram import solnn
from fanin.hdl.ram.solnn import SolnnDesign
from tests.hdl.test_ram_designs import verified
from tests.support import learner, mixed_rows


def made(**options):
    X, _ = mixed_rows(np.random.default_rng(0))
    options = {"clusters": 3, "nodes": 3, "tuple_size": 3, "epochs": 1} | options
    return SolnnDesign.lower(SolnnClusterer(**options).fit(X), tuple("abcdef"))


@pytest.mark.parametrize(
    "options", [{}, {"clusters": 2, "nodes": 1, "tuple_size": 1, "counter_bits": 8, "radius": 0.5}]
)
def test_the_rtl_organises_itself_as_its_models_do(options):
    design = made(**options)
    result = verified(design)
    assert result.passed, result.failure
    assert design.interval == design.gap + design.tables.depth + 1
    assert design.commands["learn"].inputs == ()


def test_counters_that_never_fade_fail(monkeypatch):
    monkeypatch.setattr(solnn, "_over", lambda a, b: 0)
    assert verified(made()).failure.aim == "learning"


def test_the_golden_model_catches_a_radius_that_rtl_and_integers_share():
    design = made()
    vars(design)["_least"] = design._least + 1
    assert "differs from the golden model" in verified(design, core_verilog(design)).failure.reason


def test_a_kind_with_a_target_must_be_given_one():
    X, _ = mixed_rows(np.random.default_rng(0))
    assert len(made().teach(X).beats) == len(X)
    with pytest.raises(InputError, match="needs a label to learn"):
        learner("wisard", code="uniform", counter_bits=1).teach(X)
