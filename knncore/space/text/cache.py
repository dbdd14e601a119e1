"""What was lately computed from texts, so that other studies of the same rows needn't repeat it.

A text is known here only by its digest, and what is kept is bounded in bytes.
"""

from collections.abc import Iterable
from hashlib import sha256
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from knncore.caching import Cache

ENTRY_BYTES = 400
"""The Python objects around one text's entry."""

lock = Lock()
word_counts = Cache[Any]("word counts", 128 * 2**20, lambda column: column.nbytes)
# Room for the largest table that may be embedded, or its last rows would push out its first.
_recent_vectors = Cache[np.ndarray]("vectors", 256 * 2**20, lambda row: row.nbytes + ENTRY_BYTES)
_vectors: WeakValueDictionary[tuple[str, bytes], np.ndarray] = WeakValueDictionary()


def digests(texts: Iterable[str]) -> list[bytes]:
    return [sha256(text.encode()).digest() for text in texts]


def known_vector(model: str, digest: bytes) -> np.ndarray | None:
    """One that is recent, or that some table or fitted model still holds."""
    with lock:
        recent = _recent_vectors.get((model, digest))
        return _vectors.get((model, digest)) if recent is None else recent


def keep_vector(model: str, digest: bytes, vector: np.ndarray) -> None:
    with lock:
        _vectors[model, digest] = _recent_vectors[model, digest] = vector


def forget_texts() -> None:
    """Let go of all of it. A vector that something else holds lasts as long as that does."""
    with lock:
        word_counts.clear()
        _recent_vectors.clear()
