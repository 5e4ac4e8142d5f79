"""The `agent` node: its runner, its prompt and its artifact."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gatepost._errors import UsageError
from gatepost.data.text import read_text
from gatepost.data.yaml import Keys
from gatepost.models import parse_model
from gatepost.workflows.compiled import EvaluationError, Prompt
from gatepost.workflows.ripline.expressions import Text
from gatepost.workflows.ripline.keys import Agent, AgentSettings, NamedAgent
from gatepost.workflows.ripline.reading import Reading
from gatepost.workflows.ripline.settings import Settings
from gatepost.workflows.ripline.state import Spot, State
from gatepost.workflows.ripline.values import as_printed

_REPAIRS = 3
_BACKENDS = {"claude-code": "claude", "codex": "codex"}
_TIMEOUTS = {"claude": 300, "codex": 600}
_READING = ("Read", "Glob", "Grep")
_COMMANDS = ("git", "find", "cat", "curl", "jq", "python3")
_WORKING = {
    "claude": (*_READING, "Edit", "Write", "WebFetch", *(f"Bash({c}:*)" for c in _COMMANDS)),
    "codex": (*_READING, "Edit", "Write", "Bash"),
}
_CLAUDE_VARIABLES = {"mode": "MODE", "cwd": "CWD", "model": "MODEL", "timeoutSeconds": "TIMEOUT"}
_NEVER_HONOURED = {
    "thinking": "the model's own setting applies",
    "sessionId": "every node is a conversation of its own",
    "mcpServers": "an agent is given no MCP server",
    "channel": "nothing is delivered",
    "deliver": "nothing is delivered",
}


class AgentArtifact:
    """An `Envelope`: the reply as `text`, with the fields of its document beside it."""

    def wrap(self, text: str, data: Any, input_tokens: int, output_tokens: int) -> Any:
        artifact = (data if isinstance(data, dict) else {}) | {"text": text}
        if input_tokens or output_tokens:
            artifact.setdefault("tokenUsage", {"input": input_tokens, "output": output_tokens})
        return artifact

    def text_in(self, value: Any) -> str:
        return str(value.get("text", "") if isinstance(value, dict) else value)


class AgentCompiler:
    def __init__(self, reading: Reading, settings: Settings, at: Keys, node: Agent) -> None:
        self._reading = reading
        self._settings = settings
        self._at = at
        self._node = node
        self._named = named = settings.agent(node.agent_id)
        runner = node.runner if node.runner in _BACKENDS else named and named.runner
        self._backend = _BACKENDS.get(settings.forced_runner or runner or "")
        self._given = (_set_in(named) if named else {}) | _set_in(node)
        if self._backend and runner in _BACKENDS and _BACKENDS[runner] != self._backend:
            # The name of one runner's model means nothing to another.
            self._given.pop("model", None)
        defaults = _claude_defaults() if self._backend == "claude" else {}
        self._keys = AgentSettings.model_validate(defaults | self._given)

    def compile(self, spot: Spot) -> dict[str, Any]:
        reading, keys, backend = self._reading, self._keys, self._backend
        self._warn()
        text = reading.template((*self._at, "prompt"), self._node.prompt, spot)
        cwd = reading.template((*self._at, "cwd"), keys.cwd or "", spot)
        name = f"{backend}:{keys.model or ''}"
        tools = dict.fromkeys(_WORKING, _READING) if keys.mode == "plan" else _WORKING
        prompt = Prompt(
            template=spot.computed(lambda state: self._prompt(text, cwd, spot, state)),
            preferred_model=parse_model(name, Path.cwd()) if backend else None,
            max_retries=_REPAIRS,
            optional_tools=tools if backend else {},
            unrestricted=self._skips_permissions(),
        )
        return {
            "action": prompt,
            "envelope": AgentArtifact(),
            "cwd": spot.computed(lambda state: _folder(cwd, state)),
            "timeout": keys.timeout_seconds or _TIMEOUTS.get(backend or ""),
        }

    def _skips_permissions(self) -> bool:
        if not self._keys.dangerously_skip_permissions:
            return False
        if self._backend != "claude" or self._keys.mode == "plan" or "cwd" not in self._given:
            reason = "it needs the runner claude-code, the mode execute and a `cwd`"
        elif not self._settings.may_skip_permissions:
            reason = "to allow it, set RIPLINE_CLAUDE_CODE_DANGEROUSLY_SKIP_PERMISSIONS=true"
        else:
            return True
        self._ignore("dangerouslySkipPermissions", reason)
        return False

    def _ignore(self, key: str, reason: str) -> None:
        self._reading.warn((*self._at, key), f"`{key}` is ignored: {reason}")

    def _warn(self) -> None:
        node = self._node
        self._reading.note_container(self._at)
        for key, reason in _NEVER_HONOURED.items():
            if self._given.get(key) not in (None, False, "off"):
                self._ignore(key, reason)
        if not node.reset_session:
            self._ignore("resetSession", _NEVER_HONOURED["sessionId"])
        if node.runner not in (None, *_BACKENDS):
            self._ignore("runner", f'"{node.runner}" is neither claude-code nor codex')
        if node.agent_id != "default" and not self._named:
            self._ignore("agentId", f'ripline.config.json has no agent "{node.agent_id}"')
        for key in self._given.keys() & {"model", "mode"} if not self._backend else ():
            self._ignore(key, "it is for the runners claude-code and codex; see --model")
        if self._keys.skills:
            message = "`skills` start no MCP server; only a named agent is shown their text"
            self._reading.warn((*self._at, "skills"), message)

    def _prompt(self, text: Text, cwd: Text, spot: Spot, state: State) -> str:
        parts = [text.render(state.scope_by_name())]
        if named := self._named:
            parts[:0] = [self._skills(named, Path(_folder(cwd, state))), named.system_prompt or ""]
        unread = (spot.visible or frozenset()) - text.reads
        for name in (key for key in spot.possible() if key in unread and key in state.artifacts):
            artifact = state.artifacts[name]
            shown = artifact.get("text", artifact) if _is_reply(artifact) else artifact
            parts.append(f"## {name}\n\n{as_printed(shown)}")
        return "\n\n".join(filter(None, parts))

    def _skills(self, named: NamedAgent, folder: Path) -> str:
        files = [self._settings.home / "skills" / f"{name}.md" for name in self._keys.skills]
        files.append(folder / (named.skills_file or "SKILLS.md"))
        try:
            text = "\n\n".join(read_text(file).strip() for file in files if file.is_file())
        except (UsageError, OSError) as error:
            raise EvaluationError(str(error)) from None
        return f"<skills>\n{text}\n</skills>" if text else ""


def _is_reply(artifact: Any) -> bool:
    """Whether the text says all that the artifact does."""
    text = artifact.get("text") if isinstance(artifact, dict) else None
    others = artifact.keys() - {"text", "tokenUsage"} if isinstance(text, str) else None
    return others is not None and all(f'"{key}"' in artifact["text"] for key in others)


def _set_in(keys: AgentSettings) -> dict[str, Any]:
    return keys.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)


def _claude_defaults() -> dict[str, Any]:
    found = {
        key: os.environ.get(f"RIPLINE_CLAUDE_CODE_{end}") for key, end in _CLAUDE_VARIABLES.items()
    }
    try:
        return _set_in(AgentSettings.model_validate({k: v for k, v in found.items() if v}))
    except ValidationError as error:
        fault = error.errors()[0]
        end = _CLAUDE_VARIABLES[str(fault["loc"][0])]
        raise UsageError(f"RIPLINE_CLAUDE_CODE_{end}: {fault['msg']}") from None


def _folder(cwd: Text, state: State) -> str:
    folder = cwd.render(state.scope_by_name())
    if ".." in Path(folder).parts:
        raise EvaluationError(f'the working folder "{folder}" may not hold ".."; correct `cwd`')
    return folder
