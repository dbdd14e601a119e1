import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

from knncore import KNNRegressor, Stop, sweep_k, tune
from knncore.space.learned import cache
from knncore.studies.tuning import learned
from tests.space.learned.tables import mixed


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
    assert (step.change, found.dropped) == ("Learned metric", ("x6",))
    assert set(found.feature_weights.values()) == {0, 1}
    assert step.score == pytest.approx(sweep_k(model, X, y, [50], "loo").best_score)


def test_row_order_and_column_order_change_neither_the_model_nor_its_score():
    X, y = mixed()
    order = np.random.default_rng(1).permutation(len(y))
    first, second = tune(KNNRegressor(), X, y), tune(KNNRegressor(), X.iloc[order, ::-1], y[order])
    assert first.model.metric == "learned" and first.model.get_params() == second.model.get_params()
    assert first.search_score == pytest.approx(second.search_score)


@pytest.mark.parametrize(
    "cv", ["loo", GroupKFold(3), TimeSeriesSplit(3), ShuffleSplit(1, test_size=0.3, random_state=0)]
)
def test_a_flattered_search_is_run_again_without_the_rows_that_decide(monkeypatch, cv):
    searched, judged, lead = [], [], learned._t_statistic

    class Watched(learned.GreedySearch):
        def __init__(self, model, context, budget):
            searched.append(context.training_data.rows)
            super().__init__(model, context, budget)

    def none_at_first(objective, first, second):
        judged.append(objective.context)
        return lead(objective, first, second) if searched else 0.0

    monkeypatch.setattr(learned, "GreedySearch", Watched)
    monkeypatch.setattr(learned, "_t_statistic", none_at_first)
    groups = np.arange(300) // 5 if isinstance(cv, GroupKFold) else None
    found = tune(KNNRegressor(), *ridge(), cv=cv, groups=groups, budget=30)
    (fold,), (rows,) = judged[-1].folds, searched
    assert found.model.metric == "learned" and not np.isin(fold.test, rows).any()
    if groups is not None:
        assert not np.isin(groups[fold.test], groups[rows]).any()
    if isinstance(cv, TimeSeriesSplit):
        assert rows.max() < fold.test.min()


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
