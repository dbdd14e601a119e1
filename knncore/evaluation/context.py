"""Rows and folds of a bounded size, for a study that runs many sweeps on the same ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from knncore.arrays import Floats
from knncore.evaluation.fanout import Fanout
from knncore.evaluation.fold_scores import score_fold
from knncore.evaluation.folds import Folds, make_folds, sample
from knncore.evaluation.scores import Score, choose_score
from knncore.evaluation.sweep import Sweep, summarise, sweep_tasks
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.progress import Progress
from knncore.space.features import Features

CONFIDENCE = 0.95
_MOST_CELLS = 2_000_000
_FEWEST_ROWS = 400
# Scored rows times training cells: what one sweep costs where no tree helps.
_SEARCH_BUDGET = 4e9
_FOLDS_FOR_LEAVE_ONE_OUT = 5


@dataclass(frozen=True)
class Gap:
    """How much better one model scores than another, and how much of that chance could give."""

    size: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return abs(self.size) > self.margin + 1e-12


@dataclass(frozen=True, eq=False)
class Trial:
    examples: Examples
    folds: Folds
    score: Score
    seed: int
    row_notes: tuple[str, ...]
    """How the rows and the folds differ from those asked for. The folds' notes include these."""

    def sweep(self, params: Params, ks: Iterable[int], progress: Progress | None = None) -> Sweep:
        tasks = sweep_tasks(params, self.folds, ks, self.score, self.seed)
        results = list(Fanout(self.examples).map(score_fold, tasks, progress))
        return summarise(self.examples, self.folds, tasks[0], results)

    @property
    def overlap(self) -> float:
        """Test rows over training rows, had every row been scored. One fold has no overlap."""
        folds = len(self.folds) // self.folds.repeats
        return 1 / (folds - 1) if folds > 1 else 0.0

    def gap(self, first: Sweep, second: Sweep) -> Gap:
        """The lead of `first`, with each at its own best K. One fold gives no pairs to test."""
        size = self.score.sign * (first.best_score - second.best_score)
        if len(self.folds) == self.folds.repeats:
            error = np.hypot(first.standard_error, second.standard_error)
            return Gap(size, float(stats.norm.interval(CONFIDENCE)[1] * error))
        ours, theirs = (s.fold_scores[:, s.ks == s.best_k][:, 0] for s in (first, second))
        return Gap(size, paired_margin(ours - theirs, self.overlap, self.folds.repeats))


def paired_margin(differences: Floats, overlap: float, repeats: int = 1) -> float:
    """Half the confidence interval of the mean of paired differences.

    Folds share most of their training rows, so the plain t-test is too sure. `overlap` is Nadeau
    and Bengio's correction. Repeats test the same rows again, so they don't count as folds.
    """
    folds = len(differences) // repeats
    if folds < 2:
        return np.inf
    error = differences.std(ddof=1) * np.sqrt(1 / folds + overlap)
    return float(stats.t.interval(CONFIDENCE, folds - 1)[1] * error)


def cells_per_row(features: Features) -> float:
    """A text column counts as the words in an average row."""
    words = sum(block.nnz for block in features.blocks.values()) / len(features)
    return features.values.shape[1] + words


def affordable_rows(features: Features, most: int, added_columns: int = 0) -> int:
    cells = cells_per_row(features) + added_columns
    return int(min(len(features), most, max(_FEWEST_ROWS, _MOST_CELLS / cells)))


def make_trial(
    examples: Examples,
    cv: Any,
    scoring: str | None,
    seed: int = 0,
    *,
    most_rows: int = 25_000,
    most_scored: int = 25_000,
    added_columns: int = 0,
    needs_training_rows: bool = False,
) -> Trial:
    """The folds of `cv`, cut down to a seeded sample of a big table. Their notes say so.

    A study that alters the training rows `needs_training_rows`, which leave-one-out doesn't list.
    """
    score = choose_score(scoring, examples.classes is not None)
    folds, given, notes = make_folds(cv, examples, seed=seed), len(examples), []
    if needs_training_rows and folds.folds[0].train is None:
        count = min(_FOLDS_FOR_LEAVE_ONE_OUT, given)
        part_of_row = np.random.default_rng(seed).permutation(given) % count
        pairs = [
            [examples.rows[(part_of_row == at) == own] for own in (0, 1)] for at in range(count)
        ]
        folds = make_folds(pairs, examples)
        notes.append(f"This study refits for each fold, so {count} folds replace leave-one-out.")

    kept = sample(given, affordable_rows(examples.features, most_rows, added_columns), seed)
    if len(kept) < given:
        notes.append(f"This study uses a sample of {len(kept):,} of the {given:,} rows.")
    cells = len(kept) * (cells_per_row(examples.features) + added_columns)
    scored = int(min(most_scored, max(_FEWEST_ROWS, _SEARCH_BUDGET / cells)))
    examples = replace(examples.take(kept), rows=np.arange(len(kept)), given_rows=len(kept))
    cv = _within(folds, kept, given)
    held_out, cut = (
        make_folds(cv, examples).rows_scored,
        make_folds(cv, examples, None, seed, scored),
    )
    scoring_notes = list(folds.notes)
    if cut.rows_scored < held_out:
        scoring_notes.append(
            f"A sample of {cut.rows_scored:,} of the {held_out:,} held-out rows is scored."
        )
    return Trial(examples, replace(cut, notes=(*notes, *scoring_notes)), score, seed, tuple(notes))


def _within(folds: Folds, kept: np.ndarray, rows: int) -> Any:
    """The same folds as a `cv` for the kept rows alone."""
    if folds.folds[0].train is None:
        return "loo"
    place = np.full(rows, -1)
    place[kept] = np.arange(len(kept))
    pairs = [(place[fold.train], place[fold.test]) for fold in folds.folds]
    pairs = [(train[train >= 0], test[test >= 0]) for train, test in pairs]
    return [(train, test) for train, test in pairs if len(train) and len(test)]


def spread_ks(largest: int, count: int = 28) -> list[int]:
    """Ks from 1 to `largest` in growing steps."""
    return np.unique(np.geomspace(1, largest, count).round().astype(int)).tolist()
