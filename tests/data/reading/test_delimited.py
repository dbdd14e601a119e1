import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knncore.data import read_table
from knncore.errors import KNNError

CLEAN = {"size": [1.5, 2.25, 3.0], "count": [10, 20, 35], "kind": ["a", "b", "a"]}
ROWS = "1.5,10,a\n2.25,20,b\n3,35,a\n"
NAMES = "size,count,kind\n"


def read(text, **options):
    return read_table(text.encode(), **options)


def cells(text, **options):
    frame = read(text, **options).frame
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def notes(text, **options):
    return " ".join(read(text, **options).notes)


SPELLINGS = {
    "crlf": (NAMES + ROWS).replace("\n", "\r\n"),
    "cr": (NAMES + ROWS).replace("\n", "\r"),
    "doubled cr": (NAMES + ROWS).replace("\n", "\r\r\n"),
    "mark and no last line end": "\ufeff" + NAMES + ROWS.rstrip(),
    "sep line": "sep=;\n" + (NAMES + ROWS).replace(",", ";"),
    "decimal commas": (NAMES + ROWS).replace(",", ";").replace(".", ","),
    "padding": (NAMES + ROWS).replace(",", " ,  "),
    "padded quotes": 'size, count, "kind"\n1.5, 10, "a"\n2.25, 20, "b"\n3, 35, "a"\n',
    "aligned": "size  count kind\n 1.5     10    a\n2.25\t20    b\n   3     35    a\n",
    "title": "Sales report\n\n" + NAMES + ROWS,
    "title with a comma": "Sales, north\n" + NAMES + ROWS,
    "title from a sheet": "Sales,,\n,,\nYear:,2024,\n" + NAMES + ROWS,
    "comments": "# made by x, y, z\n# today\n" + NAMES + ROWS + "# the end\n",
    "comment between rows": NAMES + ROWS.replace("\n", "\n# later\n", 1),
    "header in a comment": "# " + NAMES + ROWS,
    "spaced header in a comment": "# " + (NAMES + ROWS).replace(",", " "),
    "group names": "Measures,,Label\n" + NAMES + ROWS,
    "units": NAMES + "cm,pieces,\n" + ROWS,
    "dashes for units": NAMES + "-,-,\n" + ROWS,
    "total": NAMES + ROWS + "Total,65,\n",
    "footnote": NAMES + ROWS + "\nSource: the 2024 survey\n",
    "empty rows and columns": ",,,\n" + (NAMES + "\n \n" + ROWS).replace("\n", ",\n") + ",,,\n",
    "rows end in a separator": NAMES + ROWS.replace("\n", ",\n"),
    "header ends in a separator": NAMES.replace("\n", ",\n") + ROWS,
    "footnote with commas": NAMES + ROWS + "Source: a, b, c, d\n",
    "details as wide as the table": "Exported,today,by me\nRows,3,\n\n" + NAMES + ROWS,
    "a sheet's empty rows": NAMES + ROWS + ",,\n" * 2_100_000,
    "header again": NAMES + ROWS.replace("\n", "\n" + NAMES, 1),
    "fence": "```csv\n" + NAMES + ROWS + "```\n",
    "markdown": "|size|count|kind|\n|---|---|---|\n|1.5|10|a|\n|2.25|20|b|\n|3|35|a|\n",
    "psql": " size | count | kind\n------+-------+-----\n 1.5 | 10 | a\n 2.25 | 20 | b\n"
    " 3 | 35 | a\n(3 rows)\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_messy_file_reads_as_the_clean_one(spelling):
    assert cells(SPELLINGS[spelling]) == CLEAN


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_verbatim_has_the_same_rows_and_columns(spelling):
    frame = read(SPELLINGS[spelling], verbatim=True).frame
    assert list(frame) == list(CLEAN)
    assert frame["count"].str.strip().tolist() == ["10", "20", "35"]


def test_verbatim_cells_are_as_written():
    written = {"code": ["007", "NA"], "price": ["$1,200", ""], "kind": [" Red", "red"]}
    assert cells(pd.DataFrame(written).to_csv(index=False), verbatim=True) == written


@pytest.mark.parametrize(
    ("spelling", "said"),
    [
        ("title", "line 1 above the table: 'Sales report'"),
        ("units", "line 2 of units"),
        ("total", "line 5 of totals"),
        ("footnote", "line 6 of totals or remarks"),
        ("header again", "header again on line 3"),
        ("comment between rows", "line 3"),
        ("decimal commas", "decimal mark is a comma"),
    ],
)
def test_whatever_is_skipped_is_noted(spelling, said):
    assert said in notes(SPELLINGS[spelling])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (ROWS, ["column 1", "column 2", "column 3"], 3),
        ("?,10,a\n" + ROWS, ["column 1", "column 2", "column 3"], 4),
        ("1,,\n" + ROWS, ["column 1", "column 2", "column 3"], 4),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column 1", "column 2", "column 3"], 3),
        ("1,5;2,5\n3,5;4,25\n", ["column 1", "column 2"], 2),
        ("p,x\ne,x\np,y\ne,y\n", ["column 1", "column 2"], 4),
        ("ham\tSee you, then\nspam\tWin now\nham\tOk\n", ["column 1", "column 2"], 3),
        ("colour,shape\nred,x\nblue,x\n", ["colour", "shape"], 2),
        ("country,2019,2020\nPeru,1.5,2\nMali,3,4\n", ["country", "2019", "2020"], 2),
        ("land,2019,2020\nPeru,,\nMali,3,4\nChad,1,7\n", ["land", "2019", "2020"], 3),
        (",X1,Y\nID,limit,paid\n1,20,1\n2,12,0\n3,9,0\n", ["ID", "limit", "paid"], 3),
        ("0,1,2\n0.5,1.5,0.1\n3.5,1,2\n", ["0", "1", "2"], 2),
        ("id,400,410,430\n1,.5,.2,.1\n2,.3,.6,.1\n", ["id", "400", "410", "430"], 2),
        ("site,2020-01-01,2020-01-02\na,1,2\nb,3,4\n", ["site", "2020-01-01", "2020-01-02"], 2),
        ('"x" "y"\n"1" 5 7\n"2" 6 9\n', ["column 1", "x", "y"], 2),
        (",colour,shape\n0,red,x\n1,blue,x\n", ["column 1", "colour", "shape"], 2),
        ("#,name,hp\n1,a,45\n2,b,60\n", ["#", "name", "hp"], 2),
        ("x,x,,x (2)\n1,2,3,4\n5,3,2,1\n", ["x", "x (3)", "column 3", "x (2)"], 2),
        ("x,y\n1,\n", ["x", "y"], 1),
        ("city\nNew York\nLos Angeles\nSan Jose\n", ["city"], 3),
        ("x\n1,5\n2,25\n3\n", ["x"], 3),
        ("review\nGood, and cheap\nBad\nSlow, loud, and ugly\nFine\n", ["review"], 4),
    ],
)
def test_the_header_is_told_from_data(text, names, rows):
    frame = read(text).frame
    assert (list(frame), len(frame)) == (names, rows)


def test_each_guess_can_be_overridden():
    assert len(read(NAMES + ROWS, header=False).frame) == 4
    assert list(read(ROWS, header=True).frame) == ["1.5", "10", "a"]
    assert cells("a:b\n1:2\n", separator=":") == {"a": [1], "b": [2]}
    assert cells("a;b\n1.234;x\n", decimal=",")["a"] == [1234]
    assert list(read_table("имя,x\nа,1\n".encode("cp1251"), encoding="cp1251").frame) == [
        "имя",
        "x",
    ]


@pytest.mark.parametrize(
    "options", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "nope"}, {"header": "yes"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(KNNError, match=next(iter(options.values()))):
        read(NAMES + ROWS, **options)


def test_a_long_row_is_refused_with_its_line():
    with pytest.raises(KNNError, match="Line 503 has 4 cells"):
        read(NAMES + ROWS * 167 + "1,2,3,a\n" + ROWS)


def test_a_short_row_is_kept_and_noted_with_its_line():
    text = NAMES + '1,2,"a\nb"\n4,5\n' + ROWS
    assert cells(text)["count"] == [2, 5, 10, 20, 35]
    assert "Too few cells on line 4" in notes(text)


@pytest.mark.parametrize("label", ["b", 'a 5" disk'])
def test_odd_lines_keep_their_place_whichever_parser_reads_them(label):
    text = f"{NAMES}1,2,{label}\n\n3,4\n# note\n \n5,6,a,\n{ROWS}7\n"
    assert cells(text)["size"] == [1, 3, 5, 1.5, 2.25, 3, 7]
    assert "Too few cells on lines 4, 11" in notes(text)


def test_line_numbers_count_the_breaks_inside_quotes():
    text = NAMES + '1,2,"a\nb\nc"\n' + "".join(f"{n}.5,{n},a\n" for n in range(20)) + "x,1,a\n"
    assert "'x' on line 25" in notes(text)


def test_a_missing_cell_between_spaces_is_refused_as_it_could_be_any_cell():
    with pytest.raises(KNNError, match="Line 3 has 2 cells"):
        read("a b c\n1 2 3\n4   6\n7 8 9\n1 5 2\n")


def test_unquoted_decimal_commas_are_refused():
    with pytest.raises(KNNError, match="Line 1 names 2 columns"):
        read("a,b\n1,5,2,5\n3,5,4,5\n")


def test_aligned_cells_may_hold_single_spaces():
    text = "city        mean age\nNew York    31.5\nLima        28\nSan Luis Rey  40\n"
    assert cells(text) == {"city": ["New York", "Lima", "San Luis Rey"], "mean age": [31.5, 28, 40]}


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Opens and never closes', "plain", "other"],
        ['"Opens here', "plain", 'and closes here"'],
        ['a 5" disk', '"Great" film', 'says "no"'],
    ],
)
def test_stray_quotes_never_swallow_a_row(separator, texts):
    text = f"text{separator}y\n" + "".join(f"{t}{separator}{y}\n" for y, t in enumerate(texts))
    assert cells(text) == {"text": texts, "y": [0, 1, 2]}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a ""b"", c"', 'a "b", c'),
        (r'"a \"b\", c"', 'a "b", c'),
        ('"a "b" c, d"', 'a "b" c, d'),
        ('"one, two\nthree"', "one, two\nthree"),
        ('"C:\\"', "C:\\"),
    ],
)
def test_quoted_cells_keep_what_they_hold(written, meant):
    assert cells(f"text,y\n{written},1\nplain,2\nmore,3\n")["text"] == [meant, "plain", "more"]


def test_an_unlabelled_row_of_sums_is_skipped_and_a_large_row_is_not():
    rows = "x,y,kind\n" + "".join(f"{n},{n * n},a\n" for n in range(1, 7))
    assert len(read(rows + "21,91,\n").frame) == 6
    assert len(read(rows + "21,92,\n").frame) == 7


def test_a_last_row_with_a_label_like_total_stays():
    assert len(read("rating,x\ngood,1\npoor,2\naverage,9\n").frame) == 3
    assert len(read("company,x\nShell,1\nBP,2\nEni,4\nTotal,3\n").frame) == 4


LABELS = ["red", "None", "dark, blue", "a;b", 'say "hi"', "Zoë", "two\nlines", "x|y", "=1+1"]
COLUMNS = {
    "whole": st.integers(-(10**9), 10**9),
    "real": st.none() | st.floats(-1e6, 1e6).map(lambda value: round(value, 2) + 0.0001),
    "label": st.sampled_from(LABELS),
}


@st.composite
def frames(draw):
    rows = draw(st.integers(2, 12))
    sorts = ["whole", *draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))]
    return pd.DataFrame(
        {
            f"{sort} {place}": pd.Series(
                draw(st.lists(COLUMNS[sort], min_size=rows, max_size=rows)),
                dtype={"whole": "int64", "real": "float64", "label": "str"}[sort],
            )
            for place, sort in enumerate(draw(st.permutations(sorts)))
        }
    )


@given(
    frames(),
    st.fixed_dictionaries(
        {
            "sep": st.sampled_from(",;\t|"),
            "decimal": st.sampled_from(".,"),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "na_rep": st.sampled_from(["", "NA", "?"]),
        }
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "Survey results\n\n"]),
)
def test_every_dialect_reads_back_equal(frame, dialect, encoding, title):
    text = title + frame.to_csv(index=False, float_format="%.4f", **dialect)
    found = read_table(io.BytesIO(text.encode(encoding))).frame
    pd.testing.assert_frame_equal(found, frame, atol=1e-9)


@pytest.mark.parametrize("footer", ["", "Source: a survey\n"])
def test_a_long_file_reads_as_pandas_reads_it(footer):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80_000, 3)).round(5), columns=list("abc"))
    frame["whole"] = random.integers(9, size=len(frame)).astype(object)
    frame["label"] = random.choice(["x", "y, z"], size=len(frame))
    # Each of these is missed by a sample of the rows.
    frame.loc[70_001, ["a", "whole"]] = np.nan, 0.5
    text = frame.to_csv(index=False, na_rep="NA")
    pd.testing.assert_frame_equal(read(text + footer).frame, pd.read_csv(io.StringIO(text)))
