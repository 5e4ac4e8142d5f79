"""The backends and their settings, known without importing any of them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from gatepost._errors import UsageError


@dataclass(frozen=True)
class Setting:
    accepts: Callable[[Any], object]
    expected: str

    def check(self, name: str, value: Any) -> None:
        # The value is not shown: it may be a key in the wrong place.
        if not self.accepts(value):
            raise UsageError(f"{name} must be {self.expected}")


@dataclass(frozen=True)
class Backend:
    """What is known of a backend before its module in `adapters` is imported."""

    example: str
    settings: Mapping[str, Setting]
    needs_name: bool = True


def _is_address(value: Any) -> bool:
    if not isinstance(value, str) or not value.isprintable() or " " in value:
        return False
    try:
        url = urlsplit(value)
        reachable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return reachable and "@" not in url.netloc and not (url.query or url.fragment)


def _is_price(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"input", "output"}
        and all(type(each) in (int, float) and 0 <= each <= 10**9 for each in value.values())
    )


def _one_of(*words: str) -> Setting:
    return Setting(lambda value: value in words, f"one of {', '.join(words)}")


BASE_URL = Setting(
    _is_address, "an address such as http://localhost:8080/v1, with no password or query in it"
)
_COUNT = Setting(lambda value: type(value) is int and value > 0, "a whole number above 0")
_SAMPLING = {
    "temperature": Setting(
        lambda value: type(value) in (int, float) and 0 <= value <= 2, "a number from 0 to 2"
    ),
    "max_tokens": _COUNT,
}
_SERVER = {
    **_SAMPLING,
    "base_url": BASE_URL,
    "api_key_env": Setting(
        lambda value: isinstance(value, str) and re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII),
        "the name of an environment variable, such as MY_API_KEY, not the key itself",
    ),
    "extra_body": Setting(lambda value: isinstance(value, dict), "a map of request fields"),
    "concurrency": _COUNT,
    "price": Setting(_is_price, "dollars per million tokens, such as {input: 0.25, output: 2}"),
}
_PROGRAM = {key: _SERVER[key] for key in ("base_url", "api_key_env", "concurrency")}
_AGENT = {
    **_PROGRAM,
    "price": _SERVER["price"],
    "executable": Setting(
        lambda value: isinstance(value, str) and value.strip() and value.isprintable(),
        "a program's name or path",
    ),
}

BACKENDS = {
    "openai": Backend("openai:gpt-6-luna", {**_SERVER, "api": _one_of("chat", "responses")}),
    "anthropic": Backend(
        "anthropic:claude-haiku-5-5",
        {key: setting for key, setting in _SERVER.items() if key != "temperature"},
    ),
    "ollama": Backend("ollama:qwen3:4b", {**_SERVER, "num_ctx": _COUNT}),
    "vllm": Backend("vllm:Qwen/Qwen3-4B", _SERVER),
    "llamacpp": Backend("llamacpp:default", _SERVER),
    "claude": Backend("claude:sonnet", _AGENT, needs_name=False),
    "codex": Backend("codex", _AGENT, needs_name=False),
    "command": Backend(
        "command:./reply.sh",
        {**_PROGRAM, "folder": Setting(lambda value: isinstance(value, str), "a path")},
    ),
    "local": Backend(
        "local:HuggingFaceTB/SmolLM2-1.7B-Instruct",
        {**_SAMPLING, "dtype": _one_of("bf16", "f16", "f32")},
    ),
    "scripted": Backend("scripted:replies.yml", _SAMPLING),
}
