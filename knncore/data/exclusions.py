"""Chooses the features, and leaves out IDs, dates, constants and copies of the target."""

import re
from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy.stats import rankdata

from knncore.arrays import Floats
from knncore.data.dates import is_clock, is_date
from knncore.data.kinds import POSTAL_NAME, Kind, kind_of
from knncore.data.orders import own_order
from knncore.data.series import FEWEST_STEPS, find_steps, sampled_rows
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.sampling import ESTIMATE_ROWS

NAMES = "Names or codes that are nearly all different."
MANY_LABELS = "Names or codes with too few rows for each."
DATE = "A date."
CLOCK = "A time of day."
ROW_NUMBER = "A row number."
ID = "An ID, not a measurement."
CHOICE = "Left out by choice."
_EMPTY = "It is empty."
_CONSTANT = "The same in every row."
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_CODE_WORDS = {"no", "nr", "num", "number", "code", "key", "ref", "serial", "phone", "ticket"}
_ROW_NAME = re.compile(r"unnamed:? ?\d*|index|idx|#|row ?(?:names?|id|index)?|index level \d|obs")
# Names in one case, such as userid or CLIENTNUM, don't show where their words part.
_RUN_TOGETHER = re.compile(
    r"(account|case|client|cust|customer|emp|employee|invoice|item|loan|member|movie|order|patient"
    r"|person|product|record|respondent|session|store|student|subject|transaction|user)"
    r"(id|no|nr|num|number|key|code)"
)
_WHO = {"client", "customer", "participant", "patient", "respondent", "subject", "user"}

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
_MANY_LABELS, _FEW_ROWS = 100, 10
_CODE = r"[A-Za-z_ -]{1,12}\d+"


def choose_features(
    frame: pd.DataFrame, y: pd.Series | None, chosen: Mapping[str, str], text: Collection[Hashable]
) -> tuple[dict[str, str], dict[str, str]]:
    """The kind of each feature, and the reason for each column that is left out.

    `chosen` has the kinds that were set, and `text` the columns that are known to be prose.
    """
    kinds: dict[str, str] = {}
    left_out: dict[str, str] = {}
    has_header = not all(str(name).startswith("column ") for name in frame.columns)
    for name, column in frame.items():
        if name == "column 1" and has_header:
            # pandas and R write no name over their row numbers.
            column = column.rename("index")
        if chosen.get(name) == "left_out":
            left_out[name] = CHOICE
        elif name in chosen:
            kinds[name] = chosen[name]
        elif reason := default_reason(column, kind := "text" if name in text else kind_of(column)):
            left_out[name] = reason
        elif y is not None and kind == "category" and has_thin_labels(column):
            left_out[name] = MANY_LABELS
        elif y is not None and kind != "text" and is_target_renamed(column, y):
            left_out[name] = "The target under another name."
        elif kind == "category" and own_order(column):
            kinds[name] = "ordered"
        else:
            # The few values of a store_id name things; their sizes mean nothing.
            kinds[name] = "category" if kind == "number" and is_named_as_id(name) else str(kind)
    if steps := _steps_left_out(frame, kinds, left_out):
        kinds |= dict.fromkeys(steps, "number")
        kinds = {name: kinds[name] for name in frame if name in kinds}
        left_out = {name: reason for name, reason in left_out.items() if name not in kinds}
    if not kinds:
        # With nothing else to go on, the words of titles or product names are the data.
        for name in [name for name, reason in left_out.items() if reason == NAMES]:
            if frame[name].astype("str").str.contains(" ").mean() > 0.5:
                kinds[name] = "text"
                del left_out[name]
        for name in [name for name, reason in left_out.items() if reason == MANY_LABELS]:
            kinds[name] = "category"
            del left_out[name]
    if not kinds:
        # Failing those, time is: many files are just a date and a value.
        for name in [name for name, reason in left_out.items() if reason in (DATE, CLOCK)]:
            kinds[name] = "date" if left_out.pop(name) == DATE else "number"
    if not kinds:
        reasons = "".join(f" {quoted(name)}: {why}" for name, why in list(left_out.items())[:5])
        purpose = "compare rows by" if y is None else f"predict {quoted(y.name)} from"
        raise KNNError(
            f"No column is left to {purpose}.{reasons} "
            "Add a feature, set a column's kind to bring it back, or check the separator."
        )
    return kinds, left_out


def _steps_left_out(
    frame: pd.DataFrame, kinds: Mapping[str, str], left_out: Mapping[str, str]
) -> list[str]:
    """The constant and empty columns of a series, which are steps in time like any other."""
    idle = {name for name, reason in left_out.items() if reason in (_CONSTANT, _EMPTY)}
    names = [
        name
        for name, dtype in frame.dtypes.items()
        if (dtype.kind in "iuf" and (name in idle or kinds.get(name) == "number"))
        or left_out.get(name) == _EMPTY
    ]
    if idle.isdisjoint(names) or len(names) < FEWEST_STEPS:
        return []
    some = frame.iloc[sampled_rows(len(frame), len(names))][names]
    if (steps := find_steps(some.to_numpy(float, na_value=np.nan), names)) is None:
        return []
    # Empty columns at either end belong to no row's series.
    filled = [at for at in range(steps.start, steps.stop) if left_out.get(names[at]) != _EMPTY]
    return [name for name in names[filled[0] : filled[-1] + 1] if name in idle]


def words_of(name: object) -> list[str]:
    """The words of a column name, in lower case: PassengerId gives passenger and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    words = re.findall(r"[^\W_]+|#", spaced)
    if words and (parts := _RUN_TOGETHER.fullmatch(words[-1])):
        words[-1:] = parts.groups()
    return words


def is_named_as_id(name: object) -> bool:
    """Whether a column is called something like id, store_id or "ID number"."""
    words = words_of(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]})


def is_named_as_name(name: object) -> bool:
    """Whether a column is called something like name, track_name or Title."""
    return words_of(name)[-1:] in (["name"], ["title"])


def default_reason(column: pd.Series, kind: Kind | None) -> str | None:
    """Why a column is left out when nothing is set, whatever the target and the task."""
    reason = reason_to_leave_out(column, kind)
    return OWNER if reason is None and kind != "text" and names_owners(column) else reason


def has_thin_labels(column: pd.Series) -> bool:
    """Whether it has hundreds of labels, as surnames do, and most rows share theirs with few."""
    sizes = np.bincount(pd.factorize(column.array)[0] + 1)[1:]
    is_thin = len(sizes) > max(_MANY_LABELS, sizes.sum() / (_FEW_ROWS / 2))
    return bool(is_thin and 2 * sizes[sizes < _FEW_ROWS].sum() > sizes.sum())


def reason_to_leave_out(column: pd.Series, kind: Kind | None) -> str | None:
    """Why a column is no feature, whatever the target; None if it is one."""
    present = column.dropna() if column.hasnans else column
    if present.empty:
        return _EMPTY
    if re.fullmatch(r"__index_level_\d+__", str(column.name)):
        return "The unnamed index of a saved DataFrame."
    if is_date(column):
        return DATE
    if is_clock(column):
        return CLOCK
    if kind is None:
        return "Its values are neither numbers nor labels."
    # Among missing values, one label is a tick box, but one number is constant once imputed.
    if (kind == "number" or len(present) == len(column)) and (
        present.array == present.array[0]
    ).all():
        return _CONSTANT
    if kind == "number":
        return _numbering(str(column.name), present.to_numpy(dtype=np.float64))
    if kind == "category":
        distinct = present.nunique()
        if distinct > 20 and is_named_as_id(column.name):
            return ID
        if distinct > max(0.6 * len(present), 12) or 5 <= distinct == len(present):
            return NAMES
    return None


def _numbering(name: str, values: Floats) -> str | None:
    """Tell whole numbers that label rows from whole numbers that measure something."""
    if not all((part == np.rint(part)).all() for part in (values[:100], values)):
        return None
    rows, distinct = len(values), len(pd.unique(values))
    words = words_of(name)
    low, high = values.min(), values.max()
    counts_up = rows >= 5 and np.mean(np.diff(values) == 1) >= 0.9
    if _ROW_NAME.fullmatch(" ".join(words)) and (counts_up or distinct >= 0.9 * rows):
        return ROW_NUMBER
    if (is_named_as_id(name) or " ".join(words) in _WHO) and distinct > min(20, rows / 2):
        return ID
    if _CODE_WORDS & set(words[-1:]) and distinct >= 0.9 * rows:
        return ID
    is_year_or_age = (low >= 1700 and high <= 2100) or (low > 1 and high <= 120)
    if is_year_or_age or distinct < rows / 2 or not np.isfinite(high - low):
        return None
    if counts_up or (rows >= 10 and distinct == rows == high - low + 1):
        return ROW_NUMBER
    if distinct == rows >= 20:
        # Measurements packed this closely would repeat by chance; only assigned numbers never do.
        steps = np.diff(np.sort(values))
        if steps.min() == 1 and np.sum(steps == 1) >= 20:
            return ID
    # With no header to go by, a first column of long, unrounded, varied numbers is a key.
    is_long = np.median(values) >= 1e5 and low > 0 and np.mean(values % 10 == 0) < 0.3
    return ID if name == "column 1" and is_long and distinct >= 0.9 * rows else None


def is_target_renamed(column: pd.Series, y: pd.Series) -> bool:
    """Whether a column is the target relabelled, in other units, or as its logarithm."""
    step = len(y) // ESTIMATE_ROWS + 1
    if not _agree(*_both(column.array[::step], y.array[::step])):
        return False
    ours, theirs = _both(column.array, y.array)
    classes = len(pd.unique(theirs))
    if len(ours) < max(len(y) / 2, 6) or classes < 2:
        return False
    return _agree(ours, theirs) and (_are_continuous(ours, theirs) or len(ours) >= 3 * classes)


def _both(column: ExtensionArray, y: ExtensionArray) -> tuple[np.ndarray, np.ndarray]:
    """The values of the rows that have both."""
    present = ~(column.isna() | y.isna())
    return np.asarray(column[present]), np.asarray(y[present])


def _are_continuous(a: np.ndarray, b: np.ndarray) -> bool:
    return a.dtype.kind in "iuf" and b.dtype.kind in "iuf" and len(pd.unique(b)) > 20


def _agree(a: np.ndarray, b: np.ndarray) -> bool:
    if not _are_continuous(a, b):
        return np.array_equal(pd.factorize(a)[0], pd.factorize(b)[0])
    with np.errstate(all="ignore"):
        # The ranks must agree, or one shared outlier would pass for a copy.
        if not abs(np.corrcoef(rankdata(a), rankdata(b))[0, 1]) > 0.999:
            return False
        pairs = ((a, b), (np.log(a), b), (a, np.log(b)), (np.log1p(a), b), (a, np.log1p(b)))
        return any(abs(np.corrcoef(pair)[0, 1]) > 0.99999 for pair in pairs)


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
