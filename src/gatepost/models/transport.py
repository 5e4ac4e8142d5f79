"""Posting JSON to a model's server: bounded backoff, bounded replies, and errors without keys."""

import json
import random
import time
from asyncio import sleep
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from gatepost._errors import ModelError
from gatepost._json import dumps
from gatepost._limits import REPLY_BYTES
from gatepost.models.base import ModelDownError

_BACKOFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
_LONGEST_WAIT_SECONDS = 120
_CONNECT_SECONDS = 10
_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class Response:
    status: int
    data: Any
    """The body as JSON, or None if it is not."""
    complaint: str
    """What the server says is wrong, in one line that is safe to show."""
    retry_after: float | None

    @property
    def is_passing_fault(self) -> bool:
        return self.status in (408, 429) or self.status >= 500


class Transport:
    def __init__(
        self, model: str, url: str, headers: Mapping[str, str], redact: Callable[[str], str]
    ) -> None:
        self._model = model
        self._url = url
        self._headers = {**headers, "Content-Type": "application/json"}
        self._redact = redact
        self._client: httpx2.AsyncClient | None = None

    async def post(self, body: Mapping[str, Any], is_final: Callable[[Response], bool]) -> Response:
        """Send until the response is no passing fault, or is one that `is_final` says will stay."""
        content = dumps(body).encode(errors="backslashreplace")
        for backoff in (*_BACKOFF_SECONDS, None):
            asked = None
            try:
                response = await self._send(content)
            except httpx2.RequestError as error:
                cause = self._one_line(str(error) or type(error).__name__)
                fault = f"no answer ({cause}); check that the server is running at that address"
            else:
                if not response.is_passing_fault or is_final(response):
                    return response
                fault = f"HTTP {response.status} ({response.complaint}); try again later"
                asked = response.retry_after
            if asked is not None and asked > _LONGEST_WAIT_SECONDS:
                raise self._down(f"{fault}: it asks for a wait of {asked:,.0f} s")
            if backoff is not None:
                await sleep(backoff * random.uniform(0.75, 1) if asked is None else asked)
        raise self._down(f"after {len(_BACKOFF_SECONDS) + 1} requests, {fault}")

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _send(self, content: bytes) -> Response:
        if self._client is None:
            self._client = httpx2.AsyncClient(
                # Uncompressed, so that the size limit holds for memory as well.
                headers={**self._headers, "Accept-Encoding": "identity"},
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                limits=httpx2.Limits(max_connections=None),
            )
        limit = REPLY_BYTES.value
        body = bytearray()
        async with self._client.stream("POST", self._url, content=content) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > limit:
                    raise ModelError(REPLY_BYTES.refusal(f"the reply of {self._model}"))
        text = body.decode("utf-8-sig", errors="replace")
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        complaint = self._one_line(_error_message(data) or text) or response.reason_phrase
        return Response(response.status_code, data, complaint, _retry_after(response.headers))

    def _one_line(self, text: str) -> str:
        # Masked before it is cut, so that no part of a key is left.
        shown = self._redact(text)[:_SHOWN_CHARACTERS]
        return " ".join("".join(char if char.isprintable() else " " for char in shown).split())

    def _down(self, fault: str) -> ModelDownError:
        return ModelDownError(self._redact(f"{self._model} at {self._url}: {fault}"))


def _error_message(data: Any) -> str:
    match data:
        case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
            return text
        case None:
            return ""
    # Written afresh, since the server's own escapes could hide a key from masking.
    return json.dumps(data, ensure_ascii=False)


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return None if date is None else max(0.0, mktime_tz(date) - time.time())
    except (ValueError, OverflowError):
        return None
