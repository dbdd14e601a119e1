import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

from benchmarks import error_bars
from knncore import KNNClassifier, KNNRegressor, evaluate, load_dataset, sweep_k
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import compare, score_by_block, t_statistic
from knncore.evaluation.folds import Rows, forward_folds
from knncore.evaluation.scores import SCORES
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.studies.dimensions import noise_columns
from knncore.studies.metrics.leaderboard import leaderboard


def two_models(seed, is_classification, cv, second_weight=1.0):
    """Each sees one of two features, which matter equally unless `second_weight` is lowered."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(150, 2))
    y = X @ [1, second_weight] + random.normal(size=150)
    model = KNNClassifier() if is_classification else KNNRegressor()
    context = make_context(model, X, y > 0 if is_classification else y, cv)
    return compare(*(context.evaluate(Params(feature_weights={at: 0}), 5) for at in (1, 0)))


@pytest.mark.parametrize("cv", [5, "loo"])
@pytest.mark.parametrize("is_classification", [True, False])
def test_equally_good_models_are_called_apart_under_one_time_in_ten(is_classification, cv):
    assert np.mean([two_models(s, is_classification, cv).is_clear for s in range(100)]) <= 0.1


@pytest.mark.parametrize("is_classification", [True, False])
def test_a_real_difference_is_mostly_found_and_never_reversed(is_classification):
    found = [two_models(seed, is_classification, 5, second_weight=0) for seed in range(40)]
    assert np.mean([each.is_better for each in found]) > 0.6
    assert not any(each.is_worse for each in found)


def test_unscaled_wine_and_wave_with_a_noise_column_are_clearly_behind():
    wine, wave = load_dataset("wine"), load_dataset("wave")
    board = leaderboard(KNNClassifier(), wine.X, wine.y)
    assert board.entry_for("manhattan", "none", 2).behind.is_clear
    study = next(s for s in noise_columns(KNNRegressor(), wave.X, wave.y) if 1 in s.losses)
    assert study.losses[1].is_better
    assert study.losses[1].size == pytest.approx(
        study.sweeps[1].expected_score - study.sweeps[0].expected_score
    )


@pytest.mark.parametrize("rows", [40, 4_000])
def test_a_blocks_part_of_a_mean_is_its_own_sum(rows):
    random = np.random.default_rng(0)
    truth, predicted = random.normal(size=(2, rows))
    blocks = random.integers(4, size=rows)
    whole, *parts = score_by_block(SCORES["mae"], truth, Predictions(predicted[:, None]), blocks)
    np.testing.assert_allclose(np.ravel(parts), np.bincount(blocks, abs(truth - predicted)) / rows)
    assert whole == pytest.approx(np.sum(parts))


def test_clearance_is_the_paired_t_statistic():
    before, after = np.random.default_rng(0).random((2, 50)) + np.array([[0.2], [0]])
    assert t_statistic(before, after) == pytest.approx(stats.ttest_rel(before, after).statistic)


def test_repeats_of_the_same_folds_do_not_narrow_the_margin():
    data, model = load_dataset("diabetes"), KNNRegressor()
    once = [(f.train, f.test) for f in make_context(model, data.X, data.y).folds]
    margins = [
        compare(*(make_context(model, data.X, data.y, cv).evaluate(Params(), k) for k in (1, 9)))
        for cv in (once, once * 3)
    ]
    assert margins[1].margin > 0.85 * margins[0].margin


def test_a_sample_keeps_each_row_on_its_side_of_the_split_and_says_its_size():
    X, cv = np.random.default_rng(0).normal(size=(1_000, 2)), [(range(700), range(700, 1_000))]
    context = make_context(KNNRegressor(), X, np.arange(1_000.0), cv).sampled(500, 50)
    (fold,), rows = context.folds, context.training_data.targets
    assert rows[fold.train].max() < 700 <= rows[fold.test].min()
    assert (len(rows), len(fold.test)) == (500, 50)
    assert "500 of 1,000 rows" in context.notes[0] and "A sample of 50 of" in context.notes[1]


@pytest.mark.parametrize("rows", [6, 23, 100])
def test_forward_folds_of_distinct_times_are_scikit_learns(rows):
    ours = forward_folds(Rows(rows, times=np.arange(rows)), 5)
    np.testing.assert_equal(ours, list(TimeSeriesSplit(5).split(np.arange(rows))))


class BySign:
    def split(self, X, y=None, groups=None):
        yield np.flatnonzero(X[:, 0] < 0), np.flatnonzero(X[:, 0] >= 0)


@pytest.mark.parametrize("splitter", [PredefinedSplit(np.arange(40) % 3), BySign()])
def test_a_splitter_splits_the_rows_as_given_when_a_target_is_missing(splitter):
    X, y = np.random.default_rng(0).normal(size=(2, 40))
    X, y[7] = X[:, None], np.nan
    ours = sweep_k(KNNRegressor(), X, y, [3], splitter)
    given = sweep_k(KNNRegressor(), X, y, [3], list(splitter.split(X)))
    np.testing.assert_array_equal(ours.fold_scores, given.fold_scores)
    assert ours.notes == ("Dropped 1 row with no target.",)


@pytest.mark.parametrize("is_classification", [True, False])
def test_the_true_score_lies_within_two_errors_about_19_times_in_20(is_classification):
    names = ["toy", "moons"] if is_classification else ["wave", "heavy tails"]
    held = [error_bars.coverage(name, rows, 60)[0] for name in names for rows in (100, 400)]
    assert 0.9 <= np.mean(held) <= 0.97


def test_rows_that_are_all_right_still_have_an_error():
    X, y = np.r_[np.arange(20), np.arange(20) + 100][:, None], [0] * 20 + [1] * 20
    sweep = sweep_k(KNNClassifier(), X, y, range(1, 8))
    assert (sweep.expected_score, sweep.expected_error) == (1, 1 / 40)


UNEVEN = PredefinedSplit(
    np.random.default_rng(0).permutation(np.repeat(range(4), [644, 168, 77, 2]))
)


def noisy_rows(rows=891):
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, 2))
    return X, X[:, 0] + random.normal(size=rows)


@pytest.mark.parametrize(
    ("scoring", "theirs"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("f1_macro", lambda *both: metrics.f1_score(*both, average="macro")),
        ("f1", metrics.f1_score),
        ("mae", metrics.mean_absolute_error),
    ],
)
def test_on_uneven_folds_each_row_counts_once(scoring, theirs):
    X, y = noisy_rows()
    model, y = (KNNRegressor(), y) if scoring == "mae" else (KNNClassifier(), y > 0.4)
    once = theirs(y, cross_val_predict(model, X, y, cv=UNEVEN))
    sweep = sweep_k(model, X, y, range(1, 20), UNEVEN, scoring)
    assert sweep.score_at(5) == pytest.approx(once)
    assert evaluate(model, X, y, UNEVEN, scoring).scores[scoring] == pytest.approx(once)
    assert sweep.at(5).error < 0.06
    assert 0 <= sweep.score.sign * (sweep.best_score - sweep.expected_score) < 0.05
    if scoring == "accuracy":
        assert sweep.baseline == pytest.approx(1 - y.mean())


def test_a_fold_of_two_close_targets_does_not_decide_r2():
    X, y = noisy_rows()
    y[UNEVEN.test_fold == 3] = [2, 2.001]
    once = metrics.r2_score(y, cross_val_predict(KNNRegressor(), X, y, cv=UNEVEN))
    assert sweep_k(KNNRegressor(), X, y, [5], UNEVEN, "r2").best_score == pytest.approx(once, 0.02)


@pytest.mark.parametrize("cv", [5, RepeatedKFold(n_splits=2, n_repeats=3, random_state=0)])
def test_a_class_that_is_never_predicted_counts_in_full_though_few_folds_have_it(cv):
    X, y = noisy_rows(26)[0], ["A"] * 25 + ["B"]
    report = evaluate(KNNClassifier(), X, y, cv, "balanced_accuracy")
    assert report.scores["balanced_accuracy"] == report.baseline.value == pytest.approx(0.5)
    assert report.scores["f1_macro"] == pytest.approx(25 / 51)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "f1_macro", "r2"])
def test_folds_as_equal_as_the_rows_allow_give_scikit_learns_mean(scoring):
    X, y = noisy_rows(203)
    model, y = (KNNRegressor(), y) if scoring == "r2" else (KNNClassifier(), y > 0.4)
    cv = KFold() if scoring == "r2" else StratifiedKFold()
    theirs = cross_val_score(model, X, y, cv=cv, scoring=scoring).mean()
    assert sweep_k(model, X, y, [5], cv, scoring).best_score == pytest.approx(theirs, 1e-12)
