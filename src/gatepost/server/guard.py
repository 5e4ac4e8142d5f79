"""Who may talk to the server. Workflows run shell commands, so starting one is a privilege."""

import ipaddress
from urllib.parse import unquote, urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatepost._errors import JournalError
from gatepost.runs import acting_as, author
from gatepost.server.callers import Caller, Callers
from gatepost.server.errors import failure
from gatepost.server.permissions import PUBLIC_PATHS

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
    """Refuses other web pages and unknown callers before a body is read, and names the caller."""

    def __init__(self, app: ASGIApp, *, callers: Callers, any_host: bool) -> None:
        self._app = app
        self._callers = callers
        self._any_host = any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFE_HEADERS)
            await send(message)

        try:
            scope["user"] = caller = await self._admit(scope)
        except HTTPException as error:
            refusal = failure(scope["path"], error.status_code, error.detail, (), error.headers)
        except JournalError:
            refusal = failure(scope["path"], 503, "the journal is away, so no token can be checked")
        else:
            with acting_as(caller.name if caller else None):
                return await self._app(scope, receive, send_safely)
        return await refusal(scope, receive, send_safely)

    async def _admit(self, scope: Scope) -> Caller | None:
        """Return the caller, or None for a page that a browser fetches before it has a token."""
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host", "").lower()
        # A page can point a name of its own at loopback, but cannot make the browser hide it.
        if not (self._any_host or is_loopback(_host_name(host))):
            raise HTTPException(403, "the Host header must be localhost or a loopback address")
        if (origin := headers.get("origin")) and origin.lower().partition("://")[2] != host:
            raise HTTPException(403, "requests from other web pages are refused")
        if scope["method"] == "GET" and (path in PUBLIC_PATHS or path.startswith(_STATIC)):
            return None
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise HTTPException(403, "requests from other web pages are refused")
        caller = await self._callers.identify(headers)
        # The viewer says whose typing it holds, since another person may have signed in since.
        if (expected := headers.get("gatepost-if-caller")) and unquote(expected) != (
            caller.name or author()
        ):
            raise HTTPException(412, "someone else has signed in since this page was opened")
        return caller


def _host_name(header: str) -> str:
    try:
        parts = urlsplit(f"//{header}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == header and "@" not in header else ""
