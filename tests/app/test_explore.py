import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.settings import Tuned
from knn_explorer.session.stored import from_link
from knn_explorer.ui import labels
from knncore import Validation, sweep_k
from knncore.studies.boundary import Edit
from tests.app.running import checked, component, run_page, tab_of, with_settings, words
from tests.app.tables import AWKWARD

BUSY = {"probe": (0.4, 0.3), "voronoi": True, "edits": (Edit("add", value=1, spot=(0.5, 0.5)),)}
_NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6)), columns=list("abcdef"))
SIX_THAT_COUNT = _NUMBERS.assign(target=_NUMBERS.sum(axis=1) + _NUMBERS.a * _NUMBERS.b)


def sent(app):
    """What the picture's component is given."""
    return component(app, "explore")[1]


def headline(app):
    data = sent(app)
    return data["scores"]["sentences"][data["scene"]["ks"].index(data["k"])]


@pytest.mark.parametrize("picture", ["alone", "slice"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_can_be_drawn_probed_and_edited(kind, picture):
    app = run_page("explore", AWKWARD[kind], picture=picture, **BUSY)
    assert not app.error
    assert "The picture trains on" in words(app)


@pytest.mark.parametrize("metric", labels.METRICS)
def test_every_metric_has_a_picture_and_a_ball(metric):
    assert not run_page("explore", metric=metric, probe=(0.0, 0.0), p=0.5).error


@pytest.mark.parametrize("axes", [(), ("island", "body_mass_g")])
def test_the_page_says_which_model_it_draws_and_scores_both(axes):
    alone = run_page("explore", data="penguins", axes=axes)
    assert "A model of these two axes alone, not of all 7 features" in words(alone)
    assert "for these two alone" in words(alone)
    assert "for the full model" in words(alone)
    sliced = run_page("explore", data="penguins", axes=axes, picture="slice")
    assert "A slice through the full model" in words(sliced)


@pytest.mark.parametrize(
    ("side", "choice", "expected"),
    [
        (0, "MedInc", ("MedInc", "Latitude")),
        (1, "MedInc", ("Longitude", "MedInc")),
        (0, "Latitude", ("Latitude", "Longitude")),
        (1, "", ()),
    ],
)
def test_choosing_one_axis_keeps_the_other(side, choice, expected):
    app = run_page("explore", data="california")
    checked(app.selectbox(f"axis-{side}").set_value(choice).run())
    assert app.session_state.session.settings.axes == expected


def test_the_pictures_split_follows_a_validation_by_group():
    groups = {"validation": "groups", "fold_column": "year"}
    app = run_page("explore", data="penguins", picture="alone", **groups)
    assert any(
        f"trains on {344 - n} rows, and tests on other" in words(app) for n in (110, 114, 120)
    )


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_has_a_map_whose_rows_show_their_neighbours(kind):
    last = len(AWKWARD[kind])
    app = run_page("explore", AWKWARD[kind], picture="map", **{"explore.row": last})
    assert not app.error
    assert "only a guide" in words(app)
    probe = sent(app)["probe"]
    assert probe["spot"] == last
    assert len(probe["listed"]) >= 5


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"data": "toy"}, "boundary"),
        ({"data": "iris"}, "boundary"),
        ({"table": SIX_THAT_COUNT}, "map"),
        ({"table": SIX_THAT_COUNT, "k": 230}, "map"),
        ({"table": SIX_THAT_COUNT, "axes": ()}, "boundary"),
    ],
)
def test_the_map_is_the_default_only_where_two_axes_clearly_lose(settings, kind):
    assert sent(run_page("explore", **settings))["scene"]["kind"] == kind


def test_a_version_1_link_keeps_its_two_axes():
    assert from_link({"v": "1", "data": "wine"}).settings([])[0].picture == "alone"
    assert from_link({"v": "2", "data": "wine"}).settings([])[0].picture is None


@pytest.mark.parametrize("picture", [None, "map", "slice"])
def test_the_headline_is_the_full_models_cross_validated_score(picture):
    app = run_page("explore", data="iris", k=7, picture=picture)
    work = app.session_state.session.work
    expected = sweep_k(work.model, work.data.X, work.data.y, cv=Validation().cv(work.data)).at(7)
    assert f"full model has accuracy {expected.value:.1%} ± {expected.error:.1%}" in headline(app)


@pytest.mark.parametrize("own", [{"picture": "alone"}, {"edits": BUSY["edits"]}])
def test_an_edited_or_two_axis_model_has_its_own_headline(own):
    assert "alone has accuracy" in headline(run_page("explore", data="iris", **own))


def test_picked_settings_are_headlined_by_the_picks_score():
    app = run_page("explore", data="iris")
    pick = Tuned("choose-k", "accuracy", 0.612, 0.01)
    with_settings(app, tab_of(app).settings.changed(tuned=pick).stamped())
    assert "61.2%" in headline(app)


def test_only_a_change_of_distance_lays_the_map_out_again(started):
    app = run_page("explore", AWKWARD["gaps, regression"], picture="map")
    for changes, expected in (
        ({"k": 77, "weights": "distance", "folds": 4}, 1),
        ({"metric": "manhattan"}, 2),
        ({"metric": "euclidean"}, 2),
    ):
        with_settings(app, **changes)
        assert started.count("Laying out the map") == expected


def test_a_learned_space_is_drawn_beside_the_plain_one():
    scene = sent(run_page("explore", data="iris", metric="learned"))["scene"]
    assert [panel["title"] for panel in scene["panels"]] == ["Plain (Euclidean)", "Learned"]


def test_a_table_too_small_for_its_folds_still_has_a_picture_of_the_full_model():
    table = pd.DataFrame({name: [1.5, 2.5, 4.0, 8.5, 9.0, 7.5] for name in "abc"})
    app = run_page("explore", table.assign(label=list("xxxyyy")), k=1, validation="folds")
    assert "the full model" in headline(app)
