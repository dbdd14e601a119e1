"""Jobs in real processes, both forked and started afresh, as where only `spawn` exists."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial

import numpy as np
import psutil
import pytest

from knn_explorer.jobs import pool as pools
from knn_explorer.jobs.cache import Cache
from knn_explorer.jobs.pool import Pool, Request
from knn_explorer.jobs.processes import Processes
from knn_explorer.jobs.worker import JobError, WorkerBug, niceness
from knncore.data import SheetError
from tests.browser.driving import PATIENCE_SECONDS, ROOT
from tests.jobs import studies

MB = 2**20
CAN_FORK = sys.platform == "linux"
WAYS = ["fork", "spawn"] if CAN_FORK else ["spawn"]
both_ways = pytest.mark.parametrize("pool", WAYS, indirect=True)


@pytest.fixture(scope="module")
def processes():
    made = {"fork": Processes(2, forks=True), "spawn": Processes(2, forks=False)}
    yield made
    for each in made.values():
        each.close()


@pytest.fixture
def pool(request, processes):
    way = getattr(request, "param", WAYS[0])
    yield (made := Pool(processes[way], Cache(MB, 64 * MB), most=2, most_big=1))
    for project in ("ann", "bob"):
        made.forget(project)


def asking(study, *args, project="ann", key=None, **more):
    return Request(key or secrets.token_hex(), partial(study, *args), project, **more)


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def ended(job):
    assert job.wait(PATIENCE_SECONDS)
    return job.result()


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@both_ways
def test_a_job_gives_progress_partial_results_and_a_result_from_another_process(pool, tmp_path):
    job = pool.submit(asking(studies.gated, tmp_path / "gate"))
    until(lambda: job.status.done == 0.5 and job.result())
    assert (job.status.state, job.has_ended) == ("running", False)
    assert job.result() != os.getpid()
    (tmp_path / "gate").touch()
    assert (ended(job), job.status.state) == ("last", "finished")


@both_ways
def test_a_worker_has_no_streamlit(pool):
    import streamlit  # noqa: F401

    assert ended(pool.submit(asking(studies.about_process)))[1] is False


@both_ways
def test_stop_ends_a_study_that_never_listens_and_keeps_what_had_arrived(pool):
    job = pool.submit(request := asking(studies.deaf))
    pid = until(job.result)
    job.stop()
    until(lambda: is_gone(pid))
    again = pool.submit(request)
    assert (again.status.state, again.result()) == ("stopped", pid)
    again.discard()
    assert pool.find(request) is None


@both_ways
def test_a_worker_that_dies_fails_its_own_job_and_no_other(pool, tmp_path):
    other = pool.submit(asking(studies.gated, tmp_path / "gate"))
    until(other.result)
    with pytest.raises(JobError, match="lack of memory"):
        ended(pool.submit(asking(studies.failing, "killed")))
    (tmp_path / "gate").touch()
    assert ended(other) == "last"


def test_a_failure_reaches_the_page_as_its_kind_and_a_bug_without_its_message(pool):
    with pytest.raises(JobError, match="ran out of memory"):
        ended(pool.submit(asking(studies.failing, "memory")))
    with pytest.raises(SheetError, match="No rows") as refusal:
        ended(pool.submit(asking(studies.failing, "refusal")))
    with pytest.raises(WorkerBug, match=r"(?s)RuntimeError.*in failing") as bug:
        ended(pool.submit(asking(studies.failing, "a private cell")))
    assert refusal.value.sheets == ("a", "b") and "private" not in str(bug.value)
    with pytest.raises(WorkerBug):
        ended(pool.submit(asking(lambda progress: "a function that doesn't pickle")))


@pytest.mark.parametrize("is_public", [False, True])
def test_equal_requests_share_a_job_and_only_public_ones_across_projects(pool, tmp_path, is_public):
    ask = partial(asking, studies.gated, tmp_path / "gate", key="equal", is_public=is_public)
    ann, again, bob = (pool.submit(ask(project=name)) for name in ("ann", "ann", "bob"))
    pids = [until(job.result) for job in (ann, again, bob)]
    assert pids[0] == pids[1] and (pids[0] == pids[2]) == is_public
    ann.stop()
    (tmp_path / "gate").touch()
    assert ended(bob) == "last" and pool.submit(ask()).result() == pids[0]
    assert (pool.find(ask(project="cy")) is not None) == is_public


def test_an_input_crosses_once_and_never_comes_back_as_a_copy(pool):
    table, before = studies.Counted(np.ones(MB)), studies.Counted.pickles
    for _ in range(2):
        job = pool.submit(asking(studies.with_total, table, inputs={"table": table}))
        assert ended(job) == (table, MB)
    assert studies.Counted.pickles == before + 1 and pool.cache.bytes < MB


def test_a_quick_call_stays_here_and_is_cached_and_a_slow_one_becomes_a_job(pool):
    request = asking(studies.about_process)
    assert pool.submit(request, is_quick=True).result()[0] == os.getpid()
    assert pool.find(request).status.state == "finished"
    assert ended(pool.submit(asking(studies.slow_in, os.getpid()), is_quick=True)) != os.getpid()


@both_ways
def test_beside_another_quick_call_one_goes_to_a_worker_only_if_that_can_begin_at_once(
    pool, tmp_path
):
    def is_here():
        return ended(pool.submit(asking(studies.about_process), is_quick=True))[0] == os.getpid()

    def during_a_call(call):
        found = []
        pool.submit(Request(secrets.token_hex(), lambda _: found.append(call()), "bob"), True)
        return found[0]

    ended(pool.submit(asking(studies.about_process)))
    for _ in range(2):
        pool.submit(asking(studies.gated, tmp_path / "gate"))
    assert during_a_call(is_here) is not pool.processes._options["forks"]
    assert is_here()
    for _ in range(2):
        request = asking(studies.held, tmp_path / "gate", os.getpid())
        during_a_call(partial(pool.submit, request, is_quick=True))
    assert during_a_call(is_here)


@pytest.mark.skipif(not CAN_FORK, reason="it is about forking")
def test_workers_fork_at_once_only_when_their_parent_is_warm(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(gate := tmp_path / "gate"))
    with closing(Processes(1, ["tests.jobs.studies:wait_for_gate"], forks=True)) as processes:
        assert not processes.forks_at_once()
        processes.keep_one_ready()
        assert not processes.forks_at_once()
        gate.touch()
        until(processes.forks_at_once)
    assert not processes.forks_at_once()


def test_a_big_job_waits_for_another_but_not_for_a_lasting_one_and_holds_up_no_small_one(
    pool, monkeypatch
):
    monkeypatch.setattr(pools, "_UNWATCHED_SECONDS_IN_A_QUEUE", PATIENCE_SECONDS)
    lasting = pool.submit(asking(studies.deaf, is_big=True, keep=lambda result: None))
    first, second = (pool.submit(asking(studies.deaf, is_big=True)) for _ in range(2))
    until(lambda: lasting.result() and first.result() and second.status.place)
    ended(pool.submit(asking(studies.about_process)))
    assert (second.status.state, second.status.place) == ("waiting", 1)
    first.stop()
    assert until(second.result) != first.result()


def test_a_job_that_nobody_watches_ends_unless_it_is_a_lasting_one(pool, monkeypatch):
    kept = []
    left, lasting = (pool.submit(asking(studies.deaf, keep=keep)) for keep in (None, kept.append))
    pids = [until(job.result) for job in (left, lasting)]
    monkeypatch.setattr(pools, "UNWATCHED_SECONDS", 0)
    ticks = lasting.status.ticks
    until(lambda: is_gone(pids[0]) and lasting.status.ticks > ticks + 1)
    assert (lasting.status.state, kept) == ("running", [])
    lasting.stop()
    assert kept == pids[1:]


def test_priority_falls_with_the_time_had_and_on_every_thread(pool):
    assert [niceness(seconds, False) for seconds in (0, 1, 2, 3, 9, 999)] == [0, 0, 4, 8, 16, 19]
    job = pool.submit(asking(studies.deaf, keep=lambda result: None))
    worker = psutil.Process(until(job.result))
    until(lambda: job.status.ticks)
    threads = [psutil.Process(each.id) for each in worker.threads()] if CAN_FORK else [worker]
    assert min(each.nice() for each in threads) > psutil.Process().nice()


def test_forgetting_a_project_ends_its_jobs_its_results_and_the_workers_that_saw_it(pool):
    running, theirs = asking(studies.deaf), asking(studies.about_process, project="bob")
    pids = [until(pool.submit(running).result)]
    ended(pool.submit(theirs))
    pids.append(ended(pool.submit(finished := asking(studies.about_process)))[0])
    pool.forget("ann")
    until(lambda: all(map(is_gone, pids)))
    assert [pool.find(each) is None for each in (running, finished, theirs)] == [True, True, False]


SERVER = """
import sys, time
from tests.jobs.test_pool import *
pool = Pool(Processes(1, forks=CAN_FORK), Cache(MB, MB), 1, 1)
print(until(pool.submit(asking(studies.deaf)).result), flush=True)
time.sleep(600)
"""


def test_no_worker_outlives_a_server_that_is_killed():
    server = subprocess.Popen([sys.executable, "-c", SERVER], cwd=ROOT, stdout=subprocess.PIPE)
    with closing(server.stdout):
        pids = {int(server.stdout.readline())}
        pids |= {child.pid for child in psutil.Process(server.pid).children(recursive=True)}
    server.kill()
    server.wait()
    until(lambda: all(map(is_gone, pids)))


def test_the_cache_is_bounded_in_bytes_and_keeps_owners_apart():
    cache = Cache(20_000, 9 * MB)
    for key in "ab":
        cache.put(None, key, key, 8_000)
    cache.get(None, "a")
    cache.put("owner", "c", "c", 8_000)
    assert [cache.get(None, key) for key in "abc"] == ["a", None, None]
    assert (cache.get("other", "c"), cache.get("owner", "c")) == (None, "c")
    cache.forget("owner")
    assert (cache.get("owner", "c"), cache.bytes) == (None, 8_000)


def test_large_values_push_out_no_small_one_nor_what_their_owner_uses_with_them():
    cache = Cache(MB, 9 * MB)
    cache.put("bob", "small", 1, 10)
    cache.put("bob", "table", 1, 5 * MB)
    for key in "abcd":
        cache.put("ann", key, key, 5 * MB)
    assert [cache.get("ann", key) for key in "abcd"] == [None, "b", "c", "d"]
    assert (cache.get("bob", "small"), cache.get("bob", "table")) == (1, None)
