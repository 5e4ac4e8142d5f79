"""Telling a pipeline from other files. Every load passes through here, so it imports little."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatepost._errors import UsageError
from gatepost.data.limits import WORKFLOW_BYTES
from gatepost.data.text import read_text
from gatepost.data.yaml import read_yaml

SUFFIXES = (".yaml", ".yml", ".json")
_NODES_KEY = re.compile(r"""\bnodes["']?\s*:""")


def pipeline_data(path: Path) -> dict[str, Any] | None:
    """The file's content, if it can be read and is meant as a pipeline."""
    with suppress(UsageError):
        if _NODES_KEY.search(read_text(path, WORKFLOW_BYTES)):
            data = read_yaml(path).data
            is_ours = isinstance(data, dict) and "nodes" in data
            return data if is_ours and not data.keys() & {"workflow", "steps"} else None
    return None


def pipeline_name(path: Path) -> str | None:
    """For a listing, which leaves out other data that happens to have `nodes`."""
    data = pipeline_data(path)
    if data is None or not data.keys() & {"id", "entry"}:
        return None
    return name if isinstance(name := data.get("id"), str) and name else path.stem
