"""What happens once, as the server starts and as it stops."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.formparsers import MultiPartParser
from threadpoolctl import threadpool_limits

from knn_explorer.config import config
from knn_explorer.jobs.warming import warm_kernels
from knn_explorer.session.session import expire
from knn_explorer.session.tab import pool, store
from knn_explorer.ui.errors import keep_messages_out_of_the_log
from knncore.predict.archive import MAX_UNPACKED_BYTES
from knncore.threads import set_thread_count


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    keep_messages_out_of_the_log()
    set_thread_count(config().threads)
    threadpool_limits(config().threads)
    # Starlette would pass an upload over 1 MB through a temporary file, outside the store.
    MultiPartParser.spool_max_size = 2 * MAX_UNPACKED_BYTES
    store()
    pool()
    # Spares each collection the libraries' objects, which are four in five.
    gc.freeze()
    threading.Thread(target=_warm, name="warm", daemon=True).start()
    expiring = asyncio.create_task(_expire_regularly())
    yield
    expiring.cancel()
    pool().close()


def _warm() -> None:
    """The workers come second, so that a first start compiles the kernels only once."""
    warm_kernels()
    pool().processes.keep_one_ready()


async def _expire_regularly() -> None:
    idle = config().idle_seconds
    while True:
        try:
            await asyncio.to_thread(expire, store(), pool(), idle)
        except Exception:
            logging.getLogger("knn_explorer").exception("Expired projects could not be erased.")
        await asyncio.sleep(3600 if idle is None else min(60, idle / 4))
