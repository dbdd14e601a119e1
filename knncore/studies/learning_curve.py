"""Would more data help? The score and the best K against the number of training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import compress
from typing import Any

import numpy as np

from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Difference, compare
from knncore.evaluation.folds import Fold
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweep
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS, MOST_REFITTED_ROWS

_FEWEST_ROWS = 8
_MOST_HALVINGS = 8
# A small table is subsampled this many times at each size, since one subsample is too noisy.
_DRAWS_OF_A_SMALL_TABLE = 4
# As a share of the largest fold's training rows.
_SMALLEST_FOLD = 0.75


class Outlook(Enum):
    """What the last doubling of the rows says of having more."""

    UNKNOWN = auto()
    HELPS = auto()
    MAY_HELP = auto()
    FLAT = auto()


@dataclass(frozen=True, eq=False)
class LearningCurve:
    sizes: tuple[int, ...]
    """Training rows, each about twice the one before."""
    sweeps: tuple[Sweep, ...]
    last_gain: Difference | None
    """From the last doubling. None until there are two sizes."""
    is_finished: bool

    @property
    def outlook(self) -> Outlook:
        if (gain := self.last_gain) is None:
            return Outlook.UNKNOWN
        if gain.is_better:
            return Outlook.HELPS
        return Outlook.MAY_HELP if gain.size > self.sweeps[-1].expected_error else Outlook.FLAT


def learning_curve(
    model: KNNModel,
    X: Any,
    y: Any,
    largest_k: int = 50,
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Iterator[LearningCurve]:
    """The curve after each size. Every size is scored on the same held-out rows."""
    context = make_context(model, X, y, cv, scoring, seed=seed).with_training_rows()
    # In time order the first folds train on few rows, and would end the curve there.
    trained = np.array([np.size(np.asarray(fold.train)) for fold in context.folds])
    if not (is_large := trained >= _SMALLEST_FOLD * trained.max()).all():
        context = context.with_folds(compress(context.folds, is_large))
    # The question is what more rows give, and all the smaller sizes cost only as much again.
    context = context.affordable(most_rows=10 * MOST_REFITTED_ROWS)
    most = context.smallest_training(model.params())
    halved = [most >> times for times in range(_MOST_HALVINGS, 0, -1)]
    sizes = [size for size in halved if size >= min(_FEWEST_ROWS, max(1, most // 2))] + [most]
    found: list[Sweep] = []
    for step, size in enumerate(sizes):
        smaller, ks = _subsampled(context, size), range(1, min(largest_k, size) + 1)
        found.append(sweep(smaller, model.params(), ks, part(progress, step, len(sizes))))
        gain = compare(found[-1].expected, found[-2].expected) if step else None
        yield LearningCurve(tuple(sizes[: step + 1]), tuple(found), gain, size == most)


def _subsampled(context: Context, size: int) -> Context:
    """The same seed at each size makes a fold's smaller training sets parts of its larger ones."""
    folds, random = context.folds, np.random.default_rng(context.seed)
    is_redrawn = len(context.training_data) <= ESTIMATE_ROWS and context.repeats == 1 < len(folds)
    draws = _DRAWS_OF_A_SMALL_TABLE if is_redrawn else 1
    cut = tuple(
        Fold(random.permutation(np.asarray(fold.train))[:size], fold.test) for fold in folds * draws
    )
    return replace(context, folds=cut, repeats=context.repeats * draws)
