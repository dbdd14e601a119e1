"""Which rows are the same thing: within a table, or between it and a second file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Dataset, Table
from knncore.data.schema import matching_columns
from knncore.data.table import casefold, unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.predict.fitted import FittedState
from knncore.predict.matching import Matches
from knncore.predict.nearest_neighbors import NearestNeighbors, NearestRows
from knncore.progress import Progress
from knncore.sampling import TRIAL_ROWS, sample
from knncore.space.text.characters import count_ngrams
from knncore.studies.similar import likeness, typical_distance

# The cosine between two columns' n-grams, from which they are taken to hold the same things.
_ALIKE_COLUMNS = 0.5


@dataclass(frozen=True, eq=False)
class Pairs:
    """Rows with their best matches. The arrays have an entry for each pair."""

    rows: Ints
    """The best match, as a position in the table."""
    likeness: Floats
    """1 for a copy, and 0 for strangers."""
    cut: float
    """The least likeness that is proposed as a match."""
    is_blank: Bools
    """A row with nothing to compare matches nothing."""

    def is_match(self, cut: float | None = None) -> Bools:
        return ~self.is_blank & (self.likeness >= (self.cut if cut is None else cut) - 1e-9)

    def around(self, cut: float, count: int) -> Ints:
        """The pairs that lie just above and just below a cut, the most alike first."""
        order = np.argsort(-self.likeness, kind="stable")
        order = order[~self.is_blank[order]]
        matched = int(self.is_match(cut).sum())
        return order[max(matched - count, 0) : matched + count]


@dataclass(frozen=True, eq=False)
class MatchedFile(Pairs):
    """A pair for each row of a second file."""

    file: Table
    columns: dict[str, str]
    """For each of the table's columns that was compared, the file's."""
    lead: Floats
    """In likeness, over the runner-up."""


@dataclass(frozen=True, eq=False)
class NearPairs(Pairs):
    """A table's rows with their nearest others, each pair once. Positions are among its data.

    A share is a radius as a share of the usual distance between neighbours.
    """

    own: Ints
    proposed_share: float
    typical_share: float
    """That at which likeness reaches 0."""

    def likeness_at(self, share: float) -> float:
        return max(1 - share / self.typical_share, 0.0)

    def share_at(self, likeness: float) -> float:
        return float(f"{(1 - likeness) * self.typical_share:.5g}")


def near_pairs(state: FittedState, nearest: NearestRows) -> NearPairs:
    groups, typical, usual = state.index.groups, typical_distance(state), nearest.usual_distance
    firsts, others = groups.first_rows, nearest.rows[:, :1].ravel()
    numbers = np.arange(len(others))
    once = numbers[(numbers < others) | (others[others] != numbers)]
    originals = firsts[groups.of_row]
    copies = np.flatnonzero(originals != np.arange(len(originals)))
    distances = np.r_[np.zeros(len(copies)), nearest.distances[:, :1].ravel()[once]]
    # Where nearly all rows are copies, a sample may hold no two that differ.
    typical, usual = typical or usual or 1.0, usual or 1.0
    return NearPairs(
        rows=np.r_[copies, firsts[others[once]]],
        likeness=likeness(distances, typical),
        cut=float(likeness(np.array(nearest.cut), typical)),
        is_blank=np.zeros(len(distances), bool),
        own=np.r_[originals[copies], firsts[once]],
        proposed_share=nearest.cut / usual,
        typical_share=typical / usual,
    )


def shared_columns(data: Dataset, file: Table) -> dict[str, str]:
    """The file's column for each feature that it has by name, or for a lone text on each side."""
    found = matching_columns(data.X.columns, list(file.frame.columns))
    texts = [name for name, kind in data.kinds.items() if kind == "text"]
    if not found and len(texts) == 1 == file.frame.shape[1]:
        return {texts[0]: file.frame.columns[0]}
    return found


def likely_columns(data: Dataset, file: Table) -> dict[str, str]:
    """`shared_columns`, and columns of words that are named differently but spelled alike."""
    found = shared_columns(data, file)
    frame, taken = data.table.frame, matching_columns(data.left_out, list(file.frame.columns))
    ours = [n for n, kind in data.kinds.items() if kind in ("text", "category") and n not in found]
    theirs = [name for name in file.frame if name not in (*found.values(), *taken.values())]
    if ours and theirs:
        columns = [*(frame[name] for name in ours), *(file.frame[name] for name in theirs)]
        cells = (each.iloc[sample(len(each), TRIAL_ROWS)].dropna() for each in columns)
        cosines = cosine_similarity(count_ngrams([" ".join(map(str, c)) for c in cells])[0])
        between = cosines[: len(ours), len(ours) :]
        while between.max() >= _ALIKE_COLUMNS:
            own, other = np.unravel_index(between.argmax(), between.shape)
            found[ours[own]], between[own], between[:, other] = theirs[other], 0, 0
    return {name: found[name] for name in data.X if name in found}


def match_file(
    finder: NearestNeighbors,
    data: Dataset,
    file: Table,
    columns: dict[str, str] | None = None,
    progress: Progress | None = None,
) -> MatchedFile:
    """Match on `columns`, from the data's features to the file's, or else on the shared ones."""
    if not (columns := shared_columns(data, file) if columns is None else columns):
        raise KNNError(
            f"The second file has {listed(file.frame.columns, 8)}, and none of the table's "
            f"{listed(data.X.columns, 8)}. Say which columns go together, or name them alike."
        )
    if file.frame.empty:
        raise KNNError("The second file has a header but no rows. Add the rows to match.")
    weights = {n: w for n, w in (finder.feature_weights or {}).items() if n in columns}
    model = clone(finder).set_params(feature_weights=weights or None).fit(data.X[list(columns)])
    cells = file.frame[list(columns.values())].set_axis(list(columns), axis="columns")
    typed = model.trained_.space.schema.read(Table(cells, decimal=file.decimal), strict=False)
    space, features = model.trained_.space, model.features(typed)
    is_blank = space.missing(features)[:, space.used].all(axis=1)
    found: Matches = model.match(typed, progress)
    typical = typical_distance(model.trained_)
    best, second = (likeness(d, typical) for d in (found.distances, found.runner_up_distances))
    # A cut of 0 would take in every row that is no more alike than two strangers.
    cut = max(float(likeness(np.array(found.cut), typical)), 0.01)
    rows = np.asarray(data.X.index)[found.rows]
    return MatchedFile(rows, best, cut, is_blank, file, columns, best - second)


def paired_cells(
    found: MatchedFile, data: Dataset, some: Ints
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The compared cells of some of the file's rows and of their matches, as they came."""
    own = found.file.frame.iloc[some][list(found.columns.values())]
    theirs = data.table.written.iloc[found.rows[some]][list(found.columns)]
    return own.set_axis(theirs.columns, axis="columns"), theirs


def differing_cells(own: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Row by row, where two frames of written cells differ in more than case or trailing zeros."""
    first, second = (pd.Series(each.to_numpy().ravel(), dtype="str") for each in (own, theirs))
    amounts = [pd.to_numeric(each, errors="coerce") for each in (first, second)]
    is_equal = (first.map(casefold) == second.map(casefold)) | (
        (amounts[0] == amounts[1]) & (first + second).str.contains(".", regex=False)
    )
    return pd.DataFrame(~is_equal.to_numpy(bool).reshape(own.shape), columns=own.columns)


def joined_table(found: MatchedFile, data: Dataset, cut: float | None = None) -> pd.DataFrame:
    """Every row of the file as it came, and beside each that has a match, the table's row."""
    is_match = found.is_match(cut)
    matched = data.table.written.iloc[found.rows].reset_index(drop=True)
    matched.insert(0, "row", (found.rows + 1).astype("str"), allow_duplicates=True)
    matched = matched.mask(np.broadcast_to(~is_match[:, None], matched.shape), "")
    verdicts = {
        "match": np.where(is_match, "yes", "no"),
        "alike": np.where(found.is_blank, 0, found.likeness).round(4),
        "lead over the runner-up": np.where(found.is_blank, 0, found.lead).round(4),
    }
    parts = [found.file.frame, pd.DataFrame(verdicts), matched.add_prefix("matched ")]
    table = pd.concat(parts, axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")
