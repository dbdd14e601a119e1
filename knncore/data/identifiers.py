"""Columns that say whose a row is, where one person or thing has many rows."""

import pandas as pd

from knncore.data.exclusions import is_named_as_id, words_of
from knncore.data.kinds import POSTAL_NAME

OWNER = "It says whose each row is, which tells nothing of someone new."

_PEOPLE = {
    "author", "client", "cust", "customer", "donor", "driver", "emp", "employee", "individual",
    "member", "participant", "patient", "person", "player", "pupil", "respondent", "speaker",
    "student", "subj", "subject", "user", "volunteer", "writer",
}  # fmt: skip
_THINGS = {
    "account", "animal", "batch", "case", "device", "engine", "household", "invoice", "loan",
    "lot", "machine", "molecule", "order", "recording", "sample", "sensor", "serial", "session",
    "specimen", "trial", "unit", "vehicle",
}  # fmt: skip
_SUFFIXES = {"#", "code", "id", "key", "name", "no", "nr", "num", "number", "ref"}
_FEWEST_PEOPLE = 3
# With fewer, such as six machines, new rows will come from the same ones.
_FEWEST_THINGS = 21
_CODE = r"[A-Za-z_ -]{1,12}\d+"


def names_owners(column: pd.Series) -> bool:
    """Whether a column is called `speaker`, `CustomerNo` or the like, and holds names or codes."""
    noun, *suffix = words_of(column.name) or [""]
    if suffix[1:] or not {*suffix} <= _SUFFIXES:
        return False
    if noun not in _PEOPLE and not (noun in _THINGS and suffix):
        return False
    values = pd.Series(column.dropna().unique())
    if values.dtype.kind in "iuf":
        are_labels = bool((values % 1 == 0).all())
    else:
        # A subject in words is a topic, such as history.
        are_labels = noun != "subject" or bool(values.astype("str").str.contains(r"\d").all())
    return are_labels and len(values) >= (_FEWEST_PEOPLE if noun in _PEOPLE else _FEWEST_THINGS)


def looks_like_codes(column: pd.Series) -> bool:
    """Whether its name, or values such as P017, suggest an ID."""
    if POSTAL_NAME.search(str(column.name)):
        return False
    if is_named_as_id(column.name) or _SUFFIXES & {*words_of(column.name)[1:][-1:]}:
        return True
    return bool(column.dropna().iloc[:100].astype("str").str.fullmatch(_CODE).all())
