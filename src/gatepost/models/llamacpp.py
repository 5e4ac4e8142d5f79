"""`llamacpp:` is llama.cpp's server, which decodes under a JSON Schema or a GBNF grammar."""

import re
from typing import Any

from gatepost.models.base import Model, Reply, Request
from gatepost.models.chat import ChatModel
from gatepost.models.spec import ModelSpec
from gatepost.models.transport import Response

_DEFAULT_MAX_TOKENS = 4096
"""The server's own default is no limit, and a small model can repeat itself for ever."""
_ABOUT_THE_CONSTRAINT = re.compile("failed to parse|grammar|schema|pattern", re.I)


class LlamaCppModel(ChatModel):
    default_url = "http://127.0.0.1:8080/v1"
    key_variable = "LLAMA_API_KEY"
    grammar_dialect = "gbnf"
    takes_json_schema = True

    async def _complete(self, request: Request) -> Reply:
        body = {"max_tokens": _DEFAULT_MAX_TOKENS, **self._body(request)}
        if constraint := _constraint(request):
            response = await self._transport.post(body | constraint, is_final=_refuses_constraint)
            if not _refuses_constraint(response):
                return self._read(response, request.decoding)
        return self._read(await self._post(body))


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return LlamaCppModel(spec, base_url)


def _constraint(request: Request) -> dict[str, Any]:
    if request.grammar is not None:
        return {"grammar": request.grammar}
    if request.json_schema is not None:
        # Without the inner wrapper the server ignores the schema, and says nothing.
        wrapped = {"name": "reply", "schema": request.json_schema}
        return {"response_format": {"type": "json_schema", "json_schema": wrapped}}
    return {}


def _refuses_constraint(response: Response) -> bool:
    """A schema that the server turns into a broken grammar gives 500, not 400."""
    if response.status == 400:
        return "context size" not in response.complaint
    return response.status == 500 and bool(_ABOUT_THE_CONSTRAINT.search(response.complaint))
