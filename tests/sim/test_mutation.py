"""Injected faults: what is caught, and that only harmless ones are called so."""

import json
import math
import re

import numpy as np
import pytest

import fanin
from fanin.errors import InputError
from fanin.flow.exported import Subject
from fanin.hdl.design import Ports
from fanin.hdl.verilog import CORE
from fanin.sim import mutation, plan
from fanin.sim.bench import Block
from fanin.sim.formal.reach import Reach
from fanin.sim.formal.trace import Start, Trace
from fanin.sim.gates.graph import Graph
from fanin.sim.gates.machine import Access, Machine
from fanin.sim.gates.netlist import Netlist
from tests.support import command, learner, random_design


def mutate(design, blocks, count):
    subject = Subject.of(design)
    return mutation.mutate(subject.verilog, subject.bench(), design, blocks, count, seed=0)


def default(design):
    return lambda: plan.everything(design, None, vectors=20_000, seed=0)


def feeble(design):
    stimulus = design.random_stimulus(np.random.default_rng(0), 3)
    return lambda: [Block("three", stimulus)]


def test_every_fault_in_a_comparator_is_caught_or_harmless(tmp_path):
    fanin.new("comparator", tmp_path / "model.fanin", bits=12)
    done = command("verify", tmp_path / "model.fanin", "--mutants", 5000, "--json")
    found = json.loads(done.stdout)["mutation"]
    assert (done.returncode, found["rest"], found["score"]) == (0, [], 1.0)
    assert 5000 > found["mutants"] == found["caught"] + found["harmless"] > found["caught"] > 200
    seen = found["coverage"]
    assert seen["toggled"] == seen["wires"]
    # The entries that no input reaches are the harmless faults.
    assert seen["entries"] - seen["exercised"] == found["harmless"]
    assert found["caught_by"]["under stalls"] > 0


@pytest.mark.parametrize("make", [random_design, lambda: learner("wisard")])
def test_the_default_stimuli_catch_nearly_all(make):
    design = make()
    found = mutate(design, default(design), 300)
    assert found.mutants == 300
    assert found.score > 0.97, found.rest


@pytest.mark.long
@pytest.mark.parametrize(
    "make",
    [
        random_design,
        lambda: learner("wisard", nodes=2),
        lambda: fanin.new("pcnn", width=5, height=3, steps=3).design,
    ],
)
def test_a_fault_that_a_port_can_show_is_never_called_harmless(make):
    """With feeble stimuli, most faults go to the prover. Full ones then show which were harmful."""
    design, count = make(), 120
    found = mutate(design, feeble(design), count)
    verilog = Subject.of(design).verilog
    netlist = Netlist.of_verilog(verilog, CORE)
    sites = mutation.Sites(netlist)
    faults = sites.draw(np.random.default_rng(0), count)
    early = mutation.catch(netlist, faults, Subject.of(design).bench(), feeble(design)(), 0)
    left = {survivor.fault for survivor in found.rest}
    harmless = [
        f for f, aim in zip(faults, early, strict=True) if not aim and sites.describe(f) not in left
    ]
    assert len(harmless) == found.harmless > 0
    assert found.score < 0.9
    assert found.coverage.exercised < found.coverage.entries

    ports_only = plan.simulator(verilog, Ports(design.ports.input, design.ports.output))
    bench = plan.design_bench(design, ports_only)
    assert not any(mutation.catch(netlist, harmless, bench, default(design)(), 0))


def test_a_survivor_comes_with_an_input_that_shows_it_under_verilator():
    design = fanin.new("comparator", bits=4, logic_depth=None, circuit="wide").design
    found = mutate(design, feeble(design), 40)
    survivor = next(each for each in found.rest if each.input and "entry" in each.fault)
    verilog = Subject.of(design).verilog
    table = re.search(r"\d{3}'h\w+", verilog)
    wrong = int(table[0][5:], 16) ^ 1 << int(survivor.fault.split()[1])
    bench = plan.design_bench(design, verilog.replace(table[0], f"256'h{wrong:x}"))
    assert bench.run(feeble(design)).passed
    shown = design.encode(np.array([list(survivor.input.values())]))
    assert not bench.run(lambda: [Block("shown", shown)]).passed


@pytest.mark.parametrize(("wraps_at", "proved"), [(5, True), (6, False)])
def test_an_invariant_is_followed_through_a_memory(wraps_at, proved):
    """Samples that never show a 6 must not pass for a proof that there is none."""
    machine = Machine()
    graph, count = machine.graph, [machine.register() for _ in range(3)]
    after = graph.choose(graph.spells(count, wraps_at), [0] * 3, graph.add(count, [1]))
    machine.registers.update(zip(count, after, strict=True))
    ram, word = machine.memory(np.zeros((4, 3), np.uint8)), graph.variables(3)
    ram.writes.append(Access(graph.variables(2), count, [graph.variable()] * 3))
    ram.reads.append(Access(graph.variables(2), word))
    planes = [sum((value >> at & 1) << value for value in range(6)) for at in range(3)]
    trace = Trace(Start(machine, Graph(), free=True), forgets=True)
    reach = Reach(trace, dict(zip(count + word, planes * 2, strict=True)))
    reach.questions = math.inf
    assert reach.never(trace.graph.spells(trace.word(0, word), 6)) == proved


def test_a_design_with_nothing_to_fault(tmp_path):
    fanin.new("comparator", tmp_path / "model.fanin", bits=4, constant=15, logic_depth=None)
    done = command("verify", tmp_path / "model.fanin", "--mutants", 10**20)
    assert (done.returncode, "of 0, 0 caught" in done.stdout) == (0, True), done.stdout


def test_a_negative_number_of_mutants_is_refused(iris):
    with pytest.raises(InputError, match="--mutants is a whole number of faults, not -1"):
        fanin.verify(iris, mutants=-1)
