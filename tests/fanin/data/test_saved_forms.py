"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.data import Column, Schema, load_rows, load_test, load_training
from fanin.errors import InputError

CLEAN = """\
length,mass,région,class
5.1,1200.5,Côte,café
4.9,980,None,thé
-6.25,15000,Côte,café
7,2,None,thé
0.3,3,Côte,thé
"""
LINES = CLEAN.splitlines()
X = [[5.1, 1200.5, 1, 0], [4.9, 980, 0, 1], [-6.25, 15000, 1, 0], [7, 2, 0, 1], [0.3, 3, 1, 0]]
Y = ["café", "thé", "café", "thé", "thé"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def indexed(name, numbers):
    return "\n".join(f"{at},{line}" for at, line in zip([name, *numbers], LINES, strict=True))


def dated(form, *, last=False, lines=LINES):
    stamps = ["when", *(f"{pd.Timestamp(2024, 1, day, 9, 5):{form}}" for day in range(1, 6))]
    cells = ((f'"{stamp}"', line) for stamp, line in zip(stamps, lines, strict=True))
    return "\n".join(",".join(pair[::-1] if last else pair) for pair in cells)


DATES = ["%F", "%FT%TZ", "%d/%m/%Y", "%-d.%-m.%y %R", "%T", "%b %-d, %Y", "%d-%b-%y", "%c"]
DATES += ["%A, %-d %B %Y %R", "%Y%m%dT%H%M%S"]
FORMS = {
    **{f"dates as {form}": dated(form) for form in DATES},
    "dates after the label": dated("%F", last=True),
    "dates with gaps": dated("%F").replace("2024-01-02", "").replace("2024-01-04", "NaT"),
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("thé", "the\u0301"),
    "gzip": gzip.compress(CLEAN.encode()),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace("1200", "1.200").replace("15000", "15.000"),
    "decimal commas and a title": "Weights, 2024\n\n" + GERMAN,
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("15000", '"15,000"'),
    "minus sign": CLEAN.replace("-", "−"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Weights\nExported:,2024\n\n" + CLEAN,
    "padded title": "Weights,,,\n,,,\n" + CLEAN,
    "footnote": CLEAN + "\nSource: the lab\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "margins": "\n".join(f",{line},," for line in LINES),
    "one trailing comma": CLEAN.replace("980,None,thé", "980,None,thé,"),
    "mixed case": CLEAN.replace("3,Côte,thé", "3,CÔTE,Thé"),
    "index": indexed("", range(5)),
    "shuffled index": indexed("Unnamed: 0", [7, 2, 9, 0, 4]),
    "id": indexed("Id", range(1, 6)),
    "row names from R": indexed("", range(1, 6))[1:],
    "repeated header": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_result_as_the_clean_file(write, form):
    path = write(FORMS[form])
    data = load_training(path)
    assert data.schema.features == ("length", "mass", "région=Côte", "région=None")
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    test = load_test(path, data.schema)
    assert (test.X.tolist(), test.y.tolist()) == (X, Y)
    assert load_rows(path, data.schema).X.tolist() == X


@pytest.mark.parametrize("text", [CLEAN, GERMAN, indexed("", range(5))])
def test_no_header(write, text):
    path = write(text.partition("\n")[2])
    data = load_training(path)
    assert data.schema.features == ("x0", "x1", "x2=Côte", "x2=None")
    assert (data.X.tolist(), data.y.tolist(), data.schema.named) == (X, Y, False)
    assert data.notes[-1].endswith("has no header, so its columns are called x0 to x3.")
    assert load_test(path, data.schema).X.tolist() == X
    assert load_rows(path, data.schema).X.tolist() == X


@pytest.mark.parametrize("last", [False, True])
def test_dates_are_left_out_with_or_without_a_header(write, last):
    def headless(text):
        return write(text.partition("\n")[2], "bare.csv")

    text = dated("%F %T", last=last)
    unlabelled = dated("%F %T", last=last, lines=[line.rpartition(",")[0] for line in LINES])
    for data in load_training(write(text)), load_training(headless(text)):
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)
        assert "left out the dates or times in" in data.notes[-1 - last]
        assert load_test(headless(text), data.schema).y.tolist() == Y
        assert load_rows(headless(text), data.schema).X.tolist() == X
        assert load_rows(headless(unlabelled), data.schema).X.tolist() == X


def test_dates_in_a_frame_a_workbook_or_parquet_are_left_out(write, tmp_path):
    frame = pd.read_csv(write(CLEAN), keep_default_na=False)
    frame.insert(0, "when", pd.date_range("2024-01-01", periods=5, freq="7h"))
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.assign(when=frame["when"].dt.tz_localize("UTC")).to_parquet(tmp_path / "a.parquet")
    for source in frame, tmp_path / "a.xlsx", tmp_path / "a.parquet":
        assert load_training(source).X.tolist() == X


@pytest.mark.parametrize(
    "words",
    [("10.1.10.1", "10.1.10.2"), ("1.0.10", "1.0.11"), ("12 pack 330", "6 pack 500")],
)
def test_addresses_versions_and_sizes_are_not_dates(write, words):
    data = load_training(write("a,b,class\n1,{},x\n2,{},y\n".format(*words)))
    assert data.schema.columns[-1] == Column("b", words)


@pytest.mark.parametrize("day", ["31.12.2024", "12/31/24", "99-12-31", "2024/1/5", "5 Jan 2024"])
def test_dates_in_any_order_are_left_out(write, day):
    assert load_training(write(f"a,b,class\n1,{day},x\n2,{day},y\n")).schema.features == ("a",)


def test_a_first_row_of_dates_and_words_is_no_header(write):
    rows = (f"2024-01-0{n + 1},10:0{n},{'uv'[n % 2]},{'ab'[n // 3]}\n" for n in range(6))
    data = load_training(write("".join(rows).replace("u,a", "w,a", 1)))
    assert (data.y.tolist(), data.schema.named) == (list("aaabbb"), False)


def test_a_label_that_moves_for_a_column_of_times_is_told(write):
    data = load_training(write("a,b,shift\n1,0,08:00\n2,1,16:00\n"))
    assert "the label is 'b', the last column that holds no dates" in data.notes[-1]


@pytest.mark.parametrize(
    ("header", "row", "ignore"),
    [
        ("", "{n}.5,{n}.25,{odd},10{n}", "x3"),
        ("", "{n},{n}.5,{n}.25,{odd}", "x0"),
        ("ID,a,b,class\n", "{n},{n}.5,{n}.25,{odd}", "id"),
    ],
)
def test_a_table_with_an_ignored_column_is_read_back_by_its_schema(write, header, row, ignore):
    path = write(header + "\n".join(row.format(n=n, odd=n % 2) for n in range(6)))
    data, wanted = load_training(path, ignore=ignore), [[n + 0.5, n + 0.25] for n in range(6)]
    for read in data, load_test(path, data.schema):
        assert (read.X.tolist(), read.y.tolist()) == (wanted, [0, 1] * 3)
    assert load_rows(path, data.schema).X.tolist() == wanted


def test_a_time_that_is_a_plain_number_is_a_feature_with_a_note(write):
    data = load_training(write("Date,reaction time,class\n45362,3,a\n45363,1,b\n45364,4,a\n"))
    (note,) = data.notes
    assert "column 'Date' only ever rises, and was read as a feature" in note


def test_times_are_the_label_if_they_are_named(write):
    path = write("a,b,shift\n1,0,08:00\n2,1,16:00\n")
    assert load_training(path, label="shift").y.tolist() == ["08:00", "16:00"]


def test_an_ignored_column_is_not_read_and_is_never_taken_for_another(write):
    extra = ["Serial,remark", *(f"{7 * n},note {n}" for n in range(5))]
    path = write("\n".join(map(",".join, zip(LINES, extra, strict=True))))
    data = load_training(path, ignore=["serial", "remark"])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    with pytest.raises(InputError, match="could be the label, or one that training left out"):
        load_rows(write("7,5.1,1200.5,Côte\n", "bare.csv"), data.schema)
    with pytest.raises(InputError, match="has no column 'mas' to ignore"):
        load_training(path, ignore="mas")
    with pytest.raises(InputError, match="'class' is the label, so it cannot be ignored"):
        load_training(path, label="class", ignore="class")


@pytest.mark.parametrize(
    ("text", "features", "rows"),
    [
        ("400,410,class\n1,2,a\n3,4,b", ("400", "410"), 2),
        ("2019,2020,grown\n1,2,0\n3,4,1", ("2019", "2020"), 2),
        ("0,1,2,3\n.5,.2,.1,0\n.1,.1,.3,1", ("x0", "x1", "x2"), 2),
        ("cap,edible\nflat,yes\nbell,no\nflat,no", ("cap=bell", "cap=flat"), 3),
        ("flat,yes\nbell,no\nflat,yes", ("x0=bell", "x0=flat"), 3),
        ("1,2,rare\n3,4,a\n5,6,a", ("x0", "x1"), 3),
        ("a,,class\n1,2,x\n3,4,y", ("a", "x1"), 2),
        ("a,b,\n1,2,x\n3,4,y", ("a", "b"), 2),
        ('"a\nb",c,class\n1,2,x\n3,4,y', ("a\nb", "c"), 2),
        ("a,b,class\n1,u;v,x\n3,u;w,y", ("a", "b=u;v", "b=u;w"), 2),
    ],
)
def test_header_is_told_from_data(write, text, features, rows):
    data = load_training(write(text))
    assert (data.schema.features, len(data.X)) == (features, rows)


@pytest.mark.parametrize("label", ["✅", "α", "m²", "Ã", "壶华"])
def test_valid_utf8_is_never_taken_for_windows_1252(write, label):
    assert load_training(write("a,class\n" + "1.5,x\n" * 50 + f"2,{label}\n")).y[-1] == label


def test_one_accent_in_a_long_file(write):
    text = "a,class\n" + "1.5,x\n" * 3000 + "2.5,é\n" + "1.5,x\n" * 9000
    for encoding in ("utf-8", "cp1252"):
        assert set(load_training(write(text.encode(encoding))).y) == {"x", "é"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,class\n", "has no rows of data"),
        ("a b class\n1 2 x\n3 4 y", "has one column only"),
        ("a,a,class\n1,2,x\n3,4,y", "more than one column named 'a'"),
        ("a,class\n1,x\n\n2,5,y\n3,y", "row 4 has 3 cells, but the table has 2 columns"),
        ("a,class\n1,5,x\n4,5,y\n3,5,y", "row 2 has 3 cells, but the table has 2 columns"),
        ('a,class\n1,x\n2,"y\n3,x\n4,y', "row 3 opens a quotation mark that is not closed"),
        ('a,class\n1,x\n2,"y\n3,x"\n4,y', "row 3 opens a quotation mark that is not closed"),
        ("a;class\n1,234;x\n2,345;y", "row 2, column 'a' holds '1,234', where the comma could"),
        ("a;class\n1,5;x\n2.5;y\n3,5;y", "row 3, column 'a' holds '2.5'"),
        ("1,2.x,a\n3,4,b\n5,6,a", "row 1, column 'x1' holds '2.x'"),
        (b"\0\1\2\x81" * 9, "is not text in UTF-8, UTF-16 or Windows-1252"),
    ],
)
def test_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        load_training(write(text))


def test_a_short_row_is_never_read_askew(write):
    path = write("a,b,class\n1,2,0\n3,1\n5,6,1\n")
    data = load_training(path)
    assert data.X.tolist() == [[1, 2], [5, 6]]
    with pytest.raises(InputError, match="row 3 has 2 cells, but the table has 3 columns"):
        load_rows(path, data.schema)


def test_a_first_row_with_gaps_is_not_a_title(write):
    data = load_training(write("1,,,,a\n1,2,3,4,a\n5,6,7,8,b\n"))
    assert "left out 1 of 3 rows" in data.notes[-1]


def test_a_long_row_far_down(write):
    with pytest.raises(InputError, match="row 203 has 3 cells, but the table has 2 columns"):
        load_training(write("Title\na,class\n" + "1,x\n2,y\n" * 100 + "3,5,x\n"))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(st.sampled_from([*',,;\t\n\n\n" .-?', "1", "2.5", "a", "b", "é", "NA"]), max_size=30)
)
def test_any_text_gives_finite_rows_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("".join(pieces).encode())
    schema = Schema((Column("a"), Column("b", ("a", "é"))), label="é")
    for load, arguments in ((load_training, ()), (load_test, (schema,)), (load_rows, (schema,))):
        with suppress(InputError):
            data = load(path, *arguments)
            assert data.X.shape[1] == len(data.schema.features)
            assert np.isfinite(data.X).all()
