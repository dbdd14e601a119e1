import base64
import io
import math

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from plotly.colors import hex_to_rgb
from sklearn.base import clone

from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.stored import from_link
from knn_explorer.ui import labels
from knn_explorer.ui.boundary_figure import boundary_figure, plane_note
from knn_explorer.ui.row_map import about_map, map_figure, map_scene, row_maps
from knn_explorer.views.explore.boundary_view import _about
from knn_explorer.views.explore.boundary_view import tested_on as what_is_tested
from knn_explorer.views.explore.choice import chosen_picture
from knncore import Validation, load_dataset
from knncore.studies.boundary import Edit, picture
from knncore.studies.plane import make_plane
from tests.app.running import (
    checked,
    component,
    numbers,
    run_page,
    send,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD

BUSY = {"probe": (0.4, 0.3), "voronoi": True, "edits": (Edit("add", value=1, spot=(0.5, 0.5)),)}
_NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6)), columns=list("abcdef"))
SIX_THAT_COUNT = _NUMBERS.assign(target=_NUMBERS.sum(axis=1) + _NUMBERS.a * _NUMBERS.b)


def sent(app):
    """What the picture's component is given."""
    return component(app, "explore")[1]


def quote(app):
    """The score that is said for the step in use."""
    data = sent(app)
    return data["scores"]["quotes"][data["dial"]["step"]]


def backdrop(app):
    """What the note under the picture is made from."""
    about = told(app, _about)
    assert about.back.training_rows in numbers(about.said)
    assert plane_note(about.back) in words(app)
    return about.back


def let_go(app, **event):
    return send(app, "explore", {"picture": sent(app)["picture"], **event})


@pytest.mark.parametrize("picture", ["alone", "slice"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_can_be_drawn_probed_and_edited(kind, picture):
    app = run_page("explore", AWKWARD[kind], picture=picture, **BUSY)
    assert not app.error
    assert 0 < backdrop(app).training_rows < len(AWKWARD[kind])


@pytest.mark.parametrize("metric", labels.METRICS)
def test_every_metric_has_a_picture_and_a_ball(metric):
    assert not run_page("explore", metric=metric, probe=(0.0, 0.0), p=0.5).error


@pytest.mark.parametrize("axes", [(), ("island", "body_mass_g")])
def test_the_page_says_which_model_it_draws(axes):
    alone = backdrop(run_page("explore", data="penguins", axes=axes))
    sliced = backdrop(run_page("explore", data="penguins", axes=axes, picture="slice"))
    assert sliced.is_slice and not (alone.is_slice or alone.is_whole)
    assert "" != plane_note(alone) != plane_note(sliced) != ""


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
    about = told(app, _about)
    assert 344 - numbers(about.said)[0] in (110, 114, 120)
    assert about.rows.groups is not None and what_is_tested(about.rows) in about.said


def test_blocks_are_called_blocks():
    assert "blocks" in what_is_tested(Validation("blocks").rows(load_dataset("toy")))


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_has_a_map_whose_rows_show_their_neighbours(kind):
    last = len(AWKWARD[kind])
    app = run_page("explore", AWKWARD[kind], picture="map", **{"explore.row": last})
    assert not app.error
    assert told(app, about_map)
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


@pytest.mark.parametrize(
    "settings",
    [{}, *({"data": "iris", "picture": each} for each in (None, "map", "slice"))],
    ids=str,
)
def test_each_k_quotes_the_headline_that_every_page_has(settings):
    app = run_page("explore", k=7, **settings)
    data, ks = sent(app), (1, 7, 10, 50, 70)
    quotes = dict(zip(map(int, data["dial"]["values"]), data["scores"]["quotes"], strict=True))
    for k, found in zip(ks, tab_of(app).work.headlines(ks), strict=True):
        assert quotes[k]["source"] == "headline"
        assert quotes[k]["value"] == pytest.approx(found.value, abs=1e-12)


def test_under_a_threshold_only_the_k_in_use_has_a_score_to_expect():
    app = run_page("explore", data="moons", threshold=(1, 0.3))
    sources = [each["source"] for each in sent(app)["scores"]["quotes"]]
    assert (sources.count("headline"), sources.index("headline")) == (1, 4)
    assert quote(app)["value"] == tab_of(app).work.headline().value


@pytest.mark.parametrize(
    "own", [{"picture": "alone"}, {"edits": BUSY["edits"]}, {"explore.dial": "p"}], ids=str
)
def test_a_score_of_the_picture_alone_is_never_one_to_expect(own):
    app = run_page("explore", data="iris", **own)
    for each in sent(app)["scores"]["quotes"]:
        assert each["source"] == "picture" and "expect" not in each["sentence"].lower()
    assert f"{tab_of(app).work.headline().value:.1%}" in words(app)


@pytest.mark.parametrize(
    ("options", "plain_fits"),
    [
        (
            {"explore.dial": "p"},
            {value: {"metric": "minkowski", "p": value} for value in (0.25, 1.0, 3.0, math.inf)},
        ),
        (
            {"explore.dial": "stretch", "explore.stretched": 1},
            {value: {"feature_weights": {"x2": value}} for value in (0.1, 1.0, 8.0)},
        ),
    ],
)
def test_each_frame_of_a_dial_equals_a_plain_fit(options, plain_fits):
    app = run_page("explore", probe=(1.3, 0.9), **options)
    data, work = sent(app), tab_of(app).work
    X, y, (train, test) = work.data.X, work.data.y, Validation().one_split(work.data)
    grid = pd.DataFrame(make_plane(work.model, work.data, work.axes).grid(200), columns=work.axes)
    colours = np.array([hex_to_rgb(look["colour"]) for look in data["scene"]["looks"]])
    for value, parameters in plain_fits.items():
        step = data["dial"]["values"].index(str(value))
        plain = clone(work.model).set_params(**parameters).fit(X.iloc[train], y.iloc[train])
        png = base64.b64decode(data["scene"]["frames"][step]["image"])
        pixels = np.array(Image.open(io.BytesIO(png)).convert("RGBA"))[::-1, :, :3].reshape(-1, 3)
        assert (pixels == colours[np.searchsorted(plain.classes_, plain.predict(grid))]).all()
        assert data["scores"]["quotes"][step]["value"] == pytest.approx(
            plain.score(X.iloc[test], y.iloc[test])
        )
        nearest = plain.kneighbors(pd.DataFrame([(1.3, 0.9)], columns=work.axes))[1][0]
        assert data["probe"]["steps"][step]["voters"] == train[nearest].tolist()


def test_the_step_in_use_is_sent_before_the_others_are_drawn(monkeypatch):
    app = run_page("explore", metric="minkowski", p=0.77)
    monkeypatch.setattr(type(pool := tab_of(app).pool), "_drive", lambda *_: None)
    app.follows_jobs = False
    data = sent(with_settings(app, seed=77, **{"explore.dial": "p"}))
    ready = [at for at, frame in enumerate(data["scene"]["frames"]) if frame]
    for job in list(tab_of(app).jobs):
        job.discard()
    assert [data["dial"]["values"][at] for at in ready] == ["0.77"]
    assert data["scene"]["isLoading"] and not pool._runs


@pytest.mark.parametrize(
    ("dial", "event", "expected"),
    [
        ("p", {"p": "0.5"}, {"metric": "minkowski", "p": 0.5}),
        ("p", {"p": "inf"}, {"metric": "chebyshev", "p": 2}),
        ("stretch", {"across": "4.0"}, {"feature_weights": (("x2", 2), ("x1", 4))}),
    ],
)
def test_letting_go_is_one_action_and_draws_nothing_again(dial, event, expected, started):
    app = run_page("explore", feature_weights=(("x2", 2.0),), **{"explore.dial": dial})
    tab, frames = tab_of(app), sent(app)["scene"]["frames"]
    before, jobs = tab.settings, started.count("Drawing at every step")
    data = sent(let_go(app, **event))
    assert tab.settings == before.changed(**expected)
    assert [data["dial"]["values"][data["dial"]["step"]]] == [*event.values()]
    assert (data["scene"]["frames"], started.count("Drawing at every step")) == (frames, jobs)
    tab.undo()
    assert tab_of(app.run()).settings == before


def test_the_k_dial_starts_at_the_best_k_and_letting_go_of_p_keeps_that_k():
    app = run_page("explore", load_dataset("toy").table.frame, k=AUTO_K)
    data, best = sent(app), tab_of(app).work.sweep().best_k
    assert best != 5 and data["dial"]["values"][data["dial"]["step"]] == str(best)
    assert tab_of(let_go(app, dial="p")).work.follows_best_k
    assert tab_of(let_go(app, p="0.5")).settings.k == best


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, ["k", "p", "across", "up"]),
        ({"metric": "cosine"}, ["k", "across", "up"]),
        ({"data": "iris", "axes": ()}, ["k", "p"]),
        ({"metric": "learned"}, ["k"]),
    ],
    ids=str,
)
def test_only_dials_that_can_turn_the_model_are_offered(settings, names):
    dial = sent(run_page("explore", **settings, **{"explore.dial": "p"}))["dial"]
    assert [each["name"] for each in dial["choices"]] == names
    assert dial["name"] == ("p" if "p" in names else "k")


def test_choosing_p_leaves_the_map_and_choosing_the_map_leaves_p():
    app = let_go(run_page("explore", SIX_THAT_COUNT, picture="map"), dial="p")
    assert (sent(app)["scene"]["kind"], sent(app)["dial"]["name"]) == ("boundary", "p")
    checked(app.segmented_control(key="picture").set_value("map").run())
    assert sent(app)["scene"]["kind"] == "map" and not tab_of(app).settings.options


def test_a_rows_list_has_its_nearest_rows_though_some_are_in_its_own_fold():
    app = run_page("explore", SIX_THAT_COUNT, picture="map", scaling="none", **{"explore.row": 1})
    probe, work = sent(app)["probe"], tab_of(app).work
    votes = probe["steps"][19]
    nearest = np.argsort(np.linalg.norm(_NUMBERS - _NUMBERS.iloc[0], axis=1))[1:]
    listed = [row for row in probe["listed"] if row in votes["voters"] + votes["withheld"]]
    (own_fold,) = (test for _, test in work.cv if 0 in test)
    assert listed == nearest[: len(listed)].tolist()
    assert votes["withheld"] == [row for row in listed if row in own_fold] != []


def test_a_row_of_series_comes_with_its_curve_and_its_neighbours_curves():
    app = run_page("explore", data="cbf", rows=50, metric="dtw", **{"explore.row": 1})
    probe = sent(app)["probe"]
    curves = [probe["rows"][str(row)]["curve"] for row in probe["steps"][4]["voters"]]
    own = tab_of(app).work.data.X.iloc[0]
    assert np.corrcoef(probe["curve"], own)[0, 1] > 0.999
    assert np.shape(curves) == (5, len(own))


def test_the_canvas_and_plotly_draw_the_same_rows_in_the_same_looks():
    def by_class(scene, spots, looks):
        return {
            (look["name"], look["colour"], look["shape"]): np.array(spots)[np.equal(looks, at)]
            for at, look in enumerate(scene["looks"])
        }

    def check(figure, expected):
        traces = [each for each in figure.data if each.type == "scatter"]
        assert [(t.name, t.marker.color, t.marker.symbol) for t in traces] == list(expected)
        for trace, spots in zip(traces, expected.values(), strict=True):
            drawn = np.sort(np.column_stack([trace.x, trace.y]), axis=0)
            assert drawn == pytest.approx(np.sort(spots, axis=0), abs=1e-4)

    app = run_page("explore", data="iris", picture="alone")
    scene, work = sent(app)["scene"], tab_of(app).work
    figure = boundary_figure(picture(work.model, work.data, work.axes))
    check(figure, by_class(scene, scene["points"]["spots"], scene["points"]["looks"]))

    scene, work = sent(with_settings(app, picture="map"))["scene"], tab_of(app).work
    figure = map_figure(map_scene(work, row_maps(work, [work.model_any_k])))
    check(figure, by_class(scene, scene["panels"][0]["spots"], scene["actual"]))


def test_only_a_change_of_distance_lays_the_map_out_again(started):
    app = run_page("explore", AWKWARD["gaps, regression"], picture="map")
    for changes, expected in (
        ({"k": 77, "weights": "distance", "folds": 4}, 1),
        ({"metric": "manhattan"}, 2),
        ({"metric": "euclidean"}, 2),
    ):
        with_settings(app, **changes)
        assert started.count("Laying out the map") == expected


@pytest.mark.parametrize("metric", ["learned", "forest"])
def test_a_learned_space_is_drawn_beside_the_plain_one(metric):
    scene = sent(run_page("explore", data="iris", metric=metric))["scene"]
    assert [panel["title"] for panel in scene["panels"]] == ["Plain (Euclidean)", metric.title()]


def test_a_table_too_small_for_its_folds_still_has_a_picture_of_the_full_model():
    table = pd.DataFrame({name: [1.5, 2.5, 4.0, 8.5, 9.0, 7.5] for name in "abc"})
    app = run_page("explore", table.assign(label=list("xxxyyy")), k=1, validation="folds", folds=9)
    assert backdrop(app).is_slice
    assert quote(app)["source"] == "picture"


def test_a_table_whose_best_k_fills_a_boundary_with_one_class_opens_on_the_map_or_says_so():
    spots = np.random.default_rng(0).normal(size=(12, 3)) + np.repeat([[0], [20]], 6, axis=0)
    table = pd.DataFrame(spots, columns=list("abc")).assign(label=["low"] * 6 + ["high"] * 6)
    work = tab_of(run_page("explore", table, k=AUTO_K)).work
    assert work.settings.k == len(work.drawn_validation.one_split(work.data)[0])
    assert chosen_picture(work) == chosen_picture(work.with_settings(k=1)) == "map"
    flat = run_page("explore", table.drop(columns="c"), k=AUTO_K)
    quotes = component(flat, "explore")[1]["scores"]["quotes"]
    assert {quote["source"] for quote in quotes} == {"picture"}
