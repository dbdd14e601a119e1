"""Freeing what closed tabs hold, and the data of browsers that have long been idle."""

import asyncio
import ctypes
import gc
import platform
import time
from weakref import WeakKeyDictionary

import pyarrow
import streamlit as st
from streamlit.runtime import Runtime

from knn_explorer.hosting.config import MB, config
from knn_explorer.state.browser import Tab
from knn_explorer.state.browsers import browsers
from knn_explorer.state.visitor import Visitor

_SECONDS_BETWEEN_ROUNDS = 2.0
# A tab that reconnects later starts anew from its address, and finds its browser's work.
_RECONNECT_SECONDS = 60.0


async def reap_forever() -> None:
    """Runs on the server's event loop, the only place that may close a session."""
    last_connected: WeakKeyDictionary[Tab, float] = WeakKeyDictionary()
    held: set[int] = set()
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
        browsers.free_idle(config().idle_seconds)
        # What a page computes is counted but never refused, so it may have passed the budget.
        browsers.make_room({})
        has_closed = _close_sessions(last_connected)
        earlier, held = held, _large_objects()
        if has_closed or earlier - held:
            _return_memory()


def watch_for_release(person: Visitor) -> None:
    """Redraw a page once its data is freed or removed elsewhere, as its widgets still hold some."""

    @st.fragment(run_every=min(30, config().idle_seconds))
    def watch() -> None:
        if person.work is None:
            st.rerun()

    if person.browser.held():
        watch()


def _return_memory() -> None:
    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    # glibc keeps the free pages that lie between files still held, until it is asked for them.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _large_objects() -> set[int]:
    return {key for each in browsers.all() for key, size in each.held().items() if size > MB}


def _close_sessions(last_connected: WeakKeyDictionary[Tab, float]) -> bool:
    """Streamlit would drop a closed tab's session only when a later visitor happens to come."""
    now, has_closed = time.monotonic(), False
    for browser, tab in [(each, its) for each in browsers.all() for its in each.tabs()]:
        if tab.is_connected:
            last_connected[tab] = now
        # Its widgets still refer to data that was freed, so then it can't be waited for.
        elif tab.work is None or now - last_connected.setdefault(tab, now) > _RECONNECT_SECONDS:
            Runtime.instance().close_session(tab.session_id)
            tab.close_data()
            browser.remove_tab(tab)
            has_closed = True
    return has_closed
