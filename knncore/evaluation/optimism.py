"""How much a plain model's score is flattered when related rows lie on both sides of a fold."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from knncore.arrays import Bools, Floats, Ints
from knncore.caching import cached_property
from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.folds import Fold, Rows, k_folds
from knncore.evaluation.held_out import FoldModel, constant_predictions
from knncore.evaluation.scores import choose_score, row_losses
from knncore.predict.fitted import fit_space, nearest_others
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData
from knncore.sampling import FINE_ESTIMATE_ROWS, affordable, cells_per_row, sample
from knncore.search import Index, index_points
from knncore.space.space import Space

FOLDS = 5
_SURVEYED_ROWS, _SURVEYED_NEIGHBOURS = 400, 50
_FEWEST_GROUPS_SAMPLED = 30
_PERIODS_SAMPLED = 30
_KS = (1, 2, 3, 5, 8, 13, 21, 34, 50)
# Several things are tried on every table, so the bar is higher than for one comparison.
_STANDARD_ERRORS = 3.3
_SHARE_OF_THE_ERROR = 0.1
_SHARE_OF_THE_GAIN = 0.5


@dataclass(frozen=True, order=True)
class Bias:
    """The error that careless folds hide. It is false unless that is clear and substantial."""

    share_of_error: float = 0.0
    share_of_gain: float = 0.0
    """Of what those folds claim over the baseline."""

    def __bool__(self) -> bool:
        return self.share_of_error > 0


def bias_by_groups(training_data: TrainingData, groups: Ints) -> Bias:
    """That of splitting these groups. Any that the data already has stay whole either way."""
    rows = sample_groups(groups, most_rows(training_data))
    training_data, groups = training_data.take(rows), groups[rows]
    shuffled = _shuffled(groups, training_data.groups)
    honest, careless = (replace(training_data, groups=each) for each in (groups, shuffled))
    return _on_folds(honest, careless, training_data.groups)


def bias_by_time(training_data: TrainingData, times: Ints) -> Bias:
    """The same, for training on the future."""
    rows = _sample_periods(times, most_rows(training_data))
    training_data, times = training_data.take(rows), times[rows]
    shuffled = np.random.default_rng(0).permutation(times)
    return _on_folds(replace(training_data, times=times), replace(training_data, times=shuffled))


def plain_space(training_data: TrainingData, without: tuple[int, ...] = ()) -> Space:
    weights = {training_data.features.schema.names[at]: 0 for at in without}
    return fit_space(replace(_plain(training_data), feature_weights=weights), training_data)


def most_rows(training_data: TrainingData, most: int = FINE_ESTIMATE_ROWS) -> int:
    most = min(len(training_data), most)
    return affordable(most, cells_per_row(training_data.features))


def sample_groups(groups: Ints, most: int) -> Ints:
    """About `most` rows, as whole groups. Large groups are cut short, so that many fit."""
    if len(groups) <= most:
        return np.arange(len(groups))
    places = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    each = max(2, most // min(_FEWEST_GROUPS_SAMPLED, len(np.unique(groups))))
    rows = np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() <= each)
    return np.sort(rows[np.argsort(places[rows], kind="stable")[:most]])


@dataclass(frozen=True, eq=False)
class Survey:
    """The nearest other rows of a sample of the rows, by a plain model's distance."""

    training_data: TrainingData
    space: Space
    index: Index
    rows: Ints

    @classmethod
    def of(
        cls, training_data: TrainingData, without: tuple[int, ...] = (), most: int = _SURVEYED_ROWS
    ) -> "Survey":
        """`without` has the positions of features to ignore."""
        space = plain_space(training_data, without)
        rows = sample(len(training_data), most)
        return cls(training_data, space, index_points(space.points, space.geometry), rows)

    @cached_property
    def _found(self) -> tuple[Floats, Ints]:
        return self.nearest(self.rows, _SURVEYED_NEIGHBOURS)

    @property
    def distances(self) -> Floats:
        return self._found[0]

    @property
    def neighbours(self) -> Ints:
        return self._found[1]

    def nearest(self, rows: Ints, count: int) -> tuple[Floats, Ints]:
        """The distances and positions of up to `count` other rows for each of these."""
        count = min(count, self.index.size - 1)
        distances, found = nearest_others(self.index, self.space.points[rows], count, own=rows)
        # A cosine distance grows as the square of a length.
        return np.sqrt(distances) if self.space.geometry.cosine else distances, found

    def in_own(self, groups: Ints | None) -> Bools:
        """Whether each neighbour is of its row's group."""
        if groups is None:
            return np.zeros(self.neighbours.shape, bool)
        return groups[self.neighbours] == groups[self.rows, None]

    def nearest_outside(self, groups: Ints | None) -> tuple[Ints, Ints]:
        """The rows that have one, and the nearest that is no copy and of another group."""
        is_other = ~self.in_own(groups) & (self.distances > 0)
        has_one = is_other.any(axis=1)
        return self.rows[has_one], self.neighbours[has_one, is_other[has_one].argmax(axis=1)]

    def bias(self, are_related: Bools, groups: Ints | None, largest_k: int = 21) -> Bias:
        """That of letting the marked neighbours vote. Those of a row's own group never do.

        It needs no further search, but a row whose every neighbour is marked gets the baseline.
        """
        training_data, in_own = _ranked(self.training_data), self.in_own(groups)
        true, claimed = (
            self._losses(training_data, is_out, largest_k)
            for is_out in (in_own | are_related, in_own)
        )
        constant = constant_predictions(training_data, len(true), choose_score(None, training_data))
        return _bias(true, claimed, row_losses(training_data.targets[self.rows], constant).mean())

    def _losses(self, training_data: TrainingData, is_out: Bools, largest_k: int) -> Floats:
        targets, classes = training_data.targets, training_data.classes
        order = np.argsort(is_out, axis=1, kind="stable")[:, :largest_k]
        votes = targets[np.take_along_axis(self.neighbours, order, axis=1)]
        if classes is None:
            outputs, prior = votes[..., None], targets.mean(keepdims=True)
        else:
            outputs = votes[..., None] == np.arange(len(classes))
            prior = np.bincount(targets, minlength=len(classes)) / len(targets)
        outputs = np.where(np.take_along_axis(is_out, order, axis=1)[..., None], prior, outputs)
        ks = np.array([k for k in _KS if k <= order.shape[1]])
        means = outputs.cumsum(axis=1)[:, ks - 1] / ks[:, None]
        predictions = Predictions(means[..., 0], None, None if classes is None else means)
        return _at_best_k(row_losses(targets[self.rows], predictions))


def _on_folds(honest: TrainingData, shuffled: TrainingData, clusters: Ints | None = None) -> Bias:
    """Both have folds of the same sizes, so only the groups or the order differ."""
    honest, shuffled = _ranked(honest), _ranked(shuffled)
    losses = pd.concat([_losses(honest), _losses(shuffled)], axis=1, join="inner")
    if losses.empty:
        return Bias()
    constant = constant_predictions(honest, len(honest), choose_score(None, honest))
    true, claimed = losses.to_numpy().T
    clusters = None if clusters is None else pd.factorize(clusters[losses.index])[0]
    return _bias(true, claimed, row_losses(honest.targets, constant).mean(), clusters)


def _bias(true: Floats, claimed: Floats, baseline: float, clusters: Ints | None = None) -> Bias:
    if t_statistic(true, claimed, clusters) < _STANDARD_ERRORS:
        return Bias()
    hidden, gain = true.mean() - claimed.mean(), baseline - claimed.mean()
    bias = Bias(float(hidden / true.mean()), float(hidden / gain) if gain > 0 else 0.0)
    matters = bias.share_of_error > _SHARE_OF_THE_ERROR or bias.share_of_gain > _SHARE_OF_THE_GAIN
    return bias if matters else Bias()


def _losses(training_data: TrainingData) -> pd.Series:
    """Each tested row's loss, at the best K."""
    folds = [Fold(*split) for split in k_folds(Rows.of(training_data), FOLDS)]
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
    rows = np.concatenate([fold.test for fold in folds])
    return pd.Series(_at_best_k(np.concatenate(by_fold)), rows)


def _at_best_k(losses: Floats) -> Floats:
    return losses[:, losses.mean(axis=0).argmin()]


def _ranked(training_data: TrainingData) -> TrainingData:
    """With a number's rank as the target, or a few outliers would decide."""
    if training_data.classes is not None:
        return training_data
    return replace(training_data, targets=rankdata(training_data.targets))


def _plain(training_data: TrainingData) -> Params:
    return Params(metric="cosine" if training_data.features.blocks else "euclidean")


def _shuffled(groups: Ints, within: Ints | None) -> Ints:
    """Groups of about the same sizes, of other rows, which keep those of `within` whole."""
    if within is None:
        return np.random.default_rng(0).permutation(groups)
    _, firsts, of_row = np.unique(within, True, True)
    return np.random.default_rng(0).permutation(groups[firsts])[of_row]


def _sample_periods(times: Ints, most: int) -> Ints:
    """Whole periods, since a sample of single rows would lose each row's neighbours in time."""
    return sample_groups(rankdata(times, "ordinal").astype(int) * _PERIODS_SAMPLED // most, most)
