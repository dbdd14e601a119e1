import pytest

from knn_explorer.ui import labels
from knncore.studies.boundary.edits import Edit
from tests.app.running import checked, run_page, words
from tests.app.tables import AWKWARD

BUSY = {"probe": (0.4, 0.3), "voronoi": True, "edits": (Edit("add", value=1, spot=(0.5, 0.5)),)}


@pytest.mark.parametrize("picture", ["alone", "slice"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_can_be_drawn_probed_and_edited(kind, picture):
    app = run_page("explore", AWKWARD[kind], picture=picture, **BUSY)
    assert not app.error
    assert "It trains on" in words(app)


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
    assert app.session_state.visitor.settings.axes == expected


def test_the_pictures_split_follows_a_validation_by_group():
    app = run_page("explore", data="penguins", validation="groups", fold_column="year")
    assert any(
        f"trains on {344 - n} rows, and tests on other" in words(app) for n in (110, 114, 120)
    )
