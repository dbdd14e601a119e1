"""A linear model and gradient boosting, to set beside KNN on the same folds. Neither is tuned."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from knncore.arrays import Floats, Points
from knncore.evaluation.context import Context
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.held_out import constant_predictions, predict_fold
from knncore.predict.costs import cheapest_classes, decision_matrix
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData
from knncore.progress import Progress, silent
from knncore.sampling import ESTIMATE_ROWS, MOST_FITTED_ROWS, affordable, sample
from knncore.space.features import Features
from knncore.space.space import Space

_BOOSTED_COLUMNS = 200
_MOST_ONE_HOT_LEVELS = 50
# Rows × features × outputs of one fit.
_MOST_WORK = 10_000_000
# Boosting grows a tree a class a round. Past this many trees, it takes fewer and larger steps.
_MOST_TREES = 300
# Its time goes with columns × bins, so past this many columns it takes a quarter of the bins.
_FINELY_BINNED_COLUMNS = 40


@dataclass
class OtherModel:
    """`kind` is "linear" or "boosting". `notes` gathers what its fits had to leave out."""

    kind: str
    context: Context
    params: Params
    """KNN's, of which it shares the class weights, the costs, the threshold and `text`."""
    ridge: float = 1.0
    """The penalty of a linear regression."""
    notes: tuple[str, ...] = ()

    def evaluate(self, progress: Progress | None = None) -> Estimate:
        training_data, folds, predictions = self.context.training_data, self.context.folds, []
        for step, fold in enumerate(folds):
            (progress or silent)(step / len(folds))
            predictions.append(predict_fold(training_data, fold, self.predict))
        return self.context.scored(predictions).at(0)

    def predict(self, training: TrainingData, rows: Features) -> Predictions:
        """One column of predictions."""
        context, classes = self.context, training.classes
        outputs = 1 if classes is None or len(classes) < 3 else len(classes)
        per_fold = max(ESTIMATE_ROWS, MOST_FITTED_ROWS // len(context.folds))
        width = len(training.features.schema.names)
        most = affordable(per_fold, width * outputs, _MOST_WORK, fewest=ESTIMATE_ROWS)
        if len(training) > most:
            training = training.take(sample(len(training), most, context.seed))
            self._note(f"The linear model and boosting learned from a sample of {most:,} rows.")
        if np.ptp(training.targets) == 0:
            return constant_predictions(training, len(rows), context.score)

        seen, unseen = self._columns(training, rows)
        model = self._estimator(training, seen.shape[1], outputs)
        # OpenMP's threads spin while they wait, which on a busy server is far slower than one.
        with threadpool_limits(1, "openmp"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            if classes is None:
                # Boosting keeps its gradients in float32, which a vast target would defeat.
                centre, spread = training.targets.mean(), np.ptp(training.targets)
                weights = context.score.target_weights(training.targets)
                weights = None if weights is None else weights / weights.mean()
                model.fit(seen, (training.targets - centre) / spread, sample_weight=weights)
                return Predictions(model.predict(unseen)[:, None] * spread + centre)
            # A fit to weighted rows would distort the probabilities.
            class_weight = None if context.score.judges_probabilities else self.params.class_weight
            weights = compute_sample_weight(class_weight, classes[training.targets])
            model.fit(seen, training.targets, sample_weight=weights if class_weight else None)
            probabilities = np.zeros((len(rows), 1, len(classes)))
            probabilities[:, 0, model.classes_] = model.predict_proba(unseen)
        counts = np.bincount(training.targets, minlength=len(classes))
        costs = decision_matrix(self.params.costs, self.params.threshold, classes, counts)
        if costs is None:
            return Predictions(probabilities.argmax(axis=2), None, probabilities)
        return Predictions(cheapest_classes(probabilities, costs, counts), None, probabilities)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes += (note,)

    def _columns(self, training: TrainingData, rows: Features) -> tuple[Points, Points]:
        if self.kind == "linear":
            return _plain_columns(training, rows, [], self.params.text)
        # A column for each of thousands of levels would take most of boosting's time.
        levels = training.features.schema.levels
        wide = [at for at, values in levels.items() if len(values) > _MOST_ONE_HOT_LEVELS]
        seen, unseen = _plain_columns(training, rows, wide, self.params.text)
        if seen.shape[1] > _BOOSTED_COLUMNS:
            kept = np.argsort(-_association(seen, training), kind="stable")[:_BOOSTED_COLUMNS]
            seen, unseen = seen[:, kept], unseen[:, kept]
            self._note(f"Boosting saw the {_BOOSTED_COLUMNS} columns or words that say most.")
        seen, unseen = (a if isinstance(a, np.ndarray) else a.toarray() for a in (seen, unseen))
        if not wide:
            return seen, unseen
        # Its cross-fitting keeps a row's own target out of that row's encoding.
        kind = "continuous" if training.classes is None else "auto"
        encoder = TargetEncoder(target_type=kind, cv=KFold(5, shuffle=True, random_state=0))
        encoded = encoder.fit_transform(training.features.values[:, wide], training.targets)
        encoded_rows = encoder.transform(rows.values[:, wide])
        return np.hstack([seen, encoded]), np.hstack([unseen, encoded_rows])

    def _estimator(self, training: TrainingData, columns: int, outputs: int) -> Any:
        is_classification = training.classes is not None
        if self.kind == "linear":
            return LogisticRegression(max_iter=200) if is_classification else Ridge(self.ridge)
        rounds = int(np.clip(_MOST_TREES // outputs, 10, 100))
        shared = {
            "max_iter": rounds,
            "learning_rate": min(10 / rounds, 0.3),
            # The default of 20 would leave a small table with no split at all.
            "min_samples_leaf": int(np.clip(len(training) // 20, 1, 20)),
            "max_bins": 255 if columns <= _FINELY_BINNED_COLUMNS else 63,
            "early_stopping": False,
            "random_state": self.context.seed,
        }
        if is_classification:
            # With many classes, undamped steps this large diverge.
            return HistGradientBoostingClassifier(**shared, l2_regularization=float(rounds < 50))
        is_absolute = self.context.score.is_absolute
        return HistGradientBoostingRegressor(
            "absolute_error" if is_absolute else "squared_error", **shared
        )


def _plain_columns(
    training: TrainingData, rows: Features, without: list[int], text: str
) -> tuple[Points, Points]:
    """Filled, standardised, one-hot, and TF-IDF or embedded: the encoding that cosine uses."""
    names = training.features.schema.names
    if len(without) == len(names):
        return np.empty((len(training), 0)), np.empty((len(rows), 0))
    space = Space(
        training.features, "cosine", feature_weights={names[at]: 0 for at in without}, text=text
    )
    return space.columns(training.features), space.columns(rows)


def _association(columns: Points, training: TrainingData) -> Floats:
    """Each column's squared correlation with the target, or with the classes, up to a factor."""
    targets = training.targets
    outputs = (
        targets[:, None] if training.classes is None else targets[:, None] == np.unique(targets)
    )
    outputs = (outputs - outputs.mean(axis=0)) / outputs.std(axis=0)
    spread = (columns * columns).mean(axis=0) - columns.mean(axis=0) ** 2
    return np.square(columns.T @ outputs).sum(axis=1) / np.where(spread > 0, spread, np.inf)
