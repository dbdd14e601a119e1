import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, ShuffleSplit, train_test_split

from knncore import KNNClassifier, KNNError, KNNRegressor, Stop, load_dataset, sweep_k, tune
from knncore.space.learned.space import SPACES
from knncore.studies.tuning import tune_live
from tests.studies.tuning.tables import curve, noisy_toy


def test_the_result_is_an_unfitted_copy_and_the_given_model_is_untouched():
    X, y = curve()
    given = KNNRegressor(aggregate="median", feature_weights={"kind": 2}).fit(X, y)
    found = tune(given, X, y)
    assert given.feature_weights == {"kind": 2} and given.n_neighbors == 5
    assert not hasattr(found.model, "trained_") and found.model.aggregate == "median"
    assert found.dropped == ("idle",)
    assert pickle.loads(pickle.dumps(found)).steps == found.steps


@pytest.mark.parametrize("cv", ["loo", ShuffleSplit(1, test_size=0.5, random_state=0)])
@pytest.mark.parametrize(
    ("name", "model", "scoring"),
    [
        ("penguins", KNNClassifier(class_weight="balanced"), "balanced_accuracy"),
        ("wine", KNNClassifier(scaling="none"), "roc_auc"),
        ("wine", KNNClassifier(scaling="quantile"), "f1_macro"),
        ("diabetes", KNNRegressor(aggregate="median", metric="gower"), "mae"),
    ],
)
def test_each_step_scores_what_a_model_with_its_settings_scores(name, model, scoring, cv):
    data = load_dataset(name)
    X, y = data.X, data.y
    found = tune(model, X, y, scoring=scoring, cv=cv, budget=40)
    assert found.steps
    assert found.start_score + found.score.sign * sum(s.gain for s in found.steps) == pytest.approx(
        found.search_score
    )
    for step in found.steps:
        applied = step.choice.applied_to(model, found.names)
        sweep = sweep_k(applied, X, y, [step.choice.k], cv, scoring)
        assert step.score == pytest.approx(sweep.best_score, rel=1e-9)
        assert step.gain >= 0 and step.clearance > (0 if step.choice.metric in SPACES else 1)


@pytest.mark.parametrize("seed", range(3))
def test_ten_noise_columns_are_dropped_and_the_real_ones_kept(seed):
    dropped = tune(KNNClassifier(), *noisy_toy(seed)).dropped
    assert len(dropped) >= 8 and all(name.startswith("noise") for name in dropped)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_earn_no_feature_a_weight(seed):
    X, y = noisy_toy(seed)
    found = tune(KNNClassifier(), X, np.random.default_rng(seed).permutation(y))
    assert found.model.feature_weights is None


def test_features_that_count_only_together_are_found_in_an_array():
    X = np.random.default_rng(0).normal(size=(900, 12))
    y = X[:, 3] * X[:, 7] > 0
    found = tune(KNNClassifier(), X[:600], y[:600])
    assert found.model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.93


def test_hundreds_of_columns_are_sorted_out_within_a_small_budget():
    found = tune(KNNClassifier(), *noisy_toy(columns=300), budget=20)
    assert found.evaluations <= 20 and len(found.dropped) >= 295 and found.search_score > 0.8


def test_california_comes_to_the_promised_error():
    data = load_dataset("california")
    X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.3, random_state=0)
    found = tune(KNNRegressor(), X, y)
    assert np.sqrt(np.mean((found.model.fit(X, y).predict(X_test) - y_test) ** 2)) <= 0.433


def test_a_long_table_is_sampled_and_says_so():
    found = tune(KNNRegressor(), *curve(50_000), budget=2)
    assert "a sample of 20,000 of 50,000 rows" in " ".join(found.notes)


def test_text_keeps_to_the_metrics_that_suit_it_and_sheds_a_noisy_number():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200)
    moods = np.array([["dull", "slow", "weak", "flat"], ["fine", "warm", "rich", "bold"]])
    fillers = [f"word{at}" for at in range(30)]
    text = [" ".join([*random.choice(moods[s], 3), *random.choice(fillers, 7)]) for s in y]
    X = pd.DataFrame({"review": text, "noise": random.normal(size=200)})
    assert tune(KNNClassifier(metric="cosine"), X, y).dropped == ("noise",)


def test_a_sparse_matrix_is_tuned_as_one_feature():
    data = load_dataset("iris")
    X = sparse.csr_array(data.X.to_numpy())
    assert tune(KNNClassifier(1), X, data.y).model.fit(X, data.y).score(X, data.y) > 0.9


def test_the_metric_found_suits_the_models_index():
    X, y = curve()
    found = tune(KNNRegressor(metric="cosine", algorithm="lsh"), X, y, budget=30)
    assert len(found.model.fit(X, y).predict(X)) == len(y)


def test_row_order_and_column_order_change_nothing():
    X, y = curve()
    order = np.random.default_rng(1).permutation(len(y))
    first = tune(KNNRegressor(), X, y)
    second = tune(KNNRegressor(), X.iloc[order, ::-1], y.iloc[order])
    assert first.model.get_params() == second.model.get_params()


@pytest.mark.parametrize("share", [0.2, 1.0])
def test_copied_rows_do_not_pass_for_signal(share):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 4)), random.normal(size=400)
    rows = np.r_[np.arange(400), np.arange(int(400 * share))]
    found = tune(KNNRegressor(), X[rows], y[rows])
    assert found.choice.k > 5 and found.search_score > 0.93 * y.std()
    assert "Repeated rows" in found.notes[0]


def test_rows_that_agree_by_chance_are_not_copies():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.choice(["a", "b"], (300, 3)))
    assert tune(KNNClassifier(), X, (X[0] == "a") ^ (random.random(300) < 0.1)).notes == ()


def test_with_groups_a_feature_that_only_names_the_group_is_no_signal():
    random = np.random.default_rng(0)
    groups = np.arange(600) // 15
    X = pd.DataFrame({"badge": random.normal(size=40)[groups], "real": random.normal(size=600)})
    y = random.normal(size=40)[groups] + 0.7 * X["real"]
    flattered = tune(KNNRegressor(), X, y)
    honest = tune(KNNRegressor(), X, y, cv=GroupKFold(5), groups=groups)
    unexplained = (y - 0.7 * X["real"]).std()
    assert flattered.search_score < 0.9 * unexplained and honest.search_score > 0.95 * unexplained


class Sharing(ThreadPoolExecutor):
    """Ships its work as a cluster does."""

    shipped = 0

    def share(self, value):
        self.shipped += 1
        return pickle.loads(pickle.dumps(value))

    def submit(self, function, shared, *rest):
        return super().submit(function, shared, *pickle.loads(pickle.dumps(rest)))


def test_an_executor_gets_the_data_once_and_gives_the_same_steps():
    X, y = curve()
    with Sharing(3) as executor:
        remote = tune(KNNRegressor(), X, y, executor=executor)
    assert executor.shipped == 1 and remote.steps == tune(KNNRegressor(), X, y).steps


@pytest.mark.parametrize("budget", [1, 2, 7, 25])
def test_the_budget_is_never_passed_and_progress_rises_to_one(budget):
    shares = []
    found = tune(KNNClassifier(), *noisy_toy(), budget=budget, progress=shares.append)
    assert (found.evaluations, found.ended) == (budget, "budget")
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("share", [0, 0.3])
def test_stop_gives_the_best_so_far(share):
    def progress(done):
        if done >= share:
            raise Stop

    X, y = curve()
    # Too small a budget for the learned metric, which may take the place of earlier steps.
    whole, part = (tune(KNNRegressor(), X, y, budget=29, progress=p) for p in (None, progress))
    assert part.ended == "stopped" and bool(part.steps) == (share > 0)
    assert part.evaluations < whole.evaluations and part.steps == whole.steps[: len(part.steps)]
    assert len(clone(part.model).fit(X, y).predict(X)) == len(y)


def test_any_other_exception_from_progress_passes_through():
    with pytest.raises(ZeroDivisionError):
        tune(KNNRegressor(), *curve(), progress=lambda done: 1 / 0)


def test_the_live_form_only_improves_and_ends_on_the_same_result():
    *early, last = tune_live(KNNRegressor(), *curve())
    scores = [each.search_score for each in early]
    assert scores == sorted(scores, reverse=True) and {each.ended for each in early} == {None}
    assert last.steps == tune(KNNRegressor(), *curve()).steps


def test_tiny_and_constant_tables_give_a_model_that_fits():
    X, y = np.ones((4, 2)), [0, 1, 0, 1]
    found = tune(KNNClassifier(), X, y)
    assert "K starts at 3" in found.notes[0] and len(found.model.fit(X, y).predict(X)) == 4


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("knn", {}, "KNNClassifier"),
        (KNNRegressor(), {"budget": 0}, "budget is 0"),
        (KNNRegressor(), {"seed": -1}, "seed is -1"),
        (KNNRegressor(), {"scoring": "accuracy"}, "doesn't suit regression"),
        (KNNRegressor(), {"groups": [1, 2]}, "one group a row"),
        (KNNRegressor(), {"groups": np.arange(300) // 3}, "would split the groups"),
        (KNNRegressor(0), {}, "K is 0"),
        (KNNRegressor(feature_weights={"b": 1}), {}, "not a column"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, options, words):
    with pytest.raises(KNNError, match=words):
        tune(model, *curve(), **options)
