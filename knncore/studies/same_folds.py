"""Scores a model on another model's folds, rows and score, so that the two can be compared."""

from dataclasses import replace
from typing import Any

import pandas as pd

from knncore.data import Dataset
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.scores import Scoring
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.sampling import MOST_SCORED_ROWS
from knncore.space.features import read_features


def score_on_same_folds(
    reference: KNNModel,
    data: Dataset,
    cv: Any,
    scoring: Scoring,
    seed: int,
    model: KNNModel,
    X: pd.DataFrame,
    progress: Progress | None = None,
) -> Estimate:
    """`X` has the rows of `data.X`, perhaps with other features. Costs are the reference's."""
    context = make_context(reference, data.X, data.y, cv, scoring, seed=seed)
    if X is not data.X:
        training_data = replace(context.training_data, features=read_features(X))
        context = replace(context, training_data=training_data)
    context = context.sampled(most_scored=MOST_SCORED_ROWS)
    return context.evaluate(model.params(), model.n_neighbors, progress)
