"""The Metrics, Bias and variance, and Dimensions pages."""

import re

import pytest

from tests.app.running import checked, run_page, words
from tests.app.tables import AWKWARD, HOSTILE_LABEL, HOSTILE_NAME

PARTS = {
    "metrics": ("metrics.part", "leaderboard boundaries scaling shapes"),
    "bias-variance": ("bias.part", "panels redraws split labels learning"),
    "dimensions": ("dimensions.part", "distances cube noise hubs intrinsic"),
}


def each_part(address, table=None, **settings):
    option, parts = PARTS[address]
    app = run_page(address, table, **settings)
    for part in parts.split():
        person = app.session_state.visitor
        person.settings = person.settings.changed(**{option: part})
        yield part, checked(app.run())


def assert_is_finished(app):
    assert app.get("plotly_chart")
    assert app.main.markdown[0].value.startswith("**")
    assert not re.search(r"\b(nan|inf|None|so far)\b", words(app))


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("address", PARTS)
def test_every_part_draws_or_says_why_not(address, kind):
    for part, app in each_part(address, AWKWARD[kind], k_range=(1, 12)):
        if (part, kind) == ("intrinsic", "categories"):
            assert "doesn't apply to categories" in words(app)
            continue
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


def test_the_leaderboard_places_the_visitors_own_setting():
    app = run_page("metrics", data="wine", scaling="none", k_range=(1, 12))
    assert "Yours, Euclidean with no scaling at K=5, is clearly behind" in words(app)
    assert "Hamming is not ranked" in words(app)


def test_one_metric_alone_asks_for_another():
    app = run_page("metrics", **{"metrics.part": "boundaries", "metrics.shown": ("cosine",)})
    assert "Choose two or more" in words(app)
