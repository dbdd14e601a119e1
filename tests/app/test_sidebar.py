"""The sidebar: K that follows the best, the line that sums up the rest, and what is offered."""

from knn_explorer.session.settings import AUTO_K
from knn_explorer.shell.more_settings import summary
from tests.app.running import checked, press, run_page, tab_of
from tests.app.tables import AWKWARD
from tests.companies import companies

TABLE = AWKWARD["gaps, regression"]


def marked(app, **changes):
    work = tab_of(app).work.with_settings(**changes)
    return {phrase.setting for phrase in summary(work) if phrase.is_changed}


def test_the_summary_marks_each_folded_setting_that_is_not_at_its_default():
    app = run_page("dimensions")
    assert marked(app) == marked(app, k=9, metric="manhattan") == set()
    changes = {
        "scaling": "none", "weights": "distance", "feature_weights": (("x1", 2.0),), "folds": 3,
        "tie_break": "first", "class_weight": "balanced", "scoring": "roc_auc", "seed": 4,
        "validation": "blocks", "algorithm": "brute", "rows": 100, "overlap": 0.1,
    }  # fmt: skip
    for name, value in changes.items():
        assert marked(app, **{name: value}) == {name}


def test_what_the_data_calls_for_and_what_is_not_in_force_are_not_marked():
    app = run_page("dimensions", data="penguins")
    assert tab_of(app).work.settings.class_weight == "balanced"
    assert marked(app, scoring="balanced_accuracy", test_share=0.2, aggregate="median") == set()
    assert marked(app, class_weight="none") == {"class_weight"}


def test_k_follows_the_best_until_it_is_moved_and_again_when_asked():
    app = run_page("dimensions", TABLE, k=AUTO_K)
    best = tab_of(app).work.sweep().best_k
    assert app.select_slider("setting-k").value == best
    checked(app.selectbox("setting-metric").set_value("manhattan").run())
    assert tab_of(app).work.follows_best_k
    moved = 2 if tab_of(app).work.settings.k == 1 else 1
    checked(app.select_slider("setting-k").set_value(moved).run())
    assert not tab_of(app).work.follows_best_k
    assert tab_of(press(app, "Follow the best K")).work.follows_best_k


def test_a_series_is_offered_warping_with_its_window_and_two_scalings():
    assert "DTW" not in run_page("dimensions").selectbox("setting-metric").options
    app = run_page("dimensions", data="cbf", rows=50)
    checked(app.selectbox("setting-metric").set_value("dtw").run())
    checked(app.select_slider("setting-window").set_value(0.2).run())
    assert tab_of(app).work.model.window == 0.2
    assert len(app.selectbox("setting-scaling").options) == 2


def test_the_adjusted_mean_gives_way_to_a_metric_that_cannot_adjust():
    app = run_page("dimensions", data="diabetes", aggregate="adjusted")
    checked(app.selectbox("setting-metric").set_value("cosine").run())
    assert (tab_of(app).work.model.metric, tab_of(app).work.model.aggregate) == ("cosine", "mean")
    assert app.selectbox("setting-aggregate").options == ["Mean", "Median"]


def test_names_are_said_to_go_by_spelling_and_are_offered_no_other_way():
    app = run_page("similar", companies(30)[["name"]], task="similarity")
    assert [each.text for each in summary(tab_of(app).work)] == ["by spelling"]
    assert "setting-text" not in app.session_state
    app = run_page("similar", AWKWARD["text"])
    assert summary(tab_of(app).work)[0].text == "by words" and "setting-text" in app.session_state
