"""The routes under /v1: the gate, between an OpenAI client and the server's model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from fastapi import Request as Connection

from gatepost._errors import ModelError, UsageError
from gatepost.contracts import Contract
from gatepost.data.json import dumps
from gatepost.models import (
    BACKENDS,
    Model,
    ModelDownError,
    ModelSetupError,
    ModelSpec,
    ModelTimeoutError,
    Reply,
    Request,
)
from gatepost.repair import ANSWER_NOW, Job, RejectedError, Try, Unrecorded, obtain
from gatepost.server import completions, responses
from gatepost.server.completions import ChatRequest, UnsupportedError, completion, usage_of
from gatepost.server.contracts import requested_contract
from gatepost.server.errors import openai_failure
from gatepost.server.json_io import ExactRoute, Json, while_connected
from gatepost.server.state import Served, Upstream

_STATUSES = {ModelTimeoutError: 504, ModelDownError: 502, ModelSetupError: 502}
_ABOUT_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")
_HINTS = (
    "frequency_penalty",
    "presence_penalty",
    "reasoning_effort",
    "seed",
    "store",
    "temperature",
    "top_k",
    "top_p",
    "verbosity",
)
"""A reply made without them is still what was asked for."""

router = APIRouter(
    prefix="/v1",
    route_class=ExactRoute,
    responses={
        "4XX": {"model": responses.OpenAIFailure, "description": "The request was refused."}
    },
)


@router.get("/models")
async def models(server: Served) -> Response:
    """The server's model, and those that it falls back to."""
    listed = [
        {"id": str(spec), "object": "model", "created": 0, "owned_by": spec.backend}
        for spec in server.upstream.chain
    ]
    return Json({"object": "list", "data": listed})


@router.post("/chat/completions")
async def chat_completions(
    connection: Connection,
    server: Served,
    body: ChatRequest,
    gatepost_contract: Annotated[
        str | None, Header(description="A schema file in the served folder.")
    ] = None,
) -> Response:
    """A valid document or an error. A request with no contract passes through."""
    contract = requested_contract(server.catalog, gatepost_contract, body.response_format)
    try:
        whole, headers = await while_connected(
            connection, _complete(server.upstream, body, contract)
        )
    except UnsupportedError as error:
        return openai_failure(400, str(error), param=error.param, code="unsupported_value")
    except RejectedError as error:
        faults, usage = [vars(each) for each in error.violations], usage_of(error.tries)
        return openai_failure(
            422, str(error), code="contract_violation", violations=faults, usage=usage
        )
    except ModelError as error:
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 400)
        return openai_failure(status, str(error), code="model_error")
    if not body.stream:
        return Json(whole, headers=headers)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    events = [*map(dumps, completions.chunks(whole, with_usage=with_usage)), "[DONE]"]
    stream = "".join(f"data: {event}\n\n" for event in events)
    return Response(stream, headers=headers, media_type="text/event-stream")


async def _complete(
    upstream: Upstream, body: ChatRequest, contract: Contract | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The completion, and the headers that say how it came about."""
    try:
        chain = [upstream.pool.get(spec) for spec in upstream.chain]
    except UsageError as error:
        raise ModelSetupError(str(error)) from None
    request = _request(body, chain, is_gated=contract is not None)
    ignored = {
        model.name: _ignored_hints(spec, model, request)
        for spec, model in zip(upstream.chain, chain, strict=True)
    }
    if contract is None:
        whole, calls = await _pass_through(chain, request)
    else:
        whole, calls = await _gated(chain, _job(request, contract, upstream.max_retries))
    headers = {"Gatepost-Calls": str(calls)}
    if hints := ignored[whole["model"]]:
        headers["Gatepost-Ignored"] = ", ".join(hints)
    return whole, headers


def _request(body: ChatRequest, chain: Sequence[Model], *, is_gated: bool) -> Request:
    request = Request(
        messages=completions.conversation(body, with_thoughts=all(m.speaks_chat for m in chain)),
        tools=completions.tool_descriptions(body),
        may_call_tools=body.tool_choice != "none",
        temperature=body.temperature,
        max_tokens=body.token_limit,
        chat_fields=completions.chat_fields(body),
        step=Job.step,
    )
    if not is_gated:
        return request
    if request.offers_tools or "tool_choice" in request.chat_fields:
        reason = 'a tool call is no document; send no contract, or a `tool_choice` of "none"'
        raise UnsupportedError("tools", reason)
    fields = {k: value for k, value in request.chat_fields.items() if k not in _ABOUT_TOOLS}
    return replace(request, tools=(), chat_fields=fields)


def _ignored_hints(spec: ModelSpec, model: Model, request: Request) -> list[str]:
    """Anything else that the model would ignore is refused."""
    sampling = {"temperature": request.temperature, "max_tokens": request.max_tokens}
    settings = BACKENDS[spec.backend].settings
    beyond = [key for key, value in sampling.items() if value is not None and key not in settings]
    uses_tools = request.tools or any(message.tool_calls for message in request.messages)
    if uses_tools and model.tool_kind != "functions":
        beyond.append("tools")
    if not model.speaks_chat:
        beyond += ["tools[].function.strict" if k == "tools" else k for k in request.chat_fields]
        if any(message.native for message in request.messages):
            beyond.append("messages[].name")
    if demands := [name for name in beyond if name not in _HINTS]:
        raise UnsupportedError(demands[0], f"{spec} does not take it; leave it out")
    return beyond


def _job(request: Request, contract: Contract, max_retries: int) -> Job:
    last = request.messages[-1]
    is_prompt = last.role == "user" and not last.native
    return Job(
        prompt=last.content if is_prompt else ANSWER_NOW,
        earlier=request.messages[:-1] if is_prompt else request.messages,
        contract=contract,
        max_retries=max_retries,
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        chat_fields=request.chat_fields,
    )


async def _gated(chain: Sequence[Model], job: Job) -> tuple[dict[str, Any], int]:
    tally = _Tally()
    verdict = (await obtain(job, chain, tally)).verdict
    assert verdict.text is not None
    usage = usage_of(tally.tries)
    return completion(tally.tries[-1].model, Reply(text=verdict.text), usage), len(tally.tries)


async def _pass_through(chain: Sequence[Model], request: Request) -> tuple[dict[str, Any], int]:
    model, *fallbacks = chain
    try:
        reply = await model.complete(request)
    except ModelError as error:
        if isinstance(error, ModelSetupError) or not fallbacks:
            raise
        whole, calls = await _pass_through(fallbacks, request)
        return whole, calls + 1
    return completion(model.name, reply, usage_of([reply])), 1


class _Tally(Unrecorded):
    def __init__(self) -> None:
        self.tries: list[Try] = []

    def finished(self, try_: Try) -> None:
        self.tries.append(try_)
