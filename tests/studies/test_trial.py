import numpy as np
import pytest
from scipy import stats

from knncore import KNNRegressor, sweep_k
from knncore.evaluation.context import make_trial, paired_margin


def table(rows):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return X, X[:, 0] + np.arange(rows) / rows


@pytest.mark.parametrize("cv", [5, "loo"])
def test_a_small_table_is_swept_whole(cv):
    model, (X, y) = KNNRegressor(), table(90)
    y[7] = np.nan
    ours = make_trial(model.examples(X, y), cv, None).sweep(model.params(), range(1, 9))
    np.testing.assert_array_equal(
        ours.fold_scores, sweep_k(model, X, y, range(1, 9), cv).fold_scores
    )


def test_a_sample_keeps_each_row_on_its_side_of_the_split_and_says_its_size():
    X, _ = table(1_000)
    examples = KNNRegressor().examples(X, np.arange(1_000.0))
    trial = make_trial(
        examples, [(range(700), range(700, 1_000))], None, most_rows=500, most_scored=50
    )
    (fold,), rows = trial.folds.folds, trial.examples.targets
    assert rows[fold.train].max() < 700 <= rows[fold.test].min()
    assert (len(rows), len(fold.test)) == (500, 50)
    assert "500 of the 1,000 rows" in trial.folds.notes[0]
    assert "A sample of 50 of" in trial.folds.notes[1]


def test_without_overlap_the_margin_is_the_paired_t_tests():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    interval = stats.ttest_rel(first, second).confidence_interval()
    assert paired_margin(first - second, 0) == pytest.approx((interval.high - interval.low) / 2)


def test_five_folds_widen_the_margin_by_half_and_repeats_do_not_narrow_it():
    gaps = np.random.default_rng(0).normal(size=5)
    assert paired_margin(gaps, 1 / 4) == pytest.approx(1.5 * paired_margin(gaps, 0))
    assert paired_margin(np.tile(gaps, 3), 1 / 4, 3) > 0.9 * paired_margin(gaps, 1 / 4)
