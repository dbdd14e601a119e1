"""The maps learned lately, so that another K, kernel or study on the same rows learns nothing."""

import hashlib

import numpy as np

from knncore.arrays import Ints
from knncore.caching import Cache
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.sample import Supervision
from knncore.space.learned.training import learn_map, with_forest

_MOST_BYTES = 64 * 2**20
# Each entry's Python objects, which outweigh the arrays of a tiny map.
_ENTRY_BYTES = 2_048

_maps = Cache[LearnedMap](
    "learned maps",
    _MOST_BYTES,
    lambda found: _ENTRY_BYTES + sum(a.nbytes for a in found.arrays().values()),
)


def cached_map(
    training: Features, positions: Ints, supervision: Supervision, progress: Progress
) -> LearnedMap:
    """`learn_map`, remembered. A fit that is stopped leaves nothing behind."""
    key = _digest(training, positions, supervision)
    if (found := _maps.get(key)) is None:
        progress(0.0)
        found = _maps[key] = learn_map(training, positions, supervision, progress)
    progress(1.0)
    return found


def cached_forest(
    training: Features, positions: Ints, supervision: Supervision, progress: Progress
) -> LearnedMap:
    """`cached_map` with a forest, remembered too."""
    key = _digest(training, positions, supervision) + b"forest"
    if (found := _maps.get(key)) is None:
        plain = cached_map(training, positions, supervision, part(progress, 0, 2))
        found = _maps[key] = with_forest(plain, training, supervision, part(progress, 1, 2))
    progress(1.0)
    return found


def clear_learned_maps() -> None:
    """Forget every map. One holds quantiles of its table, though none of its rows."""
    _maps.clear()


def _digest(training: Features, positions: Ints, supervision: Supervision) -> bytes:
    schema, digest = training.schema, hashlib.sha256()
    for at in positions.tolist():
        levels = list(schema.levels.get(at, ()))
        digest.update(ascii((at, schema.names[at], schema.kinds[at], levels)).encode())
        digest.update(np.ascontiguousarray(training.values[:, at]).data)
    for name, value in vars(supervision).items():
        digest.update(f"{name} {value is None}".encode())
        if value is not None:
            digest.update(np.ascontiguousarray(value, np.float64).data)
    return digest.digest()
