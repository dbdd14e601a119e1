"""The cookie by which the server knows a browser again."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knn_explorer.state.browsers import COOKIE

_LIFETIME_SECONDS = 365 * 24 * 3600


class BrowserCookie:
    """Middleware that gives a random cookie to each browser that has none."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A form posted from another site comes without the cookie, and must not replace it.
        if scope.get("method") != "GET" or HTTPConnection(scope).cookies.get(COOKIE):
            await self.app(scope, receive, send)
            return

        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Set-Cookie", _new_cookie(HTTPConnection(scope)))
                # A shared cache would hand the same cookie to the next browser.
                headers["Cache-Control"] = "no-store"
            await send(message)

        await self.app(scope, receive, with_cookie)


def _new_cookie(request: HTTPConnection) -> str:
    # Lax, since under Strict a link followed from a chat would come without it and replace it.
    flags = f"Max-Age={_LIFETIME_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
    is_tls = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    return f"{COOKIE}={secrets.token_urlsafe(32)}; {flags}{'; Secure' * is_tls}"
