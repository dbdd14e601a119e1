import numpy as np
import pytest

from knn_explorer.session.health import checked_health
from knn_explorer.session.painting import MOST_POINTS, open_painting, painted_points
from knn_explorer.session.settings import DEFAULTS
from knncore import KNNError
from tests.app.running import (
    checked,
    has_key,
    receive,
    run_page,
    with_settings,
)


def strokes(classes):
    """In the brush's order, a class at a time."""
    random = np.random.default_rng(0)
    return [
        [round(x + random.random(), 3), round(2 * at + random.random(), 3), at]
        for at in classes
        for x in np.linspace(1, 14, 60).tolist()
    ]


def painted(points):
    app = run_page("data")
    open_painting(app.session_state.session, points, is_continued=False)
    return checked(app.run()), app.session_state.session


def test_the_model_gets_the_painted_points_unscaled_and_not_as_a_series():
    _, tab = painted(points := strokes([0, 1]))
    assert sorted(map(list, painted_points(tab.work.source))) == sorted(points)
    assert (list(tab.work.data.X), tab.work.classes) == (["x1", "x2"], ("A", "B"))
    assert tab.work.settings.scaling == "none"
    assert tab.work.drawn_validation.rows(tab.work.data).are_independent


def test_classes_that_part_along_one_axis_are_not_called_a_leak():
    app, tab = painted(strokes([0, 1]))
    assert "leaks" not in checked_health(tab.work).findings
    assert not has_key(app, "score-notice-leak") and not has_key(app, "remedy-leaks")


def test_painting_on_keeps_the_model_and_the_earlier_painting():
    app, tab = painted(strokes([0, 1]))
    with_settings(app, k=9, metric="manhattan")
    open_painting(tab, strokes([0, 1, 4]), is_continued=True)
    checked(app.run())
    assert (tab.work.settings.k, tab.work.settings.metric) == (9, "manhattan")
    assert tab.work.classes == ("A", "B", "C")
    assert [each.name for each in tab.projects()] == ["painting.csv"] * 2


def test_points_that_make_no_table_are_refused_and_change_nothing():
    tab, good = run_page("data").session_state.session, strokes([0, 1])
    for points in ([], strokes([0]), good[::10], [*good, [99, 0, 0]], good * MOST_POINTS, "A"):
        with pytest.raises(KNNError, match=r"(?i)paint"):
            open_painting(tab, points, is_continued=False)
    assert (tab.settings.data, tab.projects()) == (DEFAULTS.data, [])


def test_another_file_of_the_same_name_is_not_offered_the_brush():
    rows = "".join(f"{at * 7.5},{at % 4},{'AB'[at % 2]}\n" for at in range(30))
    app = receive(run_page("data"), f"x1,x2,class\n{rows}".encode(), "painting.csv")
    assert "Paint more" not in [button.label for button in app.button]
