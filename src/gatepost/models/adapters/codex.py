"""`codex[:name]` is OpenAI's Codex, run as `codex exec`."""

import re
from collections.abc import Sequence
from pathlib import Path

from gatepost._errors import UsageError
from gatepost.data.json import dumps
from gatepost.data.text import to_utf8
from gatepost.models.agents.agent import AgentModel, Event, Turn
from gatepost.models.agents.grants import READING, WRITING, tool_names
from gatepost.models.attachments import IMAGES
from gatepost.models.base import Model, Request
from gatepost.models.cost import Usage, tokens
from gatepost.models.keys import read_key
from gatepost.models.schema_rules import OPENAI
from gatepost.models.spec import ModelSpec
from gatepost.system.process import Finished

_NEVER = (
    "unbounded_connection_retries",  # Or a server that is down is tried until the timeout.
    "apps",
    "plugins",
    "multi_agent",
    "image_generation",
    "goals",
    "sleep_tool",
)
_SHELL = ("shell_tool", "unified_exec", "view_image")


class CodexModel(AgentModel):
    package = "@openai/codex"
    login = "run `codex login`, or name a key's variable in api_key_env"
    schema_rules = OPENAI
    takes = IMAGES

    def check_grants(self, grants: Sequence[str]) -> None:
        names = tool_names(grants)
        for grant in grants:
            if grant not in names or grant == "WebFetch":
                raise UsageError(
                    f'{self.name} cannot grant "{grant}" without granting more; '
                    "change the step's `tools`, or use claude"
                )

    def _arguments(self, request: Request, resume: str | None, scratch: Path) -> list[str]:
        flags = ["exec"]
        # First, since the flag takes every word up to the next flag.
        for number, image in enumerate([] if resume else request.attachments):
            file = scratch / f"{number}.{image.media_type.removeprefix('image/')}"
            file.write_bytes(image.content)
            flags += ["--image", str(file)]
        flags += ["--json", "--skip-git-repo-check", *self._sandbox(request.workplace.tools)]
        if self._spec.name:
            flags += ["-m", self._spec.name]
        if self._base_url:
            flags += self._provider(self._base_url)
        if request.json_schema is not None:
            file = scratch / "schema.json"
            file.write_bytes(to_utf8(dumps(request.json_schema)))
            flags += ["--output-schema", str(file)]
        # `resume` takes no sandbox of its own, so it comes last.
        return [*flags, "resume", resume, "-"] if resume else [*flags, "-"]

    def _sandbox(self, grants: tuple[str, ...]) -> list[str]:
        names = tool_names(grants)
        sandbox = "workspace-write" if names & (WRITING | {"Bash"}) else "read-only"
        search = "live" if "WebSearch" in names else "disabled"
        flags = ["-s", sandbox, "-c", 'approval_policy="never"', "-c", f'web_search="{search}"']
        # It reads files through its shell alone.
        for feature in _NEVER if names & (READING | {"Bash"}) else (*_NEVER, *_SHELL):
            flags += ["--disable", feature]
        return flags

    def _provider(self, url: str) -> list[str]:
        """Given only an address, it would first spend seconds on trying WebSockets."""
        fields = {"name": "gatepost", "base_url": url.rstrip("/"), "wire_api": "responses"}
        if read_key(variable := self._key_variable or "OPENAI_API_KEY"):
            fields["env_key"] = variable
        table = ",".join(f"{key}={dumps(value)}" for key, value in fields.items())
        return ["-c", "model_provider=gatepost", "-c", f"model_providers.gatepost={{{table}}}"]

    def _variables(self, request: Request) -> dict[str, str]:
        return {"CODEX_API_KEY": self._key} if self._key else {}

    def _read(self, events: list[Event], done: Finished, request: Request) -> Turn:
        thread, text, complaint, usage = "", "", done.log, None
        for event in events:
            match event:
                case {"type": "thread.started", "thread_id": str(thread)}:
                    pass
                case {"type": "item.completed", "item": {"type": "agent_message", "text": said}}:
                    text = said
                case {"type": "turn.completed", "usage": dict(used)}:
                    usage = Usage(tokens(used, "input_tokens"), tokens(used, "output_tokens"))
                case {"type": "turn.failed", "error": {"message": str(complaint)}}:
                    pass
        if usage is not None and done.status == 0:
            return Turn(thread, text, usage=usage)
        if "reason: max_output_tokens" in complaint:
            return Turn(thread, text, "cut_off")
        if "content_filter" in complaint:
            return Turn(thread, text, "refused")
        raise self._failure(request, complaint, _status(complaint))


def _status(complaint: str) -> int | None:
    """It reports a failed request only in words, and a 400 as the server's own body."""
    if found := re.search(r"status:? (\d{3})\b", complaint):
        return int(found[1])
    if complaint.startswith("Missing environment variable"):
        return 401
    return 400 if complaint.startswith("{") else None


def create(spec: ModelSpec, base_url: str | None) -> Model:
    return CodexModel(spec, base_url)
