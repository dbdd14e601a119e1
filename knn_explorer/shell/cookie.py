"""The cookie by which the server knows a browser again."""

import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knn_explorer.session.tab import COOKIE

_LIFETIME_SECONDS = 365 * 24 * 3600


class BrowserCookie:
    """Middleware that gives a random cookie to each browser that has none, and renews it with each
    page that is loaded, since the browser's projects are lost with it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A form posted from another site comes without the cookie, and must not replace it.
        if scope.get("method") != "GET" or not _needs_cookie(HTTPConnection(scope)):
            await self.app(scope, receive, send)
            return

        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Set-Cookie", _cookie(HTTPConnection(scope)))
                # A shared cache would hand the same cookie to the next browser.
                headers["Cache-Control"] = "no-store"
            await send(message)

        await self.app(scope, receive, with_cookie)


def _needs_cookie(request: HTTPConnection) -> bool:
    return not request.cookies.get(COOKIE) or "text/html" in request.headers.get("accept", "")


def _cookie(request: HTTPConnection) -> str:
    # Lax, since under Strict a link followed from a chat would come without it and replace it.
    flags = f"Max-Age={_LIFETIME_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
    is_tls = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    value = quote(request.cookies.get(COOKIE) or secrets.token_urlsafe(32))
    return f"{COOKIE}={value}; {flags}{'; Secure' if is_tls else ''}"
