"""Middleware that refuses requests meant for another host, or made by another site's page."""

from collections.abc import Mapping

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from knn_explorer.api import host_guard

_POLICY_VIOLATION = 1008


def guards() -> list[Middleware]:
    # Streamlit's own option for hosts guards only the WebSocket.
    return [host_guard(), Middleware(OriginGuard)]


class OriginGuard:
    """Refuses a WebSocket with a foreign Origin.

    Streamlit would too, but only after asking an outside service for this machine's address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = scope["type"] == "websocket" and _is_foreign(Headers(scope=scope))
        await (WebSocketClose(_POLICY_VIOLATION) if is_refused else self._app)(scope, receive, send)


def _is_foreign(headers: Mapping[str, str]) -> bool:
    own = [f"{scheme}://{headers.get('host')}" for scheme in ("http", "https")]
    # Only a client that is not a browser sends no Origin.
    return headers.get("origin") not in (None, *own, *st.get_option("server.corsAllowedOrigins"))
