"""The learned metric on the pages."""

import re
from types import SimpleNamespace

import pandas as pd
import pytest

from knn_explorer.ui.labels import METRICS
from knn_explorer.ui.metric_names import unsuited
from knn_explorer.ui.text import joined
from knn_explorer.views.dimensions.sentences import stand_in_note
from knn_explorer.views.metrics.learned import _NOTHING_LEARNED, _alike_sentence
from knn_explorer.views.metrics.sentences import counts_sentence
from knn_explorer.views.predict.figures import feature_shares_figure
from tests.app.running import (
    checked,
    run_page,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD
from tests.space.learned.tables import mixed

LEARNED = {"metric": "learned", "weights": "exponential", "k": 50}


def table():
    X, y = mixed(150)
    return X.assign(target=y)


def vote(app):
    settings = app.session_state.session.settings
    return settings.metric, settings.weights, settings.k


def test_choosing_it_brings_its_k_and_kernel_and_leaving_gives_the_earlier_ones_back():
    app = run_page("data", k=7, weights="distance", **{"data.part": "columns"})
    checked(app.selectbox("setting-metric").set_value("learned").run())
    assert vote(app) == ("learned", "exponential", 50)
    checked(app.selectbox("setting-metric").set_value("manhattan").run())
    assert vote(app) == ("manhattan", "distance", 7)


def test_adopting_its_row_applies_its_kernel_and_ranks_nothing_again(started):
    app = run_page("metrics", table())
    for name, expected in (("Learned", "exponential"), ("Euclidean", "uniform")):
        picker = app.selectbox("leaderboard-picker")
        checked(picker.set_value(next(o for o in picker.options if o.startswith(name))).run())
        assert vote(app)[:2] == (name.lower(), expected)
    assert started.count("Scoring each metric") == 1


def test_its_tab_names_what_counts_and_the_values_that_are_alike():
    app = run_page("metrics", table(), **{"metrics.part": "learned", "metrics.scales": True})
    assert set(re.findall(r"\w+", told(app, counts_sentence).said)) & {*table()} == {"x", "letter"}
    letter = told(app, _alike_sentence)
    assert letter.name == "letter"
    assert {"".join(sorted(each)) for each in letter.category.alike} == {"ab", "cd", "ef"}
    assert all(joined(each) in letter.said for each in letter.category.alike)


@pytest.mark.parametrize("kind", ["text", "20 rows"])
def test_its_tab_says_why_it_has_nothing_to_draw(kind):
    app = run_page("metrics", AWKWARD[kind], **{"metrics.part": "learned"})
    reason = unsuited(tab_of(app).work)["learned"] if kind == "text" else _NOTHING_LEARNED
    assert reason in words(app)


@pytest.mark.parametrize(
    ("address", "options"),
    [
        *((page, {}) for page in ("explore", "data", "choose-k", "tune", "evaluate", "predict")),
        ("bias-variance", {}),
        ("metrics", {"metrics.part": "boundaries"}),
        ("metrics", {"metrics.part": "learned"}),
    ],
)
def test_moving_k_learns_nothing_again(remembered, address, options):
    app = run_page(address, table(), **LEARNED, **options)
    assert "learned maps" in remembered or address == "data"
    remembered.clear()
    # A new worker must find them too.
    tab_of(app).pool.processes.forget(tab_of(app).work.history.id)
    assert tab_of(with_settings(app, k=23)).work.settings.k == 23 and not remembered


@pytest.mark.parametrize("part", ["distances", "intrinsic"])
def test_a_study_without_a_target_says_what_it_measures(part):
    app = run_page("dimensions", data="iris", **LEARNED, **{"dimensions.part": part})
    assert METRICS["euclidean"] in told(app, stand_in_note).said


def test_a_negative_share_is_drawn_within_the_chart():
    shares = pd.Series({"a": 1.3, "b": 0.1, "c": -0.4})
    figure = feature_shares_figure(SimpleNamespace(feature_shares=shares))
    low, high = figure.layout.xaxis.range
    assert low < -0.4 and high > 1.3 and figure.data[0].text == ("130%", "-40%", "10%")
