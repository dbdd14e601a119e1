"""What happens once, as the server starts."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.formparsers import MultiPartParser
from threadpoolctl import threadpool_limits

from knn_explorer.hosting.config import config
from knn_explorer.hosting.warming import warm_kernels
from knn_explorer.state.reaper import reap_forever
from knn_explorer.ui.errors import keep_messages_out_of_the_log
from knncore.limits import MAX_FILE_BYTES
from knncore.threads import set_thread_count


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    keep_messages_out_of_the_log()
    set_thread_count(config().threads)
    threadpool_limits(config().threads)
    # Starlette would pass an upload over 1 MB through a temporary file.
    MultiPartParser.spool_max_size = 2 * MAX_FILE_BYTES
    # Streamlit collects garbage after every run, holding up all visitors. This spares it the
    # libraries' objects, which are four in five. No visitor's data exists yet to be kept by it.
    gc.freeze()
    threading.Thread(target=warm_kernels, name="warm-kernels", daemon=True).start()
    reaper = asyncio.create_task(reap_forever())
    yield
    reaper.cancel()
