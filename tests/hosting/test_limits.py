import subprocess
import sys

import platformdirs
import pytest

from knn_explorer.config import MB, read_config
from knn_explorer.store import team
from knncore import KNNError
from tests.browser.driving import ROOT


def test_options_come_from_the_environment_and_an_empty_one_is_unset():
    options = read_config(
        {"KNN_THREADS": "3", "KNN_CACHE_MB": " ", "KNN_ALLOWED_HOSTS": "a.test, b"}
    )
    assert (options.threads, options.heavy_jobs, options.cache_bytes) == (3, 3, 256 * MB)
    assert options.allowed_hosts[-2:] == ("a.test", "b")


def test_by_default_work_lives_in_the_users_data_folder_and_never_expires():
    options = read_config({})
    assert options.home == platformdirs.user_data_path("knn-explorer", appauthor=False)
    assert (options.idle_seconds, read_config({"KNN_IDLE_MINUTES": "2"}).idle_seconds) == (
        None,
        120,
    )


def test_an_option_of_an_earlier_release_does_not_stop_the_start():
    assert read_config({"KNN_RECONNECT_SECONDS": "30"}) == read_config({})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KNN_THREADS", "0"),
        ("KNN_CACHE_MB", "1GB"),
        ("KNN_MAX_FILE_MB", "500"),
        ("KNN_IDLE_MINUTES", "nan"),
        ("KNN_ALLOWED_HOSTS", "https://a.test"),
        ("KNN_DATA_DIR", "no/such/folder"),
        ("KNN_SCHEDULER", "dask"),
    ],
)
def test_a_bad_option_is_named_with_its_value(name, value):
    with pytest.raises(KNNError, match=f"{name} (is|holds) '{value}'"):
        read_config({name: value})


def test_a_bad_option_stops_the_start_without_a_traceback(monkeypatch):
    monkeypatch.setenv("KNN_THREADS", "many")
    command = [sys.executable, "-m", "knn_explorer.launcher"]
    started = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert started.returncode == 1
    assert started.stderr.startswith("knn-explorer: KNN_THREADS is 'many'")


@pytest.mark.parametrize(
    "name",
    [
        "../secret.csv",
        "sub/../../secret.csv",
        "{outside}",
        "link.csv",
        "up/secret.csv",
        ".hidden.csv",
    ],
)
def test_no_name_reaches_outside_the_team_folder(tmp_path, name):
    folder, outside = tmp_path / "team", tmp_path / "secret.csv"
    (folder / "sub").mkdir(parents=True)
    for path in (
        outside,
        folder / "sub" / "sales.csv",
        folder / ".hidden.csv",
        folder / "notes.md",
    ):
        path.write_text("a,b\n")
    (folder / "link.csv").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    assert list(team.tables(folder)) == ["sub/sales.csv"]
    with pytest.raises(KNNError, match="has no table"):
        team.find(folder, name.format(outside=outside))
