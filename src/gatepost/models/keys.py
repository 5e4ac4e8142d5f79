"""API keys: read from the environment, and kept out of all that is shown or stored."""

import os
import re
from collections.abc import Iterable

from gatepost._errors import UsageError

VENDOR_VARIABLES = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "LLAMA_API_KEY",
    "OLLAMA_API_KEY",
    "VLLM_API_KEY",
    "HF_TOKEN",
)
MASK = "[redacted]"
_SHORTEST_REAL_KEY = 12


def read_key(variable: str) -> str:
    """The key, or nothing when the variable is not set."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no API key has; set it again")
    return key


def is_placeholder(key: str) -> bool:
    """Servers that check no key are given words such as `none` or `x`."""
    return len(key) < _SHORTEST_REAL_KEY


def redact(text: str, variables: Iterable[str], *, placeholders: bool = True) -> str:
    """Masking a placeholder suits an error message, but would spoil data that has the word."""
    keys = {os.environ.get(variable, "").strip() for variable in variables} - {""}
    for key in sorted(keys, key=len, reverse=True):
        if not is_placeholder(key):
            text = text.replace(key, MASK)
        elif placeholders:
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
    return text
