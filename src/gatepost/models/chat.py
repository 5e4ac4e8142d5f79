"""The chat completions protocol, which OpenAI and most local servers speak."""

import asyncio
import os
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gatepost._errors import ModelError, UsageError
from gatepost.models.backends import BASE_URL
from gatepost.models.base import (
    ConstraintRefusedError,
    Finish,
    Message,
    Model,
    ModelSetupError,
    ModelTimeoutError,
    Reply,
    Request,
    ToolCall,
)
from gatepost.models.keys import MASK, VENDOR_VARIABLES, is_placeholder, read_key, redact
from gatepost.models.spec import ModelSpec
from gatepost.models.transport import Response, Transport

_DEFAULT_TIMEOUT_SECONDS = 600
_FINISHES: dict[str, Finish] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "abort": "cut_off",
    "repetition": "cut_off",
    "error": "cut_off",
    "content_filter": "refused",
}
_UNKNOWN_MODEL = re.compile(
    r"model\b.{0,120}\b(not found|not exist)|(unknown|invalid|no such|not a valid) model", re.I
)
_ABOUT_THE_CONSTRAINT = re.compile(
    "failed to parse|grammar|schema|pattern|response.format|structured.output", re.I
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class ChatModel(Model):
    """A subclass says where its server is, and how that server takes a contract."""

    default_url: str
    url_variables: tuple[str, ...] = ("GATEPOST_BASE_URL",)
    key_variable: str
    tool_kind = "functions"

    def __init__(self, spec: ModelSpec, base_url: str | None) -> None:
        self.name = str(spec)
        self._spec = spec
        self._settings = spec.settings
        self.temperature = self._settings.get("temperature", 0.0)
        self.key_variable = self._settings.get("api_key_env", self.key_variable)
        self._key = read_key(self.key_variable)
        if "api_key_env" in self._settings and not self._key:
            # Some keys would pass for a variable's name; only a usual name is shown.
            name = self.key_variable if self.key_variable.isupper() else "the variable"
            raise UsageError(f"{self.name} needs a key; set {name}, which api_key_env names")
        self._base_url = self._settings.get("base_url") or base_url or self._url_from_environment()
        self._transport = Transport(
            self.name,
            f"{self._base_url.rstrip('/')}/chat/completions",
            {"Authorization": f"Bearer {self._key}"} if self._key else {},
            self._redact,
        )

    async def complete(self, request: Request) -> Reply:
        if request.offers_tools and not self.constrains_beside_tools:
            request = replace(request, json_schema=None, grammar=None)
        seconds = request.timeout or _DEFAULT_TIMEOUT_SECONDS
        try:
            async with asyncio.timeout(seconds):
                return await self._complete(request)
        except TimeoutError:
            raise ModelTimeoutError(self.name, seconds) from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    @abstractmethod
    async def _complete(self, request: Request) -> Reply:
        """Send the request in the form that this server takes."""

    def _url_from_environment(self) -> str:
        for variable in self.url_variables:
            if url := os.environ.get(variable, "").strip():
                BASE_URL.check(variable, url)
                return url
        return self.default_url

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._spec.name,
            "messages": [_message(each) for each in request.messages],
            "temperature": self.temperature if request.temperature is None else request.temperature,
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        if "max_tokens" in self._settings:
            body["max_tokens"] = self._settings["max_tokens"]
        return {**self._settings.get("extra_body", {}), **body}

    async def _post(self, body: dict[str, Any]) -> Response:
        return await self._transport.post(body, is_final=is_out_of_credit)

    async def _post_constrained(self, body: dict[str, Any]) -> Response:
        response = await self._transport.post(
            body, is_final=lambda each: is_out_of_credit(each) or self._refuses_constraint(each)
        )
        if self._refuses_constraint(response):
            raise ConstraintRefusedError(f"HTTP {response.status} ({response.complaint})")
        return response

    def _refuses_constraint(self, response: Response) -> bool:
        """A schema that a server turns into a broken grammar gives 500, not 400."""
        is_refusal = response.status in (400, 422, 500, 501)
        return is_refusal and bool(_ABOUT_THE_CONSTRAINT.search(response.complaint))

    def _read(self, response: Response) -> Reply:
        match response.data:
            case {"choices": [{"message": dict(message)} as choice, *_]} if response.status == 200:
                usage = response.data.get("usage")
            case _:
                raise self._failure(response)
        refusal = self._text(message.get("refusal"))
        finish = _FINISHES.get(str(choice.get("finish_reason")), "complete")
        return Reply(
            text=refusal or self._text(message.get("content")),
            finish="refused" if refusal else finish,
            reasoning=self._text(message.get("reasoning_content") or message.get("reasoning")),
            tool_calls=tuple(
                ToolCall(each["id"], each["function"]["name"], each["function"]["arguments"])
                for each in message.get("tool_calls") or ()
            ),
            input_tokens=_count(usage, "prompt_tokens"),
            output_tokens=_count(usage, "completion_tokens"),
        )

    def _text(self, content: Any) -> str:
        """A message's field, which may be text, null or a list of parts, made fit to store."""
        if isinstance(content, list):
            parts = (part.get("text") for part in content if isinstance(part, dict))
            content = "".join(part for part in parts if isinstance(part, str))
        text = _LONE_SURROGATE.sub("\ufffd", content) if isinstance(content, str) else ""
        return text if is_placeholder(self._key) else text.replace(self._key, MASK)

    def _failure(self, response: Response) -> ModelError:
        said = f"{self.name} at {self._base_url}: HTTP {response.status} ({response.complaint})"
        if response.status in (401, 403):
            remedy = f"set {self.key_variable} to a key that may use this model"
        elif is_out_of_credit(response):
            remedy = f"add credit to the account, or set {self.key_variable} to another key"
        elif response.status == 404 or _UNKNOWN_MODEL.search(response.complaint):
            remedy = (
                "set `model` or --model to one that the server has, "
                "and check the base URL, which usually ends in /v1"
            )
        elif 300 <= response.status < 400:
            remedy = "redirects are not followed, so set the base URL to the final address"
        elif response.status == 200:
            return ModelError(f"{said}; that is not a chat completion, so check the base URL")
        else:
            return ModelError(f"{said}; change the prompt or the model's settings")
        return ModelSetupError(f"{said}; {remedy}")

    def _redact(self, text: str) -> str:
        return redact(text, (*VENDOR_VARIABLES, self.key_variable))


def _message(message: Message) -> dict[str, Any]:
    data: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.answers:
        data["tool_call_id"] = message.answers.id
    if message.tool_calls:
        data["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
    return data


def response_format(schema: Mapping[str, Any]) -> dict[str, Any]:
    # Without the inner wrapper llama.cpp ignores the schema, and says nothing.
    wrapped = {"name": "reply", "schema": schema, "strict": True}
    return {"response_format": {"type": "json_schema", "json_schema": wrapped}}


def is_out_of_credit(response: Response) -> bool:
    """OpenAI says so with a 429, which no waiting mends."""
    match response.data:
        case {"error": {"code": "insufficient_quota"}}:
            return True
    return response.status == 402


def _count(usage: Any, name: str) -> int:
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else 0
