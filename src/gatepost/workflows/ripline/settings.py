"""Ripline's own configuration files and variables."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gatepost._errors import UsageError
from gatepost.data.yaml import read_yaml
from gatepost.models import ModelSpec, parse_model
from gatepost.workflows.ripline.keys import NamedAgent

_CONFIG = "ripline.config.json"


class Settings:
    def __init__(self, folder: Path) -> None:
        self.home = Path.home() / ".ripline"
        self._user = _read(self.home / "config.json")
        self._projects = {path: _read(path) for path in (folder / _CONFIG, Path(_CONFIG))}

    @property
    def forced_runner(self) -> str | None:
        return os.environ.get("RIPLINE_DEFAULT_AGENT_RUNNER") or _text(
            self._user, "preferredRunner"
        )

    @property
    def may_skip_permissions(self) -> bool:
        """Only the user can allow it: no file beside a pipeline can."""
        in_file = _map(self._user, "claudeCode").get("allowDangerouslySkipPermissions") is True
        return (
            in_file or os.environ.get("RIPLINE_CLAUDE_CODE_DANGEROUSLY_SKIP_PERMISSIONS") == "true"
        )

    @property
    def profiles(self) -> Path:
        return Path(_text(self._user, "profileDir") or self.home / "profiles").expanduser()

    @property
    def default_profile(self) -> str | None:
        return _text(self._user, "defaultProfile")

    def agent(self, name: str) -> NamedAgent | None:
        for path, config in reversed(self._projects.items()):
            if name in _map(config, "agents"):
                try:
                    return NamedAgent.model_validate(config["agents"][name])
                except ValidationError as error:
                    fault = error.errors()[0]
                    place = ".".join(map(str, ("agents", name, *fault["loc"])))
                    raise UsageError(f"{place}: {fault['msg']}", file=path) from None
        return None

    @cached_property
    def general_runner(self) -> tuple[ModelSpec, ...]:
        in_projects = (_map(config, "agent") for config in reversed(self._projects.values()))
        files = [_read(Path(".ripline/agent.json")), *in_projects]
        provider, model, base_url = (
            os.environ.get(f"RIPLINE_AGENT_{variable}")
            or next(filter(None, (_text(file, key) for file in files)), None)
            for variable, key in (
                ("PROVIDER", "provider"),
                ("MODEL", "model"),
                ("BASE_URL", "baseURL"),
            )
        )
        if not (provider and model):
            return ()
        address = {"base_url": base_url} if base_url else {}
        return (parse_model({"name": f"{provider}:{model}", **address}, Path.cwd()),)


def _read(path: Path) -> dict[str, Any]:
    data = read_yaml(path).data if path.is_file() else {}
    if not isinstance(data, dict):
        raise UsageError("this must hold a JSON object", file=path)
    return data


def _map(data: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := data.get(key), dict) else {}


def _text(data: dict[str, Any], key: str) -> str | None:
    return value if isinstance(value := data.get(key), str) else None
