import subprocess
import sys
import threading

import pytest

from knn_explorer.hosting import team
from knn_explorer.hosting.config import MB, read_config
from knn_explorer.hosting.slots import Slots
from knncore import KNNError
from tests.browser.driving import ROOT


def test_options_come_from_the_environment_and_an_empty_one_is_unset():
    options = read_config(
        {"KNN_THREADS": "3", "KNN_CACHE_MB": " ", "KNN_ALLOWED_HOSTS": "a.test, b"}
    )
    assert (options.threads, options.heavy_jobs, options.cache_bytes) == (3, 3, 256 * MB)
    assert options.allowed_hosts[-2:] == ("a.test", "b")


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


def test_a_job_waits_its_turn_and_a_dead_thread_gives_its_turn_back():
    slots, places, entered, done = Slots(1), [], threading.Event(), threading.Event()

    def first_job():
        slots.enter(places.append)
        entered.set()
        done.wait()

    threading.Thread(target=first_job).start()
    entered.wait()
    assert places == []
    slots.enter(lambda place: (places.append(place), done.set()))
    assert set(places) == {1}


@pytest.mark.parametrize(("are_heavy", "short_waits"), [(False, False), (True, True)])
def test_a_long_job_gives_way_to_a_short_one_unless_both_need_much_memory(are_heavy, short_waits):
    now, places = [0.0], {"short": [], "long": []}
    slots, asked, done = Slots(1, lambda: now[0]), threading.Event(), threading.Event()

    def short_job():
        slots.enter(lambda place: (places["short"].append(place), asked.set()), are_heavy)
        asked.set()
        done.wait()

    slots.enter(places["long"].append, are_heavy)
    now[0] = 60.0
    slots.enter(places["long"].append, are_heavy)
    (short := threading.Thread(target=short_job)).start()
    asked.wait()
    slots.enter(lambda place: (places["long"].append(place), done.set()), are_heavy)
    slots.leave(threading.current_thread())
    done.set()
    short.join()
    assert (bool(places["short"]), bool(places["long"])) == (short_waits, not short_waits)


def test_jobs_of_a_like_length_go_in_order_and_a_pages_second_job_keeps_its_place():
    now, places, asked, done = [0.0], [], threading.Event(), threading.Event()
    slots, own = Slots(1, lambda: now[0]), threading.current_thread()

    def later_job():
        slots.enter(places.append)
        now[0] += 3
        slots.enter(places.append)
        asked.set()
        done.wait()

    slots.enter(places.append)
    slots.leave(own)
    (later := threading.Thread(target=later_job)).start()
    asked.wait()
    slots.enter(places.append)
    now[0] += 20
    slots.enter(lambda place: (places.append(place), done.set()))
    done.set()
    later.join()
    assert places == []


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
