"""Calling a step's tools: the gate first, and then one origin only."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from gatepost._errors import did_you_mean
from gatepost.contracts import Violation
from gatepost.models import ToolCall
from gatepost.tools.auth import masker
from gatepost.tools.encoding import Encoded, encode
from gatepost.tools.service import Service, Tool

if TYPE_CHECKING:
    import httpx2

_MOST_REDIRECTS = 5
_MAYBE_DONE = "The request may have taken effect."


@dataclass(frozen=True)
class ToolResult:
    """How a tool call went, and what to tell the model."""

    outcome: Literal["answered", "blocked", "failed"]
    """`answered` is any HTTP status. `blocked` means that no request left."""
    text: str = ""
    violations: Sequence[Violation] = ()
    request: str | None = None
    """The method and the address, without the credential."""


class Toolbox:
    """Makes a model's tool calls. Arguments pass the gate before any request is sent."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = {tool.description.name: tool for tool in tools}
        self._mask = masker({tool.service.auth for tool in tools if tool.service.auth})
        self._client: httpx2.AsyncClient | None = None

    async def call(self, call: ToolCall) -> ToolResult:
        """Check the arguments and send the request. A bad call is a result, never an error."""
        tool = self._tools.get(call.name)
        if tool is None:
            hint = did_you_mean(call.name, self._tools) or f"; use {', '.join(self._tools)}"
            unknown = Violation("", "tool", f'there is no tool "{call.name}"{hint}')
            return ToolResult("blocked", violations=[unknown])
        verdict = tool.contract.check(call.arguments.strip() or "{}", strict=True)
        if not verdict.ok:
            return ToolResult("blocked", violations=verdict.violations)
        encoded = encode(tool, verdict.value)
        if encoded.violations:
            return ToolResult("blocked", violations=encoded.violations)
        query = "?" + "&".join(encoded.query) if encoded.query else ""
        url = tool.service.base_url + encoded.path + query
        result = await self._send(tool, url, encoded)
        return replace(
            result, text=self._mask(result.text), request=f"{tool.operation.method} {url}"
        )

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _send(self, tool: Tool, url: str, encoded: Encoded) -> ToolResult:
        import httpx2

        self._client = self._client or httpx2.AsyncClient(timeout=None)
        # Uncompressed, so that the size limit holds for memory as well.
        headers = {"Accept": "application/json, */*;q=0.8", "Accept-Encoding": "identity"}
        headers |= {"User-Agent": "gatepost", **encoded.headers}
        service, method = tool.service, tool.operation.method
        try:
            request = httpx2.Request(method, url, headers=headers, content=encoded.content)
            async with asyncio.timeout(service.timeout):
                return await _follow(self._client, request, service, encoded.cookies)
        except TimeoutError:
            return ToolResult("failed", f"No answer in {service.timeout:g} s. {_MAYBE_DONE}")
        except (httpx2.ConnectError, httpx2.InvalidURL) as error:
            return ToolResult("failed", f"The service could not be reached: {error}")
        except httpx2.HTTPError as error:
            return ToolResult("failed", f"The exchange broke off: {error!r}. {_MAYBE_DONE}")


async def _follow(
    client: httpx2.AsyncClient, request: httpx2.Request, service: Service, cookies: list[str]
) -> ToolResult:
    origin = _origin(request.url)
    for _ in range(1 + _MOST_REDIRECTS):
        _authorize(request, service, cookies)
        async with aclosing(await client.send(request, stream=True)) as response:
            if response.next_request is None:
                return await _read(response, service.max_response_bytes)
            request = response.next_request
        if _origin(request.url) != origin:
            refusal = "a redirect to another origin, which is not followed"
            return ToolResult("failed", f"HTTP {response.status_code}: {refusal}.")
    return ToolResult("failed", f"More than {_MOST_REDIRECTS} redirects. {_MAYBE_DONE}")


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _authorize(request: httpx2.Request, service: Service, cookies: list[str]) -> None:
    """For each hop, since a redirect loses the query and the cookies."""
    if auth := service.auth:
        location, name = auth.place
        if location == "header":
            request.headers[name] = auth.value()
        elif location == "cookie":
            cookies = [*cookies, f"{name}={auth.value()}"]
        else:
            key = f"{quote(name, safe='')}="
            pairs = request.url.query.decode().split("&")
            others = [pair for pair in pairs if pair and not pair.startswith(key)]
            query = "&".join([*others, key + quote(auth.value(), safe="")])
            request.url = request.url.copy_with(query=query.encode())
    if cookies:
        request.headers["Cookie"] = "; ".join(cookies)


async def _read(response: httpx2.Response, limit: int) -> ToolResult:
    status = f"HTTP {response.status_code}"
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            excess = f"the response is over the limit of {limit:,} bytes (max_response_bytes)"
            return ToolResult("failed", f"{status}, but {excess}. Ask for less.")
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if "\0" in text:
        text = f"({len(body):,} bytes that are not text)"
    return ToolResult("answered", f"{status}\n{text}".rstrip())
