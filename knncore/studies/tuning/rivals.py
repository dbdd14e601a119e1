"""What other kinds of model say for the held-out rows. None of them is tuned."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from knncore.arrays import Floats, Points
from knncore.data import Dataset
from knncore.evaluation.folds import Fold, sample
from knncore.evaluation.scores import Score, choose_score
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.progress import Progress, silent
from knncore.space.space import Space
from knncore.studies.tuning.nesting import Plan, make_plan, training_rows

_MOST_ROWS = 100_000
_LEAST_ROWS = 2_000
# Rows × features × outputs of one fit.
_MOST_WORK = 10_000_000
_BOOSTED_COLUMNS = 200
# Boosting grows a tree a class a round. Past this many trees, it takes fewer and larger steps.
_MOST_TREES = 300
# Its time goes with columns × bins, so past this many columns it takes a quarter of the bins.
_FINELY_BINNED_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class Rivals:
    """By "constant", "linear" and "boosting": an answer for each held-out row, or a row of class
    shares where the score needs those."""

    guesses: dict[str, np.ndarray]
    notes: tuple[str, ...]


def rivals(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: str | None,
    progress: Progress | None = None,
) -> Iterator[Rivals]:
    """Yields the quick ones, and then all. Of the model, only its task and class weights count."""
    plan, report = make_plan(model, data, validation), progress or silent
    examples, folds = plan.examples, plan.folds
    score = choose_score(scoring, examples.classes is not None)
    outputs = 1 if examples.classes is None or len(examples.classes) < 3 else len(examples.classes)
    work = len(examples.features.schema.names) * outputs
    most = int(np.clip(_MOST_WORK / work, _LEAST_ROWS, _MOST_ROWS))
    notes = []
    if max(len(training_rows(fold)) for fold in folds) > most:
        notes.append(f"The linear model and boosting learned from a sample of {most:,} rows.")
    guesses = {"constant": np.concatenate([_constant(examples, fold, score) for fold in folds])}
    for name, done, share in (("linear", 0.0, 0.2), ("boosting", 0.2, 0.8)):
        parts = []
        for at, fold in enumerate(folds):
            report(done + share * at / len(folds))
            part, is_narrowed = _guessed(name, plan, fold, most, outputs, model, score)
            parts.append(part)
        if is_narrowed:
            notes.append(f"Boosting saw the {_BOOSTED_COLUMNS} columns or words that say most.")
        guesses[name] = np.concatenate(parts)
        yield Rivals(dict(guesses), tuple(notes))


def _constant(examples: Examples, fold: Fold, score: Score) -> np.ndarray:
    targets, rows = examples.targets[training_rows(fold)], len(fold.test)
    if examples.classes is None:
        return np.full(rows, (np.median if score.name == "mae" else np.mean)(targets))
    if score.needs_shares:
        return np.zeros((rows, len(examples.classes)))
    return np.full(rows, np.bincount(targets).argmax())


def _guessed(
    name: str, plan: Plan, fold: Fold, most: int, outputs: int, model: KNNModel, score: Score
) -> tuple[np.ndarray, bool]:
    """One fold's guesses, and whether some columns had to be left out."""
    rows, seed = training_rows(fold), plan.validation.seed
    training = plan.examples.take(rows[sample(len(rows), most, seed)])
    if np.ptp(training.targets) == 0:
        return _constant(plan.examples, fold, score), False
    # Cosine's columns are the usual ones: filled, standardised, one-hot and TF-IDF.
    space = Space(training.features, "cosine")
    seen = space.columns(training.features)
    unseen = space.columns(plan.examples.features.take(fold.test))
    is_narrowed = name == "boosting" and seen.shape[1] > _BOOSTED_COLUMNS
    if is_narrowed:
        kept = np.argsort(-_association(seen, training), kind="stable")[:_BOOSTED_COLUMNS]
        seen, unseen = seen[:, kept], unseen[:, kept]
    if name == "boosting" and not isinstance(seen, np.ndarray):
        seen, unseen = seen.toarray(), sparse.csr_array(unseen).toarray()

    rival = _estimator(name, training, seen.shape[1], outputs, score, seed)
    # OpenMP's threads spin while they wait, which on a busy server is far slower than one thread.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        if training.classes is None:
            # Boosting keeps its gradients in float32, which a vast or far-off target would defeat.
            centre, spread = training.targets.mean(), np.ptp(training.targets)
            rival.fit(seen, (training.targets - centre) / spread)
            return rival.predict(unseen) * spread + centre, is_narrowed
        rival.fit(seen, training.targets, sample_weight=_row_weights(model, training))
        if not score.needs_shares:
            return rival.predict(unseen), is_narrowed
        shares = np.zeros((len(fold.test), len(training.classes)))
        shares[:, rival.classes_] = rival.predict_proba(unseen)
        return shares, is_narrowed


def _estimator(
    name: str, training: Examples, columns: int, outputs: int, score: Score, seed: int
) -> Any:
    is_classification = training.classes is not None
    if name == "linear":
        return LogisticRegression(max_iter=200) if is_classification else Ridge()
    rounds = int(np.clip(_MOST_TREES // outputs, 10, 100))
    shared = {
        "max_iter": rounds,
        "learning_rate": min(10 / rounds, 0.3),
        # The default of 20 would leave a small table with no split at all.
        "min_samples_leaf": int(np.clip(len(training) // 20, 1, 20)),
        "max_bins": 255 if columns <= _FINELY_BINNED_COLUMNS else 63,
        "early_stopping": False,
        "random_state": seed,
    }
    if is_classification:
        # With many classes, undamped steps this large diverge.
        return HistGradientBoostingClassifier(**shared, l2_regularization=float(rounds < 50))
    loss = "absolute_error" if score.name == "mae" else "squared_error"
    return HistGradientBoostingRegressor(loss, **shared)


def _row_weights(model: KNNModel, training: Examples) -> Floats | None:
    class_weight, classes = model.params().class_weight, training.classes
    if class_weight is None or classes is None:
        return None
    return compute_sample_weight(class_weight, classes[training.targets])


def _association(columns: Points, training: Examples) -> Floats:
    """Each column's squared correlation with the target, or with the classes, up to a factor."""
    targets = training.targets
    aims = targets[:, None] if training.classes is None else targets[:, None] == np.unique(targets)
    aims = (aims - aims.mean(axis=0)) / aims.std(axis=0)
    spread = (columns * columns).mean(axis=0) - columns.mean(axis=0) ** 2
    return np.square(columns.T @ aims).sum(axis=1) / np.where(spread > 0, spread, np.inf)
