"""JSON in and out: strict, within the limits, and with every number's digits."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from gatepost.contracts import parse_json
from gatepost.data.json import dumps, loads_exact
from gatepost.data.limits import REPLY_BYTES
from gatepost.data.text import to_utf8

T = TypeVar("T")


class Body(BaseModel):
    """An unknown key is an error here, as it is in a file."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_utf8(dumps(content))


def read_json(body: bytes) -> Any:
    verdict = parse_json(body.decode(errors="surrogateescape"))
    if verdict.text is None:
        raise HTTPException(400, f"the body is not JSON: {verdict.violations[0]}")
    return loads_exact(verdict.text)


class _ExactRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes, None]:
        # FastAPI's own limit answers in plain text, which no client of ours expects.
        left = REPLY_BYTES.value
        async for chunk in super().stream():
            if (left := left - len(chunk)) < 0:
                raise HTTPException(413, REPLY_BYTES.refusal("the body"))
            yield chunk

    async def json(self) -> Any:
        return read_json(await self.body())


class ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Stops the work if the client leaves. The request's body must have been read."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        if working.cancel():
            await asyncio.wait([working])
    if working.cancelled():
        raise HTTPException(499, "the client has left")
    return working.result()
