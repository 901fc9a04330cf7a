"""Small inputs on which such tools go wrong, on every kind that is fitted to a table.

Cases that no kind can change are with the part that settles them: a core that hangs or says too
much in ``sim/test_bench.py``, tools in ``fanin/test_tools.py``, and a host that speaks at once in
``sim/test_pins.py``.
"""

import csv
import functools
import json

import numpy as np
import pandas as pd
import pytest

import fanin
from fanin import catalogue, progress
from fanin.errors import FitError, InputError
from fanin.flow.evaluate import evaluate, labelled_rows
from fanin.flow.verify import checked_outputs
from tests.conformance.lint import warnings
from tests.conformance.quick import CLASSIFIERS, CLUSTERINGS, FITTED, REGRESSIONS, fitted

NAMES = ["clk", "input", "a-b", "a_b", "petal width (cm)", "<b>x</b>", "=1+1", "*/"]
LABELS = ["<script>é</script>", "=1+1"]
SINGLE = float(np.float32(0.3))


def labelled(kind, table, high, labels=LABELS):
    classes = np.asarray(high, int)
    return table.assign(y=classes * 10.0 if kind in REGRESSIONS else np.array(labels)[classes])


def steps(kind, labels=("no", "yes")):
    """One feature from 0 to 10, whose upper half is the second class."""
    x = np.tile(np.arange(11), 8)
    return labelled(kind, pd.DataFrame({"x": x}), x > 5, labels)


def awkward(kind):
    """Bytes, signed bytes, a flag, a constant, four bits, 0.3, and a column with a long tail."""
    rng = np.random.default_rng(0)
    high = np.arange(120) % 2 == 1
    columns = [
        np.where(high, 200, rng.integers(100, size=120)),
        np.where(high, -1, rng.integers(0, 100, size=120)),
        np.zeros(120),
        rng.integers(16, size=120),
        np.where(high, SINGLE, 0.3) + np.where(rng.random(120) < 0.3, 2.0 * high - 1, 0),
        high ^ (rng.random(120) < 0.1),
        np.where(rng.random(120) < 0.05, 60_000, rng.integers(4, size=120) + 3 * high),
        rng.normal(size=120) + 2 * high,
    ]
    return labelled(kind, pd.DataFrame(dict(zip(NAMES, columns, strict=True))), high)


@functools.cache
def on_steps(kind):
    return fitted(kind, steps(kind))


@functools.cache
def on_awkward(kind):
    return fitted(kind, awkward(kind))


def predicted(model, rows, **options):
    return fanin.predict(model, rows, **options).predictions.tolist()


@pytest.mark.long
@pytest.mark.parametrize("kind", FITTED)
def test_the_rtl_agrees_at_thresholds_and_far_outside_under_awkward_names(kind, tmp_path):
    model, rows = on_awkward(kind), awkward(kind)[NAMES].to_numpy(float)
    near = [0.3, SINGLE, *np.nextafter([0.3, 0.3, SINGLE, SINGLE], [0, 1, 0, 1])]
    values = np.array([*near, -1, 0, 15, 16, 17, 200, 1e9, -1e9])
    rows = np.concatenate([values[:, None].repeat(8, axis=1), rows - 1, rows, rows + 1])
    export = fanin.rtl(model, tmp_path / "My Designs/run 1")
    result = fanin.verify(model, rows, vectors=200, rtl=export.verilog.parent, mutants=6)
    assert result.passed, result.failure
    assert result.stimuli["data"] == len(rows)
    assert result.mutation.caught
    assert not warnings(export.verilog.parent)[0]


@pytest.mark.parametrize("kind", FITTED)
def test_names_and_labels_stay_text(kind, tmp_path):
    model = on_awkward(kind)
    export = fanin.rtl(model, tmp_path)
    assert {field["name"] for field in json.loads(export.manifest.read_text())["inputs"]} <= {
        *NAMES
    }
    page = export.data_sheet.read_text()
    assert "<b>x" not in page
    assert "<script" not in page
    if kind in CLASSIFIERS:
        cells = csv.DictReader(fanin.predict(model, awkward(kind)).csv().splitlines())
        assert {row["prediction"] for row in cells} == {LABELS[0], "'=1+1"}


@pytest.mark.parametrize("kind", FITTED)
def test_training_values_arrive_unclipped_and_a_constant_takes_no_bit(kind):
    design, rows = on_awkward(kind).design, awkward(kind)[NAMES].to_numpy(float)
    assert design.encode(rows).saturated == 0
    moved = rows + np.equal(NAMES, "a-b")
    bits = [np.unpackbits(design.encode(X).beats, 1, bitorder="little") for X in (rows, moved)]
    assert np.array_equal(*(each[:, design.used_bits] for each in bits))


@pytest.mark.parametrize("kind", FITTED)
@pytest.mark.parametrize("row", [np.uint8([200, 0] * 4), np.int8([0, -1] * 4)], ids=str)
def test_no_sign_leaks_from_a_small_type(kind, row):
    model, rows = on_awkward(kind), row[None]
    assert np.array_equal(model.design.encode(rows).beats, model.design.encode(rows * 1.0).beats)
    assert predicted(model, rows) == predicted(model, rows * 1.0)


@pytest.mark.parametrize("kind", FITTED)
def test_one_feature_works_and_values_out_of_range_saturate_and_are_counted(kind):
    model = on_steps(kind)
    (field,) = model.design.ports.input.fields
    first, last = field.offset, field.offset + field.scale * (2**field.width - 1)
    result = fanin.predict(model, pd.DataFrame({"x": [first, -1e9, last, 1e9, 0, 10]}))
    low, lower, high, higher, zero, ten = result.predictions.tolist()
    assert (lower, higher, result.saturated) == (low, high, 2)
    if kind in CLASSIFIERS:
        assert (zero, ten) == ("no", "yes")
    else:
        assert zero != ten


@pytest.mark.parametrize("kind", FITTED)
def test_gaps_are_left_out_of_training_and_named_in_prediction(kind):
    table = steps(kind).astype({"x": float})
    table.loc[[3, 40], "x"] = np.nan, np.inf
    with progress.collect_notes() as notes:
        model = fitted(kind, table)
    assert "left out 2 of 88 rows" in notes[0]
    with pytest.raises(InputError, match=r"row 3 \(counting from 0\), column 'x'"):
        fanin.predict(model, table)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("labels", [(3, 7), ("café", "thé")], ids=str)
def test_two_labels_have_two_scores_and_come_back_as_given(kind, labels):
    model = fitted(kind, steps(kind, labels))
    assert len(model.design.with_scores().ports.output.fields) == 3
    assert predicted(model, pd.DataFrame({"x": [0, 10]})) == list(labels)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_class_may_have_one_row(kind):
    model = fitted(kind, pd.concat([steps(kind), pd.DataFrame({"x": [20], "y": ["rare"]})]))
    assert model.design.class_labels == ("no", "rare", "yes")
    assert predicted(model, pd.DataFrame({"x": [0, 8]})) == ["no", "yes"]


@pytest.mark.parametrize("kind", catalogue.ESTIMATORS)
def test_one_class_or_no_rows_gets_a_message(kind):
    with pytest.raises(InputError, match="has no rows of data"):
        fanin.train(steps(kind)[:0], kind=kind)
    if kind not in CLUSTERINGS:
        with pytest.raises(InputError, match=r"one class only|nothing to learn"):
            fanin.train(steps(kind)[:5], kind=kind)


@pytest.mark.parametrize("kind", FITTED)
def test_columns_are_matched_by_name_and_a_strange_label_is_wrong(kind):
    model, table = on_awkward(kind), awkward(kind)
    assert predicted(model, table.iloc[:, ::-1]) == predicted(model, table)
    if kind in CLASSIFIERS:
        rows = labelled_rows(model.design, model.schema, table.assign(y="other").iloc[:, ::-1])
        found = evaluate(model.design, rows, "test")
        assert (found.accuracy, found.unseen) == (0, 120)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["wisard", "solnn"])
def test_scores_that_are_all_zero_go_to_the_first(kind):
    model = on_steps(kind)
    empty = fanin.Model(model.design.untaught(), model.schema, model.family)
    rows = np.arange(11.0)[:, None]
    assert not empty.design.predict(rows)[:, 0].any()
    assert not checked_outputs(empty, rows, None)[:, 0].any()


@pytest.mark.parametrize("kind", ["wisard", "regression", "sllup", "solnn", "hypernet"])
def test_24_bit_tuples_for_an_ice40_are_refused_with_the_numbers(kind):
    sizes = {"tuple_size": 24} | ({} if kind == "hypernet" else {"address_bits": 24})
    with pytest.raises((FitError, InputError), match=r"[\d,]{9,} (bits|sites|entries).* [\d,]{5,}"):
        fanin.train("digits", kind=kind, board="icebreaker", **sizes)
