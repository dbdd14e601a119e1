import bz2
import datetime
import decimal
import gzip
import io
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from knncore.data import Dataset, EncodingError, read_table
from knncore.errors import KNNError
from knncore.limits import MAX_FILE_BYTES

CSV = b'x,kind\n1.5,a\n2,"b"\n3,a\n4.5,b\n'
FRAME = pd.DataFrame({"x": [1.5, 2, 3, 4.5], "kind": list("abab")})
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
ARFF = b"% hi\n@RELATION r\n@attribute x real\n@attribute kind {a, b}\n@data\n" + CSV[7:]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def xlsx(far_cell=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if far_cell:
            sheet[far_cell] = 1
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def ods(rows, repeated=1):
    def cell(value):
        if isinstance(value, str):
            inside = f'office:value-type="string"><text:p>{value}</text:p>'
        else:
            inside = f'office:value-type="float" office:value="{value}">'
        return f"<table:table-cell {inside}</table:table-cell>"

    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    body = "".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="One">{body}</table:table>',
        }
    )


def as_parquet(columns):
    buffer = io.BytesIO()
    parquet.write_table(pa.table(columns), buffer, compression="zstd", store_schema=False)
    return buffer.getvalue()


FILES = {
    "csv": CSV,
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"d/t.csv": CSV, "__MACOSX/d/._t.csv": b"\0", ".DS_Store": b"", "README": b"hi"}),
    "xlsx": xlsx(Data=ROWS),
    "zipped xlsx": zipped({"t.xlsx": xlsx(Data=ROWS)}),
    "ods": ods(ROWS),
    "parquet": FRAME.to_parquet(),
    "arff": ARFF,
    "json": b'[{"x": 1.5, "kind": "a"}, {"kind": "b", "x": 2},\n{"x": 3, "kind": "a"}, '
    b'{"x": 4.5, "kind": "b"}]',
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_table(kind):
    assert read_table(FILES[kind]).frame.to_dict("list") == FRAME.to_dict("list")
    assert read_table(FILES[kind], verbatim=True).frame["x"].tolist() == ["1.5", "2", "3", "4.5"]


def test_a_path_and_an_upload_read_twice_agree(tmp_path):
    (tmp_path / "t.csv").write_bytes(CSV)
    upload = io.BytesIO(CSV)
    for source in (tmp_path / "t.csv", str(tmp_path / "t.csv"), upload, upload):
        assert read_table(source).frame.equals(FRAME)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_symbols_survive_each_usual_encoding(encoding):
    frame = read_table("Größe €;Café\n21°;45%\n22°;4%\n".encode(encoding)).frame
    assert frame.to_dict("list") == {"Größe €": [21, 22], "Café": [45, 4]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€a", "£a", "a°", "½a", "Zoë", "“ok”"])
@pytest.mark.parametrize("rows_before", [0, 3_000])
def test_one_symbol_anywhere_is_decoded_rightly(encoding, label, rows_before):
    text = "n,x\n" + "1,a\n" * rows_before + f"2,{label}\n"
    assert read_table(text.encode(encoding)).frame["x"].iloc[-1] == label


@pytest.mark.parametrize(("written", "given"), [("utf-16-le", None), ("shift_jis", "utf-8")])
def test_a_refused_encoding_is_recognisable_and_the_right_one_reads(written, given):
    content = "name,n\n東京、,1\n".encode(written)
    with pytest.raises(EncodingError):
        read_table(content, encoding=given)
    assert read_table(content, encoding=written).frame["name"].tolist() == ["東京、"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (b"a,b\n", "no rows"),
        (b",,\n,,\n", "no rows"),
        (b"[[1, 2], [3, 4]]", "not a list of flat records"),
        (b"<!DOCTYPE html><p>a,b", "HTML"),
        ("<html><p>a,b".encode("utf-16"), "HTML"),
        (b"%PDF-1.7\n%\x81\x8d\x90\xff\n", "is a PDF"),
        (b"SQLite format 3\0\x10\0", "SQLite"),
        (zipped({f"cats/{n}.jpg": b"\xff\xd8\xff\xe0" for n in range(30)}), "is a picture"),
        (zipped({"cat.png": b"\x89PNG\r\n"}), "'cat.png' is a picture"),
        (zipped({"paper.pdf": b"%PDF-1.7"}), "is a PDF"),
        (zipped({"[Content_Types].xml": b"", "word/document.xml": b""}), "Word document"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81\x8d\x90", "not text"),
        (FILES["gzip"][:-9], "damaged"),
        (FILES["parquet"][:-9], "damaged"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "'a.csv', 'b.csv'"),
        (zipped({"[Content_Types].xml": b"", "word/document.xml": b""}), "not a workbook"),
        (ARFF + b"5,c\n", "line 10"),
        ("no such folder/t.csv", "can't be opened"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_with_the_cause(data, cause):
    with pytest.raises(KNNError, match=cause):
        read_table(data)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: gzip.compress(bytes(2**20)) * 201, "200 MB"),
        (lambda: zipped({"t.csv": bytes(MAX_FILE_BYTES + 1)}), "200 MB"),
        (lambda: b"a,b\n" + b"1,2\n" * 2_000_001, "2,000,001 rows"),
        (lambda: b"[" + b'{"a":"]"},' * 2_000_001, "2,000,000 rows"),
        (lambda: b'{"a":"\\""}\n' * 2_000_001, "2,000,000 rows"),
        (lambda: b'{"rows":[' + b"{}," * 2_000_001, "2,000,000 rows"),
        (lambda: b'[{"a":[' + b"[]," * 6_000_001, "lists and records"),
        (lambda: b"1," * 5000 + b"1\n", "5,001 columns"),
        (lambda: (b"1," * 999 + b"1\n") * 51_000, "cells"),
        (lambda: xlsx(far_cell="XFD1048576", Data=ROWS), "columns"),
        (lambda: xlsx(far_cell="ZZ1048576", Data=ROWS), "cells"),
        (lambda: ods(ROWS, repeated=10**9), "rows"),
        (lambda: as_parquet({"x": pa.repeat(1, 2_000_001)}), "rows"),
        (
            lambda: as_parquet({"x": pa.DictionaryArray.from_arrays([0] * 10**5, ["x" * 9999])}),
            "MB",
        ),
    ],
)
def test_the_limits_hold_for_small_files_that_unpack_to_huge_ones(make, limit):
    with pytest.raises(KNNError, match=limit):
        read_table(make())


def test_brackets_inside_json_strings_count_towards_no_limit():
    text = b'[{"a": "\\"' + b"{[" * 3_500_000 + b'"}]'
    assert read_table(text).frame.shape == (1, 1)


@pytest.mark.parametrize("first", ["BMI", "RIFF", "ID3", "X", "PAR1", "GIF", "MATLAB", "FEA1"])
def test_a_column_named_as_another_formats_signature_is_read(first):
    assert list(read_table(f"{first},y\n1,a\n2,b\n".encode()).frame) == [first, "y"]


def test_the_data_sheet_is_chosen_and_any_other_can_be():
    book = xlsx(Notes=[["Exported today"]], Data=ROWS, More=[["z", "w"], [1, 2]])
    table = read_table(book)
    assert (table.sheet, table.sheets) == ("Data", ("Notes", "Data", "More"))
    assert list(read_table(book, sheet="More").frame) == ["z", "w"]
    with pytest.raises(KNNError, match="no sheet 'Nope'"):
        read_table(book, sheet="Nope")


def test_a_table_is_found_anywhere_on_its_sheet():
    rows = [[], [], [None, "Report"], [], *([None, *row] for row in ROWS)]
    table = read_table(xlsx(Data=rows))
    assert table.frame.equals(FRAME)
    assert "The column names are on row 5." in table.notes


def test_a_sheets_own_numbers_are_never_taken_for_thousands():
    day = datetime.date(2024, 1, 31)
    rows = [["a", "b", "day", "ok"], [1.234, "2,5", day, True], [950, 1.125, day, False]]
    assert read_table(xlsx(Data=rows)).frame.to_dict("list") == {
        "a": [1.234, 950],
        "b": [2.5, 1.125],
        "day": ["2024-01-31"] * 2,
        "ok": ["TRUE", "FALSE"],
    }


def test_parquet_keeps_its_types_and_names_what_it_skips():
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["1", "2"]),
            "price": [decimal.Decimal("1.25"), None],
            "day": pd.to_datetime(["2024-01-01", "2024-01-02"]),
            "tags": [[1], [2, 3]],
        }
    )
    table = read_table(frame.to_parquet())
    assert [dtype.kind for dtype in table.frame.dtypes] == ["O", "f", "M"]
    assert table.frame["grade"].dtype == "category"
    assert "'tags'" in table.notes[-1]


def test_arff_nominals_dates_and_sparse_rows():
    text = (
        "@relation r\n@attribute 'a b' integer [0,9]\n@attribute d date 'yyyy-MM-dd'\n"
        "@attribute c {0,1}\n@data\n1.5,2024-01-31,1\n?,?,0\n{0 2, 1 2024-02-01}\n"
    )
    frame = read_table(text.encode()).frame
    assert frame["a b"].fillna(-1).tolist() == [1.5, -1, 2]
    assert (frame["c"].dtype, frame["c"].tolist()) == ("category", [1, 0, 0])


def table_or_refusal(data):
    try:
        table = read_table(data)
        assert table.frame.size and table.frame.columns.is_unique
        assert read_table(data, verbatim=True).frame.shape == table.frame.shape
        Dataset.from_table(table)
    except KNNError as refusal:
        assert str(refusal)


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(FILES)),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), max_size=4),
)
def test_mangled_bytes_give_a_table_or_a_refusal(kind, edits):
    data = bytearray(FILES[kind])
    for where, length, new in edits:
        start = int(where * len(data))
        data[start : start + length] = new
    table_or_refusal(bytes(data))


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*',,,;\t \n\n\n""\\#.-(%\0é', "1", "20", "a", "NA", "Total"])))
def test_any_text_gives_a_table_or_a_refusal(pieces):
    table_or_refusal("".join(pieces).encode())
