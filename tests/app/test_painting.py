import numpy as np
import pytest

from knn_explorer.state.painting import MOST_POINTS, open_painting, painted_points
from knn_explorer.state.settings import DEFAULTS
from knncore import KNNError
from tests.app.running import checked, receive, run_page, words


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
    open_painting(app.session_state.visitor, points, is_continued=False)
    return checked(app.run()), app.session_state.visitor


def test_the_model_gets_the_painted_points_unscaled_and_not_as_a_series():
    _, person = painted(points := strokes([0, 1]))
    assert sorted(map(list, painted_points(person.work.source))) == sorted(points)
    assert (list(person.work.data.X), person.work.classes) == (["x1", "x2"], ("A", "B"))
    assert person.work.settings.scaling == "none"
    assert person.work.drawn_validation.rows(person.work.data).are_independent


def test_classes_that_part_along_one_axis_are_not_called_a_leak():
    app, _ = painted(strokes([0, 1]))
    assert "Likely leak" not in words(app) and "gives the target away" not in words(app)


def test_painting_on_keeps_the_model_and_the_earlier_painting():
    app, person = painted(strokes([0, 1]))
    person.show(person.settings.changed(k=9, metric="manhattan"))
    open_painting(person, strokes([0, 1, 4]), is_continued=True)
    checked(app.run())
    assert (person.work.settings.k, person.work.settings.metric) == (9, "manhattan")
    assert person.work.classes == ("A", "B", "C")
    assert len(person.browser.uploads()) == 2


def test_points_that_make_no_table_are_refused_and_change_nothing():
    person, good = run_page("data").session_state.visitor, strokes([0, 1])
    for points in ([], strokes([0]), good[::10], [*good, [99, 0, 0]], good * MOST_POINTS, "A"):
        with pytest.raises(KNNError, match=r"(?i)paint"):
            open_painting(person, points, is_continued=False)
    assert (person.settings.data, person.browser.uploads()) == (DEFAULTS.data, {})


def test_another_file_of_the_same_name_is_not_offered_the_brush():
    rows = "".join(f"{at * 7.5},{at % 4},{'AB'[at % 2]}\n" for at in range(30))
    app = receive(run_page("data"), f"x1,x2,class\n{rows}".encode(), "painting.csv")
    assert "Paint more" not in [button.label for button in app.button]
