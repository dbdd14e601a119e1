"""The rows, the folds and the score on which models are evaluated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit

from knncore.arrays import Floats, Ints
from knncore.caching import cached_property
from knncore.data.wording import counted
from knncore.errors import KNNError
from knncore.evaluation import held_out
from knncore.evaluation.dependence import find_copies
from knncore.evaluation.estimates import Blocks, Estimate, ScoreTable, score_by_block
from knncore.evaluation.folds import (
    Fold,
    Rows,
    Splits,
    assign_folds,
    k_folds,
    run_splitter,
    splits_groups,
)
from knncore.evaluation.scores import Score, Scoring, choose_score, class_counts
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import embed_texts
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData, given_splits, places
from knncore.progress import Progress, part
from knncore.sampling import (
    MOST_REFITTED_ROWS,
    MOST_SCORED_ROWS,
    TRIAL_ROWS,
    affordable,
    cells_per_row,
    sample,
)

_BLOCKS = 20
# Scored rows times training cells: what one sweep costs where no tree helps.
_SEARCH_BUDGET = 4e9


@dataclass(frozen=True, eq=False)
class Context:
    """Models that are evaluated in the same context can be compared."""

    training_data: TrainingData
    folds: tuple[Fold, ...]
    score: Score
    seed: int = 0
    repeats: int = 1
    """The folds come in this many equal runs, which each test the same rows."""
    notes: tuple[str, ...] = ()
    along: Floats | None = None
    """As in `Rows`, where the folds are blocks of consecutive rows."""

    @property
    def rows_scored(self) -> int:
        return sum(len(fold.test) for fold in self.folds) // self.repeats

    @property
    def truth(self) -> np.ndarray:
        """The targets of the test rows, fold after fold."""
        return self.training_data.targets[held_out.scored_rows(self.folds)]

    @property
    def trial_rows(self) -> TrainingData:
        """A few rows, on which a quick fit shows whether parameters are accepted."""
        return self.training_data.take(sample(len(self.training_data), TRIAL_ROWS))

    def without_texts(self) -> "Context":
        """For an executor's workers, which need the counts and vectors of texts, and no more."""
        data = self.training_data
        texts = {at: column.without_cells() for at, column in data.features.texts.items()}
        features = replace(data.features, texts=texts)
        return replace(self, training_data=replace(data, features=features))

    def smallest_training(self, params: Params) -> int:
        """The fewest rows that any fit learns from, which caps K."""
        data = self.training_data
        fitted = (f for fold in self.folds for f in held_out.folds_to_fit(data, fold, params))
        return min(len(data) - 1 if f.train is None else len(f.train) for f in fitted)

    def predict(
        self,
        params: Params,
        ks: Sequence[int],
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> list[Predictions]:
        """KNN's held-out predictions for each fold."""
        progress = embed_texts([params], self.training_data.features, progress)
        reports = (part(progress, step, len(self.folds)) for step in range(len(self.folds)))
        return [
            held_out.FoldModel(self.training_data, fold, params, part(report, 0, 2)).predict(
                ks, probabilities or self.score.needs_probabilities, part(report, 1, 2)
            )
            for fold, report in zip(self.folds, reports, strict=True)
        ]

    def evaluate(self, params: Params, k: int, progress: Progress | None = None) -> Estimate:
        """KNN's score at one K, which is capped at the smallest training fold."""
        k = min(k, self.smallest_training(params))
        return self.scored(self.predict(params, [k], progress=progress)).at(0)

    def scored(self, predictions: Iterable[Predictions]) -> ScoreTable:
        """The scores of each column of any predictions, which come fold after fold."""
        folds = zip(range(len(self.folds)), predictions, strict=True)
        return self.gathered([self.by_block(fold, each) for fold, each in folds])

    def by_block(self, fold: int, predictions: Predictions) -> np.ndarray:
        """All that `gathered` needs of one fold's predictions. Their columns are its last axis."""
        truth, blocks = self.training_data.targets[self.folds[fold].test], self.block_of_row[fold]
        if not self._is_pooled:
            return score_by_block(self.score, truth, predictions, blocks)
        classes = len(np.asarray(self.training_data.classes))
        rows = (np.flatnonzero(blocks == at) for at in range(blocks.max() + 1))
        return np.array([class_counts(truth[r], predictions.take(r), classes) for r in rows])

    def gathered(self, by_fold: Sequence[np.ndarray]) -> ScoreTable:
        """The table of what `by_block` gave for each fold."""
        if self._is_pooled:
            table = ScoreTable.pooled(self.score, self._blocks, np.concatenate(by_fold))
        else:
            scores, parts = np.array([s[0] for s in by_fold]), np.vstack([s[1:] for s in by_fold])
            table = ScoreTable(self.score, self._blocks, scores, parts)
        if np.isnan(table.fold_scores).any():
            raise KNNError(
                f"A test fold has no {self.score.label}, since it holds only one value of the "
                "target, or none of the class that is scored. Use fewer folds, or another score."
            )
        return table

    @cached_property
    def _blocks(self) -> Blocks:
        fractions = [np.bincount(blocks) / len(blocks) for blocks in self.block_of_row]
        folds = np.repeat(np.arange(len(fractions)), [len(each) for each in fractions])
        weights = None
        if self._is_pooled or not self._are_folds_equal:
            targets = self.training_data.targets
            weights = np.array([self.score.fold_weight(targets[f.test]) for f in self.folds])
        rows, groups = self.rows_scored, self.training_data.groups
        units = rows if groups is None else len(pd.unique(groups[held_out.scored_rows(self.folds)]))
        return Blocks(folds, np.concatenate(fractions), self.repeats, weights, rows, units)

    @property
    def _are_folds_equal(self) -> bool:
        """As equal as the rows allow. Their plain mean is then the score, as in scikit-learn."""
        return bool(np.ptp([len(fold.test) for fold in self.folds]) <= 1)

    @cached_property
    def _is_pooled(self) -> bool:
        """A score of classes is no mean over rows, so no weights make up for uneven folds, or for
        one that lacks a class. Such folds are scored together."""
        if not self.score.counts_classes or len(self.folds) == self.repeats:
            return False
        tested = {np.unique(self.training_data.targets[f.test]).tobytes() for f in self.folds}
        return len(tested) > 1 or not self._are_folds_equal

    @cached_property
    def baseline(self) -> Estimate:
        """The score of the best constant prediction."""
        data, score = self.training_data, self.score
        constants = (held_out.baseline_predictions(data, f, score, self.along) for f in self.folds)
        return self.scored(constants).best()

    @cached_property
    def block_of_row(self) -> list[Ints]:
        """The block of each fold's test rows. Rows whose errors go together share one."""
        count = -(-_BLOCKS * self.repeats // len(self.folds))
        if len(self.folds) == self.repeats:
            # A single fold's own error comes from its blocks, so it gets more where that is cheap.
            count = int(np.clip(80_000 // self.rows_scored, _BLOCKS, 100))
        rows = Rows.of(self.training_data)
        return [_divided(rows.take(fold.test), count, self.seed) for fold in self.folds]

    def with_folds(self, folds: Iterable[Fold]) -> "Context":
        """With these folds, less any that have no training rows or no test rows."""
        kept = tuple(f for f in folds if len(f.test) and (f.train is None or len(f.train)))
        if not kept:
            raise KNNError("No fold has both training rows and test rows. Add different rows.")
        times_tested = np.bincount(held_out.scored_rows(kept))
        repeats = int(times_tested.max())
        are_runs = (times_tested[times_tested > 0] == repeats).all() and not len(kept) % repeats
        return replace(self, folds=kept, repeats=repeats if are_runs else 1)

    def with_training_rows(self) -> "Context":
        """With folds in place of leave-one-out, for a study that alters their training rows."""
        if self.folds[0].train is not None:
            return self
        folds = tuple(held_out.with_training_rows(self.training_data, self.folds[0]))
        note = f"This study refits for each fold, so {len(folds)} folds replace leave-one-out."
        return replace(self, folds=folds).with_note(note)

    def take(self, rows: Ints) -> "Context":
        """The same folds within some of the rows, given in order."""
        place = np.full(len(self.training_data), -1)
        place[rows] = np.arange(len(rows))

        def kept(side: Ints) -> Ints:
            return place[side][place[side] >= 0]

        folds = (Fold(None if f.train is None else kept(f.train), kept(f.test)) for f in self.folds)
        along = None if self.along is None else self.along[rows]
        return replace(self, training_data=self.training_data.take(rows), along=along).with_folds(
            folds
        )

    def testing(self, rows: Ints) -> "Context":
        """Scoring only these rows. Every fold still trains on all of its own."""
        return self.with_folds(Fold(f.train, f.test[np.isin(f.test, rows)]) for f in self.folds)

    def sampled(self, most_rows: int | None = None, most_scored: int | None = None) -> "Context":
        """Within a seeded sample of the rows, and scoring a sample of those. The notes say so."""
        context, rows = self, len(self.training_data)
        if most_rows is not None and rows > most_rows:
            note = f"This uses a sample of {most_rows:,} of {rows:,} rows."
            context = self.take(sample(rows, most_rows, self.seed)).with_note(note)
        if most_scored is None or context.rows_scored <= most_scored:
            return context
        tested = np.unique(held_out.scored_rows(context.folds))
        note = f"A sample of {most_scored:,} of the {len(tested):,} held-out rows is scored."
        return context.testing(tested[sample(len(tested), most_scored, self.seed)]).with_note(note)

    def affordable(
        self,
        most_rows: int = MOST_REFITTED_ROWS,
        most_scored: int = MOST_SCORED_ROWS,
        added_columns: int = 0,
    ) -> "Context":
        """`sampled`, for a study that sweeps many times. A wide table gets fewer rows."""
        width = cells_per_row(self.training_data.features) + added_columns
        rows = affordable(min(most_rows, len(self.training_data)), width)
        return self.sampled(rows, affordable(most_scored, rows * width, _SEARCH_BUDGET))

    def with_note(self, note: str) -> "Context":
        return replace(self, notes=(*self.notes, note))


def make_context(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    groups: Any = None,
    seed: int = 0,
) -> Context:
    """The context in which to evaluate `model` on X and y.

    `cv` is a number of shuffled folds or "loo", which both keep copies together, or else a
    scikit-learn splitter or (train, test) pairs, which are used as given.
    """
    require_model(model)
    training_data = model.training_data(X, y)
    score = choose_score(scoring, training_data, model.params().costs)
    rows = training_data.given_rows
    if groups is not None and np.shape(groups) not in [(rows,), (rows, 1)]:
        raise KNNError(
            f"X has {rows} rows, but groups has {np.size(groups)}. Give one group a row."
        )
    if not isinstance(cv, str | LeaveOneOut) and hasattr(cv, "split"):
        # A splitter may stratify by y, so a row without a target borrows the last row's.
        splits = run_splitter(cv, X, training_data.targets[places(training_data)], groups)
        times = np.arange(rows) if isinstance(cv, TimeSeriesSplit) else None
        cv = Splits(splits, Rows(rows, times=times))
    context = context_of(training_data, cv, score, seed)
    if groups is None:
        return context
    codes = pd.factorize(np.ravel(groups), use_na_sentinel=False)[0][training_data.rows]
    if any(splits_groups(fold, codes) for fold in context.folds):
        raise KNNError("This cv would split the groups, which flatters. Give cv=GroupKFold().")
    if context.folds[0].train is None:
        # Leave-one-out splits no group only if each is a single row.
        return context
    return replace(context, training_data=replace(context.training_data, groups=codes))


def context_of(training_data: TrainingData, cv: Any, score: Score, seed: int = 0) -> Context:
    """As `make_context`, for training data that is already read."""
    if len(training_data) < 2:
        raise KNNError("There is only 1 row, so none is left to test on. Add rows.")
    notes, along, is_loo = [], None, isinstance(cv, str) and cv == "loo"
    if (is_loo or isinstance(cv, Integral)) and (copies := find_copies(training_data)):
        training_data = replace(training_data, groups=copies.groups)
        notes.append(f"Repeated rows, never scored against their own copies: {copies.count:,}.")
    if is_loo or isinstance(cv, LeaveOneOut):
        folds = [Fold(None, np.arange(len(training_data)))]
    elif isinstance(cv, Integral):
        if int(cv) < 2:
            raise KNNError(f"cv is {cv}, but folds come in twos at least. Use 2 or more.")
        folds = [Fold(*split) for split in k_folds(Rows.of(training_data), int(cv), seed)]
    else:
        folds = _given_folds(training_data, cv)
        if isinstance(cv, Splits):
            rows = cv.rows.take(training_data.rows)
            training_data = replace(training_data, groups=rows.groups, times=rows.times)
            along = rows.along
    if dropped := training_data.given_rows - len(training_data):
        notes.append(f"Dropped {counted(dropped, 'row')} with no target.")
    return Context(training_data, (), score, seed, notes=tuple(notes), along=along).with_folds(
        folds
    )


def require_model(model: Any) -> None:
    if not isinstance(model, KNNModel):
        raise KNNError(f"The model is {model!r}. Give a KNNClassifier or a KNNRegressor.")


def _given_folds(training_data: TrainingData, cv: Any) -> list[Fold]:
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise KNNError(
            f"cv is {cv!r}. Give a number of folds, 'loo', a splitter, or (train, test) pairs."
        )
    return [Fold(*split) for split in given_splits(training_data, cv)]


def _divided(rows: Rows, count: int, seed: int) -> Ints:
    if rows.times is None:
        return assign_folds(rows, count, seed)
    periods = np.searchsorted(np.sort(rows.times), rows.times) * count // rows.count
    return np.unique(periods, return_inverse=True)[1]
