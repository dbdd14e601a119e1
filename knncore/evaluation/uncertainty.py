"""How sure a score is, and how much a winner's own score flatters it."""

import numpy as np

from knncore.arrays import Floats
from knncore.evaluation.scores import Score
from knncore.predict.predictions import Predictions

_RESAMPLES = 200
_LARGEST_RESAMPLE = 20_000


def standard_errors(fold_scores: Floats, repeats: int = 1) -> Floats:
    """For each column of folds by candidates. Repeats test the same rows, so they don't count."""
    return fold_scores.std(axis=0, ddof=1) / np.sqrt(len(fold_scores) / repeats)


def nested_scores(fold_scores: Floats, score: Score, repeats: int = 1) -> Floats:
    """Each fold's score for the candidate that the other folds of its repeat would pick."""
    return np.array(
        [
            run[fold, score.best(np.delete(run, fold, axis=0).mean(axis=0))]
            for run in np.split(fold_scores, repeats)
            for fold in range(len(run))
        ]
    )


def bootstrap_error(score: Score, truth: np.ndarray, answers: Predictions, seed: int = 0) -> float:
    """The standard error of the score of one column of answers, by resampling the rows."""
    random = np.random.default_rng(seed)
    # The error shrinks with the root of the rows, so a smaller resample stands for a larger one.
    size = min(len(truth), _LARGEST_RESAMPLE)
    draws = (random.integers(len(truth), size=size) for _ in range(_RESAMPLES))
    scores = np.array([score.measure(truth[rows], answers.take(rows))[0] for rows in draws])
    scores = scores[~np.isnan(scores)]
    return float(scores.std(ddof=1) * np.sqrt(size / len(truth))) if len(scores) > 1 else 0.0
