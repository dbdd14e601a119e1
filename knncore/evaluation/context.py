"""The rows, the folds and the score on which models are evaluated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation import held_out
from knncore.evaluation.baseline import baseline_predictions
from knncore.evaluation.estimates import Blocks, Estimate, ScoreTable, score_by_block
from knncore.evaluation.folds import (
    Fold,
    Rows,
    deal,
    sample,
)
from knncore.evaluation.sampling import FEWEST_ROWS, affordable_rows, cells_per_row
from knncore.evaluation.scores import Score
from knncore.predict.examples import Examples
from knncore.predict.fitting import embed_texts
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part

_BLOCKS = 20
# Scored rows times training cells: what one sweep costs where no tree helps.
_SEARCH_BUDGET = 4e9


@dataclass(frozen=True, eq=False)
class Context:
    """Models that are evaluated in the same context can be compared."""

    examples: Examples
    folds: tuple[Fold, ...]
    score: Score
    seed: int = 0
    repeats: int = 1
    """The folds come in this many equal runs, which each test the same rows."""
    notes: tuple[str, ...] = ()

    @property
    def rows_scored(self) -> int:
        return sum(len(fold.test) for fold in self.folds) // self.repeats

    @property
    def truth(self) -> np.ndarray:
        """The targets of the test rows, fold after fold."""
        return self.examples.targets[held_out.scored_rows(self.folds)]

    def smallest_training(self, params: Params) -> int:
        fitted = (
            f for fold in self.folds for f in held_out.folds_to_fit(self.examples, fold, params)
        )
        return min(len(self.examples) - 1 if f.train is None else len(f.train) for f in fitted)

    def predict(
        self,
        params: Params,
        ks: Sequence[int],
        shares: bool = False,
        progress: Progress | None = None,
    ) -> list[Predictions]:
        """KNN's held-out predictions for each fold."""
        progress = embed_texts([params], self.examples.features, progress)
        reports = (part(progress, step, len(self.folds)) for step in range(len(self.folds)))
        return [
            held_out.FoldModel(self.examples, fold, params, part(report, 0, 2)).predict(
                ks, shares or self.score.needs_shares, part(report, 1, 2)
            )
            for fold, report in zip(self.folds, reports, strict=True)
        ]

    def evaluate(self, params: Params, k: int, progress: Progress | None = None) -> Estimate:
        """KNN's score at one K, which is capped at the smallest training fold."""
        k = min(k, self.smallest_training(params))
        return self.scored(self.predict(params, [k], progress=progress)).at(0)

    def scored(self, predictions: Iterable[Predictions]) -> ScoreTable:
        """The scores of each column of any predictions, which come fold after fold."""
        folds = zip(self.folds, predictions, self.block_of_row, strict=True)
        targets = self.examples.targets
        return self.gathered(
            [score_by_block(self.score, targets[f.test], p, b) for f, p, b in folds]
        )

    def gathered(self, by_fold: Sequence[Floats]) -> ScoreTable:
        """From what `score_by_block` gave for each fold."""
        fold_scores = np.array([scores[0] for scores in by_fold])
        if np.isnan(fold_scores).any():
            raise KNNError(
                f"A test fold has no {self.score.label}, since it holds only one value of the "
                "target, or none of the class that is scored. Use fewer folds, or another score."
            )
        shares = [np.bincount(blocks) / len(blocks) for blocks in self.block_of_row]
        folds = np.repeat(np.arange(len(shares)), [len(each) for each in shares])
        blocks = Blocks(folds, np.concatenate(shares), self.repeats)
        return ScoreTable(self.score, blocks, fold_scores, np.vstack([s[1:] for s in by_fold]))

    @cached_property
    def baseline(self) -> Estimate:
        return self.scored(
            baseline_predictions(self.examples, f, self.score) for f in self.folds
        ).best()

    @cached_property
    def block_of_row(self) -> list[Ints]:
        """For each fold's test rows. Rows whose errors go together share a block."""
        count = -(-_BLOCKS * self.repeats // len(self.folds))
        if len(self.folds) == self.repeats:
            # A single fold's own error comes from its blocks, so it gets more where that is cheap.
            count = int(np.clip(80_000 // self.rows_scored, _BLOCKS, 100))
        return [_blocks(Rows.of(self.examples).take(f.test), count, self.seed) for f in self.folds]

    def with_training_rows(self) -> "Context":
        """For a study that alters each fold's training rows, which leave-one-out doesn't list."""
        if self.folds[0].train is not None:
            return self
        folds = tuple(held_out.with_training_rows(self.examples, self.folds[0]))
        note = f"This study refits for each fold, so {len(folds)} folds replace leave-one-out."
        return replace(self, folds=folds, notes=(*self.notes, note))

    def take(self, rows: Ints) -> "Context":
        """The same folds within some of the rows, given in order."""
        place = np.full(len(self.examples), -1)
        place[rows] = np.arange(len(rows))

        def kept(side: Ints) -> Ints:
            return place[side][place[side] >= 0]

        folds = (Fold(None if f.train is None else kept(f.train), kept(f.test)) for f in self.folds)
        return replace(self, examples=self.examples.take(rows)).with_folds(folds)

    def testing(self, rows: Ints) -> "Context":
        """Scoring only these rows. Every fold still trains on all of its own."""
        return self.with_folds(Fold(f.train, f.test[np.isin(f.test, rows)]) for f in self.folds)

    def sampled(self, most_rows: int | None = None, most_scored: int | None = None) -> "Context":
        """Within a seeded sample of the rows, and scoring a sample of those. The notes say so."""
        context, rows = self, len(self.examples)
        if most_rows is not None and rows > most_rows:
            note = f"This uses a sample of {most_rows:,} of {rows:,} rows."
            context = self.take(sample(rows, most_rows, self.seed))._noting(note)
        if most_scored is None or context.rows_scored <= most_scored:
            return context
        tested = np.unique(held_out.scored_rows(context.folds))
        note = f"A sample of {most_scored:,} of the {len(tested):,} held-out rows is scored."
        return context.testing(tested[sample(len(tested), most_scored, self.seed)])._noting(note)

    def affordable(
        self, most_rows: int = 25_000, most_scored: int = 25_000, added_columns: int = 0
    ) -> "Context":
        """`sampled`, for a study that sweeps many times. A wide table gets fewer rows."""
        rows = affordable_rows(self.examples.features, most_rows, added_columns)
        cells = rows * (cells_per_row(self.examples.features) + added_columns)
        return self.sampled(rows, int(min(most_scored, max(FEWEST_ROWS, _SEARCH_BUDGET / cells))))

    def _noting(self, note: str) -> "Context":
        return replace(self, notes=(*self.notes, note))

    def with_folds(self, folds: Iterable[Fold]) -> "Context":
        kept = tuple(f for f in folds if len(f.test) and (f.train is None or len(f.train)))
        if not kept:
            raise KNNError("No fold has both training rows and test rows. Add different rows.")
        times_tested = np.bincount(held_out.scored_rows(kept))
        repeats = int(times_tested.max())
        are_runs = (times_tested[times_tested > 0] == repeats).all() and not len(kept) % repeats
        return replace(self, folds=kept, repeats=repeats if are_runs else 1)


def _blocks(rows: Rows, count: int, seed: int) -> Ints:
    if rows.times is None:
        return deal(rows, count, seed)
    periods = np.searchsorted(np.sort(rows.times), rows.times) * count // rows.count
    return np.unique(periods, return_inverse=True)[1]
