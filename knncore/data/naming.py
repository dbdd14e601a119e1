"""The columns that say which row is which."""

from knncore.data.dataset import Dataset
from knncore.data.exclusions import (
    CHOICE,
    ID,
    NAMES,
    OWNER,
    ROW_NUMBER,
    is_named_as_name,
    looks_like_codes,
)


def naming_columns(data: Dataset) -> list[str]:
    """The names and IDs that are left out of the distance, the most telling first.

    They are columns of `data.table.frame`, whose rows `data.X.index` gives by position.
    """
    ranks = {}
    for name, reason in data.left_out.items():
        column = data.table.frame[name]
        is_words = column.dtype.kind == "O"
        is_chosen_name = reason == CHOICE and is_words and 2 * column.nunique() > len(column)
        if (reason in (NAMES, OWNER, ID, ROW_NUMBER) or is_chosen_name) and (
            2 * column.count() > len(column)
        ):
            is_code = not is_words or reason == ID
            is_name = is_words and is_named_as_name(name)
            ranks[name] = (not is_name, is_code, not is_name and looks_like_codes(column))
    return sorted(ranks, key=ranks.__getitem__)
