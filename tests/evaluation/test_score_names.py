import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_score

from knncore import KNNClassifier, KNNError, KNNRegressor, evaluate, sweep_k, tune
from knncore.evaluation.scores import scores_for
from knncore.studies.metrics.leaderboard import leaderboard

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 3))
VALUES = 10 + X[:, 0] + RANDOM.normal(size=150)
CV = KFold(3)

OF_VALUES = [
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
]
OF_CLASSES = [
    "neg_brier_score",
    "roc_auc_ovr",
    "f1_micro",
    "precision_micro",
    "recall_micro",
    "recall_macro",
]


@pytest.mark.parametrize(
    ("name", "model", "y"),
    [(name, KNNRegressor(), VALUES) for name in OF_VALUES]
    + [
        # Under another tie rule, predict_proba lifts the winner of a tie, which moves their AUC.
        (name, KNNClassifier(tie_break="first"), np.digitize(VALUES, cuts))
        for name in OF_CLASSES
        for cuts in ([10.5], [9, 10.5])
    ],
)
def test_a_scikit_learn_name_gives_its_score_with_the_natural_sign(name, model, y):
    theirs = np.abs(cross_val_score(model, X, y, cv=CV, scoring=name, error_score="raise"))
    assert_allclose(sweep_k(model, X, y, [5], CV, name).fold_scores[:, 0], theirs)
    assert evaluate(model, X, y, CV, name).estimate.value == pytest.approx(theirs.mean())
    train, test = next(CV.split(X))
    tested = evaluate(model, X[train], y[train], scoring=name, test=(X[test], y[test]))
    assert tested.estimate.value == pytest.approx(theirs[0])


def test_searches_minimise_a_score_that_scikit_learn_negates():
    model, name = KNNRegressor(1), "neg_mean_squared_error"
    sweep = sweep_k(model, X, VALUES, scoring=name)
    assert sweep.best_score == sweep.mean_scores.min() > 0
    board = leaderboard(model, X, VALUES, [1, 9], CV, name, supervised=False)
    assert board.best.sweep.best_score == pytest.approx(board.table().mse.min())
    found = tune(model, X, VALUES, scoring=name, budget=5)
    assert 0 < found.search_score < found.start_score


@pytest.mark.parametrize(
    ("name", "model", "cause"),
    [
        ("neg_mean_squared_error", KNNClassifier(), "classification"),
        ("neg_brier_score", KNNRegressor(), "regression"),
        ("neg_mean_absolute_percentage_error", KNNRegressor(), "a target that can be 0"),
    ],
)
def test_an_unsuited_score_is_refused_by_the_name_it_was_given(name, model, cause):
    with pytest.raises(KNNError, match=f"'{name}' doesn't suit {cause}"):
        sweep_k(model, X, np.arange(150) % 2, scoring=name)


def test_other_names_add_nothing_to_the_scores_on_offer():
    assert scores_for(False, VALUES) == ["rmse", "mae", "r2", "mape"]
