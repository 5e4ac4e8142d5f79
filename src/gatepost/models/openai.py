"""`openai:` is OpenAI's API, or any server that is compatible with it."""

import re

from gatepost.models.base import Model, Request
from gatepost.models.chat import ChatModel
from gatepost.models.cost import Price, list_price
from gatepost.models.schema_rules import OPENAI, OPENAI_COMPATIBLE
from gatepost.models.served import Body
from gatepost.models.spec import ModelSpec
from gatepost.models.transport import Response

_SOLD_ONLY_BY_THE_VENDOR = re.compile(r"(chat)?gpt-\d|o\d")


class OpenAIModel(ChatModel):
    default_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables = ("OPENAI_API_KEY",)

    def __init__(self, spec: ModelSpec, base_url: str | None) -> None:
        super().__init__(spec, base_url)
        is_vendor = self._is_at_default_host
        # Reasoning models refuse both fields, and some other servers know only `max_tokens`.
        self._refused_fields = {"max_tokens"} if is_vendor else set()
        # Elsewhere a schema becomes a grammar, which leaves no way to write a call.
        self.constrains_beside_tools = is_vendor
        self.schema_rules = OPENAI if is_vendor else OPENAI_COMPATIBLE

    def _body(self, request: Request) -> Body:
        body = super()._body(request)
        if "temperature" in self._refused_fields:
            del body["temperature"]
        if "max_tokens" in self._refused_fields and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return body

    def _adapt(self, body: Body, response: Response) -> bool:
        """Only fields that we chose to send, so that asking again comes to an end."""
        fields = set()
        if "temperature" in response.complaint and "temperature" not in self._settings:
            fields.add("temperature")
        if "max_completion_tokens" in response.complaint:
            fields.add("max_tokens")
        fields &= body.keys() - self._settings.get("extra_body", {}).keys()
        if response.status != 400 or not fields:
            return False
        self._refused_fields |= fields
        return True

    def _usual_price(self) -> Price | None:
        """Even a server on this machine may be a proxy to one that charges."""
        name = self._spec.name
        is_vendors = self._is_at_default_host or _SOLD_ONLY_BY_THE_VENDOR.match(name)
        return list_price("openai", name) if is_vendors else None


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return OpenAIModel(spec, base_url)
