from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

from knncore import KNNClassifier, KNNRegressor, Stop, sweep_k, tune
from knncore.space.learned import cache
from knncore.studies.tuning import learned
from tests.space.learned.tables import mixed, rules


def ridge(rows=300):
    """The target follows the sum of the features, which no weights can measure along."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 7))).add_prefix("x")
    return X, X.iloc[:, :6].sum(axis=1) + random.normal(scale=0.2, size=rows)


def test_where_it_is_better_it_is_the_last_step_and_noise_is_still_dropped():
    X, y = ridge()
    found = tune(KNNRegressor(), X, y)
    model, step = found.model, found.steps[-1]
    assert (model.metric, model.weights, model.n_neighbors) == ("learned", "exponential", 50)
    assert step.change.startswith("Learned metric") and found.dropped == ("x6",)
    assert set(found.feature_weights.values()) == {0, 1}
    assert step.score == pytest.approx(sweep_k(model, X, y, [50], "loo").best_score)


def test_row_order_and_column_order_change_neither_the_model_nor_its_score():
    X, y = mixed()
    order = np.random.default_rng(1).permutation(len(y))
    first, second = tune(KNNRegressor(), X, y), tune(KNNRegressor(), X.iloc[order, ::-1], y[order])
    assert first.learned_won and first.model.get_params() == second.model.get_params()
    assert first.search_score == pytest.approx(second.search_score)


@pytest.mark.parametrize(
    "cv", ["loo", GroupKFold(3), TimeSeriesSplit(3), ShuffleSplit(1, test_size=0.3, random_state=0)]
)
def test_every_contender_is_judged_on_rows_that_it_never_learned_from(monkeypatch, cv):
    judged, outcome = [], learned._outcome
    monkeypatch.setattr(learned, "_outcome", lambda *a: judged.append(a[:2]) or outcome(*a))
    groups = np.arange(300) // 5 if isinstance(cv, GroupKFold) else None
    tune(KNNRegressor(), *ridge(), cv=cv, groups=groups, budget=30)
    tried = {(choice.metric, choice.aggregate) for _, choice in judged}
    assert tried >= set(product(("learned", "forest"), ("mean", "adjusted")))
    for fold in (fold for objective, _ in judged for fold in objective.context.folds):
        assert not np.isin(fold.test, fold.train).any()
        if groups is not None:
            assert not np.isin(groups[fold.test], groups[fold.train]).any()
        if isinstance(cv, TimeSeriesSplit):
            assert fold.train.max() < fold.test.min()


def test_the_forest_is_kept_where_features_interact():
    X, y = rules()
    found = tune(KNNClassifier(), X, y, budget=40)
    assert (found.model.metric, found.steps[-1].change) == ("forest", "Forest metric")
    assert found.learned_won and found.model.fit(X, y).score(*rules(seed=1)) > 0.96


def test_the_searchs_settings_stay_where_they_are_clearly_ahead():
    # These waves are too fine for the map's knots, and plain to see in the nearest rows.
    x = np.random.default_rng(0).random((400, 1))
    found = tune(KNNRegressor(), x, np.sin(40 * x[:, 0]) + np.sin(90 * x[:, 0]), budget=40)
    assert found.learned_won is False and found.model.metric not in ("learned", "forest")


def test_a_start_from_the_learned_metric_learns_no_more_often(monkeypatch):
    fits, learn = [], cache.learn_map
    monkeypatch.setattr(cache, "learn_map", lambda *given: fits.append(1) or learn(*given))
    cache.clear_learned_maps()
    found = tune(KNNRegressor(metric="learned"), *ridge(), budget=20)
    assert found.model.metric == "learned" and found.evaluations <= 20 and len(fits) <= 10


def test_a_stop_while_it_learns_keeps_what_the_greedy_search_found():
    def progress(done):
        if done > 0.8:
            raise Stop

    found = tune(KNNRegressor(), *ridge(), budget=30, progress=progress)
    assert (found.ended, found.evaluations) == ("stopped", 20)
    assert found.steps == tune(KNNRegressor(), *ridge(), budget=20).steps


def test_the_budget_and_the_progress_cover_it():
    shares = []
    found = tune(KNNRegressor(), *ridge(), budget=30, progress=shares.append)
    assert (found.model.metric, found.evaluations, found.ended) == ("learned", 30, "budget")
    assert np.diff(shares).min() > -1e-12 and shares[-1] == 1
