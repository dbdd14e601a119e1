"""The store by itself: histories, files, erasing, limits and versions."""

import hashlib
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from knn_explorer.store import database, history
from knn_explorer.store.database import MB, Store, StoreError
from knn_explorer.store.history import Head, History, State, entries, idle_owners, owner_of


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "home", 10 * MB)) as opened:
        yield opened


def digest(content):
    return hashlib.sha256(content).hexdigest()


def write(project, document, *contents, label="Change"):
    state = State(document, "table.csv", "price", {digest(each): each for each in contents})
    return project.write(state, label, project.head())


def on_disk(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def holds(home, secret):
    return any(secret in content for content in on_disk(home).values())


def test_undo_and_redo_step_through_the_states_and_a_new_step_ends_redo(store):
    project = History(store, "ann", "toy")
    assert project.head() is None and not project.move(-1)
    for name in "abc":
        write(project, name, label=f"To {name}")
    assert project.head() == Head("c", "To c", None) and not project.move(1)
    assert project.move(-1) and project.move(-1) and not project.move(-1)
    assert project.head() == Head("a", None, "To b")
    write(project, "a, amended", label=None)
    assert project.head() == Head("a, amended", None, "To b")
    write(project, "d", label="To d")
    assert project.head() == Head("d", "To d", None)


def test_a_write_after_a_state_that_has_passed_changes_nothing(store):
    project = History(store, "ann", "toy")
    write(project, "a")
    seen = project.head()
    write(project, "b")
    assert not project.write(State("c", "", ""), "Change", seen)
    assert not project.write(State("c", "", "", {"absent": None}), "Change", project.head())
    assert project.head().document == "b"


def test_a_file_stays_while_any_step_names_it(store, monkeypatch):
    monkeypatch.setattr(history, "MAX_UNDO", 2)
    project = History(store, "ann", "toy")
    write(project, "a", b"first")
    for name in "bc":
        write(project, name)
        assert project.path(digest(b"first")).read_bytes() == b"first"
    write(project, "d")
    assert not holds(store.home, b"first")
    assert [project.move(-1) for _ in range(3)] == [True, True, False]


def test_erasing_leaves_no_byte_of_a_project_and_touches_no_other(store):
    ours, theirs = (History(store, owner, "upload:same") for owner in ("ann", "bob"))
    write(theirs, "their document", b"the same table")
    write(ours, "secret settings " * 900, b"the same table")
    write(ours, "b", b"the same table", b"secret rows")
    ours.keep("tuning", "key", "secret tuning")
    assert holds(store.home, b"secret")
    ours.erase()
    assert not holds(store.home, b"secret") and ours.head() is None
    assert not ours.path(digest(b"the same table")).exists()
    assert theirs.path(digest(b"the same table")).read_bytes() == b"the same table"
    ours.keep("tuning", "key", "secret that came late")
    assert ours.records() == {} and entries(store, "ann") == []


def test_erasing_all_but_one_state_leaves_nothing_to_undo(store):
    project = History(store, "ann", "toy")
    write(project, "a")
    write(project, "secret", b"secret rows")
    project.keep("tuning", "key", "secret")
    project.erase(but=State("settings", "", ""))
    assert project.head() == Head("settings", None, None) and not holds(store.home, b"secret")


def test_no_undo_takes_a_record_back(store):
    project = History(store, "ann", "toy")
    write(project, "a")
    write(project, "b")
    for key, document in (("one", "old"), ("two", "2"), ("one", "new")):
        project.keep("tuning", key, document)
    project.move(-1)
    assert list(project.records().items()) == [(("tuning", "two"), "2"), (("tuning", "one"), "new")]


def test_a_list_has_only_its_owners_projects_with_the_last_used_first(store):
    first, second = History(store, "ann", "first"), History(store, "ann", "second")
    write(first, "a", b"rows")
    write(second, "a")
    write(History(store, "bob", "third"), "a")
    listed = [(each.key, each.holds_work) for each in entries(store, "ann")]
    assert listed == [("second", False), ("first", True)]
    first.touch()
    assert entries(store, "ann")[0].key == "first"
    assert (idle_owners(store, 60), sorted(idle_owners(store, -1))) == ([], ["ann", "bob"])


def test_only_the_servers_user_can_read_it_and_it_holds_no_cookie(store):
    write(History(store, owner_of("the-cookie"), "toy"), "a", b"rows")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [store.home, *store.home.rglob("*")]}
    assert modes == {0o700, 0o600} and not holds(store.home, b"the-cookie")


@pytest.mark.parametrize("cause", ["KNN_STORE_MB", "disk is full"])
def test_a_full_store_or_disk_refuses_a_file_and_loses_nothing(store, monkeypatch, cause):
    project, table = History(store, "ann", "toy"), bytes(6 * MB)
    write(project, "a", table)
    if cause == "disk is full":
        store.most_bytes, usage = 100 * MB, shutil.disk_usage(store.home)._replace(free=7 * MB)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(StoreError, match=cause):
        write(project, "b", table, b"x" * 5 * MB)
    assert project.head().document == "a" and project.path(digest(table)).read_bytes() == table
    assert write(project, "other settings", table)


def test_a_write_that_the_disk_cuts_short_leaves_no_part_behind(store, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    project = History(store, "ann", "toy")
    write(project, "a")
    with monkeypatch.context() as patched, pytest.raises(StoreError, match="No space left"):
        patched.setattr(database.os, "fsync", full)
        write(project, "b", b"half a table")
    assert project.head().document == "a" and not holds(store.home, b"half a table")
    store.rows("PRAGMA max_page_count=1")
    with pytest.raises(StoreError, match="disk is full"):
        write(project, "b" * MB)
    assert project.head().document == "a"


def test_a_newer_store_is_refused_untouched(tmp_path):
    with closing(Store(tmp_path, MB)) as newer:
        write(History(newer, "ann", "toy"), "a", b"rows")
        newer.rows("DELETE FROM steps")
        newer.rows(f"PRAGMA user_version={len(database.MIGRATIONS) + 1}")
    before = on_disk(tmp_path)
    with pytest.raises(StoreError, match="newer release"):
        Store(tmp_path, MB)
    assert on_disk(tmp_path) == before


def test_a_migration_runs_once_and_whole_or_not_at_all(tmp_path, monkeypatch):
    with closing(Store(tmp_path, MB)) as older:
        write(History(older, "ann", "toy"), "a")
    earlier, change = database.MIGRATIONS, "UPDATE steps SET document = document || '+'"
    monkeypatch.setattr(database, "MIGRATIONS", (*earlier, f"{change}; no statement"))
    with pytest.raises(StoreError):
        Store(tmp_path, MB)
    monkeypatch.setattr(database, "MIGRATIONS", (*earlier, change))
    for _ in range(2):
        with closing(Store(tmp_path, MB)) as newer:
            assert History(newer, "ann", "toy").head().document == "a+"


def test_a_folder_that_is_no_store_is_refused_with_its_cause(tmp_path):
    (tmp_path / "projects.sqlite").write_text("not a database" * 20)
    with pytest.raises(StoreError, match="not a database") as refusal:
        Store(tmp_path, MB)
    assert isinstance(refusal.value.__cause__, sqlite3.DatabaseError)
    with pytest.raises(StoreError, match="KNN_HOME"):
        Store(tmp_path / "projects.sqlite" / "below", MB)


def test_a_second_server_on_the_folder_sees_each_change_and_spares_a_file_being_written(store):
    project = History(store, "ann", "toy")
    write(project, "a")
    store.add_file(project.id, digest(b"rows"), b"rows")
    with closing(Store(store.home, MB)) as second:
        assert project.write(State("b", "", "", {digest(b"rows"): None}), "B", project.head())
        assert History(second, "ann", "toy").head().document == "b"
    assert project.path(digest(b"rows")).read_bytes() == b"rows"
