import numpy as np
import pandas as pd
import pytest

from fanin.data import Column, Schema, load_rows, load_test, load_training, load_unsupervised
from fanin.errors import InputError

SCHEMA = Schema((Column("a"), Column("b"), Column("hue", ("blue", "red"))), label="class")
UNNAMED = Schema((Column("x0"), Column("x1")), named=False)


@pytest.mark.parametrize(
    "text",
    [
        "a,b,hue,class\n1,2,red,x",
        "class,hue,note,b,note,a\nx,red,,2,?,1",
        "A, B ,Hue,CLASS\n1,2,RED,x",
        "1,2,red,x",
    ],
)
def test_columns_are_matched(write, text):
    data = load_test(write(text), SCHEMA)
    assert (data.X.tolist(), data.y.tolist(), data.schema) == ([[1, 2, 0, 1]], ["x"], SCHEMA)
    assert load_rows(write(text), SCHEMA).X.tolist() == [[1, 2, 0, 1]]


@pytest.mark.parametrize("text", ["hue,b,a\nred,2,1", "1,2,red", "a,b,hue,class\n1,2,red,"])
def test_rows_need_no_label(write, text):
    data = load_rows(write(text), SCHEMA)
    assert (data.X.tolist(), data.y) == ([[1, 2, 0, 1]], None)


def test_unseen_category(write):
    data = load_rows(write("a,b,hue\n1,2,green\n3,4,blue"), SCHEMA)
    assert data.X.tolist() == [[1, 2, 0, 0], [3, 4, 1, 0]]
    assert "'hue' has values not seen in training ('green') in 1 row" in data.notes[0]


def test_incomplete_test_rows_are_left_out(write):
    data = load_test(write("a,b,hue,class\n1,,red,x\n3,4,blue,7\n5,6,red,"), SCHEMA)
    assert (data.X.tolist(), data.y.tolist()) == ([[3, 4, 1, 0]], [7])
    assert "left out 2 of 3 rows" in data.notes[0]


def test_labels_take_the_models_spelling(write):
    path = write("a,b,hue,class\n1,2,red,OAK\n3,4,red,Ash")
    assert load_test(path, SCHEMA, labels=["oak", "elm"]).y.tolist() == ["oak", "Ash"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\na,b,hue\n1,2,red\n\n3,,red", "row 6, column 'b' is empty"),
        ("a,b,hue\n1,2,\n,2,red", "row 2, column 'hue' is empty"),
        ("a,b,hue\n1,inf,red", "row 2, column 'b' holds 'inf'"),
        ("a,b,hue\n1,two,red", "row 2, column 'b' holds 'two', which is not a plain number"),
        ("a,c,hue\n1,2,red", "lacks 1 column that the model needs: 'b'. It has 'a', 'c', 'hue'"),
        ("a,b,b,hue\n1,2,3,red", "more than one column named 'b'"),
        ("1,2", "has 2 columns, but the model needs 3 features"),
        ("1,,red\n3,,red", "row 1, column 'x1' is empty"),
        ("1,2,\n3,4,\n", "has 2 columns, but the model needs 3 features"),
    ],
)
def test_rows_that_cannot_be_predicted(write, text, message):
    with pytest.raises(InputError, match=message):
        load_rows(write(text), SCHEMA)


def test_an_empty_column_does_not_let_the_label_in(write):
    with pytest.raises(InputError, match="row 1, column 'x1' is empty"):
        load_rows(write("1,,0\n3,,1"), UNNAMED)


def test_an_empty_line_in_one_column_is_an_empty_cell(write):
    with pytest.raises(InputError, match="row 3, column 'a' is empty"):
        load_rows(write("a\n1\n\n3\n"), Schema((Column("a"),)))


def test_test_data_needs_labels(write):
    with pytest.raises(InputError, match="has no label column 'class'"):
        load_test(write("a,b,hue\n1,2,red"), SCHEMA)


def test_a_model_without_names_goes_by_position(write):
    data = load_test(write(",p,q,kind\n0,1,2,x\n1,3,4,y"), UNNAMED)
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4]], ["x", "y"])


def test_a_first_column_that_counts_up_is_a_feature_if_the_model_needs_it(write):
    path = write("".join(f"{row},9,1\n" for row in range(6)))
    assert load_test(path, UNNAMED).X.tolist() == [[row, 9] for row in range(6)]
    with pytest.raises(InputError, match="could be the first, as it counts the rows, or the label"):
        load_rows(path, UNNAMED)


def test_label_first_without_a_header(write):
    path = write("7,1,2\n3,5,6\n")
    schema = load_training(path, label="x0").schema
    data = load_test(path, schema)
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [5, 6]], [7, 3])
    assert load_rows(path, schema).X.tolist() == [[1, 2], [5, 6]]
    assert load_rows(write("1,2\n"), schema).X.tolist() == [[1, 2]]


def test_arrays_and_frames():
    frame = pd.DataFrame({"hue": ["red"], "b": [2], "a": [1]})
    assert load_rows(frame, SCHEMA).X.tolist() == [[1, 2, 0, 1]]
    assert load_test((frame, ["x"]), SCHEMA).y.tolist() == ["x"]
    assert load_rows(np.array([[1, 2]]), UNNAMED).X.tolist() == [[1, 2]]
    with pytest.raises(InputError, match=r"row 1 \(counting from 0\), column 'x0' holds 'nan'"):
        load_rows(np.array([[1, 2], [np.nan, 4]]), UNNAMED)
    with pytest.raises(InputError, match="has 3 columns, but the model needs 2 features"):
        load_rows(np.ones((2, 3)), UNNAMED)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x1": [1, 2], "x2": [3, 4]}),
        pd.DataFrame({"x": [1, 2], "y": [3, 4]}),
        np.array([[1, np.nan, 3, np.nan], [2, np.nan, 4, np.nan]]),
    ],
)
def test_a_pair_is_read_back_by_its_own_schema(X):
    schema = load_training((X, [0, 1])).schema
    data = load_test((X, [0, 1]), schema)
    assert (data.X.tolist(), data.y.tolist(), schema.label) == ([[1, 3], [2, 4]], [0, 1], None)
    assert load_rows(X, schema).X.tolist() == [[1, 3], [2, 4]]


def test_image_shapes_must_agree():
    schema = load_training((np.ones((2, 2, 3)), [0, 1])).schema
    with pytest.raises(InputError, match="images of 3×2, but the model was trained on 2×3"):
        load_rows(np.ones((1, 3, 2)), schema)


def test_a_last_column_that_was_left_out_is_not_taken_for_the_label():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "serial": [70, 80]})
    schema = load_training((frame, [0, 1]), ignore="serial").schema
    with pytest.raises(InputError, match="has no label column"):
        load_test(frame, schema)
    assert load_test(frame.assign(kind=[1, 0]), schema).y.tolist() == [1, 0]
    log = frame.assign(serial=["2024-01-01", "2024-01-02"])
    assert load_unsupervised(log, load_training(log, unsupervised=True).schema).y is None


def test_an_array_is_read_back_with_its_ignored_last_column():
    X = np.arange(6).reshape(2, 3)
    schema = load_training((X, [0, 1]), ignore="x2").schema
    assert load_rows(X, schema).X.tolist() == [[0, 1], [3, 4]]
