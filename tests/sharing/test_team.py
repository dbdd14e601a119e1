import json
import shlex
import subprocess
import sys

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from knn_explorer.session.session import expire
from knn_explorer.session.tab import pool, store
from knn_explorer.sharing.team import curl_line, open_shared
from knn_explorer.shell.team_api import team_api
from knn_explorer.store.shared import all_shared, find_shared, shared_of
from knncore import KNNClassifier, load_dataset, save_model
from tests.app.running import checked, new_tab, press, run_page, tab_of, with_settings, words

IRIS = load_dataset("iris")
TABLE = IRIS.table.frame
PREDICTED = f"predicted {IRIS.target}"


def in_share_dialog(app):
    app.session_state["dialog"] = "share"
    return checked(app.run())


def shared_iris(**settings):
    app = in_share_dialog(run_page("choose-k", TABLE, **settings))
    assert shared_of(store(), tab_of(app).work.history) is None
    press(app, "Share with the team")
    assert shared_of(store(), tab_of(app).work.history) is None
    assert "Everyone on this server will see all 150 rows" in words(app)
    return press(app, "Yes, share it"), shared_of(store(), tab_of(app).work.history)


def ask(shared, rows=None):
    client = TestClient(Starlette(routes=[team_api()]))
    return client.post(f"/api/{shared.token}/predict", json=rows or json.loads(shared.example))


def opened_by_a_colleague(shared):
    open_shared(tab_of(app := new_tab()), shared.token)
    return checked(app.run())


def test_a_shared_copy_is_frozen_until_it_is_updated_and_each_colleague_gets_their_own():
    app, shared = shared_iris(k=7)
    assert shared in all_shared(store())
    with_settings(app, k=40)
    theirs = opened_by_a_colleague(shared)
    assert tab_of(theirs).work.settings.k == 7
    with_settings(theirs, k=2)
    assert tab_of(opened_by_a_colleague(shared)).work.settings.k == 7

    press(press(app, "Update"), "Yes, share it")
    assert tab_of(opened_by_a_colleague(shared)).work.settings.k == 40
    assert not shared.path(store()).exists()
    answers = ask(shared, IRIS.X.to_dict("records")).json()
    ours = tab_of(app).work.fitted().predict(IRIS.X)
    assert [each[PREDICTED] for each in answers] == ours.tolist()


@pytest.mark.parametrize("how", ["withdrawn", "removed", "expired"])
def test_a_copy_that_is_no_longer_shared_is_refused_and_erased(how):
    app, shared = shared_iris()
    assert ask(shared).status_code == 200
    if how == "withdrawn":
        press(app, "Withdraw")
    elif how == "removed":
        tab_of(app).remove(tab_of(app).key)
        tab_of(app).settle()
    else:
        store().rows("UPDATE projects SET used = 0 WHERE owner = ?", tab_of(app).owner)
        expire(store(), pool(), 10**6)
    assert find_shared(store(), shared.token) is None and not shared.path(store()).exists()
    assert pool().cache.get(shared.project, shared.digest) is None
    assert ask(shared).status_code == 404
    assert not tab_of(opened_by_a_colleague(shared)).projects()


def test_a_cell_stays_text_in_the_curl_line():
    example = json.dumps([{"name": "it's $(here) `too`"}])
    assert shlex.split(curl_line("http://localhost/predict", example, None))[-1] == example


def test_the_serve_command_answers_on_loopback_and_for_no_other_host(tmp_path):
    save_model(model := KNNClassifier().fit(IRIS.X, IRIS.y), path := tmp_path / "iris.knn")
    command = [sys.executable, "-m", "knn_explorer.launcher", "serve", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[3].rstrip(".")
            with httpx2.Client(trust_env=False, timeout=60) as client:
                answers = client.post(address, json=IRIS.X.to_dict("records")).json()
                elsewhere = client.post(address, json=[], headers={"Host": "example.com"})
        finally:
            server.terminate()
    assert address.startswith("http://127.0.0.1:") and elsewhere.status_code == 400
    assert [each[PREDICTED] for each in answers] == model.predict(IRIS.X).tolist()
