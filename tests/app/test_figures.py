from types import SimpleNamespace

import numpy as np
import plotly.graph_objects as go
import pytest

from knn_explorer.ui.theme import score_range
from knn_explorer.views.similar.row_map import close_up
from knn_explorer.views.speed.figures import recall_figure
from knncore.evaluation.scores import SCORES
from tests.studies.speed.clocks import timing


@pytest.mark.parametrize(
    ("score", "estimates", "limits"),
    [
        ("accuracy", [(0.8, 0.02), (0.7, 0.03)], [0.658, 0.832]),
        ("accuracy", [(1.0, 0.0)], [0.892, 1.008]),
        ("accuracy", [(0.95, 0.15)], [0.784, 1.016]),
        ("r2", [(-1.0, 0.5)], [-1.58, -0.42]),
        ("rmse", [(10.0, 0.0)], [9.92, 11.08]),
        ("rmse", [(0.0, 0.0)], [-0.008, 0.108]),
    ],
)
def test_a_score_axis_holds_its_estimates_and_ends_just_past_perfect(score, estimates, limits):
    assert score_range(SCORES[score], estimates) == pytest.approx(limits)


def test_of_crowded_efforts_only_the_quoted_one_is_labelled():
    recalls = {1: 0.62, 2: 0.88, 3: 0.91, 4: 0.995, 6: 1.0, 8: 1.0}
    points = {
        effort: SimpleNamespace(recall=recall, timing=timing(1, 1.0), changed=0)
        for effort, recall in recalls.items()
    }
    figure = recall_figure(SimpleNamespace(points=points, exact={}, left_out=(), asked=10))
    assert figure.data[0].text == ("1", "", "3", "4", "", "")


def test_a_close_up_of_the_map_holds_the_neighbours_and_little_else():
    spots = np.array([[0.5, 0.2], [0.51, 0.2], [0.505, 0.2]])
    layout = close_up(go.Figure(go.Scatter(x=[0, 1], y=[0, 1])), spots).layout
    assert layout.xaxis.range == pytest.approx((0.498, 0.512))
    assert layout.yaxis.range == pytest.approx((0.198, 0.202))
