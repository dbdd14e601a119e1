import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.stored import from_link, to_link
from knn_explorer.session.tuning import start_search
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import page_script
from knn_explorer.ui.score_sentences import amount, expectation
from knncore import KNNError, Pick, headline
from tests.app.running import (
    checked,
    new_tab,
    numbers,
    receive,
    run_page,
    tab_of,
    with_settings,
    words,
)

CHANGES = [
    {"k": 3},
    {"k": AUTO_K},
    {"metric": "manhattan"},
    {"validation": "folds"},
    {"folds": 4},
    {"target": "x1"},
    {"costs": ((1, 0, 5.0),)},
    {"threshold": (1, 0.3)},
    {"threshold": None},
]


def uneven_table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(150, 8)).round(3)).add_prefix("x")
    return frame.assign(label=np.where(frame.x0 + rng.normal(0, 0.2, 150) > 0.7, "yes", "no"))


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
    stale = work.headline()
    assert stale.is_stale and not numbers(expectation(work, stale))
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


class Detours(RuleBasedStateMachine):
    """Any order of changes, searches, undos and reloads, on uneven classes."""

    promises: ClassVar = {}

    def __init__(self):
        super().__init__()
        self.app = run_page("data", uneven_table(), k=AUTO_K, **{"tune.budget": 50})

    @rule(change=st.sampled_from(CHANGES))
    def change(self, change):
        tab_of(self.app).update(**change)

    @rule(change=st.sampled_from(CHANGES))
    def change_and_change_back(self, change):
        before = tab_of(self.app).settings
        tab_of(self.app).update(**change)
        tab_of(checked(self.app.run())).show("going back", before)

    @rule()
    def find_the_best_model(self):
        start_search(tab_of(self.app).work, 50)

    @rule()
    def undo(self):
        tab_of(self.app).undo()

    @rule()
    def reload(self):
        self.app = new_tab(beside=self.app)

    @invariant()
    def equal_states_have_equal_headlines_on_every_page(self):
        app = checked(self.app.switch_page(page_script("data")).run())
        work = tab_of(app).work
        found = work.headline()
        searches = sorted(repr((each.start, each.chosen)) for each in work.own_picks)
        state = repr((work.settings.set_up(), searches))
        assert self.promises.setdefault(state, (found.value, found.error)) == (
            found.value,
            found.error,
        )
        quoted = work.score.text(found.value, found.error)
        for address in ("choose-k", "tune", "evaluate"):
            assert quoted in words(checked(app.switch_page(page_script(address)).run())), address
        (explore,) = checked(app.switch_page(page_script("explore")).run()).get("bidi_component")
        assert quoted in json.dumps(json.loads(explore.proto.json), ensure_ascii=False)
        assert tab_of(app).work.headline().value == found.value


TestDetours = Detours.TestCase
TestDetours.settings = settings(settings.default, max_examples=3, stateful_step_count=7)


def test_a_threshold_leaves_a_tuning_on_uneven_classes_as_it_was_scored():
    app = run_page("data", uneven_table(), k=AUTO_K)
    start_search(tab_of(app).work, 50)
    assert tab_of(checked(app.run())).work.own_picks
    assert not tab_of(app).work.with_settings(threshold=(1, 0.3)).headline().is_stale


def test_a_visitor_who_waits_for_their_best_k_holds_up_nobody_else(table, monkeypatch):
    slow, other = (replace(tab_of(run_page("choose-k", table, k=k)).work) for k in (AUTO_K, 3))
    is_waiting, may_end = threading.Event(), threading.Event()

    def sweep(work):
        is_waiting.set()
        may_end.wait()
        raise KNNError("Stopped.")

    monkeypatch.setattr(Workspace, "sweep", sweep)
    with ThreadPoolExecutor(2) as threads:
        threads.submit(lambda: slow.settings)
        try:
            assert is_waiting.wait(60)
            assert threads.submit(lambda: other.settings).result(60).k == 3
        finally:
            may_end.set()
