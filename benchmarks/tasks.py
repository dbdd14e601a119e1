"""The jobs that people come for, by each interface: `python -m benchmarks.tasks [part ...]`."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import requests
from sklearn.impute import KNNImputer as TheirImputer

from benchmarks.client import Client
from benchmarks.leaderboard import customers
from benchmarks.load import server
from benchmarks.timing import Row, Timed, best_of, print_table, ratio_row
from knncore import (
    Dataset,
    KNNClassifier,
    KNNImputer,
    KNNRegressor,
    NearestNeighbors,
    load_dataset,
    predict_file,
    read_table,
    save_model,
)
from knncore.studies.filling import fill_table
from knncore.studies.matching import match_file
from tests.companies import companies, with_typos

SIZES = (1_000, 100_000)
_COMMAND = [sys.executable, "-m", "knn_explorer.launcher"]


def once(work: Callable[[], object]) -> Timed[object]:
    start, result = time.perf_counter(), work()
    return Timed(time.perf_counter() - start, result)


def as_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False).encode()


def churn(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """So many rows to learn from, and as many new ones."""
    X, y = customers(2 * rows)
    return X[:rows].assign(churn=y[:rows]), X[rows:]


def prices(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    X, _ = customers(2 * rows)
    price = (X.monthly * 900 + X.tenure * 400 + (X.c0 == "a") * 9_000).round()
    return X[:rows].assign(price=price[:rows]), X[rows:]


def with_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)


def imputer() -> Iterator[Row]:
    X = load_dataset("california").X
    X = (X - X.mean()) / X.std()
    hidden = with_gaps(X)
    ours = best_of(partial(KNNImputer().fit_transform, hidden))
    theirs = once(partial(TheirImputer().fit_transform, hidden))
    errors = [np.abs(each.result - X).to_numpy()[hidden.isna()].mean() for each in (ours, theirs)]
    row = ratio_row("Fill California, a tenth hidden", 30, ours, theirs, "scikit-learn")
    detail = f"{row.detail}; mean error {errors[0]:.3f} against {errors[1]:.3f}"
    yield Row(row.work, row.target, row.measured, row.met and errors[0] <= errors[1], detail)


def library() -> Iterator[Row]:
    for rows in SIZES:
        (table, new), names = churn(rows), companies(rows)
        data = Dataset.from_table(table, "churn")
        model = KNNClassifier(25).fit(data.X, data.y)
        priced = Dataset.from_table(prices(rows)[0], "price")
        valuer = KNNRegressor(10, aggregate="adjusted").fit(priced.X, priced.y)
        listed = Dataset.from_table(names, task="similarity")
        gaps = Dataset.from_table(with_gaps(table.drop(columns="churn")), task="similarity")
        finder, typed = NearestNeighbors(metric="cosine"), read_table(as_csv(with_typos(names)))
        works = {
            "A file's predictions": partial(predict_file, model, as_csv(new)),
            "Reasons for 1,000 of them": partial(
                predict_file, model, as_csv(new[:1_000]), reasons=True
            ),
            "One price with its corrections": partial(valuer.explain, new[:1]),
            "Match two files": partial(match_file, finder, listed, typed),
            "Fill a table, and score that": partial(fill_table, gaps),
        }
        for name, work in works.items():
            timed = best_of(work) if rows == SIZES[0] else once(work)
            yield Row(f"{name}, {rows:,} rows", "", str(timed), True)


def command() -> Iterator[Row]:
    for rows in SIZES:
        with TemporaryDirectory() as folder:
            saved, whole, one = (Path(folder, name) for name in ("m.knn", "new.csv", "one.csv"))
            table, new = churn(rows)
            data = Dataset.from_table(table, "churn")
            save_model(KNNClassifier(25).fit(data.X, data.y), saved)
            whole.write_bytes(as_csv(new))
            one.write_bytes(as_csv(new[:1]))
            run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
            timed = once(partial(run, [*_COMMAND, "predict", "-q", saved, whole]))
            yield Row(f"`predict`, {rows:,} rows", "", str(timed), True)
            theirs = best_of(partial(run, [*_COMMAND, "predict", "-q", saved, one]), 3, 5)
            work = f"One row over HTTP, from {rows:,}"
            yield ratio_row(work, 100, _one_request(saved, new[:1]), theirs, "the command")


def page() -> Iterator[Row]:
    """The server's time for each, from the last upload or click until the page is whole."""
    with server() as app:
        for rows in SIZES:
            (table, new), names = churn(rows), companies(rows)
            cases = {
                "A ranked file and its top N": (table, "predict", "file", new),
                "A valuer's grid": (prices(rows)[0], "predict", "row", None),
                "Match two files": (names, "similar", "matches", with_typos(names)),
                "Fill a table": (with_gaps(table), "data", "missing", None),
            }
            for name, (first, address, part, second) in cases.items():
                with closing(Client(app.url)) as client:
                    client.visit("data")
                    uploading = client.upload("first.csv", as_csv(first))
                    query = f"{client.query}&{address}.part={part}"
                with closing(Client(app.url, client.cookie)) as client:
                    seconds = client.visit(address, query)
                    if second is not None:
                        seconds = client.upload("second.csv", as_csv(second), "A ")
                    assert not client.errors, client.errors
                detail = f"after {uploading:.1f} s from the upload to Data's summary"
                yield Row(f"{name}, {rows:,} rows", "", f"{seconds:.1f} s", True, detail)


def _one_request(model: Path, row: pd.DataFrame) -> Timed[None]:
    """The median of 200, on one connection."""
    serve = [*_COMMAND, "serve", str(model), "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server, requests.Session() as http:
        try:
            assert server.stdout is not None
            address, http.trust_env = server.stdout.readline().split()[3].rstrip(b"."), False
            ask = partial(http.post, address, json=row.to_dict("records"))
            ask().raise_for_status()
            return Timed(statistics.median(once(ask).seconds for _ in range(200)), None)
        finally:
            server.terminate()


PARTS = {part.__name__: part for part in (imputer, library, command, page)}

if __name__ == "__main__":
    print_table(row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
