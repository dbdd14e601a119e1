import re
from base64 import b64decode
from html import unescape

import numpy as np
import pytest

from knn_explorer.ui import curves
from knn_explorer.ui.shared_words import marked_letters
from knncore.studies.series import warpings
from tests.app.running import run_page, tab_of


@pytest.fixture
def work():
    return tab_of(run_page("predict", data="cbf", rows=30, metric="dtw")).work


def test_a_row_is_drawn_over_its_neighbours_as_they_are_compared(work):
    series, rows = curves.series_in(work), [4, 9]
    ((warping,),) = warpings(work.fitted(), 0, rows[:1])
    nearest, _, own = curves.neighbours_figure(work, series, 0, rows).data
    assert np.allclose(own.y, warping.query) and np.allclose(nearest.y, warping.neighbour)
    assert set(map(tuple, curves.some_matches(warping.path))) <= set(map(tuple, warping.path))
    panels = curves.classes_figure(work, series).layout.annotations
    assert [panel.text for panel in panels] == list(work.classes)


def test_steps_become_one_column_whether_typed_or_as_written(work):
    series, typed = curves.series_in(work), work.data.table.frame[:3]
    written = typed.astype("str").apply(lambda cells: cells.str.replace(".", ","))
    for frame in (typed, written):
        shown, config = curves.with_curve_column(frame, series, ",")
        assert list(shown) == ["Series", work.data.target] and list(config) == ["Series"]
        assert np.allclose(shown["Series"].tolist(), typed[list(series.names)])


@pytest.mark.parametrize("curve", [[1, 2, np.nan], [3, 3], [np.nan], [0]])
def test_a_short_flat_or_empty_curve_is_drawn_with_numbers_only(curve):
    drawing = b64decode(curves.curve_address(np.array(curve, float)).partition(",")[2])
    assert b"<polyline" in drawing and b"nan" not in drawing


def test_differing_letters_are_marked_and_markup_stays_text():
    html = marked_letters("Kalomi <b>Foods", "kalmi b foods")
    assert re.findall("<mark[^>]*>(.*?)</mark>", html) == ["o"]
    assert unescape(re.sub("<.*?>", "", html)) == "Kalomi <b>Foods"
