import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from knn_explorer.config import config
from knn_explorer.session.project import File, Run
from knn_explorer.session.settings import UPLOAD
from knncore import (
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Pick,
    Validation,
    load_model,
    predict_file,
    save_model,
)
from knncore.predict.archive import Archive, write_archive
from tests.app.running import (
    checked,
    new_tab,
    press,
    receive,
    run_page,
    tab_of,
    with_added,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD
from tests.predict.test_saving import LABELS, MIXED, NUMBERS
from tests.sharing.projects import opened, predict_download, saved

HOUSES = AWKWARD["gaps, regression"].assign(street=np.arange(120) // 6)
DATED = MIXED[["count", "size"]].assign(day=pd.date_range("2024-01-01", periods=60, freq="31h"))


def with_run(app, name, **changes):
    run = Run.of(name, tab_of(app).settings.changed(**changes))
    tab_of(app).act("saving", lambda project: project.with_runs([run]))
    return checked(app.run())


def table_entry(content):
    file = File.of("table.csv", content)
    table = {"name": file.name, "fingerprint": file.fingerprint, "reading": {}}
    return {"table": table, "contents": {file.fingerprint: content}}


def file_download(content, rows, tmp_path):
    predict_file(load_model(content), rows, output=tmp_path / "out.csv")
    return (tmp_path / "out.csv").read_bytes()


def edited(content, **changes):
    archive = Archive(content)
    documents = {"model": archive.read("model"), "project": archive.read("project") | changes}
    write_archive(file := io.BytesIO(), documents)
    return file.getvalue()


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (HOUSES, {"target": "target", "validation": "groups", "fold_column": "street"}),
        (AWKWARD["text"], {"weights": "distance"}),
        (AWKWARD["hostile names"], {"costs": ((0, 1, 5.0),), "feature_weights": (("b", 2.0),)}),
        (None, {"data": "moons", "rows": 100, "seed": 3, "probe": (0.5, 1.0)}),
    ],
)
def test_another_browser_and_the_file_itself_predict_as_the_app_did(table, settings, tmp_path):
    app = with_added(run_page("predict", table, k=3, **settings), [4])
    tab = tab_of(app)
    with_run(app, "Nine", k=9)
    new = tab.work.source.table.frame[:30].astype(object)
    new.iloc[2, 0], new.iloc[3, 0] = "unheard of", None
    rows, content = new.to_csv(index=False).encode(), saved(app)

    other = opened(content)
    theirs = tab_of(other)
    assert theirs.notices == []
    assert theirs.work.project == tab.work.project
    assert theirs.work.data.X.equals(tab.work.data.X)
    expected = predict_download(app, rows)
    assert predict_download(other, rows) == expected == file_download(content, rows, tmp_path)
    assert saved(other) == content


def test_the_table_keeps_its_bytes_its_reading_and_its_dialect(tmp_path):
    text = HOUSES.to_csv(index=False, sep=";", decimal=",").replace("aye", "så").encode("cp850")
    app = receive(run_page("predict"), text)
    with_settings(app, encoding="cp850", target="target")
    other = opened(content := saved(checked(app.run())))
    assert tab_of(other).work.project.table.content() == text
    assert "så" in set(tab_of(other).work.data.X["c"])
    without_header = "1,234;2;så;7\n0,5;1;nay;8\n".encode()
    assert file_download(content, without_header, tmp_path) == predict_download(app, without_header)


def test_a_team_file_travels_and_its_picks_score_still_holds(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(config()), "data_dir", tmp_path)
    AWKWARD["20 rows"].to_csv(tmp_path / "ours.csv", index=False)
    app = run_page("predict", data="team:ours.csv", metric="manhattan")
    ours = tab_of(app).work
    pick = Pick.of("leaderboard", ours.with_settings(metric="auto").model, ours.model, ours.data)
    ours.keep_pick(pick.scored(ours.model, ours.data, Validation(), ours.headline().score, 0.1, 0))
    content = saved(checked(app.run()))
    (tmp_path / "ours.csv").unlink()
    work = tab_of(opened(content)).work
    assert (work.settings.data, work.source.title) == (UPLOAD, "ours.csv")
    assert not work.headline().is_stale and work.headline().pick.bias == 0.1


def test_opening_over_the_same_table_keeps_its_runs_and_its_set_up():
    app = run_page("predict", HOUSES, k=3)
    content, tab = saved(app), tab_of(app)
    with_settings(with_run(app, "Seven", k=7), k=9)
    opened(content, checked(app.run()))
    assert tab.settings.k == 3
    assert [(run.name, run.settings.k) for run in tab.work.project.runs] == [("Seven", 7)]
    assert tab_of(press(app, "Undo")).settings.k == 9


def test_a_refused_file_loses_nothing(monkeypatch):
    app = run_page("predict", HOUSES, k=3)
    content, tab = saved(app), tab_of(app)
    with_added(app, [1])
    before = tab.work.project, tab.projects(), tab.steps()
    newer = {"format": "knn-explorer-settings", "version": 99, "settings": {}}
    on_server = newer | {"version": 2, "settings": {"data": "team:ours.csv"}}
    for file, cause in [
        (content, "You have added 1 row"),
        (content[:-50], "damaged"),
        (edited(content, runs=7), "damaged"),
        (edited(content, contents={tab.settings.file: b"other bytes"}), "damaged"),
        (edited(content, settings=newer), "newer release"),
        (edited(content, table=None, settings=on_server), "lacks its table"),
    ]:
        assert cause in words(opened(file, app))
    monkeypatch.setitem(vars(config()), "max_file_bytes", 500)
    assert "limit for a table" in words(opened(content, app))
    monkeypatch.undo()
    checked(app.run())
    assert (tab.work.project, tab.projects(), tab.steps()) == before


def test_a_table_that_now_reads_differently_is_pointed_out():
    content = saved(run_page("predict", HOUSES))
    table = table_entry(HOUSES.assign(b=HOUSES.b * 2).to_csv(index=False).encode())
    assert "read differently" in words(opened(edited(content, **table)))


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (KNNRegressor(np.int64(3), metric="l1", feature_weights={1: 3}), NUMBERS, NUMBERS[:, 0]),
        (KNNClassifier(costs={("bad", "good"): 5}, feature_weights={" padded": 2}), MIXED, LABELS),
        (KNNClassifier(threshold=(True, 0.3), p=np.inf), NUMBERS, LABELS == "bad"),
        (KNNClassifier(metric="learned"), DATED, LABELS),
        (KNNClassifier(scaling="none"), sparse.csr_array(NUMBERS), LABELS),
    ],
)
def test_the_app_opens_a_model_from_the_library(model, X, y, tmp_path):
    save_model(model.fit(X, y), tmp_path / "model.knn")
    tab = tab_of(opened((tmp_path / "model.knn").read_bytes()))
    work = tab.work
    assert tab.notices == []
    shown = work.model.fit(work.data.X, work.data.y).predict(work.data.X)
    pd.testing.assert_series_equal(pd.Series(shown), pd.Series(model.predict(X)))


def test_a_parameter_that_the_app_lacks_is_pointed_out(tmp_path):
    save_model(KNNClassifier(class_weight={"bad": 9}).fit(NUMBERS, LABELS), tmp_path / "model.knn")
    app = opened((tmp_path / "model.knn").read_bytes(), new_tab())
    assert "can't take the model's 'class_weight'" in words(app)


def test_a_table_without_a_target_is_saved_too(tmp_path):
    app = run_page("similar", HOUSES, task="similarity", metric="manhattan")
    work, content = tab_of(app).work, saved(app)
    theirs, finder = tab_of(opened(content)), work.finder.fit(work.data.X)
    assert (theirs.settings, theirs.notices) == (tab_of(app).settings, [])
    np.testing.assert_array_equal(
        load_model(content).kneighbors(HOUSES)[1], finder.kneighbors(work.data.X)[1]
    )
    with pytest.raises(KNNError, match="no target"):
        predict_file(load_model(content), b"a,b")
    save_model(finder, tmp_path / "finder.knn")
    theirs = tab_of(opened((tmp_path / "finder.knn").read_bytes()))
    assert (theirs.work.finder.get_params(), theirs.notices) == (finder.get_params(), [])
