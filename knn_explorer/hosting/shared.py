"""The few things that all visitors share, each bounded."""

from knn_explorer.hosting.cache import Cache
from knn_explorer.hosting.config import config
from knn_explorer.hosting.slots import Slots

results = Cache(config().cache_bytes)
slots = Slots(config().heavy_jobs)
