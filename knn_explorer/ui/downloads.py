"""Tables as downloads."""

import io

import pandas as pd

from knncore.data import Table
from knncore.data.writing import csv_separator, write_csv


def csv_bytes(table: pd.DataFrame, like: Table | None = None) -> bytes:
    """CSV in the dialect of `like`, which a spreadsheet opens as data, never as formulas."""
    write_csv(table, file := io.BytesIO(), like)
    return file.getvalue()


def csv_name(stem: str, like: Table) -> str:
    """A spreadsheet splits at tabs only in a file that is named for them."""
    return f"{stem}.{'tsv' if csv_separator(like) == chr(9) else 'csv'}"
