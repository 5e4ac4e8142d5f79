"""The embedded model, as the repair loop sees it."""

import asyncio
from pathlib import Path

from gatepost._errors import ModelError, UsageError
from gatepost.data.json import dumps
from gatepost.data.limits import REPLY_BYTES
from gatepost.data.text import to_utf8
from gatepost.models.base import Model, Reply, Request
from gatepost.models.local.engine import Call, shared_engine
from gatepost.models.schema_rules import LLGUIDANCE
from gatepost.models.spec import ModelSpec
from gatepost.system.concurrency import in_daemon_thread
from gatepost.system.extras import require_extra

_DEFAULT_MAX_TOKENS = 2048
# On a CPU the fastest at writing, and unlike bf16 it needs no recent instructions.
_DEFAULT_DTYPE = "f16"
# Free white space is something that a small model can write for ever.
_JSON_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class LocalModel(Model):
    grammar_dialect = "lark"
    schema_rules = LLGUIDANCE
    knows_cost = True

    def __init__(self, spec: ModelSpec) -> None:
        settings = spec.settings
        self.name = str(spec)
        self.temperature = settings.get("temperature", 0.0)
        self._max_tokens = settings.get("max_tokens", _DEFAULT_MAX_TOKENS)
        self._engine = shared_engine(spec.name, settings.get("dtype", _DEFAULT_DTYPE))
        self._turn = asyncio.Lock()

    async def complete(self, request: Request) -> Reply:
        temperature = self.temperature if request.temperature is None else request.temperature
        question = {
            "messages": [{"role": m.role, "content": m.content} for m in request.messages],
            "temperature": temperature,
            "max_tokens": request.max_tokens or self._max_tokens,
            "constraint": _constraint(request),
        }
        call = Call(question, request.timeout)
        # Tasks queue here, so that a wide fan-out does not hold a thread each.
        async with self._turn:
            try:
                answer = await in_daemon_thread(lambda: self._engine.answer(call))
            except asyncio.CancelledError:
                self._engine.abandon(call)
                raise
        if len(to_utf8(answer["text"])) > REPLY_BYTES.value:
            raise ModelError(REPLY_BYTES.refusal(f"the reply of {self.name}"))
        return Reply(**answer, usd=0.0)


def create(spec: ModelSpec, base_url: str | None) -> Model:
    folder = Path(spec.name)
    if folder.is_absolute() and not (folder / "config.json").is_file():
        raise UsageError(
            "this is not a model's folder; name one that holds config.json, tokenizer.json and "
            "safetensors weights, or serve a GGUF file with llama.cpp and use llamacpp:",
            file=folder,
        )
    require_extra("local", str(spec), ", or choose another model with --model or GATEPOST_MODEL")
    return LocalModel(spec)


def _constraint(request: Request) -> dict[str, str]:
    if request.grammar is not None:
        return {"grammar_type": "lark", "grammar": request.grammar}
    if request.json_schema is not None:
        # Lenient: pass over the keywords that llguidance lacks. The gate still holds them.
        schema = {**request.json_schema, "x-guidance": {**_JSON_LAYOUT, "lenient": True}}
        return {"grammar_type": "json_schema", "grammar": dumps(schema)}
    return {}
