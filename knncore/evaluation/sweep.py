"""Which K? Every K is scored from one search a fold."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation.fanout import Fanout
from knncore.evaluation.fold_scores import FoldScores, FoldTask, score_fold
from knncore.evaluation.folds import Folds, make_folds, require_whole_groups
from knncore.evaluation.scores import Score, choose_score
from knncore.evaluation.uncertainty import nested_scores, standard_errors
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.progress import Progress


@dataclass(frozen=True, eq=False)
class Sweep:
    """The score of each K. Scores keep their natural sign."""

    ks: Ints
    score: Score
    fold_scores: Floats
    """Folds by Ks."""
    mean_scores: Floats
    best_k: int
    """The K with the best mean score; of equals, the largest."""
    plateau: tuple[int, ...]
    """The unbroken run of Ks around the best whose means lie within its standard error."""
    standard_error: float
    """Of the best K's score."""
    expected_score: float
    """What choosing K this way scores on rows that had no part in the choice."""
    baseline: float
    """The score of a constant guess, on the same folds."""
    training_scores: Floats | None
    """The mean score on rows that the model has seen, if asked for."""
    repeats: int
    largest_possible_k: int
    rows_scored: int
    notes: tuple[str, ...]

    @property
    def best_score(self) -> float:
        return self.score_at(self.best_k)

    @property
    def close_ks(self) -> list[int]:
        """The other Ks within the best one's standard error, on its plateau or apart from it."""
        is_close = np.abs(self.mean_scores - self.best_score) <= self.standard_error
        return [k for k in self.ks[is_close].tolist() if k != self.best_k]

    @property
    def wider_range(self) -> tuple[int, int] | None:
        """The range to try next, if the best K is at an edge beyond which there are more."""
        first, last = int(self.ks[0]), int(self.ks[-1])
        step = int(np.diff(self.ks).min(initial=2))
        if self.best_k == last and last + step <= self.largest_possible_k:
            return first, min(max(3 * last, 10), self.largest_possible_k)
        return (1, last) if self.best_k == first > 1 else None

    @property
    def beats_baseline(self) -> bool:
        """The score to expect is better than a constant guess by over two standard errors."""
        return self.score.sign * (self.expected_score - self.baseline) > 2 * self.standard_error

    def score_at(self, k: int) -> float:
        return float(self.mean_scores[self.ks.tolist().index(k)])

    def table(self) -> pd.DataFrame:
        """The curve, with a row for each K."""
        name = self.score.name
        seen = {} if self.training_scores is None else {f"training_{name}": self.training_scores}
        folds = {f"fold_{at}": scores for at, scores in enumerate(self.fold_scores, 1)}
        plateau = np.isin(self.ks, self.plateau)
        return pd.DataFrame(
            {"k": self.ks, f"mean_{name}": self.mean_scores, **seen, "on_plateau": plateau, **folds}
        )


def sweep_k(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: str | None = None,
    *,
    groups: Any = None,
    seed: int = 0,
    training_scores: bool = False,
    max_scored_rows: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Cross-validate `model` at each K. Its own `n_neighbors` is ignored.

    `cv` is a number of shuffled folds (stratified for classes), "loo", a scikit-learn splitter,
    which is given `groups`, or a list of (train, test) pairs of row positions. With `groups`,
    the folds must keep each group whole.
    """
    if not isinstance(model, KNNModel):
        raise KNNError(f"The model is {model!r}. Give a KNNClassifier or a KNNRegressor.")
    examples = model.examples(X, y)
    score = choose_score(scoring, examples.classes is not None)
    folds = make_folds(cv, examples, groups, seed, max_scored_rows)
    if groups is not None:
        require_whole_groups(folds.folds, np.asarray(groups)[examples.rows])
    tasks = sweep_tasks(model.params(), folds, ks, score, seed, training_scores)
    results = list(Fanout(examples, executor).map(score_fold, tasks, progress))
    return summarise(examples, folds, tasks[0], results)


def sweep_tasks(
    params: Params,
    folds: Folds,
    ks: Iterable[int],
    score: Score,
    seed: int = 0,
    training_scores: bool = False,
) -> list[FoldTask]:
    """A task for `score_fold` for each fold, with K capped at the smallest training fold."""
    if not isinstance(ks, Iterable):
        raise KNNError(f"ks is {ks!r}. Give a list or a range of Ks, such as range(1, 51).")
    asked = sorted({check_k(k, MAX_K) for k in ks})
    if not asked:
        raise KNNError("ks is empty. Give at least one K.")
    possible = tuple(k for k in asked if k <= folds.smallest_training)
    if not possible:
        raise KNNError(
            f"K is {asked[0]}, but the smallest training fold has {folds.smallest_training} rows. "
            "Lower K, or use more folds."
        )
    alone = len(folds) == folds.repeats
    return [
        FoldTask(
            params, fold, possible, len(possible) < len(asked), score, alone, training_scores, seed
        )
        for fold in folds.folds
    ]


def summarise(examples: Examples, folds: Folds, task: FoldTask, results: list[FoldScores]) -> Sweep:
    """One params's folds, as a sweep."""
    score, ks = task.score, np.array(task.ks)
    fold_scores = np.array([result.scores for result in results])
    if np.isnan(fold_scores).any():
        raise KNNError(
            f"A test fold holds only one value of the target, so it has no {score.label}. "
            "Use fewer folds, or another score."
        )
    means = fold_scores.mean(axis=0)
    best = score.best(means)
    error, expected = results[0].single_fold or (
        float(standard_errors(fold_scores, folds.repeats)[best]),
        float(nested_scores(fold_scores, score, folds.repeats).mean()),
    )
    apart = np.flatnonzero(np.abs(means - means[best]) > error + 1e-12 * abs(means[best]))
    first, last = apart[apart < best].max(initial=-1), apart[apart > best].min(initial=len(ks))

    notes = list(folds.notes)
    if task.capped:
        notes.append(
            f"K stops at {ks[-1]}, because the smallest training fold has "
            f"{folds.smallest_training} rows."
        )
    if dropped := examples.given_rows - len(examples):
        notes.append(f"Rows dropped for having no target: {dropped:,}.")
    if task.params.algorithm == "lsh":
        recall = np.mean([result.recall for result in results])
        notes.append(f"LSH is approximate: it found {recall:.0%} of the true neighbours.")
    seen = [result.training_scores for result in results if result.training_scores is not None]
    return Sweep(
        ks=ks,
        score=score,
        fold_scores=fold_scores,
        mean_scores=means,
        best_k=int(ks[best]),
        plateau=tuple(ks[first + 1 : last].tolist()),
        standard_error=error,
        expected_score=expected,
        baseline=float(np.mean([result.baseline for result in results])),
        training_scores=np.mean(seen, axis=0) if seen else None,
        repeats=folds.repeats,
        largest_possible_k=min(MAX_K, folds.smallest_training),
        rows_scored=folds.rows_scored,
        notes=tuple(notes),
    )
