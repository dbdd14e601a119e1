"""The same data, model and validation give the same headline, however one got there."""

import json
import pickle
from collections import deque
from dataclasses import asdict
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Pick,
    Validation,
    evaluate,
    headline,
    load_dataset,
    rescore,
    sweep_k,
)
from knncore.evaluation.headline import advised_threshold, headline_sweep, serves
from knncore.predict.fitted import FittedState
from knncore.studies.metrics.leaderboard import leaderboard
from knncore.studies.picking import leaderboard_pick, tuning_pick
from knncore.studies.tuning.nested import score_tuned, tune_nested
from tests.evaluation.tables import noise

AUTO, BUDGET = Validation(), 29
COSTS = {("bad", "good"): 5}
TOY = load_dataset("toy")


def loans(seed=4, rows=300):
    random = np.random.default_rng(seed)
    table = noise(random, rows, 8)
    risk = table.x0 + 0.5 * table.x1 + random.normal(size=rows)
    return table.assign(
        other=table.x7 + noise(random, rows).x0, risk=np.where(risk > 0.7, "bad", "good")
    )


CREDIT = Dataset.from_table(loans(), "risk")


def changed(model, **params):
    return clone(model).set_params(**params)


def quoted(model, picks=(), data=CREDIT, validation=AUTO, **options):
    found = headline(model, data, validation, picks=picks, **options)
    return found.value, found.error, found.verdict


@pytest.fixture(scope="module")
def tuning():
    """The tuned model, its pick, and what the search scored on rows that it never saw."""
    start = KNNClassifier(costs=COSTS)
    (nested,) = deque(tune_nested(start, CREDIT, AUTO, None, BUDGET), 1)
    held_out = score_tuned(start, CREDIT, AUTO, None, nested.choices).estimates["tuned"]
    pick = tuning_pick(nested, start, CREDIT, AUTO, None, BUDGET)
    assert pick.bias > 0.01 and pick.chosen["feature_weights"]
    return nested.found.model, pick, held_out


def test_any_k_is_quoted_by_the_worse_of_its_own_score_and_that_of_picking_one():
    sweep = sweep_k(KNNClassifier(), TOY.X, TOY.y)
    for k in range(1, 51):
        found = headline(KNNClassifier(k), TOY, sweep=sweep)
        assert found.value == pytest.approx(min(sweep.score_at(k), sweep.expected_score))
        assert found.own.value == sweep.score_at(k) and found.baseline == sweep.baseline
        is_lucky = sweep.score_at(k) > sweep.expected_score + 1e-9
        assert found.reasons == (("k",) if is_lucky else ())
        assert bool(found.explanation) == is_lucky
    best = headline(KNNClassifier(sweep.best_k), TOY)
    assert (best.value, best.error) == (sweep.expected_score, sweep.expected_error)
    assert best.own.value == evaluate(KNNClassifier(sweep.best_k), TOY.X, TOY.y).estimate.value


@pytest.mark.parametrize("name", ["toy", "wave", "diabetes"])
def test_a_k_that_scores_better_is_never_quoted_lower(name):
    data = load_dataset(name)
    model = KNNClassifier() if data.task == "classification" else KNNRegressor()
    sweep = sweep_k(model, data.X, data.y, range(1, 121))
    worst_first = sweep.ks[np.argsort(sweep.score.sign * sweep.mean_scores)]
    values = [headline(changed(model, n_neighbors=k), data, sweep=sweep).value for k in worst_first]
    assert (sweep.score.sign * np.diff(values) >= -1e-12).all()


def test_a_k_beyond_the_usual_ones_keeps_its_lead_over_them():
    random = np.random.default_rng(0)
    table = noise(random, 3_000, 1).assign(y=lambda t: 0.1 * t.x0 + random.normal(size=3_000))
    data = Dataset.from_table(table, "y")
    usual, far = sweep_k(KNNRegressor(), data.X, data.y), headline(KNNRegressor(300), data)
    assert far.value < usual.expected_score
    assert far.value - far.own.value == pytest.approx(usual.expected_score - usual.best_score)


@pytest.mark.parametrize("ks", [range(1, 51), range(1, 200), range(1, 51, 2), range(8, 12), [10]])
def test_the_range_of_ks_on_show_changes_nothing(ks):
    sweep = sweep_k(KNNClassifier(), TOY.X, TOY.y, ks)
    assert quoted(KNNClassifier(10), data=TOY, sweep=sweep) == quoted(KNNClassifier(10), data=TOY)


def test_k_is_capped_at_the_smallest_training_fold():
    assert headline(KNNClassifier(200), load_dataset("iris")).k == 120


def test_with_a_sweep_that_serves_nothing_is_fitted(tuning, monkeypatch):
    model, pick, _ = tuning
    models = [model, changed(model, threshold=("bad", 0.3))]
    sweeps = [headline_sweep(each, CREDIT, AUTO) for each in models]
    assert not serves(sweeps[0], models[1]) and not serves(sweeps[1], models[0])
    monkeypatch.setattr(FittedState, "__init__", None)
    assert headline(changed(model, n_neighbors=3), CREDIT, picks=[pick], sweep=sweeps[0]).value
    assert headline(changed(model, threshold=("bad", 0.7)), CREDIT, sweep=sweeps[1]).value


@pytest.mark.parametrize("threshold", [("bad", 0.2), ("good", 0.777)])
def test_a_thresholds_own_score_is_the_models(threshold):
    model = KNNClassifier(9, costs=COSTS, threshold=threshold)
    found, own = headline(model, CREDIT), evaluate(model, CREDIT.X, CREDIT.y).estimate
    assert (found.own.value, found.own.error) == pytest.approx((own.value, own.error))
    assert found.value >= own.value


def test_on_noise_the_best_k_and_threshold_are_quoted_at_chance():
    found = []
    for seed in range(12):
        table = loans(seed, 150).assign(risk=np.arange(150) % 2)
        data, model = Dataset.from_table(table, "risk"), KNNClassifier(threshold=(1, 0.5))
        model.set_params(n_neighbors=sweep_k(model, data.X, data.y).best_k)
        sweep = headline_sweep(model, data, AUTO)
        found.append(
            headline(changed(model, threshold=(1, sweep.best_threshold)), data, sweep=sweep)
        )
    assert np.mean([each.own.value for each in found]) > 0.55
    assert np.mean([each.value for each in found]) == pytest.approx(0.5, abs=0.03)
    assert "better" not in [each.verdict for each in found]


def test_advice_on_k_or_the_threshold_never_lowers_the_promise():
    advised = []
    for seed, scoring in [(0, "cost"), (1, "cost"), (2, "accuracy"), (3, "f1")]:
        data = Dataset.from_table(loans(seed), "risk")
        plain = KNNClassifier(15, costs=COSTS if scoring == "cost" else None)

        def gain(model, sweep=None, data=data, scoring=scoring):
            found = headline(model, data, scoring=scoring, sweep=sweep)
            return found.score.sign * found.value + 1e-12

        model = changed(plain, threshold=("bad", 0.3))
        sweep = headline_sweep(model, data, AUTO, scoring)
        by_share = {t: gain(changed(plain, threshold=("bad", t)), sweep) for t in sweep.thresholds}
        assert by_share[sweep.best_threshold] == pytest.approx(max(by_share.values()))
        best_k = sweep_k(model, data.X, data.y, scoring=scoring).best_k
        assert gain(changed(model, n_neighbors=best_k)) >= by_share[0.3] - 1e-12
        advised.append(advised_threshold(sweep, headline(plain, data, scoring=scoring)))
        assert (advised[-1] is not None) == (max(by_share.values()) > gain(plain))
    assert None in advised and any(advised)


def test_a_threshold_that_cannot_move_the_score_changes_nothing():
    flagging = KNNClassifier(threshold=("bad", 0.2))
    assert quoted(flagging, scoring="roc_auc") == quoted(KNNClassifier(), scoring="roc_auc")


def test_a_threshold_among_four_classes_is_refused():
    with pytest.raises(KNNError, match="needs two classes"):
        headline(KNNClassifier(threshold=("A", 0.2)), TOY)


def test_a_tuned_model_is_quoted_at_its_searchs_held_out_score(tuning):
    model, pick, held_out = tuning
    found = headline(model, CREDIT, picks=[pick])
    assert found.value == pytest.approx(held_out.value) and found.error >= held_out.error - 1e-12
    assert found.own.value < found.value and found.pick == pick
    assert found.reasons[-1] == "tuning" and "tuned" in found.explanation


@pytest.mark.parametrize(
    "change",
    [
        {"n_neighbors": 3},
        {"threshold": ("bad", 0.2)},
        {"metric": "chebyshev"},
        {"weights": "gaussian"},
        {"algorithm": "brute"},
    ],
)
def test_tuning_still_flatters_after_a_change_by_hand(tuning, change):
    model, pick = changed(tuning[0], **change), tuning[1]
    assert quoted(model, [pick])[0] == pytest.approx(quoted(model)[0] + pick.bias)


def test_tuning_still_flatters_after_one_weight_is_moved(tuning):
    model, pick, _ = tuning
    moved = changed(model, feature_weights={**model.feature_weights, "x0": 1.7})
    assert headline(moved, CREDIT, picks=[pick]).pick == pick


def test_a_pick_has_no_bearing_on_another_model_or_target(tuning):
    model, pick, _ = tuning
    for other in (KNNClassifier(costs=COSTS), KNNClassifier(metric="manhattan")):
        assert quoted(other, [pick]) == quoted(other)
    data = Dataset.from_table(loans(), "other")
    weighted = KNNRegressor(
        feature_weights={n: w for n, w in model.feature_weights.items() if n != "other"}
    )
    assert headline(weighted, data, picks=[pick]).pick is None
    back = Dataset.from_table(loans(), "risk")
    assert quoted(model, [pick], back) == quoted(model, [pick])


def test_another_way_to_name_the_same_folds_or_costs_keeps_a_pick_fresh(tuning):
    model, pick, _ = tuning
    same = changed(model, costs={("bad", "good"): 5.0}, n_jobs=1)
    folds = Validation("folds", test_share=0.2)
    assert quoted(same, [pick], validation=folds, scoring="cost") == quoted(model, [pick])


@pytest.mark.parametrize("what", ["costs", "folds", "seed", "score", "rows", "columns"])
def test_a_pick_under_other_terms_is_quoted_at_nothing_until_scored_again(tuning, what):
    model, pick, _ = tuning
    weights = {name: weight for name, weight in model.feature_weights.items() if name != "x6"}
    terms = {"model": model, "data": CREDIT, "validation": AUTO, "scoring": None} | {
        "costs": {"model": changed(model, costs={("bad", "good"): 6})},
        "folds": {"validation": Validation(folds=3)},
        "seed": {"validation": Validation("split", seed=1)},
        "score": {"validation": Validation("split"), "scoring": "accuracy"},
        "rows": {"data": Dataset.from_table(loans()[:-1], "risk")},
        "columns": {
            "model": changed(model, feature_weights=weights),
            "data": Dataset.from_table(loans(), "risk", kinds={"x6": "left_out"}),
        },
    }[what]
    stale = headline(**terms, picks=[pick])
    assert stale.is_stale and (stale.value, stale.error, stale.verdict) == (None, None, None)
    again = rescore(stale.pick, **terms)
    assert again.chosen == pick.chosen
    for picks in permutations([pick, again]):
        assert headline(**terms, picks=picks).pick == again
        assert not headline(**terms, picks=picks).is_stale
        assert quoted(model, picks) == quoted(model, [pick])


def test_scoring_again_under_the_same_terms_gives_the_same_record(tuning):
    model, pick, _ = tuning
    unscored = Pick.of("tuning", KNNClassifier(costs=COSTS), model, CREDIT, BUDGET)
    assert headline(model, CREDIT, picks=[unscored]).is_stale
    assert rescore(unscored, changed(model, n_neighbors=2, threshold=("bad", 0.4)), CREDIT) == pick


def test_a_pick_survives_json_and_a_new_process(tuning):
    model, pick, _ = tuning
    stored = Pick(**json.loads(json.dumps(asdict(pick), allow_nan=False)))
    data = pickle.loads(pickle.dumps(CREDIT))
    assert "dependence" in data.measured
    assert stored == pick and quoted(model, [stored], data) == quoted(model, [pick])


def test_a_leaderboard_row_is_quoted_at_no_more_than_picking_a_row_scores():
    table = pd.concat([loans(4, 120).iloc[:, :3], pd.Series(np.arange(120) % 2, name="y")], axis=1)
    data, start = Dataset.from_table(table, "y"), KNNClassifier(class_weight="balanced")
    board = leaderboard(start, data.X, data.y)
    biases = []
    for entry in board.entries[:8]:
        pick = leaderboard_pick(board, entry, start, data, AUTO)
        model = changed(start, **entry.candidate.parameters(), n_neighbors=entry.sweep.best_k)
        if (found := headline(model, data, picks=[pick])).pick is not None:
            worse = min(entry.sweep.expected_score, board.expected_score)
            assert found.value == pytest.approx(worse)
            biases.append(pick.bias)
    assert len(biases) >= 6 and max(biases) > 0
    assert rescore(pick, model, data) == pick
    assert not headline(changed(model, threshold=(1, 0.4)), data, picks=[pick]).is_stale
    assert headline(changed(model, weights="distance"), data, picks=[pick]).is_stale


def test_a_pick_is_found_by_any_spelling_of_its_metric():
    pick = Pick.of("leaderboard", KNNClassifier(), KNNClassifier(metric="chebyshev"), CREDIT)
    same = KNNClassifier(metric="minkowski", p=np.inf, feature_weights={"x0": 1})
    assert headline(same, CREDIT, picks=[pick]).pick == pick


@pytest.mark.parametrize("chosen", ["manhattan", "euclidean"])
def test_picking_the_settings_in_use_or_the_defaults_changes_no_headline(chosen):
    model = KNNClassifier(9, metric=chosen)
    pick = Pick.of("leaderboard", KNNClassifier(metric="manhattan"), model, CREDIT)
    assert quoted(model, [pick]) == quoted(model)


def test_a_row_with_its_own_kind_of_mean_is_recorded_and_scored_again_with_it():
    data, start = Dataset.from_table(loans(rows=100).drop(columns="risk"), "other"), KNNRegressor()
    board = leaderboard(start, data.X, data.y)
    entry = next(each for each in board.entries if each.candidate.aggregate == "adjusted")
    pick = leaderboard_pick(board, entry, start, data, AUTO)
    model = changed(start, **entry.candidate.parameters(), window=0.3)
    found = headline(model, data, picks=[pick])
    assert found.pick == pick and not found.is_stale
    assert rescore(pick, changed(model, window=start.window), data) == pick
    assert headline(changed(model, aggregate="median"), data, picks=[pick]).pick is None
