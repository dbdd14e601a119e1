import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from knn_explorer.hosting.config import config
from knn_explorer.state.browsers import browsers
from knn_explorer.state.settings import UPLOAD
from knncore import KNNClassifier, KNNError, KNNRegressor, load_model, predict_file, save_model
from knncore.predict.archive import Archive, write_archive
from tests.app.running import checked, new_tab, receive, run_page, words
from tests.app.tables import AWKWARD
from tests.predict.test_saving import LABELS, MIXED, NUMBERS
from tests.sharing.projects import opened, person_of, predict_download, saved

HOUSES = AWKWARD["gaps, regression"].assign(street=np.arange(120) // 6)
DATED = MIXED[["count", "size"]].assign(day=pd.date_range("2024-01-01", periods=60, freq="31h"))


def with_added_row(app, row):
    person = person_of(app)
    person.add_rows(person.work.source.table.frame.iloc[[row]].reset_index(drop=True))
    return checked(app.run())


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
    app = with_added_row(run_page("predict", table, k=3, **settings), 4)
    person = person_of(app)
    person.table.runs.save("Nine", person.settings.changed(k=9))
    new = person.work.source.table.frame[:30].astype(object)
    new.iloc[2, 0], new.iloc[3, 0] = "unheard of", None
    rows, content = new.to_csv(index=False).encode(), saved(app)

    other = opened(content)
    theirs = person_of(other)
    assert theirs.notices == []
    assert (theirs.settings, theirs.table.runs.all) == (person.settings, person.table.runs.all)
    assert theirs.work.rows_digest == person.work.rows_digest
    expected = predict_download(app, rows)
    assert predict_download(other, rows) == expected == file_download(content, rows, tmp_path)
    assert saved(other) == content


def test_the_table_keeps_its_bytes_its_reading_and_its_dialect(tmp_path):
    text = HOUSES.to_csv(index=False, sep=";", decimal=",").replace("aye", "så").encode("cp850")
    app = receive(run_page("predict"), text)
    person_of(app).settings = person_of(app).settings.changed(encoding="cp850", target="target")
    other = opened(content := saved(checked(app.run())))
    assert person_of(other).table.upload.content == text
    assert "så" in set(person_of(other).work.data.X["c"])
    without_header = "1,234;2;så;7\n0,5;1;nay;8\n".encode()
    assert file_download(content, without_header, tmp_path) == predict_download(app, without_header)


def test_a_team_file_travels_and_its_picks_score_still_holds(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(config()), "data_dir", tmp_path)
    AWKWARD["20 rows"].to_csv(tmp_path / "ours.csv", index=False)
    app = run_page("predict", data="team:ours.csv")
    person = person_of(app)
    person.settings = person.settings.changed(tuned=person.work.pick("tune", 0.7, 0.1)).stamped()
    content = saved(checked(app.run()))
    (tmp_path / "ours.csv").unlink()
    work = person_of(opened(content)).work
    assert (work.settings.data, work.source.title, work.picked.held_out) == (
        UPLOAD,
        "ours.csv",
        0.7,
    )


def test_opening_over_the_same_table_keeps_its_runs_and_its_set_up():
    app = run_page("predict", HOUSES, k=3)
    content, person = saved(app), person_of(app)
    person.table.runs.save("Seven", person.settings.changed(k=7))
    person.settings = person.settings.changed(k=9)
    opened(content, checked(app.run()))
    assert person.settings.k == 3
    runs = [(run.name, run.settings.k) for run in person.table.runs.all]
    assert runs == [("Seven", 7), ("Before opening saved.knn", 9)]


def test_a_refused_file_loses_nothing(monkeypatch):
    app = run_page("predict", HOUSES, k=3)
    content, person = saved(app), person_of(app)
    with_added_row(app, 1)
    before = person.settings, person.added, person.browser.uploads()
    newer = {"format": "knn-explorer-settings", "version": 99, "settings": {}}
    on_server = newer | {"version": 2, "settings": {"data": "team:ours.csv"}}
    for file, cause in [
        (content, "You have added 1 row"),
        (content[:-50], "damaged"),
        (edited(content, runs=7), "damaged"),
        (edited(content, settings=newer), "newer release"),
        (edited(content, file=None, settings=on_server), "lacks its table"),
    ]:
        assert cause in words(opened(file, app))
    monkeypatch.setattr(browsers, "most_bytes", 50_000)
    assert "memory" in words(opened(content, app))
    monkeypatch.undo()
    checked(app.run())
    assert (person.settings, person.added, person.browser.uploads()) == before
    assert person.table.runs.all == ()


def test_a_table_that_now_reads_differently_is_pointed_out():
    content = saved(run_page("predict", HOUSES))
    file = {
        "name": "table.csv",
        "content": (HOUSES.assign(b=HOUSES.b * 2)).to_csv(index=False).encode(),
    }
    assert "read differently" in words(opened(edited(content, file=file)))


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
    person = person_of(opened((tmp_path / "model.knn").read_bytes()))
    work = person.work
    assert person.notices == []
    shown = work.model.fit(work.data.X, work.data.y).predict(work.data.X)
    pd.testing.assert_series_equal(pd.Series(shown), pd.Series(model.predict(X)))


def test_a_parameter_that_the_app_lacks_is_pointed_out(tmp_path):
    save_model(KNNClassifier(class_weight={"bad": 9}).fit(NUMBERS, LABELS), tmp_path / "model.knn")
    app = opened((tmp_path / "model.knn").read_bytes(), new_tab())
    assert "can't take the model's 'class_weight'" in words(app)


def test_a_table_without_a_target_is_saved_too(tmp_path):
    app = run_page("similar", HOUSES, task="similarity", metric="manhattan")
    work, content = person_of(app).work, saved(app)
    theirs, finder = person_of(opened(content)), work.finder.fit(work.data.X)
    assert (theirs.settings, theirs.notices) == (person_of(app).settings, [])
    np.testing.assert_array_equal(
        load_model(content).kneighbors(HOUSES)[1], finder.kneighbors(work.data.X)[1]
    )
    with pytest.raises(KNNError, match="no target"):
        predict_file(load_model(content), b"a,b")
    save_model(finder, tmp_path / "finder.knn")
    theirs = person_of(opened((tmp_path / "finder.knn").read_bytes()))
    assert (theirs.work.finder.get_params(), theirs.notices) == (finder.get_params(), [])
