"""Fetching a model from the hub, with progress in whole lines."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SMALL_FILES = [
    "config.json",
    "generation_config.json",
    "*processor_config.json",
    "tokenizer*.json",
    "chat_template.*",
]
"""All that a model needs besides its weights."""
_WEIGHTS = ["model*.safetensors", "model.safetensors.index.json"]
_PROGRESS_SECONDS = 3


def fetch_model(source: str, say: Callable[[str], None]) -> Path:
    """The folder of a model that is named by its folder or its hub id. A whole one needs no hub."""
    if Path(source).is_absolute():
        return Path(source)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(source, "config.json")
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent
    from huggingface_hub import snapshot_download  # Slow to import.

    # The weights come last, so that having them means having everything.
    snapshot_download(source, allow_patterns=SMALL_FILES)
    say(f"Downloading {source}, for this first use only")
    with _progress_reporter(source, say) as progress:
        folder = snapshot_download(source, allow_patterns=_WEIGHTS, tqdm_class=progress)
    say(f"Downloaded {source}")
    return Path(folder)


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / name).is_file() for name in {"tokenizer.json", *weights})


@contextmanager
def _progress_reporter(hub_id: str, say: Callable[[str], None]) -> Iterator[Any]:
    """A progress bar that says whole lines, which suit a log and a live display alike."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Reporter(tqdm):  # type: ignore[misc]
        # Shared, because the hub's client keeps two bars for the same bytes.
        reported_at = 0.0
        reported_bytes = 0

        def display(self, *args: Any, **kwargs: Any) -> None:
            is_due = time.monotonic() - Reporter.reported_at > _PROGRESS_SECONDS
            if self.unit == "B" and self.total and self.n > Reporter.reported_bytes and is_due:
                Reporter.reported_at, Reporter.reported_bytes = time.monotonic(), self.n
                say(f"Downloading {hub_id}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

    try:
        yield Reporter
    finally:
        # The client leaves its bars open, and each is shown once more when it is collected.
        Reporter.reported_at = math.inf
