"""What happens once, as the server starts."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from threadpoolctl import threadpool_limits

from knn_explorer.hosting.config import config
from knn_explorer.hosting.warming import warm_kernels
from knn_explorer.state.reaper import reap_forever
from knncore.limits import MAX_FILE_BYTES
from knncore.threads import set_thread_count


def host_guard() -> Middleware:
    """Refuse an unknown Host on every route. Streamlit's own option guards only the WebSocket."""
    return Middleware(
        TrustedHostMiddleware, allowed_hosts=config().allowed_hosts, www_redirect=False
    )


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    set_thread_count(config().threads)
    threadpool_limits(config().threads)
    # Starlette would pass an upload over 1 MB through a temporary file.
    MultiPartParser.spool_max_size = 2 * MAX_FILE_BYTES
    threading.Thread(target=warm_kernels, name="warm-kernels", daemon=True).start()
    reaper = asyncio.create_task(reap_forever())
    yield
    reaper.cancel()
