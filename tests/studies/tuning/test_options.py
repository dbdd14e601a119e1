"""What the search tries only where it suits: the adjusted mean, warping and spelling."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, load_dataset, sweep_k, tune
from knncore.studies.metrics import options
from knncore.studies.tuning import objective
from knncore.studies.tuning.nested import score_tuned, tune_nested
from tests.studies.tuning.tables import curve, misspelt, peaks


class Pickling(ThreadPoolExecutor):
    """Its workers get a copy, as those of another process would."""

    def share(self, value):
        return pickle.loads(pickle.dumps(value))


def assert_steps_score_as_their_models(found, model, X, y):
    for step in found.steps:
        sweep = sweep_k(step.choice.applied_to(model, found.names), X, y, [step.choice.k], "loo")
        assert step.score == pytest.approx(sweep.best_score, rel=1e-9)


def test_the_adjusted_mean_is_the_last_evaluation_even_of_a_spent_budget():
    X = np.random.default_rng(0).normal(size=(200, 5))
    found = tune(KNNRegressor(), X, X.sum(axis=1), budget=8)
    assert (found.steps[-1].change, found.model.aggregate) == ("Adjusted mean", "adjusted")
    assert (found.evaluations, found.ended) == (8, "budget")
    assert "aggregate='adjusted'" in repr(found)
    assert_steps_score_as_their_models(found, KNNRegressor(), X, X.sum(axis=1))


def test_a_median_stays_a_median():
    assert tune(KNNRegressor(aggregate="median"), *curve(), budget=30).model.aggregate == "median"


def test_a_start_from_the_adjusted_mean_gives_it_up_for_a_metric_that_has_none():
    X, y = peaks()
    found = tune(KNNRegressor(aggregate="adjusted"), X, y.astype(float), budget=20)
    assert (found.model.metric, found.model.aggregate) == ("dtw", "mean")


def test_a_series_is_warped_whole_in_a_window_that_is_wide_enough():
    X, y = peaks()
    found = tune(KNNClassifier(), X, y, budget=25)
    assert found.model.metric == "dtw" and found.model.feature_weights is None
    assert found.model.fit(X, y).score(*peaks(seed=1)) > 0.95
    assert_steps_score_as_their_models(found, KNNClassifier(), X, y)
    narrow = tune(KNNClassifier(metric="dtw", window=0), X, y, budget=8)
    assert narrow.steps[-1].kind == "window" and narrow.model.window >= 0.1


def test_each_folds_own_window_is_the_one_that_is_scored():
    X, y = peaks()
    terms = KNNClassifier(window=0), Dataset.from_table(X.assign(y=y), "y"), Validation(), None
    *_, nested = tune_nested(*terms, 14)
    assert score_tuned(*terms, nested.choices).estimates["tuned"].value > 0.9


def test_windows_that_would_be_slow_are_left_out_with_a_note(monkeypatch):
    monkeypatch.setattr(options, "_MOST_WARPED_CELLS", 1)
    found = tune(KNNClassifier(), *peaks(), budget=20)
    assert "Windows over 0.02" in found.notes[-1]
    assert all(s.choice.window == 0.02 for s in found.steps if s.choice.metric == "dtw")


def test_an_ordinary_table_is_never_warped():
    data = load_dataset("wine")
    found = tune(KNNClassifier(), data.X, data.y, budget=25)
    assert all(step.choice.metric != "dtw" for step in found.steps) and not found.notes


@pytest.mark.parametrize("algorithm", ["auto", "inverted"])
def test_misspelt_texts_are_compared_by_characters_on_an_executor_too(algorithm):
    model, (X, y) = KNNClassifier(metric="cosine", algorithm=algorithm), misspelt()
    with Pickling(2) as executor:
        found = tune(model, X, y, budget=6, executor=executor)
    assert found.model.text == "characters"
    assert_steps_score_as_their_models(found, model, X, y)


def test_the_searchs_sample_is_never_said_to_be_the_rows_that_are_scored(monkeypatch):
    monkeypatch.setattr(objective, "_MOST_SCORED", 100)
    X, y = curve()
    terms = KNNRegressor(), Dataset.from_table(pd.concat([X, y], axis=1)), Validation(), None
    *_, nested = tune_nested(*terms, 3)
    assert score_tuned(*terms, nested.choices).rows_scored == 300
    (note,) = nested.found.notes
    assert note.startswith("The search") and "100" in note and "scored" not in note
