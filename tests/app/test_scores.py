"""One score for a model, true with nothing set, and shown only while it holds."""

import re

import numpy as np
import pytest

from knn_explorer.session.changes import after_change
from knn_explorer.session.settings import Settings, Tuned
from knncore.evaluation.validation import SCHEMES, Scheme
from knncore.studies.tuning import nested
from tests.app.running import (
    checked,
    press,
    run_page,
    with_added,
    words,
)


def expectations(app):
    return set(re.findall(r"accuracy ([\d.]+% ± [\d.]+%)", words(app)))


@pytest.fixture
def tuned():
    app = run_page("tune", data="iris", k=1, **{"tune.budget": 50})
    return press(press(app, "Tune"), "Use these settings")


def test_a_tuned_score_is_the_same_on_every_page_and_goes_with_what_earned_it(tuned):
    (score,) = expectations(tuned)
    assert expectations(checked(tuned.switch_page("pages/choose_k.py").run())) == {score}
    tab = tuned.session_state.session
    settings, column = tab.settings, tab.work.data.X.columns[0]
    for change in (
        {"feature_weights": ((column, 0.123),)},
        {"kinds": ((column, "left_out"),)},
        {"validation": "loo"},
        {"k": settings.k + 1},
        {"seed": 1},
    ):
        assert tab.workspace_for(after_change(settings, change)).picked is None
    assert tab.workspace_for(after_change(settings, {"k_range": (1, 9)})).picked is not None
    assert "no part in that" not in words(with_added(tuned, [0]))


def test_tuning_can_be_undone(tuned):
    settings = press(tuned, "Undo").session_state.session.work.settings
    assert (settings.k, settings.feature_weights, settings.tuned) == (1, (), None)


def test_an_adopted_row_has_one_score_and_is_your_setting_only_at_its_k():
    app = run_page("metrics", data="wine", k_range=(1, 12))
    picker = app.selectbox("leaderboard-picker")
    checked(picker.set_value(picker.options[0]).run())
    (score,) = expectations(app)
    assert "That is your setting" in words(app)
    assert expectations(checked(app.switch_page("pages/choose_k.py").run())) == {score}
    app.select_slider("setting-k").set_value(1).run()
    assert "That is your setting" not in words(checked(app.switch_page("pages/metrics.py").run()))


def test_a_new_validation_scheme_reaches_the_sidebar_the_studies_and_the_inner_search(monkeypatch):
    sizes = []

    def halves(validation, rows):
        sizes.append(rows.count)
        even, odd = np.arange(0, rows.count, 2), np.arange(1, rows.count, 2)
        return [(even, odd), (odd, even)]

    monkeypatch.setitem(SCHEMES, "halves", Scheme("Halves", lambda *_: "even and odd rows", halves))
    app = run_page("choose-k", data="iris", validation="halves", k_range=(1, 5))
    assert "Halves" in app.selectbox("setting-validation").options
    assert "Validated by even and odd rows" in words(app)
    work = app.session_state.session.work
    next(nested.tune_nested(work.model, work.data, work.settings.splitting(), None, 5))
    assert 75 in sizes


def test_a_picked_metric_is_said_to_flatter_until_it_is_left_whatever_the_k():
    picked = Settings(metric="manhattan", tuned=Tuned("metrics", "accuracy", 0.9, 0.01)).stamped()
    assert after_change(picked, {"k": 9}).tuned == picked.tuned
    assert after_change(picked, {"metric": "cosine"}).tuned is None
