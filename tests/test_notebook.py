import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from knn_explorer.notebook import figure
from knncore import KNNClassifier, KNNError, KNNRegressor, evaluate, sweep_k, tune
from knncore.studies.metrics.leaderboard import leaderboard

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 3))
VALUES = X[:, 0] + RANDOM.normal(size=90)
LABELS = np.where(VALUES > 0, "up", "down")


def printed(result):
    text = repr(result)
    assert len(text) < 500 and text.count("\n") < 6
    return text


def test_a_sweep_prints_the_score_to_expect_and_draws_its_curve():
    sweep = sweep_k(KNNRegressor(), X, VALUES)
    text = printed(sweep)
    assert f"Expect RMSE {sweep.score.text(sweep.expected_score)} ± " in text
    assert sweep.score.text(sweep.best_score) not in text and f"K={sweep.best_k} " in text
    (curve,) = figure(sweep).select_traces({"name": "Validation"})
    np.testing.assert_array_equal(curve.y, sweep.mean_scores)


def test_a_leaderboard_prints_the_score_to_expect_and_draws_every_entry():
    board = leaderboard(KNNClassifier(), X, LABELS, ks=[1, 5, 9], supervised=False)
    assert f"Expect accuracy {board.expected_score:.1%}" in printed(board)
    assert sum(len(trace.x) for trace in figure(board).data) == min(30, len(board.entries))


def test_a_report_prints_its_scores_and_draws_its_mistakes():
    report = evaluate(KNNClassifier(), X, LABELS)
    assert f"accuracy {report.scores['accuracy']:.1%}" in printed(report).splitlines()[0]
    np.testing.assert_array_equal(figure(report).data[0].text, report.confusion)
    report = evaluate(KNNRegressor(), X, VALUES)
    np.testing.assert_array_equal(figure(report).data[0].y, report.predicted)


def test_a_tuning_prints_that_its_score_flatters_and_draws_its_steps():
    found = tune(KNNRegressor(n_neighbors=1), X, VALUES, budget=8)
    assert "flatters" in printed(found) and f"K={found.model.n_neighbors}," in printed(found)
    assert found.steps and figure(found).data[1].x[-1] == found.search_score


def test_anything_else_is_refused_by_its_type():
    with pytest.raises(KNNError, match="A KNNClassifier has no figure"):
        figure(KNNClassifier())


def test_the_figures_import_no_streamlit():
    code = "import sys, knn_explorer.notebook; sys.exit('streamlit' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
