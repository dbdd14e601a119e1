import numpy as np
import pytest
from numpy.testing import assert_allclose

from knncore import KNNClassifier, KNNRegressor, load_dataset
from knncore.search import index_points
from knncore.studies.boundary import sketch
from knncore.studies.plane import make_plane
from knncore.studies.probe import probe


@pytest.mark.parametrize(
    ("metric", "name", "axes"),
    [
        ("haversine", "california", ("Longitude", "Latitude")),
        ("canberra", "iris", ("petal length (cm)", "sepal width (cm)")),
        ("braycurtis", "iris", ("petal length (cm)", "sepal width (cm)")),
        ("correlation", "iris", ("petal length (cm)", "sepal width (cm)")),
    ],
)
def test_a_specialised_metrics_ball_lies_at_the_kth_distance(metric, name, axes):
    data = load_dataset(name)
    kind = KNNRegressor if data.task == "regression" else KNNClassifier
    model, rows = kind(metric=metric), np.arange(0, len(data.y), len(data.y) // 150)
    sketched = sketch(
        model, make_plane(model, data, axes, as_slice=True), data.y, rows[1:], rows[:1]
    )
    spot, space = tuple(data.X[list(axes)].median()), sketched.state.space
    found = probe(sketched, spot, [15])
    from_probe = index_points(space.transform(sketched.rows_at(np.array([spot]))), space.geometry)
    on_outline, _ = from_probe.query(space.transform(sketched.rows_at(found.balls[0])), 1)
    assert_allclose(np.median(on_outline), found.radii[0], rtol=0.01)
    assert on_outline.max() < 1.01 * found.radii[0]
