import gzip
import struct
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.data import load_rows, load_test, load_training
from fanin.errors import InputError

PIXELS = np.arange(200, 212, dtype=np.uint8).reshape(2, 2, 3)


def idx(array):
    return struct.pack(f">3xB{array.ndim}I", array.ndim, *array.shape).replace(
        b"\0\0\0", b"\0\0\x08", 1
    ) + bytes(array)


def save(frame, path):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".npz":
        np.savez(path, X=frame.iloc[:, :-1].to_numpy(), y=frame.iloc[:, -1].to_numpy())
    else:
        frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name else ",")
    return path


@pytest.mark.parametrize("name", ["d.csv", "d.tsv.gz", "d.xlsx", "d.parquet", "d.npz", "D.CSV"])
def test_every_format_gives_the_same_bits(tmp_path, name):
    X = np.array([[0.3, 1e-300], [0.1234567890123456, -0.0], [1e22, 5]])
    frame = pd.DataFrame(X, columns=["a", "b"], index=[5, 3, 9]).assign(kind=[3.0, 7.0, 3.0])
    data = load_training(save(frame, tmp_path / name))
    assert data.X.tobytes() == (X + 0.0).tobytes()
    assert data.X.flags.c_contiguous
    assert (data.y.tolist(), data.y.dtype, data.notes) == ([3, 7, 3], np.int64, ())


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=9))
def test_text_is_rounded_correctly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "rounding.csv"
    text = "a;b;class\n" + "".join(f"{v!r};0.5;{n % 2}\n" for n, v in enumerate(values))
    for mark in ".,":
        path.write_text(text.replace(".", mark))
        assert load_training(path).X[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("name", "shape", "first", "feature"),
    [
        ("iris", (150, 4), "setosa", "sepal length (cm)"),
        ("wine", (178, 13), "class_0", "alcohol"),
        ("breast_cancer", (569, 30), "malignant", "mean radius"),
        ("digits", (1797, 64), 0, "pixel_0_0"),
    ],
)
def test_samples(name, shape, first, feature):
    data = load_training(name)
    assert (data.X.shape, data.y[0], data.schema.features[0]) == (shape, first, feature)
    assert data.schema.image == ((8, 8) if name == "digits" else None)
    assert np.array_equal(load_test(name, data.schema).X, data.X)


def test_a_file_hides_a_sample_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "iris").write_text("a,class\n1,x\n2,y\n")
    (tmp_path / "wine").mkdir()
    assert (len(load_training("iris").X), len(load_training("wine").X)) == (2, 178)


def test_idx(write):
    path = write(gzip.compress(idx(PIXELS)), "train-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=r"labels were not found\. Put train-labels-idx1-ubyte or"):
        load_training(path)
    labels = write(idx(np.uint8([3, 7])), "train-labels-idx1-ubyte")
    data = load_training(path)
    assert (data.X.dtype, data.X.tolist()) == (np.uint8, PIXELS.reshape(2, 6).tolist())
    assert (data.y.tolist(), data.y.dtype, data.schema.image) == ([3, 7], np.int64, (2, 3))
    with pytest.raises(InputError, match="holds only labels"):
        load_training(labels)
    write(idx(np.uint8([3, 7, 7])), labels.name)
    with pytest.raises(InputError, match=r"has shape \(3,\), but train-images.* has 2 rows"):
        load_training(path)
    assert load_rows(path, data.schema).X.dtype == np.uint8


def test_npz(tmp_path):
    path = tmp_path / "d.npz"
    np.savez_compressed(path, X=PIXELS, y=["é", "b"])
    data = load_training(path)
    assert (data.X.dtype, data.y.tolist(), data.schema.image) == (np.uint8, ["é", "b"], (2, 3))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": PIXELS}, "has no array named X, only 'data'"),
        ({"X": PIXELS}, "has features but no labels"),
        ({"X": PIXELS, "y": np.array(["a", "b"], dtype=object)}, "y holds pickled Python objects"),
        ({"X": PIXELS, "y": [1, 2, 3]}, r"y has shape \(3,\), but X has 2 rows"),
        ({"X": [1, 2], "y": [1, 2]}, r"X has shape \(2,\)"),
        ({"X": np.ones((0, 2)), "y": []}, "has no rows"),
        ({"X": np.ones((2, 2), complex), "y": [0, 1]}, "holds values of type complex128"),
    ],
)
def test_wrong_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(InputError, match=f"d.npz: {message}"):
        load_training(tmp_path / "d.npz")


def test_workbook_with_a_cover_sheet_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Data")
    for row in (["Weights"], [], [None, "a", "class"], [None, 1.5, "007"], [None, None, "x"]):
        sheet.append(row)
    sheet.append([None, "2", "x"])
    book.save(tmp_path / "d.xlsx")
    data = load_training(tmp_path / "d.xlsx")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2]], ["007", "x"])
    assert "The largest, 'Data', was read" in " ".join(data.notes)
    with pytest.raises(InputError, match="row 5, column 'a' is empty"):
        load_rows(tmp_path / "d.xlsx", data.schema)


@pytest.mark.parametrize(
    ("name", "form"),
    [("d.csv.gz", "gzip"), ("d.xlsx", "an Excel"), ("d.parquet", "Parquet"), ("d.npz", "an npz")],
)
def test_truncated_files(tmp_path, name, form):
    path = save(pd.DataFrame({"a": [1, 2], "class": [0, 1]}), tmp_path / name)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match=f"{name}: cannot be read as {form}"):
        load_training(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.json", "{}", "its name does not tell its format"),
        ("a-idx3-ubyte", idx(PIXELS)[:-1], "promises 12 bytes of data, and it has 11"),
        ("a-idx3-ubyte", idx(PIXELS)[:9], "its header is cut short"),
        ("a-idx3-ubyte", "<html>", "does not start with an IDX header"),
        ("a-idx3-ubyte", struct.pack(">4I", 0x803, 2**31, 28, 28), "the limit is 5,000,000"),
        ("a-idx3-ubyte", struct.pack(">4I", 0x803, 10**6, 28, 28), "784,000,000 cells"),
        ("d.csv", "1," * 70_000 + "x\n", "has 70,001 features, and the limit is 65,536"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load_training(write(content, name))


def test_things_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match=r"no such file.*digits, wine, iris, breast_cancer"):
        load_training(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        load_training(tmp_path)
    with pytest.raises(InputError, match="not NoneType"):
        load_training(None)


def test_arrays_need_no_heavy_imports():
    script = (
        "import sys, fanin.data; fanin.data.load_training(([[1], [2]], [0, 1]));"
        "print({'pandas', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
