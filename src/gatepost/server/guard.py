"""Who may talk to the server. Workflows run shell commands, so starting one is a privilege."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatepost.server.errors import failure

_SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATIC = "/static/"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(
        self, app: ASGIApp, *, token: str | None, any_host: bool, pages: Collection[str]
    ) -> None:
        """`pages` hold no data, so a browser may fetch them before it has the token."""
        self._app = app
        self._token = token
        self._any_host = any_host
        self._pages = pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFE_HEADERS)
            await send(message)

        return await (self._refusal(scope) or self._app)(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host", "").lower()
        # A page can point a name of its own at loopback, but cannot make the browser hide it.
        if not (self._any_host or is_loopback(_host_name(host))):
            return failure(path, 403, "the Host header must be localhost or a loopback address")
        if (origin := headers.get("origin")) and origin.lower().partition("://")[2] != host:
            return failure(path, 403, "requests from other web pages are refused")
        is_page = scope["method"] == "GET" and (path in self._pages or path.startswith(_STATIC))
        if is_page:
            return None
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return failure(path, 403, "requests from other web pages are refused")
        if self._token and not self._bears_token(headers.get("authorization", ""), self._token):
            message = "send the server's token as `Authorization: Bearer TOKEN`"
            return failure(path, 401, message, headers={"WWW-Authenticate": "Bearer"})
        return None

    @staticmethod
    def _bears_token(authorization: str, token: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        matches = hmac.compare_digest(given.encode("latin-1"), token.encode())
        return matches and scheme.lower() == "bearer"


def _host_name(header: str) -> str:
    try:
        parts = urlsplit(f"//{header}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == header and "@" not in header else ""
