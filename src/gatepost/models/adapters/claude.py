"""`claude[:name]` is Claude Code, run without a terminal."""

import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from gatepost.data.json import dumps
from gatepost.data.text import to_utf8
from gatepost.models.agents.agent import AgentModel, Event, Turn
from gatepost.models.agents.grants import READING, WRITING, tool_names
from gatepost.models.attachments import IMAGES_AND_PDFS
from gatepost.models.base import ConstraintRefusedError, Message, Model, Request
from gatepost.models.cost import Usage, amount, tokens
from gatepost.models.schema_rules import CLAUDE_CODE
from gatepost.models.spec import ModelSpec
from gatepost.system.process import Finished

_PLAIN_SYSTEM = "Do what the user asks, and reply in the form that they ask for."
_LONGEST_ARGUMENT = 120_000
"""Bytes. Linux takes 128 KiB."""
_PRICED = re.compile(r"$|default|opus|sonnet|haiku|(.+\.)?claude-")
_RETRIES = "CLAUDE_CODE_MAX_RETRIES"
_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeModel(AgentModel):
    package = "@anthropic-ai/claude-code"
    login = "run `claude` and use /login, or set ANTHROPIC_API_KEY"
    schema_rules = CLAUDE_CODE
    takes = IMAGES_AND_PDFS

    def __init__(self, spec: ModelSpec, base_url: str | None) -> None:
        super().__init__(spec, base_url)
        # For another maker's model it reports a price all the same, which is a guess.
        self.knows_cost |= bool(_PRICED.match(spec.name))

    def _arguments(self, request: Request, resume: str | None, scratch: Path) -> list[str]:
        flags = ["-p", "--output-format", "stream-json", "--verbose"]
        flags += ["--safe-mode", "--strict-mcp-config"]
        if request.attachments:
            flags += ["--input-format", "stream-json"]
        if request.workplace.unrestricted:
            flags += ["--dangerously-skip-permissions"]
        else:
            flags += self._permissions(request.workplace.tools)
        if self._spec.name:
            flags += ["--model", self._spec.name]
        system = "\n\n".join(each.content for each in request.messages if each.role == "system")
        file = scratch / "system.txt"
        file.write_bytes(to_utf8(system or _PLAIN_SYSTEM))
        # With tools, it needs its own instructions on how to use them.
        adds = bool(request.workplace.tools)
        flags += ["--append-system-prompt-file" if adds else "--system-prompt-file", str(file)]
        if request.json_schema is not None:
            schema = dumps(request.json_schema)
            if len(to_utf8(schema)) > _LONGEST_ARGUMENT:
                raise ConstraintRefusedError("the schema is too long for a command line")
            flags += ["--json-schema", schema]
        return [*flags, "--resume", resume] if resume else flags

    def _permissions(self, grants: tuple[str, ...]) -> list[str]:
        names = tool_names(grants)
        mode = "acceptEdits" if names & WRITING else "dontAsk"
        flags = ["--tools", ",".join(sorted(names)), "--permission-mode", mode]
        # Allowed by name, the file tools would reach beyond the working folder.
        allowed = [grant for grant in grants if grant not in READING | WRITING]
        return [*flags, "--allowedTools", ",".join(allowed)] if allowed else flags

    def _variables(self, request: Request) -> dict[str, str]:
        variables = {
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@name` in the data pulls in a file.
            "MAX_STRUCTURED_OUTPUT_RETRIES": "1",  # Repairs are ours: counted and on record.
        }
        if _RETRIES not in {**os.environ, **request.workplace.env}:
            variables[_RETRIES] = "4"  # Its own ten take minutes, even for a wrong key.
        if self._base_url:
            variables["ANTHROPIC_BASE_URL"] = self._base_url.rstrip("/").removesuffix("/v1")
        if self._key:
            variables["ANTHROPIC_API_KEY"] = self._key
        return variables

    def _prompt(self, request: Request, messages: tuple[Message, ...]) -> str:
        text = super()._prompt(request, tuple(each for each in messages if each.role != "system"))
        if not request.attachments:
            return text
        files = [each.as_block() for message in messages for each in message.attachments]
        said = {"role": "user", "content": [*files, {"type": "text", "text": text}]}
        return dumps({"type": "user", "message": said}) + "\n"

    def _read(self, events: list[Event], done: Finished, request: Request) -> Turn:
        result = next((each for each in reversed(events) if each["type"] == "result"), None)
        if result is None:
            raise self._failure(request, done.log, None)
        session, usage = result.get("session_id", ""), _usage(result)
        text = result.get("result") or ""
        if result.get("stop_reason") == "refusal":
            return Turn(session, text, "refused", usage)
        if result.get("api_error") == "max_output_tokens":
            return Turn(session, text, "cut_off", usage)
        if result.get("subtype") == "error_max_structured_output_retries":
            text = _last_draft(events)
        elif result.get("is_error") or done.status:
            is_logged_out = result.get("api_error") == "no_credential"
            status = 401 if is_logged_out else result.get("api_error_status")
            complaint = text or " ".join(result.get("errors", [])) or done.log
            prefix = f"HTTP {status}: " if status and not is_logged_out else ""
            raise self._failure(request, prefix + complaint, status)
        elif result.get("structured_output") is not None:
            text = _exact_json(result["structured_output"])
        else:
            text = _earlier_pieces(events) + text
        return Turn(session, text, usage=usage)


def _usage(result: Event) -> Usage:
    """From `modelUsage`, since `usage` misses some requests."""
    by_model = result.get("modelUsage")
    models = by_model.values() if isinstance(by_model, dict) else ()
    return Usage(
        sum(tokens(model, key) for model in models for key in _INPUT),
        sum(tokens(model, "outputTokens") for model in models),
        usd=amount(result, "total_cost_usd"),
    )


def _blocks(events: list[Event]) -> list[tuple[str, Event]]:
    return [
        (event["type"], block)
        for event in events
        if event["type"] in ("assistant", "user")
        for block in event["message"]["content"]
        if isinstance(block, dict)
    ]


def _earlier_pieces(events: list[Event]) -> str:
    """`result` holds only what came after the last time that the model was told to go on."""
    pieces: list[str] = []
    finished = 0
    for speaker, block in _blocks(events):
        if speaker == "assistant":
            pieces.append(block.get("text", ""))
        elif block.get("text", "").startswith("Output token limit hit"):
            finished = len(pieces)
        else:
            pieces, finished = [], 0
    return "".join(pieces[:finished])


def _last_draft(events: list[Event]) -> str:
    """What the program's own check turned down. The gate says better what is wrong with it."""
    drafts = [b["input"] for _, b in _blocks(events) if b.get("name") == "StructuredOutput"]
    return _exact_json(drafts[-1]) if drafts else ""


def _exact_json(value: Any) -> str:
    """The program holds numbers as doubles, so one that fills a double may have lost digits."""
    pending = [value]
    while pending:
        match pending.pop():
            case dict(record):
                pending += record.values()
            case list(items):
                pending += items
            case int(number) if abs(number) >= 2**53:
                raise ConstraintRefusedError("its structured output rounds long numbers")
            case Decimal() as fraction if len(fraction.as_tuple().digits) > 15:
                raise ConstraintRefusedError("its structured output rounds long numbers")
    return dumps(value)


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return ClaudeModel(spec, base_url)
