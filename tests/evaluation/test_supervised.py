"""A metric that learns from the target is never judged on rows that it learned from."""

import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNError, Validation, evaluate, sweep_k
from knncore.evaluation.validation import SCHEMES
from knncore.predict.fitted import FittedState, check_params
from knncore.space.learned import cache
from knncore.studies.health.inputs import CheckInputs
from knncore.studies.health.model_checks import ties
from knncore.studies.metrics.side_by_side import side_by_side
from knncore.studies.starting_point import check_suits
from tests.space.learned.tables import learned, mixed


@pytest.fixture
def fits(monkeypatch):
    """The number of rows of each fit."""
    sizes, learn = [], cache.learn_map
    monkeypatch.setattr(cache, "learn_map", lambda *a: sizes.append(len(a[0])) or learn(*a))
    cache.clear_learned_maps()
    return sizes


def shuffled(rows=200):
    """Wide enough for a map to fit the labels of the rows that it sees."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 30))).add_prefix("x")
    frame = frame.assign(unit=np.arange(rows) // 4, target=random.permutation(rows) % 2)
    return Dataset.from_table(frame, target="target", kinds={"unit": "left_out"})


@pytest.mark.parametrize("method", SCHEMES)
def test_on_shuffled_labels_it_scores_as_the_baseline_under_every_validation(method, fits):
    data = shuffled()
    cv = Validation(method, column="unit" if SCHEMES[method].column_label else None).cv(data)
    found = sweep_k(learned(True), data.X, data.y, [30], cv)
    assert not found.beats_baseline
    assert abs(found.best_score - 0.5) < 3 * 0.5 / np.sqrt(found.rows_scored)
    assert fits and max(fits) < len(data.y)


def test_evaluate_and_the_intervals_learn_without_the_rows_that_they_score(fits):
    X, y = mixed(200)
    report = evaluate(learned(), X, y, cv="loo")
    assert fits == [160] * 5 and "folds replace leave-one-out" in " ".join(report.notes)
    learned().fit(X, y).predict_interval(X[:3])
    assert fits[5] == 200 and len(fits) > 6 and max(fits[6:]) < 200


def test_side_by_side_and_the_tie_check_never_leave_one_row_out(monkeypatch):
    monkeypatch.delattr(FittedState, "predict_left_out")
    data = shuffled()
    found = side_by_side(learned(True), data, ("x0", "x1"), ("learned",))
    assert len(found.row_predictions["learned"]) == 200
    checked = ties(CheckInputs(learned(True), data, Validation("loo"), None, lambda done: None))
    assert "didn't learn from" in checked.sentence


def test_a_sweep_can_be_stopped_within_its_first_fit(fits):
    def progress(done):
        if fits:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        sweep_k(learned(), *mixed(200), progress=progress)
    assert not cache._maps


def test_checking_its_parameters_learns_nothing(fits):
    model = learned()
    check_suits(learned(True), shuffled())
    with pytest.raises(KNNError, match="up to 1,000 features"):
        X = np.random.default_rng(0).normal(size=(4, 1_001))
        check_params(model.params(), model.training_data(X, X[:, 0]))
    assert not fits
