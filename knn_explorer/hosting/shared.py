"""The few things that all visitors share, each bounded."""

from knn_explorer.hosting.cache import Cache
from knn_explorer.hosting.config import config
from knn_explorer.hosting.ledger import Ledger
from knn_explorer.hosting.slots import Slots

results = Cache(config().cache_bytes)
ledger = Ledger(config().upload_bytes)
slots = Slots(config().heavy_jobs)


def forget(owner: str) -> None:
    """Drop all that the server holds of one visitor's data."""
    results.forget(owner)
    ledger.release(owner)
