"""Would shuffled folds flatter a score, by ignoring these groups or this order in time?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints
from knncore.evaluation.baseline import constant_predictions
from knncore.evaluation.copies import Repeats, find_repeats
from knncore.evaluation.estimates import clearance
from knncore.evaluation.folds import Fold, Rows, k_folds
from knncore.evaluation.formulas import row_losses
from knncore.evaluation.held_out import FoldModel
from knncore.evaluation.sampling import affordable_rows, sample_groups
from knncore.evaluation.scores import choose_score
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.trained import Trained

_MOST_ROWS = 4_000
_PERIODS_SAMPLED = 30
_FOLDS = 5
_KS = (1, 2, 3, 5, 8, 13, 21, 34, 50)
# Several columns are tried on every table, so the bar is higher than for one comparison.
_STANDARD_ERRORS = 3.3
_SHARE_OF_THE_ERROR = 0.1
_SHARE_OF_THE_GAIN = 0.5


def find_copies(examples: Examples) -> Repeats | None:
    """The repeated rows, if they are surely copies or else are seen to flatter."""
    repeats = find_repeats(examples)
    if repeats is None or repeats.are_certain or flattery_by_groups(examples, repeats.groups):
        return repeats
    return None


def flattery_by_groups(examples: Examples, groups: Ints) -> float:
    """The share of the error that is hidden when the groups are split, or 0 if it isn't clear."""
    rows = sample_groups(groups, affordable_rows(examples.features, _MOST_ROWS))
    examples, groups = examples.take(rows), groups[rows]
    shuffled = np.random.default_rng(0).permutation(groups)
    return _flattery(replace(examples, groups=groups), replace(examples, groups=shuffled))


def flattery_by_time(examples: Examples, times: Ints) -> float:
    """The same, for training on the future. Any groups of the examples stay whole either way."""
    most = affordable_rows(examples.features, _MOST_ROWS)
    # Whole periods, since a sample of single rows would lose each row's neighbours in time.
    rows = sample_groups(rankdata(times, "ordinal").astype(int) * _PERIODS_SAMPLED // most, most)
    examples, times = examples.take(rows), times[rows]
    shuffled = np.random.default_rng(0).permutation(times)
    return _flattery(replace(examples, times=times), replace(examples, times=shuffled))


def nearest_in_own_group(examples: Examples, groups: Ints, without: str) -> float:
    """The share of rows whose nearest other row, by all but one feature, is of their group."""
    rows = sample_groups(groups, affordable_rows(examples.features, _MOST_ROWS // 2))
    params = replace(_plain(examples), feature_weights={without: 0})
    trained = Trained(params, examples.take(rows))
    nearest = trained.index.query(trained.space.transform(trained.training.features), 2)[1]
    # One of the two is the row itself, unless it has twins.
    return float((groups[rows][nearest] == groups[rows, None]).all(axis=1).mean())


def _flattery(honest: Examples, shuffled: Examples) -> float:
    """Both have folds of the same sizes, so only the groups or the order differ."""
    if honest.classes is None:
        # On ranks, or a few outliers would decide.
        ranks = rankdata(honest.targets)
        honest, shuffled = replace(honest, targets=ranks), replace(shuffled, targets=ranks)
    losses = pd.concat([_losses(honest), _losses(shuffled)], axis=1, join="inner")
    if losses.empty:
        return 0.0
    true, claimed = losses.to_numpy().T
    if clearance(true, claimed) < _STANDARD_ERRORS:
        return 0.0
    constant = constant_predictions(honest, len(honest), choose_score(None, honest))
    gain = row_losses(honest.targets, constant).mean() - claimed.mean()
    hidden = true.mean() - claimed.mean()
    matters = hidden > _SHARE_OF_THE_ERROR * true.mean() or 0 < _SHARE_OF_THE_GAIN * gain < hidden
    return float(hidden / true.mean()) if matters else 0.0


def _losses(examples: Examples) -> pd.Series:
    """Each tested row's loss, at the best K."""
    folds = [Fold(*split) for split in k_folds(Rows.of(examples), _FOLDS)]
    if not folds:
        return pd.Series([], dtype=float)
    ks = [k for k in _KS if k <= min(len(np.asarray(fold.train)) for fold in folds)]
    by_fold: list[Floats] = [
        row_losses(
            examples.targets[fold.test],
            FoldModel(examples, fold, _plain(examples)).predict(ks, shares=True),
        )
        for fold in folds
    ]
    losses = np.concatenate(by_fold)
    rows = np.concatenate([fold.test for fold in folds])
    return pd.Series(losses[:, losses.mean(axis=0).argmin()], rows)


def _plain(examples: Examples) -> Params:
    return Params(metric="cosine" if examples.features.blocks else "euclidean")
