"""Kills a process at random moments of its actions, and checks the store after each.

Run as a program, since it forks, which is safe only in a process with no threads.
"""

import os
import random
import signal
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from knn_explorer.jobs.cache import Cache
from knn_explorer.jobs.pool import Pool
from knn_explorer.jobs.processes import Processes
from knn_explorer.session.project import File
from knn_explorer.session.session import Session
from knn_explorer.store import history
from knn_explorer.store.database import MB, Store
from knncore.threads import set_thread_count

POOL = Pool(Processes(1), Cache(MB, MB), 1, 1)


def file_of(number):
    return File.of(f"{number}.csv", random.Random(number).randbytes(300_000))


def number_in(project):
    return int(project.files["n"].name.removesuffix(".csv")) if project.files else 0


def work_until_killed(home, pipe):
    """Each round makes a step with a new file, keeps a record, and makes and removes a project."""
    tab = Session(Store(home, 1_000 * MB), POOL, "ann", None)
    for number in count(number_in(tab.open().project) + 1):

        def change(project, number=number):
            settings = project.settings.changed(k=1 + number % 7)
            return replace(project, settings=settings).with_file("n", file_of(number))

        tab.act("a step", change)
        tab.open()
        os.write(pipe, f"step {number}\n".encode())
        tab.work.history.keep("kind", "key", str(number))
        os.write(pipe, f"record {number}\n".encode())
        key = tab.keep_table(file_of(-number))
        os.write(pipe, f"upload {key}\n".encode())
        if number % 2:
            tab.remove(key)
            os.write(pipe, f"removing {key}\n".encode())
            tab.settle()
            os.write(pipe, f"removed {key}\n".encode())


def check(home, said):
    """Returns whether the kill came between a file's first byte and the step that names it."""
    last, fates = dict(said), {value: kind for kind, value in said}
    with closing(Store(home, 1_000 * MB)) as store:
        assert store.rows("PRAGMA integrity_check") == [("ok",)]
        tab = Session(store, POOL, "ann", None)
        project, records = tab.stored("toy"), tab.history("toy").records()
        assert number_in(project) - int(last["step"]) in (0, 1)
        assert project.settings.k == 1 + number_in(project) % 7
        assert int(records.get(("kind", "key"), 0)) >= int(last.get("record", 0))
        for key, fate in fates.items():
            if fate in ("upload", "removed"):
                table = tab.stored(key).table
                assert (table is not None and bool(table.content())) == (fate == "upload")
        steps = 0
        while all(file.content() for file in tab.stored("toy").all_files()) and tab.history(
            "toy"
        ).move(-1):
            steps += 1
        assert steps == min(history.MAX_UNDO, number_in(project))
        assert all(tab.history("toy").move(1) for _ in range(steps))
        rows = store.rows("SELECT project, digest, writing_since FROM files")
        assert set((home / "files").iterdir()) <= {store.path(*row[:2]) for row in rows}
        was_writing = any(row[2] for row in rows)
        store.rows("UPDATE files SET writing_since = 0 WHERE writing_since IS NOT NULL")
        return was_writing


def main(home, kills):
    history.MAX_UNDO, moments, mid_file = 3, random.Random(0), 0
    set_thread_count(1)
    with closing(Store(home, MB)) as store:
        Session(store, POOL, "ann", None).open()
    for _ in range(kills):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            work_until_killed(home, writer)
        os.close(writer)
        with os.fdopen(reader) as lines:
            # The second round is timed, so that the moments cover one on any machine.
            first = [lines.readline()]
            started = time.monotonic()
            while not first[-1].startswith("step") or len(first) == 1:
                first.append(lines.readline())
                assert first[-1], "the process ended by itself"
            time.sleep(moments.uniform(0, 2) * (time.monotonic() - started))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            mid_file += check(home, [line.split() for line in (*first, *lines)])
    print(kills, mid_file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
