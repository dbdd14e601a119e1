"""Tables as CSV files that a spreadsheet opens as data, never as formulas."""

import pandas as pd

# A spreadsheet runs a cell that starts with one of these, unless the cell is simply a number.
_LIVE_START = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"\s*[+-]?\s?[$€£¥]?(?:\d[\d., ']*|[.,]\d+)(?:[eE][+-]?\d+)?\s?[%$€£¥]?\s*|\s*[+-]+\s*"


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs. Text that would run gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(place, _inert(table.iloc[:, place]))
    header = _inert(pd.Series(table.columns)).tolist()
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8-sig")


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    would_run = text.str.contains(_LIVE_START) & ~text.str.fullmatch(_NUMBER)
    return text.mask(would_run, "'" + text)
