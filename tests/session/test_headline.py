import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.stored import from_link, to_link
from knn_explorer.ui.score_sentences import amount, expectation
from knncore import Pick, headline
from tests.app.running import checked, new_tab, receive, run_page, tab_of, with_settings


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)).round(3), columns=list("abc"))
    return frame.assign(kind=np.where(frame.a + rng.normal(size=120) > 0, "up", "down"))


def test_k_follows_the_best_on_ones_own_table_until_it_is_set(table):
    app = run_page("choose-k", table, k=AUTO_K)
    work = tab_of(app).work
    assert work.follows_best_k and work.settings.k == work.sweep().best_k != 5
    assert work.headline().value == pytest.approx(work.sweep().expected_score)
    work = tab_of(with_settings(app, metric="chebyshev")).work
    assert work.settings.k == work.sweep().best_k
    assert tab_of(with_settings(app, threshold=(0, 0.3))).work.settings.k == work.settings.k
    assert tab_of(with_settings(app, k=5)).work.settings.k == 5
    assert tab_of(with_settings(app, k=AUTO_K)).work.follows_best_k
    assert tab_of(run_page("choose-k")).work.settings.k == 5


@pytest.mark.parametrize(
    "changes", [{}, {"k": 4, "odd_k": True}, {"k": 60}, {"k": 3, "threshold": (1, 0.305)}]
)
def test_the_apps_headline_is_the_librarys(table, changes):
    work = tab_of(run_page("choose-k", table, **changes)).work
    theirs = headline(work.model, work.data, scoring=work.scoring)
    assert (work.headline().value, work.headline().error) == (theirs.value, theirs.error)


def opened_elsewhere(link, table):
    app = receive(new_tab(), table, "table.csv")
    tab_of(app).awaited = from_link(link)
    return tab_of(checked(app.run())).work


def test_a_stale_pick_is_scored_again_and_travels_in_the_link(table):
    app = run_page("choose-k", table, metric="manhattan", scaling="robust")
    work = tab_of(app).work
    start = work.with_settings(metric="euclidean", scaling="standard").model
    work.keep_pick(Pick.of("leaderboard", start, work.model, work.data))
    assert work.headline().is_stale and "Expect" not in expectation(work)
    assert work.rescorings[0].wait()
    ours = work.headline()
    link = to_link(work.project.settings, work.source.columns, work.own_picks)
    theirs = opened_elsewhere(link, table).headline()
    assert (theirs.value, theirs.pick) == (ours.value, ours.pick) and ours.pick.scored_under


def test_a_version_2_link_to_tuned_settings_is_still_known_to_be_tuned(table):
    file = tab_of(run_page("choose-k", table)).settings.file
    tuned = '{"by":"tune","scoring":"accuracy","held_out":0.7,"error":0.01}'
    link = {"v": "2", "data": "upload", "file": file, "feature_weights": '{"c2":0}', "tuned": tuned}
    (pick,) = opened_elsewhere(link, table).own_picks
    assert (pick.by, pick.chosen["feature_weights"]) == ("tuning", {"b": 0})


@pytest.mark.parametrize(
    ("form", "text"), [("${:,}", "$21,500"), ("{} kg", "21,500 kg"), ("{}", "21,500")]
)
def test_an_amount_is_in_the_targets_own_unit(table, form, text):
    prices = table.drop(columns="kind").assign(price=[form.format(n * 1017) for n in range(120)])
    assert amount(tab_of(run_page("choose-k", prices)).work, 21_468) == text
