"""One evaluation, which is the unit of work that an executor is sent, and how two compare."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part
from knncore.space.metrics import METRICS
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.ground import Ground

# A gain this small, relatively, is rounding.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Trial:
    """A choice, to be tried at each of these Ks in place of its own."""

    choice: Choice
    ks: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A trial at its best K."""

    choice: Choice
    score: float
    losses: Floats
    """Of each scored row: the squared or absolute error, or for classes the Brier score."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def evaluate(ground: Ground, trial: Trial, progress: Progress) -> Outcome:
    answers, truth, score = _answers(ground, trial, progress), ground.truth, ground.score
    losses, scores = _losses(ground, truth, answers), score.measure(truth, answers)
    best = scores[score.best(scores)]
    is_behind = score.sign * (best - scores) > _slack(ground, best)
    means = np.where(is_behind, np.inf, losses.mean(axis=0))
    at = int(np.flatnonzero(means <= means.min() * (1 + _NEGLIGIBLE))[-1])
    return Outcome(replace(trial.choice, k=trial.ks[at]), float(scores[at]), losses[:, at].copy())


def losses_of_guessing(ground: Ground) -> Floats:
    """Each scored row's loss under the best constant answer."""
    truth, classes = ground.truth, ground.examples.classes
    if classes is None:
        guess = (np.median if ground.score.name == "mae" else np.mean)(truth)
        return _losses(ground, truth, Predictions(np.full((len(truth), 1), guess)))[:, 0]
    prior = np.bincount(truth, _row_weights(ground, truth), len(classes)) / len(truth)
    shares = np.broadcast_to(prior, (len(truth), 1, len(classes)))
    return _losses(ground, truth, Predictions(truth[:, None], None, shares))[:, 0]


def _slack(ground: Ground, score: float) -> float:
    """Among the Ks within half a standard error of the best score, the loss decides."""
    if not ground.score.for_classification:
        return np.inf
    counts = np.unique(ground.truth, return_counts=True)[1]
    is_plain = ground.score.name == "accuracy"
    rows = counts.sum() if is_plain else len(counts) ** 2 / (1 / counts).sum()
    return 0.5 * float(np.sqrt(max(score * (1 - score), 1 / rows) / rows))


def clearance(before: Floats, after: Floats, clusters: Ints) -> float:
    """The mean gain over the same rows, in standard errors of that paired difference."""
    gains = before - after
    if gains.mean() <= _NEGLIGIBLE * before.mean():
        return 0.0
    # Squared errors of vast targets would overflow when squared again.
    gains = gains / np.abs(gains).max()
    deviations = gains - gains.mean()
    by_cluster = np.bincount(clusters, deviations).astype(float)
    spread = np.sqrt(max(_sum_of_squares(deviations), _sum_of_squares(by_cluster)))
    return float(gains.sum() / spread) if spread else np.inf


def _sum_of_squares(deviations: Floats) -> float:
    count = len(deviations)
    return float(np.square(deviations).sum() * count / max(count - 1, 1))


def _answers(ground: Ground, trial: Trial, progress: Progress) -> Predictions:
    choice, for_classification = trial.choice, ground.score.for_classification
    params = replace(
        ground.params,
        metric=choice.metric,
        scaling="none",
        weights=choice.weights,
        feature_weights=choice.feature_weights(ground.examples.features.schema.names),
        algorithm="auto",
    )
    tables = ground.scaled(choice.scaling if METRICS[choice.metric].uses_scaling else "none")
    parts = [
        fold.predict(
            fold.fit(params, rows),
            rows,
            trial.ks,
            for_classification,
            part(progress, at, len(tables)),
        )
        for at, (fold, rows) in enumerate(zip(ground.folds, tables, strict=True))
    ]
    shares = [each.shares for each in parts if each.shares is not None]
    values = np.concatenate([each.values for each in parts])
    return Predictions(values, None, np.concatenate(shares) if shares else None)


def _losses(ground: Ground, truth: np.ndarray, answers: Predictions) -> Floats:
    """Rows by Ks. Right or wrong moves in jumps, so classes are judged by their vote shares."""
    if answers.shares is None:
        errors = np.abs(answers.values - truth[:, None])
        return errors if ground.score.name == "mae" else errors**2
    own = answers.shares[np.arange(len(truth)), :, truth]
    brier = np.einsum("rkc,rkc->rk", answers.shares, answers.shares) - 2 * own + 1
    return np.maximum(brier, 0) * _row_weights(ground, truth)[:, None]


def _row_weights(ground: Ground, truth: Ints) -> Floats:
    """Rows count as they do in the vote. Otherwise the best shares would not score best."""
    given, classes = ground.params.class_weight, ground.examples.classes
    assert classes is not None
    if isinstance(given, Mapping):
        weights = np.array([given.get(label, 1.0) for label in classes.tolist()])[truth]
    else:
        weights = np.ones(len(truth)) if given is None else 1 / np.bincount(truth)[truth]
    return weights / weights.mean()
