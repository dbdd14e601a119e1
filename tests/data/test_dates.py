import pandas as pd
import pytest

from knncore.data import date_columns

DAYS = pd.Series(pd.to_datetime(["2024-02-01", "2024-03-25", None, "2023-12-05"]))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y"),
        *("%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y%m%dT%H%M%S"),
        *("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H.%M.%S", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates_are_read_in_any_spelling(spelling):
    found = date_columns(pd.DataFrame({"x": DAYS.dt.strftime(spelling)}))
    assert found["x"].tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", DAYS.dt.tz_localize("UTC")),
        ("x", DAYS.dt.date),
        ("x", DAYS.dt.strftime("%Y%m%d").astype(float)),
        ("created_at", (DAYS - pd.Timestamp("1970")).dt.total_seconds()),
        ("day", (DAYS - pd.Timestamp("1899-12-30")).dt.days),
        ("Order Date", (DAYS - pd.Timestamp("1899-12-30")).dt.days),
    ],
)
def test_typed_and_counted_dates_are_dates(name, values):
    assert date_columns(pd.DataFrame({name: values}))[name].tolist() == DAYS.tolist()


def test_look_alikes_are_not_dates():
    frame = pd.DataFrame(
        {
            "year": [2007, 2008],
            "salary": [45000, 45321],
            "month": ["May", "June"],
            "version": ["1.2.10", "1.3.11"],
            "range": ["10-20", "20-30"],
        }
    )
    assert date_columns(frame) == {}
