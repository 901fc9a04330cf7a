"""Small designs and short cuts that several test modules use."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
from amaranth.sim import Simulator
from hypothesis import strategies as st

from fanin import Model, catalogue
from fanin.data.schema import Column, Schema
from fanin.golden.ntuple.network import LutNetwork
from fanin.golden.quantiser import Quantiser
from fanin.hdl.circuit import ONE, ZERO
from fanin.hdl.ntuple.classifier import LutDesign


def lut_design(quantisers, cuts, wiring, tables, **options):
    """A design from ``cuts``, which are (feature, code) pairs."""
    network = LutNetwork(
        np.array([feature for feature, _ in cuts]),
        np.array([quantisers[feature].least(code)[0] for feature, code in cuts]),
        np.array(wiring),
        np.array(tables, bool),
    )
    names = tuple(f"x{index}" for index in range(len(quantisers)))
    return LutDesign(network, tuple(quantisers), names, tuple(range(len(wiring))), **options)


def random_design(seed=0, *, classes=3, nodes=5, tuple_size=4, **options):
    """Fields of many sorts, among them an offset that makes ``x - offset`` round."""
    rng = np.random.default_rng(seed)
    quantisers = [
        Quantiser(1),
        Quantiser(4),
        Quantiser(8, -128.0),
        Quantiser(8, -1.0, 2**-7),
        Quantiser(6, 0.0, 0.1),
        Quantiser(21, 1000.0),
    ]
    cuts = [(f, rng.integers(1, q.top + 1)) for f, q in enumerate(quantisers) for _ in range(3)]
    wiring = rng.integers(len(cuts), size=(classes, nodes, tuple_size))
    tables = rng.random((classes, nodes, 2**tuple_size)) < 0.5
    return lut_design(quantisers, cuts, wiring, tables, **options)


def evaluate(circuit, outputs, words):
    """The number that ``outputs`` spell, for each input number in ``words``."""
    words = np.array(words, object)
    values = {ZERO: np.zeros(len(words), int), ONE: np.ones(len(words), int)}
    values |= {net: (words >> bit & 1).astype(int) for bit, net in enumerate(circuit.inputs)}
    for net, cell in circuit.cells.items():
        address = sum(values[source] << bit for bit, source in enumerate(cell.inputs))
        table = [cell.logic.entries >> a & 1 for a in range(1 << len(cell.inputs))]
        values[net] = np.array(table)[address]
    return sum(values[net] << bit for bit, net in enumerate(outputs)).tolist()


def stream_through(component, payloads):
    """Outputs of a component in Amaranth's simulator, and the cycles that the first took."""
    outputs, cycles = [], []

    async def bench(ctx):
        ctx.set(component.o.ready, 1)
        for cycle in range(len(payloads) + component.latency + 2):
            ctx.set(component.i.valid, cycle < len(payloads))
            if cycle < len(payloads):
                ctx.set(component.i.payload, payloads[cycle])
            if ctx.get(component.o.valid):
                outputs.append(ctx.get(component.o.payload))
                cycles.append(cycle)
            await (ctx.tick() if component.latency else ctx.delay(1e-6))

    simulator = Simulator(component)
    simulator.add_clock(1e-6, if_exists=True)
    simulator.add_testbench(bench)
    simulator.run()
    return outputs, cycles[0]


def command(*arguments, cwd=None, **env):
    """Run ``fanin`` as a user would. cocotb acts differently where it can see pytest."""
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    return subprocess.run(
        [sys.executable, "-m", "fanin", *map(str, arguments)],
        cwd=cwd,
        env=inherited | env,
        capture_output=True,
        text=True,
        timeout=900,
    )


def single_faults(network):
    """``network`` with each weight, and then each threshold, one too large and one too small."""
    for at, gate in enumerate(network.gates):
        for step in (1, -1):
            changed = [replace(gate, threshold=gate.threshold + step)]
            for index, weight in enumerate(gate.weights):
                weights = (*gate.weights[:index], weight + step, *gate.weights[index + 1 :])
                changed.append(replace(gate, weights=weights))
            for wrong in changed:
                yield replace(network, gates=(*network.gates[:at], wrong, *network.gates[at + 1 :]))


def with_network(design, network):
    """A copy of a threshold design whose golden model and gates are both ``network``."""
    copy = replace(design)
    vars(copy)["network"] = network
    return copy


def mixed_rows(rng, rows=200):
    """Features of many sorts, a constant among them, and a target that depends on some."""
    X = np.column_stack(
        [
            rng.integers(2, size=rows),
            rng.integers(16, size=rows),
            np.full(rows, 3.0),
            rng.normal(size=rows),
            rng.integers(-(2**20), 2**20, size=rows),
            1000 + rng.random(rows) / 10,
        ]
    )
    return X, X[:, 1] / 4 - X[:, 3] - 20


def learner(kind, seed=0, **options):
    """A small design that learns, trained on :func:`mixed_rows`."""
    X, y = mixed_rows(np.random.default_rng(seed))
    options = {"nodes": 5, "tuple_size": 7, "address_bits": 5} | options
    estimator = catalogue.estimator_class(kind)(random_state=seed, **options)
    classes = np.digitize(y, [-19, -17.5])
    return Model.from_estimator(estimator.fit(X, classes if kind == "wisard" else y)).design


def model_of(design):
    return Model(design, Schema(tuple(map(Column, design.features))), "ice40")


def edits(document):
    """A strategy for functions that put an awkward value somewhere in JSON of this shape."""

    def places(node, path):
        yield path
        if isinstance(node, dict | list) and node:
            for key in node if isinstance(node, dict) else {0, len(node) - 1}:
                yield from places(node[key], (*path, key))

    def edit(path, value):
        def apply(node):
            for key in path[:-1]:
                node = node[key]
            node[path[-1]] = value

        apply.__name__ = f"set {path} to {value!r}"
        return apply

    numbers = [0, -1, 1, 70, 10**5, 2**31, 10**30, 0.5, -1e308, 1e-320]
    values = st.sampled_from([*numbers, None, True, "", "../x", [], {}])
    return st.builds(edit, st.sampled_from(list(places(document, ()))[1:]), values)
