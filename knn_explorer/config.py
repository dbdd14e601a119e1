"""The server's options. Every environment variable is read and checked here, once."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import joblib
import platformdirs

from knncore import KNNError
from knncore.limits import MAX_FILE_BYTES

MB = 2**20
_HOST = re.compile(r"\*|(\*\.)?[\w.-]+|\[[\da-fA-F:]+\]")


@dataclass(frozen=True)
class Config:
    allowed_hosts: tuple[str, ...]
    home: Path
    store_bytes: int
    data_dir: Path | None
    max_file_bytes: int
    upload_bytes: int
    cache_bytes: int
    threads: int
    heavy_jobs: int
    idle_seconds: float | None
    scheduler: str | None
    is_in_image: bool
    """The Docker image sets it. There, nothing can be installed or downloaded."""


@cache
def config() -> Config:
    return read_config(os.environ)


def read_config(environment: Mapping[str, str]) -> Config:
    """An empty variable counts as unset, which is how a compose file passes one through."""
    given = {name: value.strip() for name, value in environment.items() if value.strip()}

    def number(name: str, default: float, most: float = math.inf, whole: bool = True) -> float:
        try:
            value = (int if whole else float)(given.get(name, default))
        except ValueError:
            value = 0
        if not 0 < value <= most or value == math.inf:
            kind = "a whole number" if whole else "a number"
            ceiling = "" if most == math.inf else f", and at most {most:g}"
            raise KNNError(f"{name} is {given[name]!r}. Set it to {kind} above 0{ceiling}.")
        return value

    # joblib's count honours a container's CPU quota.
    threads = int(number("KNN_THREADS", joblib.cpu_count(), 1024))
    home = given.get("KNN_HOME") or platformdirs.user_data_dir("knn-explorer", appauthor=False)
    idle = "KNN_IDLE_MINUTES"
    return Config(
        allowed_hosts=_hosts(given.get("KNN_ALLOWED_HOSTS", "")),
        home=Path(home).expanduser().absolute(),
        store_bytes=int(number("KNN_STORE_MB", 20_000)) * MB,
        data_dir=_folder(given.get("KNN_DATA_DIR")),
        max_file_bytes=int(number("KNN_MAX_FILE_MB", MAX_FILE_BYTES / MB, MAX_FILE_BYTES / MB))
        * MB,
        upload_bytes=int(number("KNN_UPLOAD_MEMORY_MB", 1200)) * MB,
        cache_bytes=int(number("KNN_CACHE_MB", 256)) * MB,
        threads=threads,
        heavy_jobs=int(number("KNN_HEAVY_JOBS", threads)),
        idle_seconds=60 * number(idle, 0, whole=False) if idle in given else None,
        scheduler=_scheduler(given.get("KNN_SCHEDULER")),
        is_in_image="KNN_IN_IMAGE" in given,
    )


def _hosts(listed: str) -> tuple[str, ...]:
    hosts = listed.replace(",", " ").split()
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise KNNError(
                f"KNN_ALLOWED_HOSTS holds {host!r}. List host names with no scheme or port, such "
                "as knn.example.com or *.example.com."
            )
    return ("localhost", "127.0.0.1", "[::1]", *hosts)


def _folder(path: str | None) -> Path | None:
    if path is None:
        return None
    if not Path(path).is_dir() or not os.access(path, os.R_OK | os.X_OK):
        raise KNNError(
            f"KNN_DATA_DIR is {path!r}, which is not a readable folder. Mount or unset it."
        )
    return Path(path).resolve()


def _scheduler(address: str | None) -> str | None:
    if address is None:
        return None
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d+", address):
        raise KNNError(f"KNN_SCHEDULER is {address!r}. Give an address such as tcp://dask:8786.")
    if find_spec("distributed") is None:
        raise KNNError("KNN_SCHEDULER is set, but Dask is missing. Install with the `dask` extra.")
    return address
