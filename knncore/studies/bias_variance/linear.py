"""A linear model, to set a fixed form beside KNN: logistic regression, or least squares."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.space.features import Features
from knncore.space.space import Space


def linear_answers(params: Params, training: Examples, rows: Features) -> Predictions:
    """One column of answers. Of the params, only the class weights apply."""
    # Cosine's columns are the standardised numbers, with categories one-hot.
    space = Space(training.features, "cosine")
    columns, asked = space.columns(training.features), space.columns(rows)
    if training.classes is None:
        return Predictions(Ridge(1e-6).fit(columns, training.targets).predict(asked)[:, None])
    shares, seen = np.zeros((len(rows), 1, len(training.classes))), np.unique(training.targets)
    if len(seen) == 1:
        shares[:, 0, seen] = 1
    else:
        balance = "balanced" if params.class_weight == "balanced" else None
        fitted = LogisticRegression(class_weight=balance, tol=1e-3, max_iter=500)
        shares[:, 0, seen] = fitted.fit(columns, training.targets).predict_proba(asked)
    return Predictions(shares.argmax(axis=2), None, shares)
