import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

from knncore import Dataset, KNNClassifier, KNNRegressor, load_dataset, sweep_k
from knncore.studies.bias_variance import panels, redraws
from knncore.studies.label_noise import mislabelled, mislabelling
from knncore.studies.learning_curve import Outlook, learning_curve

TOY, AXES = load_dataset("toy"), ("x1", "x2")


def table_of(target, rows=300):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 2)), columns=AXES)
    return Dataset.from_table(X.assign(y=target(X, random.normal(size=rows))), "y")


def test_on_the_toy_set_both_ends_and_the_linear_model_lose():
    study = panels(KNNClassifier(), TOY, AXES)
    assert list(study.pictures) == [1, sweep_k(KNNClassifier(), TOY.X, TOY.y).best_k, 213]
    assert study.sweep.beats_baseline and study.is_clearly_worse(1) and study.is_clearly_worse(213)
    assert study.lead_over_linear.is_better


def test_on_a_plane_the_linear_model_is_least_squares_and_is_said_to_win():
    data = table_of(lambda X, noise: 3 * X.x1 - X.x2 + 0.05 * noise)
    study, folds = panels(KNNRegressor(), data, AXES), KFold(5, shuffle=True, random_state=0)
    theirs = cross_val_score(
        LinearRegression(), data.X, data.y, cv=folds, scoring="neg_root_mean_squared_error"
    )
    assert study.linear.value == pytest.approx(-theirs.mean(), rel=1e-5)
    assert study.lead_over_linear.is_worse


def test_a_target_of_pure_noise_has_no_k_that_beats_the_baseline():
    study = panels(KNNRegressor(), table_of(lambda X, noise: noise), AXES)
    assert not study.sweep.beats_baseline


@pytest.mark.parametrize("axes", [AXES, AXES[::-1]])
@pytest.mark.parametrize(("name", "kind"), [("toy", KNNClassifier), ("wave", KNNRegressor)])
def test_a_small_k_scatters_and_a_large_k_is_wrong(name, kind, axes):
    small, large = (redraws(kind(k), load_dataset(name), axes) for k in (1, 150))
    assert small.scatter == small.scatter_at_one > large.scatter
    assert large.consensus_error > 3 * small.consensus_error


def test_models_on_halves_of_pure_noise_scatter_as_independent_means_do():
    data = table_of(lambda X, noise: noise, 2_000)
    study = redraws(KNNRegressor(4), data, AXES)
    # The mean gap between two independent means of K standard normals is 2 / sqrt(pi K).
    assert study.scatter == pytest.approx(data.y.std() / np.sqrt(np.pi), rel=0.05)
    assert (study.training_rows, study.consensus_error) == (1_000, None)


def test_the_share_asked_for_is_mislabelled_and_a_larger_share_holds_a_smaller():
    training_data = KNNClassifier().training_data(TOY.X, TOY.y)
    few, many = (
        mislabelled(training_data, share, [0]) != training_data.targets for share in (10, 35)
    )
    assert (few.sum(), many.sum(), (few & many).sum()) == (40, 140, 40)


def test_wrong_labels_raise_the_best_k_and_cost_k_one_what_chance_says():
    data = load_dataset("moons", overlap=0.2)
    study = mislabelling(KNNClassifier(), data.X, data.y)
    np.testing.assert_allclose(
        study.curve(0), sweep_k(KNNClassifier(), data.X, data.y, study.ks).mean_scores
    )
    right = study.score_at(0, 1)
    assert study.score_at(30, 1) == pytest.approx(0.7 * right + 0.3 * (1 - right), abs=0.025)
    toy = mislabelling(KNNClassifier(), TOY.X, TOY.y)
    assert toy.best_k(40) > toy.best_k(0)


def test_the_learning_curve_ends_at_the_sweep_and_knows_when_more_rows_help():
    data = table_of(lambda X, noise: np.sin(4 * X.x1) * X.x2, 1_000)
    *_, curve = learning_curve(KNNRegressor(), data.X, data.y)
    assert curve.sizes == (12, 25, 50, 100, 200, 400, 800)
    assert curve.sweeps[-1].best_score == pytest.approx(
        sweep_k(KNNRegressor(), data.X, data.y).best_score
    )
    assert curve.outlook is Outlook.HELPS
    noise = table_of(lambda X, noise: noise, 1_000)
    *_, flat = learning_curve(KNNRegressor(), noise.X, noise.y, cv="loo")
    assert flat.outlook is Outlook.FLAT


def test_in_time_order_the_learning_curve_goes_past_the_first_folds_few_rows():
    data = table_of(lambda X, noise: X.x1 + noise, 600)
    *_, curve = learning_curve(KNNRegressor(), data.X, data.y, cv=TimeSeriesSplit(5))
    assert curve.sizes[-1] == 400
