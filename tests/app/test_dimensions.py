"""The Dimensions page."""

import json
import re

import pytest

from knn_explorer.session.stored import from_link
from knn_explorer.views.dimensions import compute, sentences
from knncore.studies.dimensions import COUNTS
from tests.app.running import (
    checked,
    component,
    numbers,
    run_page,
    send,
    tab_of,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD, HOSTILE_LABEL, HOSTILE_NAME
from tests.space.text.tables import TOPICS

UNFOLDED = {"dimensions.cube": True, "dimensions.hubs": True}


def assert_every_part_draws(app, can_estimate=True):
    assert len(app.get("plotly_chart")) == 2
    said = words(app)
    noise = component(with_settings(app, **{"dimensions.part": "noise"}), "noise")[1]
    assert len(noise["curve"]["points"]) == len(noise["sentences"]) == len(COUNTS)
    said += words(app) + json.dumps([noise["sentences"], noise["examples"], noise["curve"]])
    with_settings(app, **{"dimensions.part": "intrinsic"})
    assert (len(app.get("plotly_chart")), len(app.info)) == ((2, 0) if can_estimate else (1, 1))
    assert not re.search(r"\b(nan|NaN|inf|None)\b", said + words(app))
    for element in (*app.markdown, *app.caption):
        assert HOSTILE_NAME not in element.value and HOSTILE_LABEL not in element.value


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_part_draws_or_says_why_not(kind):
    app = run_page("dimensions", AWKWARD[kind], k_range=(1, 12), **UNFOLDED)
    assert_every_part_draws(app, can_estimate=kind != "categories")


@pytest.mark.parametrize(
    "settings",
    [
        {"validation": "loo", "scoring": "roc_auc", "metric": "gower"},
        {"validation": "split", "metric": "minkowski", "p": 0.5, "weights": "distance"},
    ],
)
def test_every_part_copes_with_a_single_fold(settings):
    app = run_page("dimensions", data="iris", k_range=(1, 12), **settings, **UNFOLDED)
    assert_every_part_draws(app)


@pytest.mark.parametrize(("old", "part"), [("cube", "distances"), ("hubs", "intrinsic")])
def test_a_fold_is_computed_only_while_open_and_a_link_to_its_old_tab_opens_it(old, part):
    app = run_page("dimensions", **{"dimensions.part": part})
    assert len(app.get("plotly_chart")) == 1
    tab_of(app).awaited = from_link({"v": "2", "dimensions.part": old})
    assert len(checked(app.run()).get("plotly_chart")) == 2
    assert app.segmented_control("setting-dimensions.part").value == part


def test_the_noise_dial_is_kept_as_an_option_and_only_at_its_own_steps():
    app = run_page("dimensions", data="iris", k_range=(1, 3), **{"dimensions.part": "noise"})
    data = component(send(app, "noise", {"count": 1}, {"count": 7}), "noise")[1]
    assert numbers(data["labels"][data["step"]]) == [1]


def test_texts_by_meaning_have_its_coordinates_for_dimensions_and_not_words(text_model):
    app = run_page("dimensions", TOPICS, text="meaning")
    work = tab_of(app).work
    assert compute.distances(work).own_dimensions == 384
    assert sentences.text_note(work) in words(app) and "word" not in sentences.text_note(work)
