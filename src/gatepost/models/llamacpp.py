"""`llamacpp:` is llama.cpp's server, which decodes under a JSON Schema or a GBNF grammar."""

from gatepost.models.base import Model, Reply, Request
from gatepost.models.chat import ChatModel, response_format
from gatepost.models.schema_rules import LLAMA_CPP
from gatepost.models.spec import ModelSpec
from gatepost.models.transport import Response

_DEFAULT_MAX_TOKENS = 4096
"""The server's own default is no limit, and a small model can repeat itself for ever."""


class LlamaCppModel(ChatModel):
    default_url = "http://127.0.0.1:8080/v1"
    key_variable = "LLAMA_API_KEY"
    grammar_dialect = "gbnf"
    schema_rules = LLAMA_CPP

    async def _complete(self, request: Request) -> Reply:
        body = {"max_tokens": _DEFAULT_MAX_TOKENS, **self._body(request)}
        if request.grammar is not None:
            body["grammar"] = request.grammar
        elif request.json_schema is not None:
            body |= response_format(request.json_schema)
        else:
            return self._read(await self._post(body))
        return self._read(await self._post_constrained(body))

    def _refuses_constraint(self, response: Response) -> bool:
        if response.status == 400:
            return "context size" not in response.complaint
        return super()._refuses_constraint(response)


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return LlamaCppModel(spec, base_url)
