"""One fold's part of a sweep: the unit of work that an executor is sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import Fold, sample
from knncore.evaluation.scores import Score
from knncore.evaluation.uncertainty import bootstrap_error
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.progress import Progress, part

# Predictions held at once. A fold with more rows times Ks than this takes its Ks in batches.
_MOST_ANSWERS = 25_000_000
_TRAINING_ROWS_SCORED = 1_000
_PARTS_OF_A_SINGLE_FOLD = 5


@dataclass(frozen=True, eq=False)
class FoldTask:
    params: Params
    fold: Fold
    ks: tuple[int, ...]
    capped: bool
    score: Score
    is_only_fold: bool
    with_training_scores: bool
    seed: int


@dataclass(frozen=True, eq=False)
class FoldScores:
    scores: Floats
    baseline: float
    training_scores: Floats | None
    single_fold: tuple[float, float] | None
    """With no other fold to compare to: the best K's standard error, and the score to expect."""
    recall: float


def score_fold(examples: Examples, task: FoldTask, progress: Progress) -> FoldScores:
    fold, score = task.fold, task.score
    trained = fold.fit(task.params, examples)
    truth = examples.targets[fold.test]
    parts = _parts(len(truth), task.seed) if task.is_only_fold else []

    width = len(examples.classes) if score.needs_shares and examples.classes is not None else 1
    batches = _batches(task.ks, len(truth) * width)
    scores, scores_without_part = [], []
    for step, ks in enumerate(batches):
        report = part(progress, step, len(batches))
        answers = fold.predict(trained, examples, ks, score.needs_shares, report)
        scores.append(score.measure(truth, answers))
        scores_without_part.append([score.measure(truth[r], answers.take(r)) for r, _ in parts])

    def answers_at(ks: list[int]) -> Predictions:
        if len(batches) == 1:
            return answers.take(slice(None), np.searchsorted(task.ks, ks))
        return fold.predict(trained, examples, ks, score.needs_shares, lambda _: progress(1))

    all_scores, single_fold = np.concatenate(scores), None
    if parts:
        picks = [task.ks[score.best(others)] for others in np.hstack(scores_without_part)]
        best_k = task.ks[score.best(all_scores)]
        single_fold = _judge_single_fold(task, truth, best_k, picks, parts, answers_at)
    return FoldScores(
        scores=all_scores,
        baseline=score.of_constant_guess(trained.training, truth),
        training_scores=_on_training_rows(trained, task) if task.with_training_scores else None,
        single_fold=single_fold,
        recall=trained.recall(examples.features.take(fold.test[:200]), task.ks[-1]),
    )


def _batches(ks: Sequence[int], answers_per_k: int) -> list[Sequence[int]]:
    size = max(1, _MOST_ANSWERS // answers_per_k)
    return [ks[start : start + size] for start in range(0, len(ks), size)]


def _parts(rows: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Seeded parts of the test rows, each as (the other rows, its own)."""
    part_of_row = np.random.default_rng(seed).permutation(rows) % _PARTS_OF_A_SINGLE_FOLD
    masks = [part_of_row == at for at in range(min(rows, _PARTS_OF_A_SINGLE_FOLD))]
    return [(np.flatnonzero(~own | own.all()), np.flatnonzero(own)) for own in masks]


def _judge_single_fold(
    task: FoldTask,
    truth: np.ndarray,
    best_k: int,
    picks: list[int],
    parts: list[tuple[Ints, Ints]],
    answers_at: Callable[[list[int]], Predictions],
) -> tuple[float, float]:
    """Each part is answered at the K that the other parts picked, and all are scored together."""
    ks = sorted({best_k, *picks})
    answers = answers_at(ks)
    column_of_row = np.empty(len(truth), dtype=np.intp)
    for (_, own), k in zip(parts, picks, strict=True):
        column_of_row[own] = ks.index(k)
    honest = answers.take(np.arange(len(truth))[:, None], column_of_row[:, None])
    at_best = answers.take(slice(None), np.array([ks.index(best_k)]))
    error = bootstrap_error(task.score, truth, at_best, task.seed)
    return error, float(task.score.measure(truth, honest)[0])


def _on_training_rows(trained: Trained, task: FoldTask) -> Floats:
    seen = trained.training.take(sample(len(trained.training), _TRAINING_ROWS_SCORED, task.seed))
    answers = trained.predict(seen.features, task.ks, task.score.needs_shares)
    return task.score.measure(seen.targets, answers)
