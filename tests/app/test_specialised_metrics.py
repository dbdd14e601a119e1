import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.changes import carried
from knn_explorer.session.settings import DEFAULTS
from tests.app.running import (
    run_page,
)
from tests.app.test_explore import backdrop

RANDOM = np.random.default_rng(0)
COUNTS = pd.DataFrame(RANDOM.poisson(3, (80, 6)), columns=list("abcdef"))
CLASSES = {"class": RANDOM.choice(["x", "y"], 80)}
PLACES = COUNTS.assign(lat=RANDOM.uniform(38, 39, 80), lon=RANDOM.uniform(-122, -121, 80))
TABLES = {
    **dict.fromkeys(["correlation", "spearman", "canberra", "braycurtis"], COUNTS),
    "jaccard": (COUNTS > 3).astype(int),
    "haversine": PLACES,
}


def offered(app):
    return app.sidebar.selectbox(key="setting-metric").options


def test_the_picker_offers_a_specialised_metric_first_and_only_where_it_suits():
    on_a_map = offered(run_page("data", PLACES.assign(**CLASSES)))
    elsewhere = offered(run_page("data", data="wine"))
    assert on_a_map[:2] == ["Haversine", "Euclidean"]
    assert set(on_a_map) - set(elsewhere) == {"Haversine"}
    assert elsewhere[-1] == "Hamming"


@pytest.mark.parametrize("metric", TABLES)
@pytest.mark.parametrize("page", ["explore", "predict", "dimensions"])
def test_each_works_on_the_pages(page, metric):
    app = run_page(page, TABLES[metric].assign(**CLASSES), metric=metric, probe=(1.0, 1.0))
    assert not app.error
    assert not app.info


def test_choosing_haversine_moves_to_the_map_and_other_axes_show_a_slice():
    table = PLACES.assign(**CLASSES)
    app = run_page("explore", table, axes=("a", "b"))
    app.sidebar.selectbox(key="setting-metric").set_value("haversine").run()
    assert [app.selectbox(key=f"axis-{side}").value for side in (0, 1)] == ["lon", "lat"]
    assert backdrop(run_page("explore", table, metric="haversine", axes=("a", "lat"))).is_slice


def test_a_specialised_metric_does_not_follow_to_other_data():
    assert "metric" not in carried(DEFAULTS.changed(data="california", metric="haversine"), "wine")
