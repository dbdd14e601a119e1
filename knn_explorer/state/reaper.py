"""Freeing the tables of visitors who have left, or have long been idle."""

import asyncio
import gc
import time
from weakref import WeakKeyDictionary

import pyarrow
import streamlit as st
from streamlit.runtime import Runtime

from knn_explorer.hosting.config import config
from knn_explorer.state.visitor import Visitor, everyone

_SECONDS_BETWEEN_ROUNDS = 5.0


async def reap_forever() -> None:
    """Runs on the server's event loop, the only place that may close a session."""
    last_connected: WeakKeyDictionary[Visitor, float] = WeakKeyDictionary()
    while True:
        await asyncio.sleep(min(_SECONDS_BETWEEN_ROUNDS, config().reconnect_seconds))
        if _reap(last_connected):
            gc.collect()
            pyarrow.default_memory_pool().release_unused()


def watch_for_release(person: Visitor) -> None:
    """Redraw an idle visitor's page once their data is freed, as its widgets still hold some."""

    @st.fragment(run_every=min(30, config().idle_seconds))
    def watch() -> None:
        if person.work is None:
            st.rerun()

    if person.holds_own_data:
        watch()


def _reap(last_connected: WeakKeyDictionary[Visitor, float]) -> bool:
    runtime, now, freed = Runtime.instance(), time.monotonic(), False
    for person in everyone():
        if runtime.is_active_session(person.session_id):
            last_connected[person] = now
            if person.holds_own_data and now - person.last_active > config().idle_seconds:
                person.release()
                freed = True
        elif now - last_connected.setdefault(person, now) > config().reconnect_seconds:
            # Streamlit drops a closed tab's session only when a later visitor happens to come.
            runtime.close_session(person.session_id)
            freed |= person.work is not None
            person.release()
    return freed
