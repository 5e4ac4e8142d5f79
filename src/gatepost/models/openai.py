"""`openai:` is OpenAI's API, or any server that is compatible with it."""

from typing import Any
from urllib.parse import urlsplit

from gatepost._errors import UsageError
from gatepost.models.base import Model, Reply, Request
from gatepost.models.chat import ChatModel, response_format
from gatepost.models.schema_rules import OPENAI, OPENAI_COMPATIBLE
from gatepost.models.spec import ModelSpec

_VENDOR_HOST = "api.openai.com"


class OpenAIModel(ChatModel):
    default_url = f"https://{_VENDOR_HOST}/v1"
    url_variables = ("GATEPOST_BASE_URL", "OPENAI_BASE_URL")
    key_variable = "OPENAI_API_KEY"

    def __init__(self, spec: ModelSpec, base_url: str | None) -> None:
        super().__init__(spec, base_url)
        is_vendor = urlsplit(self._base_url).hostname == _VENDOR_HOST
        if is_vendor and not self._key:
            raise UsageError(
                f"{self.name} needs a key; set {self.key_variable}, "
                "or give another server's address with --base-url or GATEPOST_BASE_URL"
            )
        # Reasoning models refuse both fields, and some other servers know only `max_tokens`.
        self._refused_fields = {"max_tokens"} if is_vendor else set()
        # Elsewhere a schema becomes a grammar, which leaves no way to write a call.
        self.constrains_beside_tools = is_vendor
        self.schema_rules = OPENAI if is_vendor else OPENAI_COMPATIBLE

    async def _complete(self, request: Request) -> Reply:
        while True:
            body = self._body(request)
            if request.json_schema is None:
                response = await self._post(body)
            else:
                response = await self._post_constrained(body | response_format(request.json_schema))
            refused = self._fields_to_drop(body, response.complaint)
            if response.status != 400 or not refused:
                return self._read(response)
            self._refused_fields |= refused

    def _body(self, request: Request) -> dict[str, Any]:
        body = super()._body(request)
        if "temperature" in self._refused_fields:
            del body["temperature"]
        if "max_tokens" in self._refused_fields and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return body

    def _fields_to_drop(self, body: dict[str, Any], complaint: str) -> set[str]:
        """Only fields that were sent, so that asking again comes to an end."""
        fields = set()
        if "temperature" in complaint and "temperature" not in self._settings:
            fields.add("temperature")
        if "max_completion_tokens" in complaint:
            fields.add("max_tokens")
        return fields & body.keys()


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return OpenAIModel(spec, base_url)
