"""Studies on a Dask cluster of worker processes, on loopback."""

import os
import signal
import threading
from dataclasses import replace

import pytest
from distributed import LocalCluster
from numpy.testing import assert_array_equal

from knn_explorer.config import config
from knn_explorer.jobs import cluster
from knn_explorer.session import calls
from knn_explorer.session.tab import pool
from knncore import KNNClassifier, KNNError, load_dataset, sweep_k, tune
from knncore.predict.training import TrainingData
from tests.app.running import (
    run_page,
    words,
)
from tests.browser.driving import free_port

WINE = load_dataset("wine")
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
ON_LOOPBACK |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=2, processes=True, **ON_LOOPBACK) as local:
        yield local


@pytest.fixture
def executor(workers):
    with cluster.connected(workers.scheduler_address) as connection:
        yield connection


def use_scheduler(monkeypatch, address):
    monkeypatch.setattr(calls, "config", lambda: replace(config(), scheduler=address))


def test_tuning_equals_the_local_result_and_ships_the_data_once(executor, monkeypatch):
    shipped = []

    def counted(self):
        shipped.append(self)
        return TrainingData, tuple(vars(self).values())

    monkeypatch.setattr(TrainingData, "__reduce__", counted, raising=False)
    found = tune(KNNClassifier(), WINE.X, WINE.y, budget=30, executor=executor)
    local = tune(KNNClassifier(), WINE.X, WINE.y, budget=30)
    assert found.model.get_params() == local.model.get_params()
    for ours, theirs in zip(found.steps, local.steps, strict=True):
        # Another process may round a distance's last bit differently.
        assert ours.clearance == pytest.approx(theirs.clearance, rel=1e-12)
        assert replace(ours, clearance=theirs.clearance) == theirs
    assert len(shipped) == 1


def test_a_sweep_survives_losing_the_worker_that_holds_the_data(workers, executor):
    killed = []

    def kill_midway(done):
        if 0 < done < 1 and not killed:
            holders = executor._client.who_has()
            (holder, *_) = next(held for key, held in holders.items() if key.startswith("loads"))
            killed.append(executor._client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    found = sweep_k(KNNClassifier(), WINE.X, WINE.y, cv=40, executor=executor, progress=kill_midway)
    assert killed
    assert_array_equal(
        found.fold_scores, sweep_k(KNNClassifier(), WINE.X, WINE.y, cv=40).fold_scores
    )


@pytest.mark.parametrize("page", ["choose-k", "metrics"])
def test_the_app_sends_its_jobs_to_the_cluster_and_says_the_same(workers, monkeypatch, page):
    options = {"data": "iris", "metrics.part": "leaderboard"}
    local = words(run_page(page, **options))
    pool().cache.forget(None)
    use_scheduler(monkeypatch, workers.scheduler_address)
    tasks_before = workers.scheduler.n_tasks
    assert words(run_page(page, **options)) == local
    assert workers.scheduler.n_tasks > tasks_before


def test_an_unreachable_scheduler_gives_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
    use_scheduler(monkeypatch, f"tcp://127.0.0.1:{free_port()}")
    assert "can't be reached" in words(run_page("choose-k", seed=404))


def test_a_cluster_without_workers_gives_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as empty,
        pytest.raises(KNNError, match="has no workers"),
        cluster.connected(empty.scheduler_address),
    ):
        pass


def test_losing_every_worker_midway_gives_a_message(monkeypatch):
    with (
        LocalCluster(n_workers=1, **ON_LOOPBACK) as local,
        pytest.raises(KNNError, match="lost its workers"),
        cluster.connected(local.scheduler_address) as connection,
    ):
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
        local.scale(0)
        local.sync(local._correct_state)
        watch = {"executor": connection, "progress": lambda done: connection.check()}
        sweep_k(KNNClassifier(), WINE.X, WINE.y, **watch)


def test_a_scheduler_that_goes_silent_midway_gives_a_message(monkeypatch):
    resume = threading.Event()
    with LocalCluster(n_workers=1, **ON_LOOPBACK) as local:
        with (
            pytest.raises(KNNError, match="stopped answering"),
            cluster.connected(local.scheduler_address) as connection,
        ):
            monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
            # Blocking the scheduler's loop leaves its sockets open.
            local.loop.add_callback(resume.wait, 60)
            watch = {"executor": connection, "progress": lambda done: connection.check()}
            sweep_k(KNNClassifier(), WINE.X, WINE.y, **watch)
        resume.set()


def test_a_tls_address_without_tls_settings_gives_a_message(monkeypatch):
    use_scheduler(monkeypatch, f"tls://127.0.0.1:{free_port()}")
    assert "TLS settings" in words(run_page("choose-k", seed=405))
