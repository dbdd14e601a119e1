"""KNN and its rivals on the same held-out rows, with the error of each score and of each gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.errors import KNNError
from knncore.evaluation.scores import Score, choose_score
from knncore.evaluation.uncertainty import standard_errors
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.nesting import Plan, make_plan, training_rows

_RESAMPLES = 200
_LARGEST_RESAMPLE = 4_000
_CLEAR = 2


@dataclass(frozen=True, eq=False)
class Standings:
    """Each score is a mean over the folds, and each error one standard error."""

    score: Score
    scores: dict[str, float]
    errors: dict[str, float]
    gap_errors: dict[tuple[str, str], float]
    """Of the paired difference between two contenders."""
    validation: Validation
    folds: int
    rows_scored: int
    notes: tuple[str, ...]

    def lead(self, first: str, second: str) -> float:
        """By how much the first is better."""
        return self.score.sign * (self.scores[first] - self.scores[second])

    def is_ahead(self, first: str, second: str) -> bool:
        """By over two standard errors of their paired difference."""
        rounding = 1e-12 * abs(self.scores[first])
        return self.lead(first, second) > _CLEAR * self.gap_errors[first, second] + rounding

    def beats_guessing(self, name: str) -> bool:
        """Ahead of the constant guess, and by more than the error that is quoted for it."""
        return self.is_ahead(name, "constant") and self.lead(name, "constant") > self.errors[name]


def knn_guesses(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: str | None,
    choices: Sequence[Choice] | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """The held-out answers of the model as it is, or with a choice for each fold."""
    plan = make_plan(model, data, validation)
    examples, names = plan.examples, plan.examples.features.schema.names
    needs_shares = choose_score(scoring, examples.classes is not None).needs_shares
    guesses = []
    for at, fold in enumerate(plan.folds):
        own = model if choices is None else choices[at].applied_to(model, names)
        k, report = (
            min(own.n_neighbors, len(training_rows(fold))),
            part(progress, at, len(plan.folds)),
        )
        answers = fold.predict(
            fold.fit(own.params(), examples), examples, [k], needs_shares, report
        )
        guesses.append((answers.values if answers.shares is None else answers.shares)[:, 0])
    return np.concatenate(guesses)


def standings(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: str | None,
    guesses: Mapping[str, np.ndarray],
) -> Standings:
    """Score named guesses. Of the model, only its task counts."""
    plan, names = make_plan(model, data, validation), list(guesses)
    score, truth = choose_score(scoring, plan.examples.classes is not None), plan.truth
    stacked = np.stack(list(guesses.values()), axis=1)
    answers = (
        Predictions(stacked.argmax(2), None, stacked)
        if score.needs_shares
        else Predictions(stacked)
    )

    ends = np.cumsum([len(fold.test) for fold in plan.folds])
    parts = np.split(np.arange(len(truth)), ends[:-1])
    by_fold = _defined([score.measure(truth[rows], answers.take(rows)) for rows in parts])
    if not len(by_fold):
        raise KNNError(
            f"Each test fold holds only one value of the target, so it has no {score.label}. "
            "Use fewer folds, or another score."
        )
    resampled, shrink = _resampled(plan, score, answers)

    def error(weights: Floats) -> float:
        """Rows give a steady error. Folds also show how groups, times and searches differ."""
        of_rows = (resampled @ weights).std(ddof=1) * shrink if len(resampled) > 1 else 0.0
        of_folds = standard_errors(by_fold @ weights) if len(by_fold) > 1 else 0.0
        return float(max(of_rows, float(of_folds)))

    alone = dict(zip(names, np.eye(len(names)), strict=True))
    return Standings(
        score=score,
        scores=dict(zip(names, by_fold.mean(axis=0).tolist(), strict=True)),
        errors={name: error(alone[name]) for name in names},
        gap_errors={(a, b): error(alone[a] - alone[b]) for a in names for b in names},
        validation=plan.validation,
        folds=len(plan.folds),
        rows_scored=len(truth),
        notes=plan.notes,
    )


def _resampled(plan: Plan, score: Score, answers: Predictions) -> tuple[Floats, float]:
    """Scores of resampled rows, and the factor from their spread to that of all the rows."""
    truth, random = plan.truth, np.random.default_rng(plan.validation.seed)
    size = min(len(truth), _LARGEST_RESAMPLE)
    # An area is a sort for each class, so many classes get fewer resamples.
    classes = 2 if answers.shares is None else answers.shares.shape[2]
    draws = (
        random.integers(len(truth), size=size) for _ in range(max(20, 2 * _RESAMPLES // classes))
    )
    scores = _defined([score.measure(truth[rows], answers.take(rows)) for rows in draws])
    return scores, float(np.sqrt(size / len(truth)))


def _defined(scores: list[Floats]) -> Floats:
    table = np.array(scores)
    return table[~np.isnan(table).any(axis=1)]
