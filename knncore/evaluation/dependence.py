"""What ties a table's rows together (copies, groups, time), and whether it biases a score."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, date_columns
from knncore.data.exclusions import ID, NAMES, looks_like_codes, names_owners, words_of
from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.folds import Fold, Rows, k_folds, splits_groups, trains_on_future
from knncore.evaluation.held_out import FoldModel, constant_predictions
from knncore.evaluation.scores import choose_score, row_losses
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.repeats import Repeats, find_repeats
from knncore.predict.training import TrainingData, read_training_data
from knncore.sampling import ESTIMATE_ROWS, FINE_ESTIMATE_ROWS, affordable, cells_per_row

_FEWEST_GROUPS_SAMPLED = 30
_PERIODS_SAMPLED = 30
_FOLDS = 5
_KS = (1, 2, 3, 5, 8, 13, 21, 34, 50)
# Several columns are tried on every table, so the bar is higher than for one comparison.
_STANDARD_ERRORS = 3.3
_SHARE_OF_THE_ERROR = 0.1
_SHARE_OF_THE_GAIN = 0.5

_MOST_COLUMNS_TRIED = 5
_FEWEST_GROUPS = 3
_LEAST_SHARE_IN_GROUPS = 0.1
# A feature such as a species also sorts the rows into groups, but new rows will share them. So a
# feature counts only if it has many groups, and nearly every row's nearest is of its own.
_FEWEST_GROUPS_OF_A_FEATURE = 10
_NEAREST_IN_GROUP, _NEAREST_IN_GROUP_OF_CODES = 0.9, 0.75
_FEWEST_TIMES = 5
_TIME_NAME = re.compile(r"year|yr|month|week|day|hour|date|time|timestamp|period|step|t")
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b", re.IGNORECASE)
_IN_ORDER = 0.95


def find_copies(training_data: TrainingData) -> Repeats | None:
    """The repeated rows, if they are surely copies or else are seen to flatter."""
    repeats = find_repeats(training_data)
    if repeats is None or repeats.are_certain or bias_by_groups(training_data, repeats.groups):
        return repeats
    return None


def bias_by_groups(training_data: TrainingData, groups: Ints) -> float:
    """The share of the error that is hidden when the groups are split, or 0 if it isn't clear."""
    rows = _sample_groups(groups, _most_rows(training_data))
    training_data, groups = training_data.take(rows), groups[rows]
    shuffled = np.random.default_rng(0).permutation(groups)
    return _optimistic_bias(
        replace(training_data, groups=groups), replace(training_data, groups=shuffled)
    )


def bias_by_time(training_data: TrainingData, times: Ints) -> float:
    """The same, for training on the future. Any groups of the examples stay whole either way."""
    most = _most_rows(training_data)
    # Whole periods, since a sample of single rows would lose each row's neighbours in time.
    rows = _sample_groups(rankdata(times, "ordinal").astype(int) * _PERIODS_SAMPLED // most, most)
    training_data, times = training_data.take(rows), times[rows]
    shuffled = np.random.default_rng(0).permutation(times)
    return _optimistic_bias(
        replace(training_data, times=times), replace(training_data, times=shuffled)
    )


def nearest_in_own_group(training_data: TrainingData, groups: Ints, without: str) -> float:
    """The share of rows whose nearest other row, by all but one feature, is of their group."""
    rows = _sample_groups(groups, _most_rows(training_data, ESTIMATE_ROWS))
    params = replace(_plain(training_data), feature_weights={without: 0})
    state = FittedState(params, training_data.take(rows))
    nearest = state.index.query(state.space.transform(state.training.features), 2)[1]
    # One of the two is the row itself, unless it has twins.
    return float((groups[rows][nearest] == groups[rows, None]).all(axis=1).mean())


def _optimistic_bias(honest: TrainingData, shuffled: TrainingData) -> float:
    """Both have folds of the same sizes, so only the groups or the order differ."""
    if honest.classes is None:
        # On ranks, or a few outliers would decide.
        ranks = rankdata(honest.targets)
        honest, shuffled = replace(honest, targets=ranks), replace(shuffled, targets=ranks)
    losses = pd.concat([_losses(honest), _losses(shuffled)], axis=1, join="inner")
    if losses.empty:
        return 0.0
    true, claimed = losses.to_numpy().T
    if t_statistic(true, claimed) < _STANDARD_ERRORS:
        return 0.0
    constant = constant_predictions(honest, len(honest), choose_score(None, honest))
    gain = row_losses(honest.targets, constant).mean() - claimed.mean()
    hidden = true.mean() - claimed.mean()
    matters = hidden > _SHARE_OF_THE_ERROR * true.mean() or 0 < _SHARE_OF_THE_GAIN * gain < hidden
    return float(hidden / true.mean()) if matters else 0.0


def _losses(training_data: TrainingData) -> pd.Series:
    """Each tested row's loss, at the best K."""
    folds = [Fold(*split) for split in k_folds(Rows.of(training_data), _FOLDS)]
    if not folds:
        return pd.Series([], dtype=float)
    ks = [k for k in _KS if k <= min(len(np.asarray(fold.train)) for fold in folds)]
    by_fold: list[Floats] = [
        row_losses(
            training_data.targets[fold.test],
            FoldModel(training_data, fold, _plain(training_data)).predict(ks, probabilities=True),
        )
        for fold in folds
    ]
    losses = np.concatenate(by_fold)
    rows = np.concatenate([fold.test for fold in folds])
    return pd.Series(losses[:, losses.mean(axis=0).argmin()], rows)


def _plain(training_data: TrainingData) -> Params:
    return Params(metric="cosine" if training_data.features.blocks else "euclidean")


@dataclass(frozen=True, eq=False)
class Dependence:
    """Only what would clearly flatter a score on shuffled folds. A clean table has none."""

    rows: Rows
    """With the groups that must stay whole, copies included, and the times."""
    copies: Repeats | None = None
    group_column: str | None = None
    column_groups: Ints | None = None
    time_column: str | None = None

    def ignored_by(self, folds: Sequence[Fold]) -> list[str]:
        """Which of "copies", "groups" and "time" these folds fail to respect."""
        tests = {
            "copies": (splits_groups, self.copies.groups if self.copies else None),
            "groups": (splits_groups, self.column_groups),
            "time": (trains_on_future, self.rows.times),
        }
        return [
            name
            for name, (breaks, codes) in tests.items()
            if codes is not None and any(breaks(fold, codes) for fold in folds)
        ]


def find_dependence(data: Dataset) -> Dependence:
    """Measured once for each Dataset, with a plain model, so every model gets the same folds."""
    if "dependence" not in data.measured:
        data.measured["dependence"] = _measured(data)
    return data.measured["dependence"]


def _measured(data: Dataset) -> Dependence:
    training_data = read_training_data(data.X, data.y, data.task == "classification")
    rows, copies = Rows.of(training_data), find_copies(training_data)
    frame = data.table.frame.loc[data.X.index].drop(columns=data.y.name)
    # Copies agree in every column, so among them any column would seem to matter.
    firsts = np.arange(rows.count) if copies is None else np.unique(copies.groups, True)[1]
    distinct = training_data if copies is None else training_data.take(firsts)

    group_column, groups = _group_column(frame, data, distinct, firsts)
    if groups is not None:
        distinct = replace(distinct, groups=groups[firsts])
    clocks = _time_columns(frame, data)
    if "date" in data.kinds.values() and all(data.format[name].time for name in data.X):
        # With nothing but time to go on, the job is a forecast, whatever shuffling would claim.
        effects = ((float(name in data.X), name, times) for name, times in clocks)
    else:
        effects = ((bias_by_time(distinct, t[firsts]), name, t) for name, t in clocks)
    time_column, times = _strongest(effects)
    rows = replace(rows, groups=_joined(groups, copies.groups if copies else None), times=times)
    return Dependence(rows, copies, group_column, groups, time_column)


def _strongest(effects: Iterator[tuple[float, str, Ints]]) -> tuple[str | None, Ints | None]:
    effect, name, codes = max(effects, key=lambda each: each[0], default=(0, None, None))
    return (name, codes) if effect else (None, None)


def _group_column(
    frame: pd.DataFrame, data: Dataset, training_data: TrainingData, rows: Ints
) -> tuple[str | None, Ints | None]:
    """Identifiers are tried first, and then features that act as one."""
    kinds = data.kinds
    identifiers = [
        name
        for name, column in frame.items()
        if data.left_out.get(name) in (ID, NAMES)
        or (kinds.get(name) != "text" and names_owners(column))
    ]
    others = {*identifiers, *(name for name, kind in kinds.items() if kind == "date")}
    features = [n for n in data.X.columns if n not in others and _has_labels(data, n)]
    for names, fewest in ((identifiers, _FEWEST_GROUPS), (features, _FEWEST_GROUPS_OF_A_FEATURE)):
        name, groups = _strongest(
            (bias_by_groups(training_data, groups[rows]), name, groups)
            for name, groups in _groupings(frame[names], fewest)
            if names is identifiers or _acts_as_identifier(frame[name], training_data, groups[rows])
        )
        if name is not None:
            return name, groups
    return None, None


def _has_labels(data: Dataset, name: str) -> bool:
    column = data.X[name]
    if column.dtype.kind == "f":
        return bool((column.iloc[:1_000].dropna() % 1 == 0).all())
    return isinstance(column.dtype, pd.CategoricalDtype)


def _groupings(frame: pd.DataFrame, fewest: int) -> list[tuple[str, Ints]]:
    """Of the columns whose values repeat, those with the most values."""
    found: list[tuple[str, Ints]] = []
    for name, column in frame.items():
        codes, values = pd.factorize(column)
        # A row with no value is a group of its own.
        groups = np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)
        sizes = np.bincount(groups)[groups] / len(groups)
        is_shared = sizes * len(groups) > 1.5
        if len(values) >= fewest and is_shared.mean() >= _LEAST_SHARE_IN_GROUPS:
            found += [(str(name), groups)] if sizes.mean() <= 2 / fewest else []
            found = sorted(found, key=lambda each: -each[1].max())[:_MOST_COLUMNS_TRIED]
    return found


def _acts_as_identifier(column: pd.Series, training_data: TrainingData, groups: Ints) -> bool:
    if len(training_data.features.schema.names) < 2:
        return False
    needed = _NEAREST_IN_GROUP_OF_CODES if looks_like_codes(column) else _NEAREST_IN_GROUP
    return nearest_in_own_group(training_data, groups, str(column.name)) >= needed


def _time_columns(frame: pd.DataFrame, data: Dataset) -> list[tuple[str, Ints]]:
    """Dates in any order, and numbers with the name of a time."""
    clocks = date_columns(frame)
    for name, column in frame.select_dtypes("number").items():
        # A feature such as the year of a car says when the thing was made, unless rows follow it.
        is_named = any(map(_TIME_NAME.fullmatch, words_of(name)))
        if is_named and (name in data.left_out or _is_sorted(column)):
            clocks.setdefault(str(name), column)
    usable = [
        (name, clock.rank(method="dense", na_option="bottom").to_numpy(np.int64))
        for name, clock in clocks.items()
        if clock.nunique() >= _FEWEST_TIMES
        and clock.notna().mean() > 0.5
        and not _BIRTH_NAME.search(" ".join(words_of(name)))
    ]
    return usable[:_MOST_COLUMNS_TRIED]


def _is_sorted(clock: pd.Series) -> bool:
    """Whether nearly every change is in the same direction, oldest first or newest first."""
    steps = np.sign(np.diff(clock.rank().dropna()))
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _IN_ORDER * np.abs(steps).sum())


def _joined(groups: Ints | None, copies: Ints | None) -> Ints | None:
    """The smallest groups that split neither."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    size = groups.max() + copies.max() + 2
    links = sparse.coo_array(
        (np.ones(len(groups)), (groups, copies + groups.max() + 1)), (size, size)
    )
    joined = connected_components(links, directed=False)[1][groups]
    # Repeats across groups can chain most of the table into one, which leaves nothing to split.
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups


def _most_rows(training_data: TrainingData, most: int = FINE_ESTIMATE_ROWS) -> int:
    most = min(len(training_data), most)
    return affordable(most, cells_per_row(training_data.features))


def _sample_groups(groups: Ints, most: int) -> Ints:
    """About `most` rows, as whole groups. Large groups are cut short, so that many fit."""
    if len(groups) <= most:
        return np.arange(len(groups))
    places = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    each = max(2, most // min(_FEWEST_GROUPS_SAMPLED, len(np.unique(groups))))
    rows = np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() <= each)
    return np.sort(rows[np.argsort(places[rows], kind="stable")[:most]])
