"""What is known of a model without loading any engine."""

import json
import re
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
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        splits = [each["type"] for each in tokenizer["pre_tokenizer"]["pretokenizers"]]
        return splits == _SPLITS and len(tokenizer["model"]["vocab"]) == config["vocab_size"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def config_of(folder: Path) -> dict[str, Any]:
    """Empty where it cannot be read, which the engine then reports."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def sees_images(folder: Path) -> bool:
    return "vision_config" in config_of(folder)
