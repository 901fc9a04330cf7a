"""A matrix memory, from a table to its matches."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fanin
from fanin import modelfile
from fanin.cli import app
from fanin.errors import FitError, InputError, LinkError
from fanin.flow import records as flow
from fanin.flow.export import core_verilog
from fanin.sim import plan

SAVED = Path(__file__).parent / "saved"
PARTS = SAVED / "cmm-1.csv"
SMALL = {"rows": 32, "columns": 64, "lines": 8, "winners": 3}
QUERIES = [{"material": "Brass", "size": 4.0}, {"price": 0.1}, {"part": "rivet"}, {"size": 6}]
FOUND = [(0, 1), (0, 2), (1, 0), (3, 3), (3, 4)]


def pairs(matches):
    return list(zip(matches.queries, matches.numbers, strict=True))


@pytest.fixture(scope="module")
def empty():
    return fanin.new("cmm", **SMALL)


@pytest.fixture(scope="module")
def parts(empty):
    return fanin.store(empty, PARTS)


def test_a_saved_file_answers_as_it_did_and_codes_have_not_changed(parts):
    saved = fanin.load(SAVED / "cmm-1.fanin")
    assert pairs(fanin.query(saved, QUERIES)) == FOUND
    assert np.array_equal(saved.design.initial_state(), parts.design.initial_state())


def test_every_way_of_storing_gives_one_matrix(empty, parts):
    table = pd.read_csv(PARTS)
    halves = fanin.store(fanin.store(empty, table[:2]), table[2:].iloc[:, ::-1])
    again = fanin.store(fanin.store(empty, {"other": 1}), table, clear=True)
    indexes = [m.design.index for m in (halves, again, fanin.new("cmm", records=table, **SMALL))]
    for index in *indexes, fanin.MatrixMemory(**SMALL).fit(table).index_:
        assert np.array_equal(index.matrix.weights, parts.design.index.matrix.weights)


@pytest.mark.parametrize(("form", "long"), [("frame", 2**60), ("parquet", 2**50)])
def test_a_value_of_any_type_finds_its_own_record(form, long, tmp_path):
    table = pd.DataFrame(
        {
            "single": np.array([0.123, 0.7, np.nan], np.float32),
            "day": pd.to_datetime(["2021-08-01", "2021-08-02", None]),
            "time": pd.to_datetime(["2021-08-01 00:00", "2021-08-01 10:30", None]),
            "long": pd.array([long + 1, long, None], "Int64"),
            "name": ["Nan", "?", None],
        }
    )
    table.to_parquet(tmp_path / "table.parquet")
    model = fanin.new("cmm", records=table if form == "frame" else tmp_path / "table.parquet")
    for name in table:
        assert pairs(fanin.query(model, [{name: table[name][n]} for n in (0, 1)])) == [
            (0, 0),
            (1, 1),
        ]
    assert fanin.query(model, {"day": "2021-08-02"}).numbers == (1,)
    assert model.design.index.records[2] == ("",) * 5
    estimated = fanin.MatrixMemory().fit(table).index_.matrix
    assert np.array_equal(estimated.weights, model.design.index.matrix.weights)


def test_a_word_that_training_takes_for_a_gap_is_a_value(tmp_path):
    (tmp_path / "people.csv").write_text("name,town\nNan,Ely\nAda,Ely\n,Ely\nN/A,Rye\n")
    model = fanin.new("cmm", records=tmp_path / "people.csv")
    assert [name for name, _ in model.design.index.records] == ["Nan", "Ada", "", "N/A"]
    assert fanin.query(model, {"name": "nan", "town": "Ely"}).numbers == (0,)


def test_the_rtl_stores_and_recalls(empty, parts):
    assert modelfile.dumps(fanin.store(empty, PARTS, on="rtl")) == modelfile.dumps(parts)
    assert pairs(fanin.query(parts, QUERIES, on="rtl")) == FOUND


def test_a_board_stores_and_recalls(empty, parts):
    with fanin.emulate(empty, board="icebreaker") as board:
        there = {"on": "board", "port": board.port}
        stored = fanin.store(empty, PARTS, **there)
        assert modelfile.dumps(stored) == modelfile.dumps(parts)
        assert pairs(fanin.query(stored, QUERIES, **there)) == FOUND
        other = fanin.store(stored, {"name": "Ada"}, clear=True, **there)
        assert fanin.query(other, {"name": "ada"}, **there).records == (("Ada",),)
        with pytest.raises(LinkError, match="other tables"):
            fanin.query(parts, QUERIES, **there)
        with (
            fanin.connect(parts, board.port, tables="keep") as kept,
            pytest.raises(InputError, match="lacks some of the model's records"),
        ):
            fanin.query(kept.model, QUERIES, on="board", port=kept)
        assert pairs(fanin.query(parts, QUERIES, load=True, **there)) == FOUND


def test_verify_passes_and_each_model_would_notice_another_l(parts):
    result = fanin.verify(parts, vectors=500)
    assert result.passed, str(result.failure)
    assert (result.probes, result.stimuli["back to back"] > 0) == (("sums",), True)
    design, index = parts.design, parts.design.index
    other = replace(design, index=replace(index, matrix=replace(index.matrix, winners=4)))
    bench = plan.design_bench(other, core_verilog(design))
    failed = bench.run(lambda: plan.everything(other, None, vectors=500, seed=0))
    assert min(failed.mismatches, failed.golden_mismatches) > 0


def test_the_command_line(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    model, asked = tmp_path / "my parts.fanin", tmp_path / "asked.csv"
    assert run("new", "cmm", "-o", model).exit_code == 0
    assert "6 records" in run("store", model, PARTS, "-o", model).stdout
    found = run("query", model, "part=washer").stdout
    assert found == "query,record,part,material,size,price\n0,4,washer,nylon,6,\n"
    asked.write_text("size,material\n4,brass\n,nylon\n")
    assert json.loads(run("query", model, "--data", asked, "--json").stdout)["numbers"] == [1, 2, 4]
    for wrong in [], ["brass"], ["size=4", "size=6"], ["size=4", "--data", asked]:
        result = run("query", model, *wrong)
        assert (result.exit_code, "A query" in result.stderr) == (2, True)


def test_text_stays_text(empty):
    model = fanin.store(empty, {"<b>x</b>": "=1+1", "query": 'a,"b"'})
    found = fanin.query(model, {"<b>x</b>": "=1+1"})
    assert found.csv() == 'query,record,<b>x</b>,query\n0,0,\'=1+1,"a,""b"""\n'
    assert found.frame().loc[(0, 0), "<b>x</b>"] == "=1+1"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rows": 2**40}, FitError, "67,108,864 MiB, and 40 MiB.*fewer --rows"),
        ({"rows": 512, "columns": 512, "family": "ice40"}, FitError, "97 block RAMs.* in 32"),
        ({"rows": 500}, InputError, "power of two, not 500"),
        ({"columns": 40}, InputError, "multiple of 32 up to 4,096, not 40"),
        ({"lines": 97}, InputError, "from 2 to 96 --lines, not 97"),
        ({"records": np.zeros((2, 97))}, InputError, "97 attributes, and a matrix takes 96"),
        ({"winners": 0}, InputError, "at least 1, not 0"),
        ({"lines": 3, "records": PARTS}, InputError, "4 attributes for 3 lines"),
    ],
)
def test_a_wrong_size_is_refused_with_the_numbers(options, error, message):
    with pytest.raises(error, match=message):
        fanin.new("cmm", **options)


def test_what_cannot_be_done_is_refused(empty, parts, tmp_path, monkeypatch):
    with pytest.raises(FitError, match=r"97 block RAMs.*should fit --board ulx3s"):
        fanin.build(fanin.new("cmm", columns=512), tmp_path, board="icebreaker")
    for model, asked, message in [
        (empty, {"size": 4}, "holds no records"),
        (parts, {"colour": "red"}, "'colour' is not among the attributes"),
        (parts, [{"size": 4}, {"size": None}], "Query 1 .* no attribute a value"),
        (parts, {}, "No attribute was given"),
        (parts, {"size": [4, 6]}, "one value"),
        (fanin.new("comparator", bits=4), {"a": 1}, "'comparator' holds no records"),
    ]:
        with pytest.raises(InputError, match=message):
            fanin.query(model, asked)
    with pytest.raises(InputError, match="Use `fanin store`"):
        fanin.learn(parts, PARTS)
    monkeypatch.setattr(flow, "_MOST_TEXT", 300)
    with pytest.raises(FitError, match=r"12 records come to \d+ bytes"):
        fanin.store(parts, PARTS)


def test_years_may_name_attributes(tmp_path):
    (tmp_path / "sales.csv").write_text("name,2020,2021\nbolt,4,7\nnut,5,9\n")
    found = fanin.query(fanin.new("cmm", records=tmp_path / "sales.csv"), {"2021": 9})
    assert (found.records, found.stored) == ((("nut", "5", "9"),), 2)


@pytest.mark.parametrize("dtype", ["Int64", object])
def test_a_long_number_beside_a_gap_in_parquet_is_kept_whole(tmp_path, dtype):
    path, serial = tmp_path / "parts.parquet", 2**60 + 1
    pd.DataFrame({"serial": pd.array([serial, None], dtype), "part": ["a", "b"]}).to_parquet(path)
    assert fanin.query(fanin.new("cmm", records=path), {"serial": serial}).numbers == (0,)
