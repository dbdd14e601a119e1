"""The columns that say which row is which."""

from knncore.data import Dataset, Table, naming_columns
from knncore.data.table import casefold


def identifying_columns(table: Table, data: Dataset) -> list[str]:
    """The data's IDs, then its names, then other columns of the file that differ in every row."""
    given = {casefold(name): name for name in table.frame.columns}
    known = [
        given[casefold(name)] for name in naming_columns(data)[::-1] if casefold(name) in given
    ]
    known.sort(key=lambda name: not table.frame[name].is_unique)
    of_data = set(map(casefold, [*data.X.columns, data.y.name, *known]))
    own = [name for key, name in given.items() if key not in of_data]
    return known + [name for name in own if table.frame[name].is_unique]
