"""Every failure as one JSON shape: `error`, and `violations` where data was at fault."""

from collections.abc import Mapping, Sequence

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from gatepost._errors import (
    ConflictError,
    GatepostError,
    InputError,
    JournalError,
    NotFoundError,
    UsageError,
)
from gatepost.contracts import Violation
from gatepost.server.json_io import Json

_STATUSES = {NotFoundError: 404, ConflictError: 409, UsageError: 422, JournalError: 503}


def failure(
    path: str,
    status: int,
    message: str,
    violations: Sequence[Violation] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Under /v1 it is in OpenAI's format, since OpenAI's clients read it."""
    faults = [vars(violation) for violation in violations]
    if not path.startswith("/v1/"):
        return Json({"error": message, "violations": faults}, status, headers)
    # The proxy keeps 422 for a reply that could not be repaired.
    return openai_failure(400 if status == 422 else status, message, headers, violations=faults)


def openai_failure(
    status: int, message: str, headers: Mapping[str, str] | None = None, **fields: object
) -> Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    error = {"message": message, "type": kind, "param": None, "code": None}
    fields.setdefault("violations", [])
    # Gatepost has backed off and repaired already; the client's retries would multiply both.
    return Json({"error": error | fields}, status, {"X-Should-Retry": "false", **(headers or {})})


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(GatepostError)
    async def ours(request: Request, error: GatepostError) -> Response:
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 502)
        violations = error.violations if isinstance(error, InputError) else []
        return failure(request.scope["path"], status, str(error), violations)

    @app.exception_handler(Exception)
    async def unforeseen(request: Request, error: Exception) -> Response:
        return failure(request.scope["path"], 500, "the server failed; its log has the cause")

    @app.exception_handler(HTTPException)
    async def of_http(request: Request, error: HTTPException) -> Response:
        path, status, message = request.scope["path"], error.status_code, error.detail
        if status == 404:
            proxy = "POST /v1/chat/completions or /v1/responses"
            message = f"nothing is at {path}; the proxy is {proxy}, and /docs has all"
        return failure(path, status, message, (), error.headers)

    @app.exception_handler(RequestValidationError)
    async def of_the_request(request: Request, error: RequestValidationError) -> Response:
        violations = [
            Violation(".".join(map(str, fault["loc"])), fault["type"], fault["msg"])
            for fault in error.errors()
        ]
        message = f"the request was rejected: {'; '.join(map(str, violations))}"
        if isinstance(error.body, bytes):
            message = "send the body with Content-Type: application/json"
        return failure(request.scope["path"], 422, message, violations)
