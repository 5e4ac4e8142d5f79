"""What is known of a model without loading any engine."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

QUANTISED = "q8_0"
"""In place of a `dtype`: run on llama.cpp, with weights of 8 bits."""
_ON_THE_HUB = re.compile(r"HuggingFaceTB/SmolLM2-[\d.]+[MB]-Instruct")
_SPLITS = ["Digits", "ByteLevel"]


def is_smollm2(source: str) -> bool:
    """Whether a hub id or a folder holds a plain Llama network with SmolLM2's tokenizer."""
    if not (folder := Path(source)).is_absolute():
        return bool(_ON_THE_HUB.fullmatch(source))
    try:
        config = config_of(folder)
        is_plain = config["model_type"] == "llama" and "rope_theta" in config
        if not is_plain or any(map(config.get, ("rope_scaling", "attention_bias", "mlp_bias"))):
            return False
        file = folder / "tokenizer.json"
        splits, size = _splits_and_size(file, file.stat().st_mtime_ns)
        return splits == _SPLITS and size == config["vocab_size"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


@lru_cache
def _splits_and_size(file: Path, modified: int) -> tuple[list[str], int]:
    """Kept until the file changes, since it has megabytes and each `ask` needs this."""
    tokenizer = json.loads(file.read_bytes())
    splits = [each["type"] for each in tokenizer["pre_tokenizer"]["pretokenizers"]]
    return splits, len(tokenizer["model"]["vocab"])


def config_of(folder: Path) -> dict[str, Any]:
    """Empty where it cannot be read, which the engine then reports."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def sees_images(folder: Path) -> bool:
    return "vision_config" in config_of(folder)
