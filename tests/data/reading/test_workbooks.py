import io
import zipfile

import openpyxl
import pytest
import xlwt

from knncore.data import Dataset, SheetError, conform, read_table

FRACTIONS = [0.64, 0.07, 1.5, 0.12345, -0.2, 0.3]
PERCENTAGES = [64, 7, 150, 12.345, -20, 30]


def rows_of(values, number_format):
    """Rows of (value, format) cells. They start at B2, on the second sheet."""
    rows = [[(value, number_format), ("ab"[n % 2], "General")] for n, value in enumerate(values)]
    return [[("x", "General"), ("y", "General")], *rows]


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def xlsx(rows):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row, cells in enumerate(rows, 2):
        for column, (value, number_format) in enumerate(cells, 2):
            sheet.cell(row, column, value).number_format = number_format
    return saved(book)


def xls(rows):
    book = xlwt.Workbook()
    book.add_sheet("Sheet")
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(rows, 1):
        for column, (value, number_format) in enumerate(cells, 1):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format))
    return saved(book)


def ods(rows):
    def cell(value, number_format):
        kind = "string" if isinstance(value, str) else "float"
        kind = "percentage" if "%" in number_format else kind
        shown = str(value).zfill(len(number_format) * number_format.isdigit())
        number = "" if kind == "string" else f' office:value="{value}"'
        return (
            f'<table:table-cell office:value-type="{kind}"{number}>'
            f"<text:p>{shown}</text:p></table:table-cell>"
        )

    body = "".join(
        f"<table:table-row><table:table-cell/>{''.join(cell(*c) for c in row)}</table:table-row>"
        for row in [[], *rows]
    )
    sheets = {"Sheet": "", "Data": body}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        tables = [f'<table:table table:name="{n}">{b}</table:table>' for n, b in sheets.items()]
        archive.writestr("content.xml", "".join(tables))
    return buffer.getvalue()


@pytest.mark.parametrize("number_format", ["0%", "0.0%;[Red]-0.0%"])
@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_percentage_has_one_value_in_a_csv_and_a_workbook(write, number_format):
    book = write(rows_of(FRACTIONS, number_format))
    text = "x,y\n" + "".join(f"{x}%,{'ab'[n % 2]}\n" for n, x in enumerate(PERCENTAGES))
    for state, new in ((text.encode(), book), (book, text.encode())):
        X = Dataset.from_table(read_table(state), "y").X
        assert X["x"].tolist() == PERCENTAGES
        assert conform(read_table(new, verbatim=True), X)["x"].tolist() == PERCENTAGES


def test_a_column_has_one_scale_where_a_few_cells_differ_in_format():
    rows = rows_of(FRACTIONS, "0%")
    rows[1][0] = (0.64, "General")
    assert read_table(xlsx(rows)).frame["x"].tolist() == PERCENTAGES
    rows = rows_of(FRACTIONS, "General")
    rows[1][0] = (0.64, "0%")
    assert read_table(xlsx(rows)).frame["x"].tolist() == FRACTIONS


@pytest.mark.parametrize("number_format", ['0.0"%"', r"0.0\%"])
def test_a_percent_sign_that_is_only_text_scales_nothing(number_format):
    assert read_table(xlsx(rows_of(FRACTIONS, number_format))).frame["x"].tolist() == FRACTIONS


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_padded_number_is_verbatim_as_the_sheet_shows_it(write):
    book = write(rows_of([7, 120, 123456], "00000"))
    assert read_table(book, verbatim=True).frame["x"].tolist() == ["00007", "00120", "123456"]
    assert read_table(book).frame["x"].tolist() == [7, 120, 123456]


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_an_empty_sheet_says_so_and_the_refusal_lists_the_sheets(write):
    with pytest.raises(SheetError, match="The sheet 'Sheet' is empty") as refusal:
        read_table(write(rows_of([1, 2], "General")), sheet="Sheet")
    assert (refusal.value.sheet, refusal.value.sheets) == ("Sheet", ("Sheet", "Data"))
