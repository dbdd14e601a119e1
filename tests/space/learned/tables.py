"""A generated table whose truth is known, and a model of it."""

import numpy as np
import pandas as pd

from knncore import KNNClassifier, KNNRegressor


def mixed(rows=300, seed=0):
    """The target steps up at x=0, and with the pair of letters. Nothing else matters."""
    rng = np.random.default_rng(seed)
    letter, x = rng.integers(6, size=rows), rng.normal(size=rows)
    X = pd.DataFrame(
        {
            "x": x,
            "letter": np.array(list("abcdef"))[letter],
            "noise": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "more noise": rng.normal(size=rows),
            "colour": rng.choice(np.array(["red", "green", None]), rows),
        }
    )
    return X, 2 * (x > 0) + letter // 2 + 0.3 * rng.normal(size=rows)


def rules(rows=1_000, seed=0):
    """Three rules of two or three features each, any of which makes a row positive."""
    X = pd.DataFrame(np.random.default_rng(seed).random((rows, 8))).add_prefix("x")
    met = "(x0 > 0.7 & x1 < 0.4) | (x2 < 0.2 & x3 > 0.5 & x0 < 0.6) | (x4 > 0.8 & x1 > 0.7)"
    return X, X.eval(met).to_numpy()


def learned(classify=False, k=20, **params):
    kind = KNNClassifier if classify else KNNRegressor
    return kind(k, **{"metric": "learned", "weights": "exponential", **params})


def points(model, X):
    return model.trained_.space.transform(model.features(X))
