import pytest

from knn_explorer.session.stored import from_link
from knn_explorer.session.tuning import Standing
from knn_explorer.ui.layout import page_script
from knn_explorer.ui.metric_names import candidate_name, distance_name
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.views.metrics import compute
from knn_explorer.views.metrics.leaderboard_figures import distance_colours
from knn_explorer.views.metrics.ranking import own_entry
from knn_explorer.views.metrics.sentences import own_standing
from tests.app.running import checked, press, run_page, tab_of, words
from tests.app.tables import AWKWARD


def board_of(app):
    return compute.leaderboard(tab_of(app).work).result()


def adopt(app, entry):
    picker = app.selectbox("leaderboard-picker")
    checked(picker.set_value(picker.options[board_of(app).entries.index(entry)]).run())
    return tab_of(app).work


def test_the_leaderboard_places_the_visitors_own_setting():
    app = run_page("metrics", data="wine", scaling="none", k_range=(1, 12))
    board = board_of(app)
    assert own_standing(board, own_entry(tab_of(app).work, board), 5) is Standing.BEHIND
    assert own_standing(board, board.best, board.best.sweep.best_k) is Standing.LEVEL
    assert own_standing(board, board.best, 40) is None


def test_an_adopted_row_has_one_headline_on_every_page_and_one_undo():
    app = run_page("metrics", data="wine", k_range=(1, 12), metric="chebyshev")
    before, best = tab_of(app).settings, board_of(app).best
    work = adopt(app, best)
    assert work.headline().pick.by == "leaderboard" and not work.headline().is_stale
    for address in ("metrics", "choose-k", "data"):
        assert expectation(work) in words(checked(app.switch_page(page_script(address)).run()))
    assert tab_of(press(app, "Undo")).settings == before


@pytest.mark.parametrize(
    ("table", "settings", "wanted"),
    [
        (None, {"data": "cbf", "rows": 50}, {"metric": "dtw", "window": 0.2}),
        (AWKWARD["text"], {}, {"text": "characters"}),
        (AWKWARD["gaps, regression"], {}, {"metric": "forest", "aggregate": "adjusted"}),
    ],
)
def test_each_row_has_its_own_name_and_colour_and_is_applied_whole(
    started, table, settings, wanted
):
    app = run_page("metrics", table, k_range=(1, 9), folds=3, **settings)
    board = board_of(app)
    assert len(set(map(candidate_name, board.scored))) == len(board.entries)
    assert len(set(distance_colours(board).values())) == len(set(map(distance_name, board.scored)))
    special = next(e for e in board.entries if wanted.items() <= e.candidate.parameters().items())
    plain = next(e for e in board.entries if e.candidate == next(iter(board.scored)))
    for entry in (special, plain):
        work = adopt(app, entry)
        assert entry.candidate.parameters().items() <= work.model.get_params().items()
        assert own_entry(work, board) is entry and not work.headline().is_stale
        assert work.sweep().score_at(5) == pytest.approx(entry.sweep.score_at(5))
    assert started.count("Scoring each metric") == 1


@pytest.mark.parametrize(
    ("old", "options"),
    [
        ({"metrics.part": "shapes"}, {"metrics.part": "boundaries", "metrics.shapes": True}),
        ({"metrics.part": "scaling"}, {"metrics.part": "learned"}),
        ({"data.part": "distributions"}, {"data.part": "columns"}),
        ({"tune.part": "hand"}, {"tune.hand": True}),
    ],
)
def test_a_link_to_a_merged_tab_opens_where_its_content_went(old, options):
    settings, notices = from_link({"v": "2", **old}).settings(None)
    assert (dict(settings.options), notices) == (options, [])
