"""Each score's formula. It takes the targets and predictions at many Ks, and gives a number a K."""

import numpy as np
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints
from knncore.predict.predictions import Predictions

# Shares are rounded, so that equal ones tie whatever order they were added in.
SHARE_DECIMALS = 12


def accuracy(truth: Ints, predictions: Predictions) -> Floats:
    return (predictions.values == truth[:, None]).mean(axis=0)


def balanced_accuracy(truth: Ints, predictions: Predictions) -> Floats:
    """The mean recall of the classes that occur."""
    hits, _, actual = _class_counts(truth, predictions)
    return (hits[:, actual > 0] / actual[actual > 0]).mean(axis=1)


def f1_macro(truth: Ints, predictions: Predictions) -> Floats:
    """The mean F1 of the classes that occur or are predicted."""
    hits, predicted, actual = _class_counts(truth, predictions)
    either = predicted + actual
    return (2 * hits / np.maximum(either, 1)).sum(axis=1) / (either > 0).sum(axis=1)


def f1(truth: Ints, predictions: Predictions, positive: int) -> Floats:
    is_actual, is_predicted = truth == positive, predictions.values == positive
    either = is_actual.sum() + is_predicted.sum(axis=0) if is_actual.any() else np.nan
    return 2 * is_predicted[is_actual].sum(axis=0) / either


def average_precision(truth: Ints, predictions: Predictions, positive: int) -> Floats:
    """The mean, over the class's rows, of the precision among rows with at least their share."""
    if not (is_actual := truth == positive).any():
        return np.full(predictions.values.shape[1], np.nan)
    order = -predictions.probabilities[:, :, positive].round(SHARE_DECIMALS)
    found = rankdata(order[is_actual], "max", axis=0)
    return (found / rankdata(order, "max", axis=0)[is_actual]).mean(axis=0)


def brier(truth: Ints, predictions: Predictions) -> Floats:
    """The mean squared error of the shares. As in scikit-learn, it is halved for two classes."""
    shares = predictions.probabilities
    return _squared_errors(truth, shares).mean(axis=0) / (2 if shares.shape[2] == 2 else 1)


def cost(truth: Ints, predictions: Predictions, costs: Floats) -> Floats:
    """The mean cost of a row. `costs` is actual by predicted."""
    return costs[truth[:, None], predictions.values].mean(axis=0)


def roc_auc(truth: Ints, predictions: Predictions) -> Floats:
    """The mean, over the classes that occur, of the area for that class against the rest."""
    assert predictions.shares is not None
    labels = np.unique(truth)
    if len(labels) < 2:
        return np.full(predictions.values.shape[1], np.nan)
    # Under leave-one-out, balanced weights depend on a row's own class, and would break ties
    # in its favour. Between two classes they change the order in no other way.
    shares = predictions.probabilities if predictions.shares.shape[2] == 2 else predictions.shares
    areas = []
    for label in labels:
        ranks = rankdata(shares[:, :, label].round(SHARE_DECIMALS), axis=0)[truth == label]
        inside, outside = len(ranks), len(truth) - len(ranks)
        areas.append((ranks.mean(axis=0) - (inside + 1) / 2) / outside)
    return np.mean(areas, axis=0)


def rmse(truth: Floats, predictions: Predictions) -> Floats:
    errors = predictions.values - truth[:, None]
    return np.sqrt(np.einsum("rk,rk->k", errors, errors) / len(truth))


def mae(truth: Floats, predictions: Predictions) -> Floats:
    return np.abs(predictions.values - truth[:, None]).mean(axis=0)


def mape(truth: Floats, predictions: Predictions) -> Floats:
    """The mean of each error as a share of its target, of which none may be 0."""
    return np.abs(predictions.values / truth[:, None] - 1).mean(axis=0)


def r2(truth: Floats, predictions: Predictions) -> Floats:
    return 1 - rmse(truth, predictions) ** 2 / (truth.var() if np.ptp(truth) else np.nan)


def row_losses(truth: np.ndarray, predictions: Predictions) -> Floats:
    """Rows by Ks: the squared error, or for classes the Brier score of the vote's shares."""
    if predictions.shares is None:
        return np.square(predictions.values - truth[:, None])
    return _squared_errors(truth, predictions.shares)


def _squared_errors(truth: Ints, shares: Floats) -> Floats:
    own = shares[np.arange(len(truth)), :, truth]
    return np.maximum(np.einsum("rkc,rkc->rk", shares, shares) - 2 * own + 1, 0)


def _class_counts(truth: Ints, predictions: Predictions) -> tuple[Ints, Ints, Ints]:
    """Right and all predictions, as Ks by classes, and the true count of each class."""
    ks = predictions.values.shape[1]
    classes = int(max(truth.max(), predictions.values.max())) + 1
    cells = predictions.values + np.arange(ks) * classes
    hits = np.bincount(cells[predictions.values == truth[:, None]], minlength=ks * classes)
    predicted = np.bincount(cells.ravel(), minlength=ks * classes)
    return hits.reshape(ks, -1), predicted.reshape(ks, -1), np.bincount(truth, minlength=classes)
