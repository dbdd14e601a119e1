"""The columns that say which row is which."""

from knncore.data import Dataset, Table
from knncore.data.exclusions import ID, NAMES
from knncore.data.table import fold


def naming_columns(data: Dataset) -> list[str]:
    """The names and then the IDs that are left out of the distance."""
    return [name for kind in (NAMES, ID) for name, why in data.left_out.items() if why == kind]


def identifying_columns(table: Table, data: Dataset) -> list[str]:
    """The data's IDs, then its names, then other columns of the file that differ in every row."""
    given = {fold(name): name for name in table.frame.columns}
    known = [given[fold(name)] for name in naming_columns(data)[::-1] if fold(name) in given]
    of_data = set(map(fold, [*data.X.columns, data.y.name, *known]))
    own = [name for key, name in given.items() if key not in of_data]
    return known + [name for name in own if table.frame[name].is_unique]
