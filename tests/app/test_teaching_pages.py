"""The Metrics, Bias and variance, and Dimensions pages."""

import json
import re

import pytest

from knn_explorer.ui.layout import page_script
from knn_explorer.ui.text import chart_text
from knn_explorer.views.metrics.sentences import ellipse_sentence, neighbours_sentence
from tests.app.running import (
    checked,
    lead,
    run_page,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD, HOSTILE_LABEL, HOSTILE_NAME

PARTS = {
    "metrics": ("metrics.part", "leaderboard boundaries learned"),
    "bias-variance": ("bias.part", "panels split labels learning"),
}


def each_part(address, table=None, **settings):
    option, parts = PARTS[address]
    app = run_page(address, table, **settings, **{"bias.models": True})
    for part in parts.split():
        with_settings(app, **{option: part})
        yield part, checked(app.run())


def assert_is_finished(app):
    assert app.get("plotly_chart")
    assert app.main.markdown[0].value.startswith("**")
    assert not re.search(r"\b(nan|inf|None|so far)\b", words(app))


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("address", PARTS)
def test_every_part_draws_or_says_why_not(address, kind):
    for _, app in each_part(address, AWKWARD[kind], k_range=(1, 12)):
        assert_is_finished(app)
        for element in (*app.markdown, *app.caption):
            assert HOSTILE_NAME not in element.value
            assert HOSTILE_LABEL not in element.value
        for figure in app.get("plotly_chart"):
            assert not re.search(r"(<|\\u003c)a href", figure.proto.spec)


@pytest.mark.parametrize(
    "settings",
    [
        {"validation": "loo", "scoring": "roc_auc", "metric": "gower"},
        {"validation": "split", "metric": "minkowski", "p": 0.5, "weights": "distance"},
    ],
)
@pytest.mark.parametrize("address", PARTS)
def test_every_part_copes_with_a_single_fold(address, settings):
    for _, app in each_part(address, data="iris", k_range=(1, 12), **settings):
        assert_is_finished(app)


def test_one_metric_alone_asks_for_another():
    app = run_page("metrics", **{"metrics.part": "boundaries", "metrics.shown": ("cosine",)})
    assert lead(app) and not app.get("plotly_chart") and not app.error


def test_changing_the_data_keeps_the_tab_or_quietly_leaves_one_that_is_gone():
    app = run_page("dimensions", **{"dimensions.part": "intrinsic", "evaluate.part": "calibration"})
    checked(app.selectbox("setting-data").set_value("wave").run())
    assert app.segmented_control("setting-dimensions.part").value == "intrinsic"
    checked(app.switch_page(page_script("evaluate")).run())
    assert app.segmented_control("setting-evaluate.part").value == "scores"
    assert not app.toast


def test_a_single_feature_left_over_keeps_its_name():
    app = run_page("metrics", data="wine", k_range=(1, 3), **{"metrics.part": "learned"})
    names = json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]["yaxis"]["ticktext"]
    assert set(names) == {chart_text(name, 28) for name in tab_of(app).work.data.X}


def test_the_shapes_of_a_table_of_categories_are_said_to_be_of_other_features():
    shapes = {"metrics.part": "boundaries", "metrics.shapes": True}
    app = run_page("metrics", AWKWARD["categories"], **shapes)
    assert told(app, ellipse_sentence).cloud is None


def test_a_metrics_p_never_runs_into_its_count_of_neighbours():
    shown = {"metrics.part": "boundaries", "metrics.shown": ("manhattan", "minkowski")}
    said = told(run_page("metrics", **shown), neighbours_sentence).said
    assert "p=3" in said and not re.search(r"p=3\W*\d", said)
