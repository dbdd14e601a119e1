import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from knncore import KNNClassifier, KNNRegressor, load_dataset, sweep_k
from knncore.studies.metrics.leaderboard import growing_leaderboard, leaderboard
from tests.app.tables import AWKWARD
from tests.studies.tuning.tables import curve, misspelt, peaks

KS = range(1, 12)
WINE = load_dataset("wine")
SPLIT = [(np.flatnonzero(np.arange(178) % 3), np.arange(0, 178, 3))]


@pytest.fixture(scope="module")
def board():
    return leaderboard(KNNClassifier(), WINE.X, WINE.y, KS)


@pytest.mark.parametrize("cv", [5, "loo", SPLIT])
def test_each_entry_is_that_models_own_sweep_and_no_scaling_is_clearly_behind(cv):
    model = KNNClassifier(weights="distance")
    board = leaderboard(model, WINE.X, WINE.y, KS, cv)
    for entry in (*board.entries[::4], board.entry_for("learned", "standard", 2)):
        own = sweep_k(
            clone(model).set_params(**entry.candidate.parameters()),
            WINE.X,
            WINE.y,
            entry.sweep.ks,
            cv,
        )
        np.testing.assert_allclose(entry.sweep.fold_scores, own.fold_scores)
    scores = [entry.sweep.best_score for entry in board.entries]
    assert np.diff(scores).max() < 1e-12
    assert board.entry_for("euclidean", "none", 2).behind.is_clear
    assert not board.entry_for("euclidean", "standard", 2).behind.is_clear
    assert 0.85 < board.expected_score <= board.best.sweep.best_score


def test_the_score_to_expect_picks_metric_scaling_and_k_on_the_other_folds():
    data = load_dataset("diabetes")
    board = leaderboard(KNNRegressor(), data.X, data.y, KS)
    table = np.hstack([entry.sweep.fold_scores for entry in board.entries])
    picked = [table[at, np.delete(table, at, 0).mean(axis=0).argmin()] for at in range(5)]
    assert board.expected_score == pytest.approx(np.mean(picked))


@pytest.mark.parametrize("cv", [5, "loo"])
def test_on_pure_noise_the_winner_is_not_believed(cv):
    boards = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(120, 6)), np.arange(120) % 2
        boards.append(leaderboard(KNNClassifier(), X, y, KS, cv))
    own = np.mean([board.best.sweep.best_score for board in boards])
    expected = np.mean([board.expected_score for board in boards])
    assert own > 0.56
    assert abs(expected - 0.5) < own - 0.5 - 0.02
    assert np.mean([entry.behind.is_clear for board in boards for entry in board.entries]) < 0.15


def test_a_scaling_that_changes_nothing_is_not_a_row(board):
    metrics = pd.Series([entry.candidate.metric for entry in board.entries]).value_counts()
    assert (metrics["euclidean"], metrics["mahalanobis"], metrics["gower"]) == (5, 2, 1)
    robust = sweep_k(KNNClassifier(metric="mahalanobis", scaling="robust"), WINE.X, WINE.y, KS)
    listed = board.entry_for("mahalanobis", "robust", 2).sweep
    np.testing.assert_allclose(listed.fold_scores, robust.fold_scores)
    table = AWKWARD["categories"]
    votes = leaderboard(KNNClassifier(), table.drop(columns="class"), table["class"], KS)
    assert [entry.candidate.scaling for entry in votes.entries] == [None] * 9


def test_a_metric_that_does_not_suit_is_listed_with_the_reason(board):
    assert "seldom" in board.unsuited["hamming"]
    text = leaderboard(KNNClassifier(), AWKWARD["text"][["review"]], AWKWARD["text"]["class"], KS)
    ranked = {entry.candidate.metric for entry in text.entries}
    assert ranked == {"euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "jaccard"}
    assert all("text" in text.unsuited[name] for name in ("mahalanobis", "hamming", "gower"))


def test_an_executor_gives_the_same_board(board):
    with ThreadPoolExecutor(2) as pool:
        shared = leaderboard(KNNClassifier(), WINE.X, WINE.y, KS, executor=pool)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(shared)).table(), board.table())


def test_rows_arrive_before_the_rest_is_computed():
    done = []
    boards = growing_leaderboard(KNNClassifier(), WINE.X, WINE.y, KS, progress=done.append)
    first, second = next(boards), next(boards)
    assert (len(first.entries), len(second.entries)) == (1, 2)
    assert second.waiting == first.waiting - 1
    assert 0 < max(done) < 0.1


def test_metrics_that_learn_come_last_with_their_own_kernel_and_ks(board):
    terms = (KNNClassifier(), WINE.X, WINE.y, KS)
    fixed = leaderboard(*terms, supervised=False)
    learned, forest = fixed.pending
    assert fixed.waits_for_learning and list(board.scored)[-2:] == [learned, forest]
    assert forest.parameters() == {"metric": "forest", "weights": "exponential"}
    assert learned.parameters() == {"metric": "learned", "weights": "exponential"}
    assert board.scored[learned].ks[-1] == 50
    assert board.waiting == 0


def test_a_wide_table_goes_without_quantile_scaling_and_is_told():
    X = np.random.default_rng(0).normal(size=(30, 201))
    board = leaderboard(KNNRegressor(), X, X[:, 0], [1], cv=2)
    assert board.entry_for("euclidean", "quantile", 2) is None
    assert "Quantile scaling is not tried" in board.notes[-1]


def test_a_regression_is_also_tried_adjusted_and_the_board_is_the_same_from_either_mean():
    (X, y), model = curve(120), KNNRegressor(aggregate="adjusted")
    board = leaderboard(model, X, y, KS, cv=3)
    adjusted = [entry for entry in board.entries if entry.candidate.aggregate == "adjusted"]
    assert sorted(each.candidate.metric for each in adjusted) == ["euclidean", "forest", "learned"]
    assert board.entry_for("forest", "standard", 2, aggregate="adjusted") in adjusted
    for entry in (*adjusted, board.entry_for("cosine", "standard", 2)):
        own = clone(model).set_params(**entry.candidate.parameters())
        expected = sweep_k(own, X, y, entry.sweep.ks, 3).fold_scores
        np.testing.assert_allclose(entry.sweep.fold_scores, expected)
    pd.testing.assert_frame_equal(leaderboard(KNNRegressor(), X, y, KS, 3).table(), board.table())
    median = leaderboard(KNNRegressor(aggregate="median"), X, y, [3], 2, supervised=False)
    assert "aggregate" not in median.table()


def test_a_series_is_tried_at_each_window_and_text_by_its_characters():
    board = leaderboard(KNNClassifier(), *peaks(), KS, supervised=False)
    assert board.best.candidate.metric == "dtw"
    assert set(board.table().window.dropna()) == {0.02, 0.05, 0.1, 0.2, 0.5}
    expected = sweep_k(KNNClassifier(metric="dtw", scaling="robust", window=0.05), *peaks(), KS)
    entry = board.entry_for("dtw", "robust", 2, window=0.05)
    np.testing.assert_allclose(entry.sweep.fold_scores, expected.fold_scores)
    assert leaderboard(KNNClassifier(), *misspelt(), KS).best.candidate.text == "characters"
