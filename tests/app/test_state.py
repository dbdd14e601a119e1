import logging

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session import workspace
from knn_explorer.session.changes import after_change, carried
from knn_explorer.session.settings import DEFAULTS, UPLOAD
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import page_script
from knncore.studies.boundary import Edit
from tests.app.running import (
    checked,
    numbers,
    receive,
    rows_scored,
    run_page,
    with_added,
    words,
)
from tests.app.tables import AWKWARD


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,class\n1,a\n5,a\n2,a\n7,a\n3,a\n", "only one class"),
        (b"x,class\n1,a\n2,b\n", "too few"),
        (b"x,class\n1.5,a\ninf,b\n2.5,a\n7.5,b\n3.5,a\n", "infinite"),
    ],
)
def test_a_bad_upload_names_its_cause_and_loses_nothing(content, cause):
    app = run_page("choose-k", AWKWARD["20 rows"], metric="manhattan")
    before = app.session_state.session.settings
    receive(app, content)
    assert cause in app.error[0].value.replace("\\", "")
    assert app.session_state.session.settings == before
    assert rows_scored(app) == 20


def test_a_leak_in_an_upload_is_flagged_on_other_pages_too():
    def links(table):
        return [link.proto.label for link in run_page("choose-k", table).sidebar.get("page_link")]

    table = AWKWARD["gaps, regression"]
    assert links(table) == []
    leak = table["target"] + np.random.default_rng(0).normal(0, 0.01, len(table))
    assert numbers(links(table.assign(hint=leak))[0]) == [1]


@pytest.mark.parametrize(
    "page", ["choose-k", "data", "tune", "predict", "bias-variance", "dimensions"]
)
def test_a_metric_chosen_on_one_page_changes_the_others(page):
    app = run_page("explore", data="wine")
    app.selectbox("setting-metric").set_value("chebyshev").run()

    def shown(app):
        return words(app), [table.value.to_csv() for table in app.dataframe]

    there = shown(checked(app.switch_page(page_script(page)).run()))
    assert there == shown(run_page(page, data="wine", metric="chebyshev"))
    assert there != shown(run_page(page, data="wine"))


def test_two_large_uploads_that_differ_in_one_cell_get_their_own_results():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(60_000), "target": random.random(60_000)})
    app = run_page("choose-k", table, k_range=(1, 50))
    first = words(app)
    table.loc[31_337, "target"] = 1e4
    assert words(receive(app, table.to_csv(index=False).encode())) != first


def test_an_unexpected_error_shows_an_id_that_the_log_has_without_the_data(monkeypatch, caplog):
    cell = "a private cell"

    def fail(self):
        raise RuntimeError(cell)

    app = run_page("explore")
    monkeypatch.setattr(workspace.Workspace, "sweep", fail)
    with caplog.at_level(logging.ERROR, "knn_explorer"):
        app.switch_page("pages/choose_k.py").run()
    error_id = app.error[0].value.split("`")[1]
    assert f"{error_id}: RuntimeError" in caplog.text
    assert cell not in caplog.text + words(app)


def test_a_new_target_drops_what_belonged_to_the_old_one():
    settings = DEFAULTS.changed(k=9, feature_weights=(("a", 2),), edits=(Edit("remove"),))
    assert after_change(settings, {"k": 3}) == settings.changed(k=3)
    assert after_change(settings, {"target": "b"}) == settings.changed(target="b", edits=())


def test_an_upload_never_inherits_a_risky_setting():
    careless = DEFAULTS.changed(scaling="none")
    assert carried(careless, "iris")["scaling"] == "none"
    assert carried(careless, UPLOAD) == {}


def test_a_download_disarms_formulas_and_keeps_negative_numbers():
    table = pd.DataFrame({"=a": ["=1+1", "-2.5", "@x", "-1+cmd", None], "n": [-1, 2, -3, 4, 5]})
    lines = csv_bytes(table).decode("utf-8-sig").splitlines()
    assert lines == ["'=a,n", "'=1+1,-1", "-2.5,2", "'@x,-3", "'-1+cmd,4", ",5"]


def test_a_new_seed_keeps_an_uploads_table_and_the_rows_added_to_it():
    app = run_page("choose-k", AWKWARD["20 rows"])
    tab = app.session_state.session
    source = tab.work.source
    assert rows_scored(with_added(app, [0, 1])) == 22
    checked(app.number_input("setting-seed").set_value(1).run())
    assert rows_scored(app) == 22
    assert tab.work.source is source
