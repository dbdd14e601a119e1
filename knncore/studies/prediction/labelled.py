"""Types labelled rows so that they can be appended to a table."""

import pandas as pd

from knncore.data import Dataset, Table, conform
from knncore.data.columns import as_numbers
from knncore.data.kinds import are_long_codes
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.studies.prediction.new_rows import cells_by_name, target_frame, typed_rows


def labelled_rows(table: Table, data: Dataset, like: pd.DataFrame) -> pd.DataFrame:
    """The features and target in `table`, typed as they are in the frame `like`.

    These rows will be learned from, so a bad cell is refused rather than filled.
    """
    typed = typed_rows(table, data)
    for name, cells in typed.unreadable.items():
        _refuse(cells, name, "holds no number", "Correct that cell, or empty it.")
    rows = pd.concat([typed.X, conform(table, target_frame(data))], axis=1)
    _refuse(rows[data.y.name].isna(), data.y.name, "is empty", "Give every added row one.")
    if times := list(data.X.attrs.get("times", ())):
        # The model knows these as counts of days or hours, and the table as they are written.
        rows[times] = cells_by_name(table, data.X[times])
    columns = {name: _as_in(like[name], cells, table.decimal) for name, cells in rows.items()}
    return pd.DataFrame(columns)


def _as_in(column: pd.Series, cells: pd.Series, decimal: str) -> pd.Series:
    if column.dtype.kind == "M":
        return pd.to_datetime(cells, format="mixed", utc=True).dt.tz_convert(column.dt.tz)
    if column.dtype.kind in "iu" and are_long_codes(column.dropna().to_numpy(float)):
        return cells.astype(object)
    if column.dtype.kind not in "iuf":
        return cells.astype(object).infer_objects()
    numbers = as_numbers(cells, decimal)
    _refuse(
        numbers.isna() & cells.notna(), column.name, "holds no number", "Use one, as the data does."
    )
    return numbers


def _refuse(is_bad: pd.Series, name: object, fault: str, advice: str) -> None:
    if is_bad.any():
        raise KNNError(f"In added row {is_bad.argmax() + 1:,}, {quoted(name)} {fault}. {advice}")
