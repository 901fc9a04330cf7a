from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanin import MatrixMemory
from fanin.errors import FitError, InputError
from fanin.golden.cmm.codes import comparable, sparse_code
from fanin.golden.cmm.index import Index
from fanin.golden.cmm.matrix import Matrix, l_max


@parametrize_with_checks([MatrixMemory(rows=64, columns=32)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_storage_and_recall_on_hand_worked_values():
    codes = np.array([[1, 1, 0, 0], [0, 1, 1, 0]], bool)
    empty = Matrix.empty(3, 4, lines=2, winners=2)
    matrix = empty.stored(np.array([[0, 1], [1, 2]]), codes)
    assert matrix.weights.tolist() == [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0]]
    assert (matrix.load, empty.load) == (7 / 12, 0)
    cues = np.array([[0, 1], [2, 1], [1, -1], [0, 2], [2, 2], [-1, -3]])
    sums = [[2, 2, 1, 0], [1, 2, 2, 0], [1, 1, 1, 0], [1, 2, 1, 0], [0, 2, 2, 0], [0, 0, 0, 0]]
    assert matrix.sums(cues).tolist() == sums
    levels, recalled = matrix.recall(cues)
    assert levels.tolist() == [2, 2, 1, 1, 2, 0]
    assert recalled[:3].tolist() == [*codes.tolist(), [1, 1, 1, 0]]


def test_l_max_keeps_ties_and_no_zero():
    levels, codes = l_max(np.array([[3.0, 7, 7, 1, 7], [0, 0, 4, 0, 0]]), 2)
    assert levels.tolist() == [7, 0]
    assert codes.tolist() == [[0, 1, 1, 0, 1], [0, 0, 1, 0, 0]]


def test_codes_have_their_weight_and_use_every_bit_alike():
    codes = np.array([sparse_code(str(n), 16, 5) for n in range(4000)])
    assert (np.diff(codes) > 0).all()
    assert np.bincount(codes.ravel()) / 4000 == pytest.approx([5 / 16] * 16, abs=0.03)


@pytest.mark.parametrize(
    "same",
    [
        ("5.1", "5.10", "+51e-1"),
        ("100", "1E2", "100."),
        ("0", "-0.0"),
        ("Größe  x", " GRÖSSE X"),
        ("2021-08-01", "2021-08-01 00:00", "2021-08-01T00:00:00.000000"),
        ("2021-08-01T10:20:30.5Z", "2021-08-01 10:20:30.500+00:00"),
    ],
)
def test_spellings_of_one_value_match(same):
    assert len(set(map(comparable, same))) == 1


def test_different_values_do_not():
    values = ["7", "007", "70", "-7", "1" * 40, "1" * 39 + "2", "a", "a."]
    values += [
        f"2021-08-01 {time}" for time in ("", "00:00Z", "00:00:10", "00:00:01", "00:00:00.1")
    ]
    assert len(set(map(comparable, values))) == len(values)


@pytest.mark.parametrize(
    ("rows", "columns", "winners"), [(8, 8, 1), (16, 8, 8), (64, 32, 4), (512, 256, 7)]
)
def test_a_query_finds_what_a_scan_finds_at_any_load(rows, columns, winners):
    rng = np.random.default_rng(rows)
    X = rng.integers([3, 20, 200], size=(150, 3)).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    memory = MatrixMemory(rows=rows, columns=columns, winners=winners).fit(X[:90])
    memory.partial_fit(X[90:])
    queries = np.vstack([X, rng.integers([3, 20, 200], size=(50, 3))])
    queries[rng.random(queries.shape) < 0.4] = np.nan
    queries = queries[~np.isnan(queries).all(axis=1)]
    wanted = [np.flatnonzero(((each == X) | np.isnan(each)).all(axis=1)) for each in queries]
    assert [each.tolist() for each in memory.query(queries)] == [each.tolist() for each in wanted]
    assert {0, 1, 2} < set(map(len, wanted))


def test_a_lone_match_takes_one_bucket_and_an_absent_value_none():
    index = Index(Matrix.empty(512, 256, 9), ("key",)).stored([(f"k{n}",) for n in range(200)])
    queries = [("k17",), ("absent",)]
    recalled = index.matrix.recall(index.cues(queries))
    found, absent = map(index.search, queries, *recalled, strict=True)
    assert (found.numbers.tolist(), found.buckets, found.candidates) == ([17], 1, 1)
    assert found.searched < 8
    assert (absent.numbers.tolist(), absent.searched) == ([], 0)
    assert index.whole
    assert not replace(index, matrix=index.matrix.cleared()).whole


def test_a_frame_keeps_long_integers_and_nearest_forgives_a_wrong_value():
    table = pd.DataFrame({"id": [2**60, 2**60 + 1], "x": [0.5, 1.5], "y": np.float32([5.1, 2])})
    memory = MatrixMemory().fit(table)
    asked = pd.DataFrame({"id": [2**60 + 1, 2**60], "x": [None, 9], "y": [None, 5.1]})
    assert [each.tolist() for each in memory.query(asked)] == [[1], []]
    assert [each.tolist() for each in memory.query(asked, nearest=True)] == [[1], [0]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rows": 2**24, "columns": 2**24}, FitError, "16,777,216 takes 268,435,456 MiB"),
        ({"rows": 2.5}, InputError, "rows are a whole number, at least 1, not 2.5"),
        ({"winners": 65}, InputError, "65 winners among 64 columns"),
        ({"rows": 4, "lines": 5}, InputError, "5 lines, since there are 4 rows"),
        ({"lines": 2}, InputError, "3 attributes for 2 lines"),
    ],
)
def test_a_wrong_size_is_refused_with_the_numbers(options, error, message):
    with pytest.raises(error, match=message):
        MatrixMemory(**options).fit([[1, 2, 3]])
