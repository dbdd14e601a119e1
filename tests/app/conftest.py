from contextlib import closing

import pytest

from knn_explorer.jobs.pool import Pool
from knn_explorer.jobs.processes import Processes
from knn_explorer.session.tab import pool
from knncore import caching


@pytest.fixture(scope="module")
def other_workers():
    with closing(Processes(2)) as processes:
        yield processes


@pytest.fixture
def text_model(text_model, other_workers, monkeypatch):
    """With workers that start while the environment names the real model."""
    monkeypatch.setattr(pool(), "processes", other_workers)
    return text_model


@pytest.fixture
def started(monkeypatch):
    """The labels of the studies that are computed from now on, on the page or in a worker."""
    labels, call, drive = [], Pool._call, Pool._drive
    monkeypatch.setattr(
        Pool, "_call", lambda p, asked: labels.append(asked.label) or call(p, asked)
    )
    monkeypatch.setattr(Pool, "_drive", lambda p, r: labels.append(r.request.label) or drive(p, r))
    return labels


@pytest.fixture
def remembered(monkeypatch):
    """The name of the engine's cache for each entry that is added from now on, by any process."""
    names, put = [], caching.Scope.put
    monkeypatch.setattr(caching.Scope, "put", lambda s, e: names.append(e.cache) or put(s, e))
    return names
