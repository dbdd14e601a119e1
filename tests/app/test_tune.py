import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.settings import Tuned
from knn_explorer.views.tune.compute import last_result
from tests.app.running import (
    checked,
    run_page,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD
from tests.studies.tuning.tables import curve, noisy_toy

QUICK = {"tune.budget": 50, "folds": 3}
NOISY = noisy_toy(columns=4)[0].assign(label=noisy_toy()[1])


def press(app, label):
    return checked(next(each for each in app.button if each.label == label).click().run())


def lead(app):
    return next(line for line in words(app).splitlines() if "KNN gets" in line)


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_opens_on_a_score_and_can_be_tuned(kind):
    app = run_page("tune", AWKWARD[kind], **QUICK)
    assert "Untuned, KNN gets" in words(app)
    assert "on rows that the search never saw" in words(press(app, "Tune"))
    checked(app.segmented_control("setting-tune.part").set_value("hand").run())
    assert "With equal weights" in words(app)


@pytest.mark.parametrize("method", ["time", "groups", "ordered_split"])
def test_the_chosen_validation_is_the_one_used(method):
    table = curve()[0].assign(target=curve()[1])
    column = "kind" if method == "groups" else None
    app = press(run_page("tune", table, validation=method, fold_column=column, **QUICK), "Tune")
    assert "shuffled" not in words(app) and "never saw" in words(app)


def test_applied_settings_are_marked_and_tuning_again_gives_the_same_headline():
    app = press(run_page("tune", NOISY, **QUICK), "Tune")
    first = lead(app)
    assert "clear gain" in first and "noise0, noise1, noise2 and noise3" in words(app)
    settings = press(app, "Use these settings").session_state.session.settings
    assert dict(settings.feature_weights)["noise0"] == 0
    assert settings.tuned.by == "tune" and f"{settings.tuned.held_out:.1%}" in first
    assert lead(app) == first
    assert lead(press(app, "Tune again")) == first


@pytest.mark.parametrize(
    "seen",
    [{"feature_weights": (("noise0", 0.0),)}, {"k": 30, "tuned": Tuned("tune", "accuracy", 1, 0)}],
)
def test_settings_that_have_seen_the_rows_never_pass_for_untuned(seen):
    app = run_page("tune", NOISY, **QUICK, **seen)
    assert lead(app) == lead(run_page("tune", NOISY, **QUICK))
    assert "starts again from the defaults" in words(app)


@pytest.mark.parametrize("data", ["cbf", "wave"])
def test_the_model_in_use_is_all_of_the_one_that_the_search_found(data):
    app = press(press(run_page("tune", data=data, rows=50, **QUICK), "Tune"), "Use these settings")
    work = app.session_state.session.work
    assert work.model.get_params() == last_result(work).found.model.get_params()


def test_a_result_is_not_shown_under_another_score():
    app = press(run_page("tune", AWKWARD["one feature"], **QUICK), "Tune")
    assert "Untuned" in lead(with_settings(app, scoring="roc_auc"))


def test_the_page_says_when_knn_is_the_wrong_tool():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("x")
    app = press(run_page("tune", X.assign(target=X.sum(axis=1)), **QUICK), "Tune")
    assert "a linear model gets" in lead(app) and "wrong tool" in lead(app)


def test_the_page_says_when_nothing_was_learned():
    shuffled = NOISY.assign(label=np.random.default_rng(0).permutation(NOISY["label"]))
    assert "better than the baseline" in lead(press(run_page("tune", shuffled, **QUICK), "Tune"))


def test_a_slider_moves_the_score_which_never_passes_for_held_out():
    tuned = Tuned("tune", "accuracy", 0.9, 0.01)
    app = run_page("tune", NOISY, tuned=tuned, **{"tune.part": "hand"})
    checked(app.select_slider(f"tune-weight-{NOISY.columns[0]}").set_value(0.0).run())
    settings = app.session_state.session.settings
    assert settings.feature_weights == ((NOISY.columns[0], 0.0),) and settings.tuned is None
    assert "worse than" in words(app) and "not a held-out one" in words(app)
