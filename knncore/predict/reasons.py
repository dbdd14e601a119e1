"""Which features count most for a row: those whose absence would move its answer furthest."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.data.schema import UNSEEN_CATEGORY
from knncore.limits import MAX_K
from knncore.predict.fitted import FittedState
from knncore.progress import Progress, part
from knncore.sampling import TRIAL_ROWS, sample
from knncore.space.features import Features
from knncore.space.text.column import TextColumn

MOST_REASONS = 3
_MOST_FEATURES_TRIED = 20
# Beside a row's strongest reason, a much weaker one is only a neighbour or two changing places.
_LEAST_OF_THE_STRONGEST = 0.2
_TIMES_WIDER, _LEAST_WIDE_K = 4, 60


def find_reasons(
    state: FittedState,
    rows: Features,
    k: int,
    label: int | None = None,
    progress: Progress | None = None,
) -> Ints:
    """For a classifier, the features that raise the probability of the class at position `label`,
    or else of each row's own prediction. For a regressor, those that move the answer either way.

    Deep inside a class no one cell changes the vote. So for a row with under two reasons, a wider
    neighbourhood's vote counts for half.

    Returns rows by up to `MOST_REASONS` positions in the schema, the strongest first, and -1 where
    a row has no more reasons.
    """
    used = [at for at in state.space.used if at not in rows.blocks]
    if len(used) > _MOST_FEATURES_TRIED:
        # The training rows choose, so that a row's reasons don't depend on the rows beside it.
        training = state.training.features
        trial = training.take(sample(len(training), TRIAL_ROWS))
        sizes = np.abs(_effects(state, trial, used, k, label, None)).mean(axis=0)
        used = [used[at] for at in np.argsort(-sizes, kind="stable")[:_MOST_FEATURES_TRIED]]
    used += [at for at in state.space.used if at in rows.blocks]
    effects = _effects(state, rows, used, k, label, part(progress, 0, 2))
    wide = min(max(_TIMES_WIDER * k, _LEAST_WIDE_K), len(state.training) // 2, MAX_K)
    sure = np.flatnonzero((effects.round(12) > 0).sum(axis=1) < 2)
    if state.training.classes is not None and wide > k and len(sure):
        some = rows.take(sure)
        labels = state.predict(some, [k]).values[:, 0] if label is None else label
        wider = _effects(state, some, used, wide, labels, part(progress, 1, 2))
        effects[sure] = (effects[sure] + wider) / 2
    effects = effects.round(12)
    strengths = np.abs(effects) if state.training.classes is None else effects
    order = np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_REASONS]
    strengths = np.take_along_axis(strengths, order, 1)
    counts = (strengths > 0) & (strengths >= _LEAST_OF_THE_STRONGEST * strengths[:, :1])
    return np.where(counts, np.array(used, int)[order], -1)


def _effects(
    state: FittedState,
    rows: Features,
    features: list[int],
    k: int,
    label: int | Ints | None,
    progress: Progress | None,
) -> Floats:
    """Rows by `features`."""
    own = state.predict(rows, [k], True)
    labels = own.values[:, 0] if label is None else label
    every = np.arange(len(rows))

    def answers(of: Features | None, report: Progress | None = None) -> Floats:
        found = own if of is None else state.predict(of, [k], True, report)
        if state.training.classes is None:
            return found.values[:, 0]
        return found.probabilities[every, 0, labels]

    whole, effects = answers(None), np.empty((len(rows), len(features)))
    for step, at in enumerate(features):
        effects[:, step] = whole - answers(_without(rows, at), part(progress, step, len(features)))
    return effects


def _without(rows: Features, at: int) -> Features:
    """A number becomes the training mean, and a label one that differs from all."""
    if at in rows.blocks:
        blocks = rows.blocks | {at: sparse.csr_array(rows.blocks[at].shape)}
        texts = rows.texts | {at: TextColumn.of(pd.Series([""] * len(rows)))}
        return replace(rows, blocks=blocks, texts=texts)
    values = rows.values.copy(order="F")
    values[:, at] = UNSEEN_CATEGORY if at in rows.schema.levels else np.nan
    return replace(rows, values=values)
