"""Finding the best model, on Data and on Tune."""

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session import tuning
from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.tuning import Standing, Use
from knn_explorer.ui.best_model import FIND
from knn_explorer.ui.layout import page_script
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.views.tune.sentences import SET_BY_HAND, found_settings
from knncore.studies.tuning.nested import tune_nested
from tests.app.running import checked, new_tab, press, run_page, tab_of, with_settings, words
from tests.app.tables import AWKWARD
from tests.studies.tuning.tables import curve, noisy_toy

QUICK = {"tune.budget": 50, "folds": 3}
NOISY = noisy_toy(columns=4)[0].assign(label=noisy_toy()[1])


def work(app):
    return tab_of(app).work


def outcome(app):
    return tuning.last_outcome(work(app))


def on_page(app, address):
    return checked(app.switch_page(page_script(address)).run())


def primary(app):
    (button,) = (each for each in app.main.button if each.proto.type == "primary")
    return button.key


def rival(app):
    (job := tuning.other_models(work(app))).wait()
    return tuning.rival(outcome(app).tuned.expected, job.result())


def quoted_everywhere(app):
    """The headline, once each page is seen to quote it."""
    for address in ("data", "choose-k", "tune"):
        assert expectation(work(on_page(app, address))) in words(app)
    return (found := work(app).headline()).value, found.error


@pytest.fixture
def tuned():
    return press(run_page("data", NOISY, k=AUTO_K, **QUICK), FIND)


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_opens_on_a_score_and_can_be_tuned(kind):
    app = run_page("tune", AWKWARD[kind], **QUICK, **{"tune.hand": True})
    assert expectation(work(app)) in words(app) and outcome(app) is None
    found = outcome(press(app, FIND))
    assert found.search.is_finished and found.use is not Use.BETTER
    assert app.get("plotly_chart") and not app.error and not app.info


@pytest.mark.parametrize("method", ["time", "groups", "ordered_split"])
def test_the_chosen_validation_is_the_one_used(method):
    table = curve()[0].assign(target=curve()[1])
    column = "kind" if method == "groups" else None
    app = press(run_page("tune", table, validation=method, fold_column=column, **QUICK), FIND)
    assert "shuffled" not in words(app)
    assert len(outcome(app).search.choices) == len(work(app).cv)


def test_one_click_applies_the_best_model_once_and_one_undo_takes_it_back(started):
    app = run_page("data", NOISY, k=AUTO_K, **QUICK)
    before, promise = tab_of(app).settings, work(app).headline().value
    assert primary(app) == "find-best"
    found, settings = outcome(press(app, FIND)), tab_of(app).settings
    assert (found.use, found.untuned.value) == (Use.IN_USE, promise)
    assert Standing.of(found.tuned.expected, found.untuned.expected) is Standing.AHEAD
    assert dict(settings.feature_weights)["noise0"] == 0
    assert work(app).headline().pick.by == "tuning" and primary(app) == "predict-with-best"

    assert tab_of(press(app, "Undo")).settings == before
    assert tab_of(on_page(app, "tune")).settings == before
    assert work(on_page(new_tab(app), "data")).project.settings.feature_weights == ()
    assert primary(on_page(app, "data")) == "use-best"
    assert tab_of(checked(app.button("use-best").click().run())).settings == settings
    assert started.count("Finding the best model") == started.count("Fitting other models") == 1
    assert outcome(with_settings(press(app, "Undo"), scoring="roc_auc")) is None


def test_neither_searching_again_nor_naming_the_same_folds_moves_the_headline(tuned, started):
    first = quoted_everywhere(tuned), tab_of(tuned).settings
    press(tuned, "Search again")
    assert (quoted_everywhere(tuned), tab_of(tuned).settings) == first
    assert quoted_everywhere(with_settings(tuned, validation="folds")) == first[0]
    assert "Scoring the picked settings again" not in started


def test_weights_set_by_hand_are_not_carried_into_a_search():
    app = press(run_page("tune", NOISY, feature_weights=(("noise0", 0.0),), **QUICK), FIND)
    assert outcome(app).search.start_changes()["feature_weights"] == ()


def test_a_detour_by_a_threshold_or_a_cost_leaves_the_headline_as_it_was():
    table = NOISY.assign(label=NOISY["label"] == NOISY["label"].iloc[0])
    app = press(run_page("data", table, costs=((1, 0, 5.0),), **QUICK), FIND)
    first = quoted_everywhere(app)
    assert work(app).headline().pick is not None
    for there, back in (
        ({"threshold": (1, 0.3)}, {"threshold": None}),
        ({"costs": ((1, 0, 6.0),)}, {"costs": ((1, 0, 5.0),)}),
    ):
        assert outcome(with_settings(app, **there)).use is Use.IN_USE
        assert quoted_everywhere(with_settings(app, **back)) == first


def test_a_search_outlives_a_change_of_target_and_back(tuned):
    first = quoted_everywhere(tuned)
    tab_of(tuned).update(target="noise0")
    assert outcome(checked(tuned.run())) is None
    tab_of(tuned).update(target="label")
    assert outcome(checked(tuned.run())).use is Use.IN_USE
    assert quoted_everywhere(tuned) == first


@pytest.mark.parametrize("data", ["cbf", "wave"])
def test_the_model_in_use_is_all_of_the_one_that_the_search_found(data):
    app = press(run_page("tune", data=data, rows=50, k=30, **QUICK), FIND)
    found = outcome(app).search.tuning(work(app))
    assert work(app).model.get_params() == found.model.get_params()
    assert found_settings(work(app), found) in words(app)


def test_a_model_that_is_no_better_is_not_put_to_use():
    apart = pd.DataFrame({"x": np.arange(30) / 7 + [0, 100] * 15, "label": ["a", "b"] * 15})
    app = run_page("data", apart, k=AUTO_K, **QUICK)
    before = tab_of(app).settings
    assert outcome(press(app, FIND)).use is Use.NO_BETTER
    assert tab_of(app).settings == before and primary(app) == "predict-with-best"


def test_a_stopped_search_is_scored_as_far_as_it_came_and_only_offered(monkeypatch):
    app, asked = run_page("data", NOISY, **QUICK), []
    before, pool = tab_of(app).settings, tab_of(app).pool
    terms = work(app).model, work(app).data, before.splitting(), None, 50
    submit = pool.submit
    monkeypatch.setattr(
        pool, "submit", lambda it, **how: asked.append(it) if it.keep else submit(it, **how)
    )
    press(app, FIND)
    midway = next(each for each in tune_nested(*terms) if each.is_learning)
    asked[0].keep(tuning.Searching("", midway))
    found = outcome(checked(app.run()))
    assert found.use is Use.BETTER and found.tuned.pick and not found.tuned.is_stale
    assert tab_of(app).settings == before and primary(app) == "use-best"


@pytest.mark.parametrize("change", [{}, {"kinds": (("noise0", "left_out"),)}])
def test_a_search_is_put_to_use_on_another_page_and_begins_again_if_outdated(change, started):
    app = run_page("data", NOISY, **QUICK)
    tuning.start_search(work(app), 50)
    assert tuning.search_job(work(app)).wait()
    # Folds by group are refused until they have a column, which must not take the sidebar away.
    tab_of(app).update(validation="groups")
    assert on_page(app, "choose-k").sidebar.selectbox("setting-metric")
    with_settings(app, validation="auto", **change)
    assert work(app).headline().pick.by == "tuning" and outcome(app).use is Use.IN_USE
    assert started.count("Finding the best model") == 1 + len(change)


def test_a_linear_model_is_named_where_it_is_clearly_ahead():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("x")
    app = press(run_page("tune", X.assign(target=X.sum(axis=1)), **QUICK), FIND)
    assert rival(app) == ("linear", Standing.BEHIND)


def test_shuffled_labels_are_not_tuned_past_the_baseline():
    shuffled = NOISY.assign(label=np.random.default_rng(0).permutation(NOISY["label"]))
    app = press(run_page("tune", shuffled, **QUICK), FIND)
    assert outcome(app).tuned.verdict != "better" and work(app).headline().verdict != "better"


def test_a_slider_moves_the_headline_and_says_that_it_is_optimistic():
    app = run_page("tune", NOISY, **{"tune.hand": True})
    equal = work(app).headline()
    checked(app.select_slider(f"tune-weight-{NOISY.columns[0]}").set_value(0.0).run())
    assert tab_of(app).settings.feature_weights == ((NOISY.columns[0], 0.0),)
    assert Standing.of(work(app).headline().expected, equal.expected) is Standing.BEHIND
    assert Standing.BEHIND.value in words(app) and SET_BY_HAND in words(app)
