"""JSON in and out: strict, within the limits, and with every number's digits."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from gatepost._json import dumps, loads_exact
from gatepost.contracts import parse_json


class Body(BaseModel):
    """An unknown key is an error here, as it is in a file."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return dumps(content).encode(errors="backslashreplace")


def read_json(body: bytes) -> Any:
    verdict = parse_json(body.decode(errors="surrogateescape"))
    if verdict.text is None:
        raise HTTPException(400, f"the body is not JSON: {verdict.violations[0]}")
    return loads_exact(verdict.text)


class _ExactRequest(Request):
    async def json(self) -> Any:
        return read_json(await self.body())


class ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly
