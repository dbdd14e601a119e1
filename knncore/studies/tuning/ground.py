"""The rows that one search learns from and scores on, bounded whatever the table's size."""

from dataclasses import dataclass, field, replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation.copies import kept_together, originals
from knncore.evaluation.folds import Fold, sample
from knncore.evaluation.scores import Score
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.space.encoders import Numbers
from knncore.space.features import Features

_MOST_ROWS = 20_000
_MOST_SCORED = 6_000
_LEAST_SAMPLE = 1_000
# One evaluation compares at most about this many cells: scored rows × training rows × columns.
_MOST_WORK = 7e8


@dataclass(frozen=True, eq=False)
class Ground:
    """What every evaluation shares, and all that an executor is sent."""

    examples: Examples
    folds: tuple[Fold, ...]
    params: Params
    score: Score
    clusters: Ints
    """For each scored row, a label that it shares with the rows whose errors go with its own."""
    notes: tuple[str, ...]
    _scaled: dict[str, list[Examples]] = field(default_factory=dict)

    @property
    def truth(self) -> np.ndarray:
        return self.examples.targets[np.concatenate([fold.test for fold in self.folds])]

    @property
    def largest_k(self) -> int:
        rows = len(self.examples)
        return min(rows - 1 if fold.train is None else len(fold.train) for fold in self.folds)

    def scaled(self, scaling: str) -> list[Examples]:
        """The rows as each fold fills and scales them. Most evaluations reuse the last scaling."""
        tables = self._scaled.get(scaling)
        if tables is None:
            tables = [_scaled(self.examples, fold, scaling) for fold in self.folds]
            self._scaled.clear()
            self._scaled[scaling] = tables
        return tables


def prepare(
    examples: Examples,
    folds: tuple[Fold, ...],
    params: Params,
    score: Score,
    clusters: Ints | None,
    seed: int,
) -> Ground:
    """`clusters` has a label for each row of the examples, or is None for independent rows."""
    notes, given = [], len(examples)
    width = _width(examples.features)
    most = int(np.clip(_MOST_WORK / width / _LEAST_SAMPLE / 2, _LEAST_SAMPLE, _MOST_ROWS))
    rows = sample(given, most, seed)
    if len(rows) < given:
        examples, folds = examples.take(rows), _within(folds, rows, given)
        notes.append(f"The search learned from a sample of {most:,} of {given:,} rows.")

    original = originals(examples)
    if copies := int((original != np.arange(len(rows))).sum()):
        is_copied = np.bincount(original)[original] > 1
        if folds and folds[0].train is None and is_copied.mean() > 0.5:
            folds = _folds_of_originals(original, seed)
        folds = tuple(kept_together(fold, original) for fold in folds)
        notes.append(f"Repeated rows, never scored against their own copies: {copies:,}.")
    folds = tuple(f for f in folds if len(f.test) and (f.train is None or len(f.train)))
    if not folds:
        raise KNNError("No row is left to score on, apart from copies. Add different rows.")

    tested = np.unique(np.concatenate([fold.test for fold in folds]))
    most = int(np.clip(_MOST_WORK / width / len(rows), _LEAST_SAMPLE / 2, _MOST_SCORED))
    if len(tested) > most:
        scored = tested[sample(len(tested), most, seed)]
        thinned = (Fold(fold.train, np.intersect1d(fold.test, scored)) for fold in folds)
        folds = tuple(fold for fold in thinned if len(fold.test))
        notes.append(f"It scored each change on a sample of {most:,} rows.")
    scored = rows[np.concatenate([fold.test for fold in folds])]
    labels = np.unique(scored if clusters is None else clusters[scored], return_inverse=True)[1]
    return Ground(examples, folds, params, score, labels, tuple(notes))


def _width(features: Features) -> float:
    """Columns, where text counts as the words of an average row."""
    return features.values.shape[1] + sum(b.nnz for b in features.blocks.values()) / len(features)


def _within(folds: tuple[Fold, ...], rows: Ints, given: int) -> tuple[Fold, ...]:
    place = np.full(given, -1)
    place[rows] = np.arange(len(rows))

    def kept(side: Ints) -> Ints:
        return place[side][place[side] >= 0]

    return tuple(Fold(None if f.train is None else kept(f.train), kept(f.test)) for f in folds)


def _folds_of_originals(original: Ints, seed: int) -> tuple[Fold, ...]:
    """Leave-one-out can't leave a row's copies out with it, so mostly copied rows get folds."""
    firsts = np.random.default_rng(seed).permutation(np.unique(original))
    parts = np.array_split(firsts, min(10, len(firsts)))
    return tuple(Fold(np.setdiff1d(firsts, test), np.sort(test)) for test in parts)


def _scaled(examples: Examples, fold: Fold, scaling: str) -> Examples:
    features = examples.features
    positions = np.flatnonzero(np.array(features.schema.kinds) == "number")
    training = features if fold.train is None else features.take(fold.train)
    numbers = Numbers(training, positions, scaling)
    values: Floats = features.values.copy(order="F")
    values[:, numbers.sources] = numbers(features)
    return replace(examples, features=replace(features, values=values))
