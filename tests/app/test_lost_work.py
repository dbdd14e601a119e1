"""Ways in which work was once lost or changed. Those that need a hand are among the browser's."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from knn_explorer.config import config
from knn_explorer.jobs.pool import Request
from knn_explorer.session import calls
from knn_explorer.session.painting import open_painting
from knn_explorer.session.session import expire
from knn_explorer.session.stored import from_link
from knn_explorer.session.tab import pool, store
from knn_explorer.session.tuning import last_outcome
from knn_explorer.store import history
from knn_explorer.views.predict import adding
from knn_explorer.views.predict.sentences import unlearned_sentence
from knncore.studies.boundary import Edit
from tests.app.running import (
    add_row,
    asks_for_its_file,
    checked,
    component,
    csv_file,
    lead,
    new_tab,
    numbers,
    press,
    receive,
    run_page,
    send,
    tab_of,
    told,
    with_added,
    with_file,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD
from tests.app.test_kept_work import remove
from tests.app.test_learned import table as learnable
from tests.app.test_painting import strokes
from tests.evaluation.tables import visits
from tests.jobs.studies import deaf
from tests.sharing.projects import opened, saved

TABLE = AWKWARD["one feature"]
QUICK = {"tune.budget": 50, "folds": 3}


def on_page(app, page):
    return checked(app.switch_page(f"pages/{page}.py").run())


def tuned_lead(app):
    assert last_outcome(tab_of(on_page(app, "tune")).work).search.is_finished
    return lead(app)


def bytes_on_disk():
    # From another process, since closing a database's file would drop this one's locks on it.
    paths = [path for path in store().home.rglob("*") if path.is_file()]
    read = "import sys\nfor path in sys.argv[1:]: sys.stdout.buffer.write(open(path, 'rb').read())"
    return subprocess.check_output([sys.executable, "-c", read, *paths])


@pytest.fixture
def worked_on():
    app = with_added(run_page("tune", TABLE, **QUICK), [0])
    return press(checked(with_file(app, "test-file", TABLE[:30]).run()), "Find the best model")


def test_a_week_away_and_an_empty_cache_lose_nothing(worked_on, monkeypatch):
    project, said, later = tab_of(worked_on).work.project, tuned_lead(worked_on), time.time() + 7e5
    monkeypatch.setattr(history.time, "time", lambda: later)
    expire(store(), pool(), config().idle_seconds)
    pool().forget(tab_of(worked_on).work.history.id)
    back = new_tab(worked_on)
    assert tuned_lead(back) == said
    assert tab_of(back).work.project == project


def test_a_time_limit_erases_the_data_says_so_and_keeps_the_settings(worked_on):
    tab = tab_of(with_settings(worked_on, metric="manhattan"))
    key, path = tab.key, tab.work.project.table.source
    store().rows("UPDATE projects SET used = 0 WHERE owner = ?", tab.owner)
    expire(store(), pool(), 3600 * 24)
    assert not path.exists() and not tab.history(key).records()
    back = on_page(new_tab(worked_on), "data")
    assert 1440 in numbers(words(back))
    work = tab_of(receive(back, TABLE)).work
    assert (work.settings.metric, work.project.added, work.project.files) == ("manhattan", (), {})
    assert 1440 not in numbers(words(back))


def test_a_saved_project_opens_elsewhere_with_its_test_file_and_its_tuning(worked_on):
    other = opened(saved(worked_on))
    assert tab_of(other).work.project.files["test-file"].content() == csv_file(TABLE[:30]).content()
    assert tuned_lead(other) == tuned_lead(worked_on)


def test_saving_waits_for_the_heavy_jobs_as_a_job_and_then_offers_the_download(monkeypatch):
    app = press(run_page("choose-k", TABLE), "Share")
    monkeypatch.setattr(calls, "BIG_CELLS", 0)
    monkeypatch.setattr("knn_explorer.jobs.pool._UNWATCHED_SECONDS_IN_A_QUEUE", 600)
    for number in range(config().heavy_jobs):
        pool().submit(Request(f"heavy {number}", deaf, "another", is_big=True))
    app.follows_jobs = False
    try:
        press(app, "Save project")
        assert [job.status.place for job in tab_of(app).jobs if job.status.place] == [1]
        assert numbers(app.get("progress")[0].proto.text) == [1]
    finally:
        pool().forget("another")
    app.follows_jobs = True
    assert "Save project" in [each.proto.label for each in app.run().get("download_button")]


def test_added_rows_keep_the_column_that_groups_them():
    table = visits(np.random.default_rng(0))
    is_later = table.patient_id.isin(table.patient_id.unique()[::2])
    app = run_page("predict", table[~is_later], **{"predict.part": "add"})
    work, file = tab_of(app).work, csv_file(table[is_later])
    tab_of(app).act("adding", adding.with_table(work, lambda: work.new_rows(file)))
    work = tab_of(checked(app.run())).work
    whole = tab_of(run_page("predict", pd.concat([table[~is_later], table[is_later]]))).work
    assert work.data.table.frame.patient_id.tolist() == whole.data.table.frame.patient_id.tolist()
    assert work.sweep().expected_score == whole.sweep().expected_score


def test_rows_that_lack_a_later_target_are_said_to():
    table = AWKWARD["gaps, regression"]
    app = run_page("predict", table, kinds=(("b", "left_out"),), **{"predict.part": "add"})
    tab_of(add_row(app, "1.5")).update(target="b")
    unlearned = told(checked(app.run()), unlearned_sentence)
    assert (unlearned.rows.without_target, unlearned.rows.dropped) == (1, 0)
    assert numbers(unlearned.said) == [1] and "'b'" in unlearned.said


def test_an_event_that_was_made_on_another_project_is_dropped():
    app = run_page("explore", k=3)
    before, own = tab_of(app).settings, component(app, "explore")[1]
    in_tour = component(press(app, "Tour"), "explore")[1]
    event = {"picture": own["picture"], "k": 40, "edit": {"action": "remove", "row": 1}}
    send(press(app, "Leave"), "explore", event, project=in_tour["outbox"]["project"])
    assert tab_of(app).settings == before
    assert tab_of(send(app, "explore", event)).settings.k == 40


def test_a_button_wins_over_the_event_that_its_click_sets_off():
    app = run_page("explore", edits=(Edit("remove", row=1),), k=3)
    event = {"picture": component(app, "explore")[1]["picture"], "k": 40}
    next(each for each in app.button if each.label == "Reset the model").click()
    assert tab_of(send(app, "explore", event)).work.settings.k == 5


def test_each_step_of_tuning_undoes():
    app = run_page("tune", data="iris", k=50, **QUICK)
    manhattan = tab_of(
        checked(app.selectbox("setting-metric").set_value("manhattan").run())
    ).settings
    tuned = tab_of(press(app, "Find the best model")).settings
    assert tab_of(press(press(app, "Search again"), "Undo")).settings == manhattan != tuned
    assert tab_of(press(app, "Redo")).settings == tuned
    checked(app.select_slider("setting-k").set_value(30).run())
    assert tab_of(press(app, "Undo")).settings == tuned


def test_a_second_press_of_save_keeps_the_runs_name_and_removing_it_undoes():
    def names():
        return [run.name for run in tab_of(app).work.project.runs]

    app = run_page("evaluate", data="iris", **{"evaluate.part": "runs"})
    for typed in ("Mine", ""):
        app.text_input("run-name").set_value(typed)
        checked(app.button("save-run-button").click().run())
    assert names() == ["Mine"]
    checked(app.button("remove-run-Mine").click().run())
    assert names() == []
    press(app, "Undo")
    assert names() == ["Mine"]


def test_a_removed_painting_leaves_the_store_and_can_still_be_brought_back():
    open_painting(tab := tab_of(app := run_page("data")), strokes([0, 1]), is_continued=False)
    project = tab_of(with_settings(checked(app.run()), k=9)).work.project
    content = project.table.content()
    remove(app, "Remove")
    assert tab.projects() == [] and not project.table.source.exists()
    assert tab_of(press(app, "Undo")).work.project == project
    assert tab.work.project.table.content() == content


def test_a_project_with_the_same_table_satisfies_a_link():
    app = run_page("choose-k", TABLE, k=3)
    content = saved(app)
    tab_of(other := new_tab()).awaited = from_link(dict(with_settings(app, k=9).query_params))
    assert asks_for_its_file(on_page(other, "data"))
    assert tab_of(opened(content, other)).settings == tab_of(app).settings


@pytest.mark.parametrize("cache", ["learned maps", "word counts"])
def test_removing_erases_all_that_was_computed_for_one_browser_and_for_no_other(cache, remembered):
    secret = f"secret{cache[0]}"
    texts = AWKWARD["text"].assign(review=lambda table: (table.review + " ") * 9)
    table = (learnable() if cache == "learned maps" else texts).add_prefix(secret)
    metric = "learned" if cache == "learned maps" else "auto"
    first, second = (run_page("choose-k", table, metric=metric) for _ in range(2))
    remove(first, "Remove all")
    remembered.clear()
    assert (
        tab_of(with_settings(second, weights="distance")).work.sweep() and cache not in remembered
    )
    with_settings(receive(first, table, "table.csv"), metric=metric)
    assert cache in remembered
    for app in (first, second):
        assert secret.encode() in bytes_on_disk()
        remove(app, "Remove all")
    assert secret.encode() not in bytes_on_disk()


def test_a_full_store_refuses_an_upload_with_the_cause_and_loses_nothing(monkeypatch):
    app = run_page("choose-k", TABLE, k=3)
    before = tab_of(app).work.project
    monkeypatch.setattr(store(), "most_bytes", 0)
    assert "store is full" in words(checked(with_file(app, "test-file", "a,class\n1,no\n").run()))
    assert tab_of(app).work.project == before
    assert tab_of(with_settings(app, k=9)).settings.k == 9
