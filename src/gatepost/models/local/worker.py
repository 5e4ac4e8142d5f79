"""The program that downloads a model, loads it and answers questions: see `engine.py`.

It sends pairs of a kind (`progress`, `loaded`, `answer`, `refused`, `failed`) and its content.
`progress` may come at any time, and from any thread.
"""

import json
import math
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mistralrs

_SMALL_FILES = ["config.json", "generation_config.json", "tokenizer*.json", "chat_template.*"]
_WEIGHTS = ["model*.safetensors", "model.safetensors.index.json"]
_PROGRESS_SECONDS = 3
_OWNER_CHECK_SECONDS = 0.2
_sending = threading.Lock()


def main(channel: Connection, source: str, dtype: str) -> None:
    threading.Thread(target=_end_with_owner, args=(os.getppid(),), daemon=True).start()
    trouble = (
        "cannot be downloaded ({}); check the model's id and the connection, and run it again; "
        "a gated model needs HF_TOKEN"
    )
    try:
        folder = source if Path(source).is_absolute() else _fetch(source, channel)
        trouble = (
            "cannot be loaded ({}); name an instruction-tuned text model with safetensors weights"
        )
        runner = _load(folder, dtype)
    except Exception as error:
        _send(channel, "failed", trouble.format(_one_line(error)))
        return
    _send(channel, "loaded", None)
    while True:
        question = channel.recv()
        try:
            _send(channel, "answer", _answer(runner, **question))
        except Exception as error:
            fault = _one_line(error).partition(", perhaps consider")[0]
            if question["constraint"] and "grammar" in str(error).lower():
                _send(channel, "refused", fault)
            else:
                _send(channel, "failed", f"{fault}; change the prompt, or choose another model")


def _send(channel: Connection, kind: str, content: object) -> None:
    with _sending:
        channel.send((kind, content))


def _end_with_owner(owner: int) -> None:
    """An owner that was killed cannot stop a download or a reply that is under way."""
    while os.getppid() == owner:
        time.sleep(_OWNER_CHECK_SECONDS)
    os._exit(1)


def _fetch(hub_id: str, channel: Connection) -> str:
    """The model's folder in the hub's cache. A whole one is used without asking the hub."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(hub_id, "config.json")
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return str(Path(config).parent)
    # The weights come last, so that having them means having everything.
    snapshot_download(hub_id, allow_patterns=_SMALL_FILES)
    _send(channel, "progress", f"Downloading {hub_id}, for this first use only")
    with _progress_reporter(hub_id, channel) as progress:
        folder = snapshot_download(hub_id, allow_patterns=_WEIGHTS, tqdm_class=progress)
    _send(channel, "progress", f"Downloaded {hub_id}")
    return folder


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / name).is_file() for name in {"tokenizer.json", *weights})


@contextmanager
def _progress_reporter(hub_id: str, channel: Connection) -> Iterator[Any]:
    """A progress bar that sends whole lines, which suit a log and a live display alike."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Reporter(tqdm):  # type: ignore[misc]
        # Shared, because the hub's client keeps two bars for the same bytes.
        reported_at = 0.0
        reported_bytes = 0

        def display(self, *args: Any, **kwargs: Any) -> None:
            is_due = time.monotonic() - Reporter.reported_at > _PROGRESS_SECONDS
            if self.unit == "B" and self.total and self.n > Reporter.reported_bytes and is_due:
                Reporter.reported_at, Reporter.reported_bytes = time.monotonic(), self.n
                amount = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                _send(channel, "progress", f"Downloading {hub_id}: {amount}")

    try:
        yield Reporter
    finally:
        # The client leaves its bars open, and each is shown once more when it is collected.
        Reporter.reported_at = math.inf


def _load(folder: str, dtype: str) -> mistralrs.Runner:
    model: Any = mistralrs.Which.Plain(folder, dtype=getattr(mistralrs.ModelDType, dtype.upper()))
    return mistralrs.Runner(model, token_source="none")


def _answer(runner: mistralrs.Runner, constraint: dict[str, str], **asked: Any) -> dict[str, Any]:
    request = mistralrs.ChatCompletionRequest(model="default", **asked, **constraint)  # type: ignore[arg-type]
    response: Any = runner.send_chat_completion_request(request)
    choice = response.choices[0]
    return {
        "text": choice.message.content or "",
        "finish": "complete" if choice.finish_reason == "stop" else "cut_off",
        "reasoning": choice.message.reasoning_content or "",
        "input_tokens": response.usage.prompt_tokens,
        "output_tokens": response.usage.completion_tokens,
    }


def _one_line(error: Exception) -> str:
    message = re.split(r"\n\s*(?:0: |Stack backtrace)", str(error))[0]
    return " ".join(message.split())[:400]


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), sys.argv[2], sys.argv[3])
