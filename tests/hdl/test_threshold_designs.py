import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine

import fanin
from fanin.errors import InputError
from fanin.flow.export import core_verilog
from fanin.golden.threshold.comparison import BOUNDED
from fanin.golden.threshold.numbers import binary_digits
from fanin.hdl.beats import Field, Stream
from fanin.hdl.circuit import Circuit
from fanin.hdl.design import OUTPUT, Behaviour, Golden, Ports, Stimulus
from fanin.hdl.pipeline import Pipeline, Plan
from fanin.hdl.threshold import ComparisonTree, ThresholdGate
from fanin.hdl.threshold.comparator import CIRCUITS, ComparatorDesign
from fanin.hdl.threshold.gate import GateDesign
from fanin.hdl.verilog import core_verilog as component_verilog
from fanin.sim import plan
from fanin.sim.bench import Bench, Block
from tests.support import evaluate, single_faults, stream_through, with_network


def cosimulate(design):
    bench = plan.design_bench(design, core_verilog(design))
    return bench.run(lambda: plan.everything(design, None, vectors=2000, seed=0))


class SideBySide(Behaviour):
    """Many comparators on the low bits of two bytes, so that one build tests them all."""

    def __init__(self, designs):
        self.designs = designs
        outputs = Stream.of(Field(design.summary + design.form, 1) for design in designs)
        self.ports = Ports(Stream.of([Field("a", 8), Field("b", 8)]), outputs)
        circuit = Circuit(input_bits=16)
        a, b, results = circuit.inputs[:8], circuit.inputs[8:], []
        for design in designs:
            operands = [*a[: design.bits], *b[: design.bits]][: design.network.inputs]
            results += design.build(circuit, operands)
        self.plan = Plan(circuit, results, {}, None, apart=True)

    def operands(self, design, pairs):
        low = pairs[:, : len(design.features)] % 2**design.bits
        return low - design.signed * 2 * (low & 1 << design.bits - 1)

    def run(self, state, beats):
        pairs = self.ports.input.unpack(beats)
        answers = [design.decide(self.operands(design, pairs)) for design in self.designs]
        return None, {OUTPUT: self.ports.output.pack(np.hstack(answers))}

    def golden(self, state, pairs):
        found = [d.golden(None, self.operands(d, pairs))[OUTPUT].values for d in self.designs]
        return {OUTPUT: Golden(np.hstack(found))}


@pytest.mark.long
@pytest.mark.parametrize("circuit", CIRCUITS)
def test_every_pair_up_to_8_bits_at_every_fan_in(circuit):
    designs = [
        ComparatorDesign(bits=bits, fan_in=fan_in, circuit=circuit, signed=signed, form=form)
        for bits in range(1, 9)
        # From twice the bits up, the tree is one gate.
        for fan_in in (range(3, max(2 * bits, 3) + 1) if circuit in BOUNDED else [None])
        for signed in (False, True)
        for form in (["auto", "adder"] if circuit == "tree" else ["auto"])
    ]
    every = SideBySide(designs)
    ports, pairs = every.ports, np.indices((256, 256)).reshape(2, -1).T
    component = Pipeline(every.plan, input_shape=16, output_shape=ports.output.beat_bits)
    bench = Bench(plan.simulator(component_verilog(component, ports), ports), every, latency=0)
    stimuli = [Stimulus(ports.input.pack(part), part) for part in np.split(pairs, 4)]
    result = bench.run(lambda: (Block("all", stimulus) for stimulus in stimuli))
    assert result.passed, result.failure
    assert result.golden_compared == 2**16


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "parameters", "aim"),
    [
        ("comparator", {"bits": 1}, "exhaustive"),
        ("comparator", {"bits": 8, "fan_in": 3, "signed": True, "logic_depth": 1}, "exhaustive"),
        ("comparator", {"bits": 9, "constant": 511}, "exhaustive"),
        ("comparator", {"bits": 63, "fan_in": 7, "signed": True}, "first differences"),
        ("comparator", {"bits": 62, "fan_in": 15, "logic_depth": None}, "first differences"),
        (
            "comparator",
            {"bits": 64, "constant": -(2**63) // 3, "signed": True},
            "first differences",
        ),
        ("comparator", {"bits": 70, "circuit": "srk"}, "first differences"),
        ("comparator", {"bits": 100, "circuit": "wide"}, "first differences"),
        ("comparator", {"bits": 1024, "circuit": "lookahead", "fan_in": 5}, "first differences"),
        ("function", {"bits": 8, "ones": ["0,48-57,255", "65-90", "0-255"]}, "exhaustive"),
        ("function", {"bits": 80, "ones": [(5, 2**70), 2**79], "fan_in": 9}, "first differences"),
        ("gate", {"weights": [3, -2, 0, 1], "threshold": 2, "form": "adder"}, "exhaustive"),
        (
            "gate",
            {"weights": [(-3) ** k for k in range(45)], "threshold": 7},
            "around the threshold",
        ),
    ],
)
def test_each_kind_passes_cosimulation(kind, parameters, aim):
    result = cosimulate(fanin.new(kind, **parameters).design)
    assert result.passed, result.failure
    assert result.golden_compared == result.compared
    assert aim in result.stimuli


def test_a_wrong_weight_deep_in_a_wide_tree_fails_cosimulation():
    design = ComparatorDesign(bits=128, fan_in=4)
    faults = single_faults(design.network)
    result = cosimulate(with_network(design, next(faults)))
    assert not result.passed
    assert result.failure.aim == "first differences"
    assert result.failure.input["a"] ^ result.failure.input["b"] < 4


@pytest.mark.long
@pytest.mark.parametrize("circuit", BOUNDED)
@pytest.mark.parametrize("fan_in", [3, 4, 7])
def test_the_stimuli_catch_every_wrong_weight_that_matters(circuit, fan_in):
    design, rng = ComparatorDesign(bits=9, fan_in=fan_in, circuit=circuit), np.random.default_rng(0)
    sent = np.vstack([design.directed(rng)[1], design.random_values(rng, 4000)])
    everything = np.indices((512, 512)).reshape(2, -1).T
    cases = [(binary_digits(rows, 9), design.decide(rows)) for rows in (sent, everything)]
    missed = [
        n for n in single_faults(design.network) if (n.evaluate(cases[0][0]) == cases[0][1]).all()
    ]
    assert all((network.evaluate(cases[1][0]) == cases[1][1]).all() for network in missed)
    assert len(missed) < design.network.cost.connections * 2


@given(
    st.lists(st.integers(-20, 20) | st.integers(-(2**70), 2**70), min_size=1, max_size=5),
    st.data(),
    st.sampled_from(["table", "adder"]),
)
def test_a_gate_has_any_weights_in_either_form(weights, data, form):
    sums = [
        np.dot(np.array(weights, object), x[::-1])
        for x in itertools.product([0, 1], repeat=len(weights))
    ]
    threshold = data.draw(st.sampled_from(sums)) + data.draw(st.integers(0, 1))
    gate = ThresholdGate(weights=weights, threshold=threshold, form=form)
    assert stream_through(gate, range(len(sums))) == ([total >= threshold for total in sums], 1)


def test_the_forms_are_what_they_say():
    options = {"weights": (5, -3, 2, 2, 1), "threshold": 4}
    table, adder = (core_verilog(GateDesign(**options, form=f)) for f in ("table", "adder"))
    assert (" >> " in table, " + " in table) == (True, False)
    assert (" >> " in adder, " + " in adder) == (False, True)


def test_a_signed_tree_without_registers_answers_at_once():
    pairs = [{"a": a, "b": b} for a in range(-4, 4) for b in range(-4, 4)]
    tree = ComparisonTree(width=3, fan_in=3, signed=True, logic_depth=None)
    assert stream_through(tree, pairs) == ([pair["a"] > pair["b"] for pair in pairs], 0)


def test_an_enormous_table_is_refused():
    with pytest.raises(InputError, match=r"at most 12, not 40, which would need 2\^40 entries"):
        ComparatorDesign(bits=64, fan_in=40, form="table")


@pytest.mark.long
@pytest.mark.parametrize("options", [{}, {"fan_in": 3}, {"fan_in": 9}, {"pruning": 1000}])
def test_boxes_pass_cosimulation(options):
    fitted = fanin.BoxClassifier(**options).fit(*load_wine(return_X_y=True))
    design = fanin.Model.from_estimator(fitted).design.with_scores()
    assert design.theory.counted.largest_fan_in <= fitted.fan_in
    result = cosimulate(design)
    assert result.passed, result.failure


def test_rows_at_the_faces_catch_every_threshold_that_is_off_by_one():
    rng = np.random.default_rng(0)
    X, y = rng.integers(16, size=(150, 3)), rng.integers(4, size=150)
    design = fanin.Model.from_estimator(fanin.BoxClassifier().fit(X, y)).design
    rows = np.vstack([rows for aim, rows in design.corners(rng) if aim == "box faces"])
    network, everything = design.network, np.indices((16, 16, 16)).reshape(3, -1).T * 1.0
    right, always = network.scores(rows), network.scores(everything)
    for comparison, step in itertools.product(range(len(network.thresholds)), (-1, 1)):
        network.thresholds[comparison] += step
        assert (network.scores(rows) != right).any() or (network.scores(everything) == always).all()
        network.thresholds[comparison] -= step
    beats = [int.from_bytes(beat.tobytes(), "little") for beat in design.encode(rows).beats]
    assert (
        evaluate(design.plan.circuit, design.plan.outputs, beats) == right.argmax(axis=1).tolist()
    )
