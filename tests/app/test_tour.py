"""The Tour's scenes show what their captions say, and its links open."""

import pytest

from knn_explorer.session.migrations import NUMBERED_SCENES
from knn_explorer.session.stored import from_link
from knn_explorer.shell import tour
from knn_explorer.shell.scenes import SCENES
from tests.app.running import checked, component, run_page, send, tab_of


def opened(**query):
    app = run_page("explore")
    tab_of(app).awaited = tour.with_scene(from_link(query))
    return checked(app.run())


def winners(app):
    """At the scene's probe, from where its dial stands up to the dial's end."""
    data = component(app, "explore")[1]
    steps = data["probe"]["steps"][data["dial"]["step"] :]
    return [data["scene"]["looks"][step["tally"][0]["look"]]["name"] for step in steps]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("scaling", "Adelie", "Chinstrap"), ("metric", "Chinstrap", "Gentoo")],
)
def test_a_scenes_dial_changes_the_answer(name, before, after):
    answers = list(dict.fromkeys(winners(opened(tour=name))))
    assert answers[:2] == [before, after]


def test_with_too_many_neighbours_no_penguin_is_taken_for_a_chinstrap():
    work = tab_of(opened(tour="underfitting")).work
    rows = work.drawn_validation.one_split(work.data)[0]
    model = work.model.fit(work.data.X.iloc[rows], work.data.y.iloc[rows])
    assert "Chinstrap" not in model.predict(work.data.X)


def test_the_last_scene_asked_for_wins_and_one_that_does_not_exist_is_dropped():
    app = send(
        opened(tour="idea"), "stage-bar-component", {"scene": 2}, {"scene": 1}, {"scene": 99}
    )
    assert app.query_params["tour"] in (SCENES[1].name, [SCENES[1].name])
    assert not tab_of(app).all_notices()


@pytest.mark.parametrize("present", [{}, {"present": "true"}])
def test_a_link_from_the_numbered_tour_keeps_its_view_and_its_caption_and_leads_on(present):
    first = opened(v="2", k="170", tour="3", **present)
    for app in (first, opened(**first.query_params)):
        settings, bar = tab_of(app).settings, component(app, "stage-bar-component")[1]
        assert (settings.data, settings.k, settings.present) == ("toy", 170, True)
        assert tuple(bar["scenes"][bar["at"]]) == NUMBERED_SCENES["3"]
        assert not tab_of(app).all_notices()
    send(app, "stage-bar-component", {"scene": bar["at"] + 1})
    bar = component(app, "stage-bar-component")[1]
    assert bar["scenes"] == [[each.title, each.caption] for each in SCENES] and bar["at"] == 3
