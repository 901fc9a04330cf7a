"""Requests for :mod:`host`, its run under Icarus, and the verdict on its replies."""

import contextlib
import itertools
import json
import os
import shutil

import numpy as np
import pytest
from cocotb_tools.runner import get_runner

from fanin.flow.export import MANIFEST_FILE, VERILOG_FILE
from fanin.hdl.design import OUTPUT, Stimulus
from tests.conformance.subjects import sample_beats

needs_icarus = pytest.mark.skipif(
    not (shutil.which("iverilog") or os.environ.get("CI")), reason="needs Icarus"
)

ROWS = 24


def as_rows(schema, values, rng):
    """``values`` with one category chosen in each text column, and the same as rows by name."""
    values, columns, first = values.copy(), {}, 0
    for column in schema.columns:
        if column.categories:
            chosen = rng.integers(len(column.categories), size=len(values))
            values[:, first : first + len(column.categories)] = np.eye(len(column.categories))[
                chosen
            ]
            columns[column.name] = [column.categories[index] for index in chosen]
        else:
            columns[column.name] = values[:, first].tolist()
        first += len(column.features)
    rows = zip(*columns.values(), strict=True)
    return values, [{"row": dict(zip(columns, row, strict=True))} for row in rows]


def samples(subject, rng):
    """Batches of requests, each with the stimulus that the design makes of the same values."""
    design, unit = subject.core, sample_beats(subject.core)
    # Zeros come first, since logic whose inputs never change may never be run, and stay X.
    batches = [0 * design.random_values(rng, 1), design.random_values(rng, ROWS)]
    for _, corner in itertools.islice(design.corners(rng), 2):
        whole = corner.reshape(-1, unit, corner.shape[1])
        batches.append(np.concatenate(rng.permutation(whole)[: -(-ROWS // unit)]))
    batches.append(design.random_values(rng, 2 * ROWS))
    for index, batch in enumerate(batches):
        values, requests = as_rows(subject.model.schema, batch, rng)
        yield [request | {"idle_x": index > 1} for request in requests], design.encode(values)


def lessons(subject, rng):
    """Raw targets, so that the golden model has a say in how the manifest describes them."""
    design = subject.core
    if "learn" in design.commands:
        X, requests = as_rows(subject.model.schema, design.random_values(rng, ROWS), rng)
        y, targets = design.random_targets(rng, ROWS), design.commands["learn"].inputs
        operands = ({target.name: each for target in targets} for each in y.tolist())
        extras = ({"command": "learn", "operands": each} for each in operands)
        yield [a | b for a, b in zip(requests, extras, strict=True)], design.teach(X, y)


def commands(subject, rng):
    """Every command in a few orders, on operands that they share so that each shows the last."""
    design, sink = subject.core, subject.core.ports.input
    for turn in range(4 if design.commands else 0):
        codes = {field.name: int(rng.integers(1 << field.width)) for field in sink.operands}
        for name in np.roll(list(design.commands)[:: (-1) ** turn], turn).tolist():
            command = design.commands[name]
            values, (request,) = as_rows(subject.model.schema, design.random_values(rng, 1), rng)
            beats, operands = (
                sink.pack(sink.unpack(design.encode(values).beats), user=command.code),
                {},
            )
            for field in command.inputs:
                alone = sink.view([field])
                own = alone.pack([[codes[field.name]]])
                beats = beats & ~alone.pack([[-1]]) | own
                operands[field.name] = alone.values(own).item() + field.scale / 2
            yield [request | {"command": name, "operands": operands}], Stimulus(beats)


def run_host(subject, requests, folder):
    shutil.copy(subject.folder / MANIFEST_FILE, folder)
    (folder / "requests.json").write_text(json.dumps(requests))
    runner, top, log = get_runner("icarus"), subject.manifest["top"], folder / "host.log"
    sources = [subject.folder / VERILOG_FILE]
    options = {"build_args": ["-g2001"], "timescale": ("1ns", "1ns")}
    runner.build(sources=sources, hdl_toplevel=top, build_dir=folder, **options)
    # The runner's way of failing depends on who calls it. Only a host that passed leaves replies.
    with contextlib.suppress(SystemExit):
        runner.test("tests.conformance.host", top, build_dir=folder, log_file=log, seed=0)
    assert (folder / "replies.json").exists(), log.read_text()
    return json.loads((folder / "replies.json").read_text())


def check_driving(subject, folder):
    design, rng = subject.core, np.random.default_rng(0)
    batches = [batch for make in (samples, lessons, commands) for batch in make(subject, rng)]
    replies = iter(run_host(subject, [each for batch, _ in batches for each in batch], folder))
    state, source = design.initial_state(), design.ports.output
    for requests, stimulus in batches:
        state, wanted = design.expect(state, stimulus)
        command = design.commands.get(requests[0].get("command"))
        own = command.outputs if command else ()
        stream, got = source.view(own or source.fields), [next(replies) for _ in requests]
        names = [field.name for field in stream.fields]
        values = np.array([[each["values"][name] for name in names] for each in got])
        if stimulus.values is not None:
            golden = wanted.golden[OUTPUT]
            astray = ~(np.abs(values - golden.values) <= golden.bound).all(axis=1)
            assert not astray.any(), f"Not the golden model's answer to {requests[astray.argmax()]}"
        exact = stream.values(wanted.exact[OUTPUT])
        assert values.tolist() == exact.tolist(), "Not the integer design's answers"
        if design.class_labels and not own:
            labels = [design.class_labels[int(index)] for index in exact[:, 0]]
            assert [each["label"] for each in got] == labels, "Not the model's labels"
