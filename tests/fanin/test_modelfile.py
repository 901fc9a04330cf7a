import errno
import gzip
import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fanin
from fanin import catalogue, modelfile
from fanin.errors import FaninError, InputError
from tests.support import edits

SAVED = Path(__file__).parent / "saved"


def edited(model, edit, *, sign=True):
    header, body = map(json.loads, gzip.decompress(modelfile.dumps(model)).splitlines())
    edit(header, body)
    text = json.dumps(body)
    if sign:
        header["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    return gzip.compress(f"{json.dumps(header)}\n{text}\n".encode())


def test_a_model_comes_back_whole(iris, tmp_path):
    fanin.save(iris, tmp_path / "again.fanin")
    again = fanin.load(tmp_path / "again.fanin")
    assert (again.schema, again.training) == (iris.schema, iris.training)
    assert again.evaluation == iris.evaluation
    assert modelfile.dumps(again) == modelfile.dumps(iris)


def test_a_file_of_version_1_opens_and_predicts_as_it_did():
    model = fanin.load(SAVED / "lut-1.fanin")
    predicted = fanin.predict(model, SAVED / "lut-1.csv").predictions.tolist()
    rows = (SAVED / "lut-1.csv").read_text().splitlines()[1:]
    assert predicted == [row.rpartition(",")[2] for row in rows]
    assert (model.family, model.training.budget, model.evaluation.rows) == ("ice40", 120, 60)


@pytest.mark.parametrize("kind", ["lut-bits", "boxes", "comparator", "function", "gate"])
def test_a_saved_file_of_each_other_kind_predicts_as_it_did(kind):
    model, rows = fanin.load(SAVED / f"{kind}-1.fanin"), SAVED / f"{kind}-1.csv"
    wanted = [row.rpartition(",")[2] for row in rows.read_text().splitlines()[1:]]
    assert fanin.predict(model, rows).predictions.astype(str).tolist() == wanted
    assert len(set(wanted)) > 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda head, body: head.update(version=2), "format version 2.*upgrade fanin"),
        (lambda head, body: head.update(kind="os.system"), "no kind 'os.system'"),
        (lambda head, body: body.update(family="gal"), "no family 'gal'"),
        (lambda head, body: body.update(extra=1), "at extra"),
        (lambda head, body: body["design"].pop("labels"), r"at design\.labels, Field required"),
        (lambda head, body: body["design"]["labels"].pop(), "3 classes cannot have 2 labels"),
        (lambda head, body: body["design"]["quantisers"][0].update(width=10**9), "1 to 53 bits"),
        (lambda head, body: body["design"]["network"]["tables"][0].append(10**12), "reshape"),
        (lambda head, body: body["schema"]["columns"].pop(), "not the features of the design"),
        (lambda head, body: body["evaluation"]["confusion"].pop(), "not 3 × 3"),
    ],
)
def test_an_invalid_file_is_refused_with_the_cause(iris, tmp_path, edit, message):
    (tmp_path / "bad.fanin").write_bytes(edited(iris, edit))
    with pytest.raises(InputError, match=message):
        fanin.load(tmp_path / "bad.fanin")


def body_of(data):
    return json.loads(gzip.decompress(data).splitlines()[1])


def holds(new, old):
    """Whether ``new`` has all of ``old``. A later version may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


@pytest.mark.parametrize("kind", catalogue.KINDS)
def test_every_kind_has_a_saved_file_that_opens_whole(kind):
    path = SAVED / f"{kind}-1.fanin"
    model = fanin.load(path)
    assert model.design.kind == kind
    assert holds(body_of(modelfile.dumps(model)), body_of(path.read_bytes()))
    assert len(repr(model)) < 300


@pytest.mark.parametrize("kind", catalogue.KINDS)
@settings(max_examples=40)
@given(st.data())
def test_a_signed_edit_is_refused_or_makes_a_model_that_works(tmp_path_factory, kind, data):
    model, path = fanin.load(SAVED / f"{kind}-1.fanin"), tmp_path_factory.getbasetemp() / "e.fanin"
    edit = data.draw(edits(body_of(modelfile.dumps(model))["design"]))
    path.write_bytes(edited(model, lambda head, body: edit(body["design"])))
    with suppress(FaninError), np.errstate(all="ignore"):
        design = fanin.load(path).design
        assert design.ports.input.fields
        if not design.frame:
            rows = design.random_values(np.random.default_rng(0), 3)
            assert len(design.predict(rows)) == len(design.encode(rows).beats) == 3


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda body: body["schema"].update(columns=[0] * 10**5), r"at schema\.columns\.0, "),
        (lambda body: body["schema"].update(columns=[0] * 3_000_000), "more than 3,000,000 values"),
        (lambda body: body.update(dict.fromkeys(map(str, range(2000)))), "2,000 fields"),
        (lambda body: body.update(family=" " * 2**26), "unpacks to more than 64 MiB"),
        (lambda body: body["design"]["network"].update(tables=[[0, 2**40, 16], ""]), "reshape"),
    ],
)
def test_a_small_file_that_would_take_much_memory_is_refused(iris, tmp_path, edit, message):
    (tmp_path / "bad.fanin").write_bytes(edited(iris, lambda head, body: edit(body)))
    with pytest.raises(InputError, match=message):
        fanin.load(tmp_path / "bad.fanin")


def test_a_model_that_could_not_be_opened_is_not_saved(iris, tmp_path):
    (tmp_path / "m.fanin").write_text("earlier")
    with pytest.raises(InputError, match="too large for a file: it unpacks to more than 64 MiB"):
        fanin.save(
            replace(iris, schema=replace(iris.schema, label="x" * 2**26)), tmp_path / "m.fanin"
        )
    assert (tmp_path / "m.fanin").read_text() == "earlier"


def test_an_edit_is_noticed(iris, tmp_path):
    swapped = edited(iris, lambda head, body: body["design"]["labels"].reverse(), sign=False)
    (tmp_path / "bad.fanin").write_bytes(swapped)
    with pytest.raises(InputError, match="checksum does not match"):
        fanin.load(tmp_path / "bad.fanin")


@given(st.floats(0, 0.999), st.booleans())
def test_damage_anywhere_is_refused_or_harmless(iris_file, where, cut):
    whole = iris_file.read_bytes()
    at = int(where * len(whole))
    path = iris_file.with_name("damaged.fanin")
    path.write_bytes(whole[:at] + (b"" if cut else bytes([whole[at] ^ 4]) + whole[at + 1 :]))
    try:
        outcome = modelfile.dumps(fanin.load(path))
    except InputError as error:
        outcome = str(error)
    assert outcome == whole or "is not a model that can be opened" in outcome


@pytest.mark.parametrize(
    ("cause", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_file(iris, tmp_path, monkeypatch, cause, raised):
    def fail(_):
        raise cause

    path = tmp_path / "model.fanin"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        fanin.save(iris, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"earlier"


def test_a_fitted_estimator_becomes_a_model(tmp_path):
    X, y = np.arange(40.0).reshape(20, 2), np.repeat([3, 7], 10)
    fitted = fanin.LutClassifier(tuple_size=6, effort="low").fit(X, y)
    fanin.save(fanin.Model.from_estimator(fitted), tmp_path / "m.fanin")
    assert fanin.load(tmp_path / "m.fanin").family == "xc7"
    assert fanin.predict(tmp_path / "m.fanin", X).predictions.tolist() == y.tolist()


def test_a_saved_pcnn_pulses_as_it_did():
    image, wanted = np.loadtxt(SAVED / "pcnn-1.csv", int, delimiter=",").T
    found = fanin.predict(SAVED / "pcnn-1.fanin", image.reshape(3, 5)).predictions
    assert found.tolist() == wanted.tolist()
