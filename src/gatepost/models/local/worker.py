"""The program that downloads a model, loads it and answers questions: see `engine.py`.

It sends pairs of a kind (`progress`, `loaded`, `answer`, `refused`, `failed`) and its content.
`progress` may come at any time, and from any thread.
"""

import os
import re
import sys
import threading
import time
from functools import partial
from multiprocessing.connection import Connection

from gatepost.models.base import SPLIT_IT, TOO_LONG
from gatepost.models.local.download import fetch_model
from gatepost.models.local.families import QUANTISED
from gatepost.models.local.runners import on_llama_cpp, on_mistral_rs

_OWNER_CHECK_SECONDS = 0.2
_ABOUT_THE_GRAMMAR = re.compile("grammar|schema", re.I)
_sending = threading.Lock()


def main(channel: Connection, source: str, dtype: str) -> None:
    threading.Thread(target=_end_with_owner, args=(os.getppid(),), daemon=True).start()
    say = partial(_send, channel, "progress")
    trouble = (
        "cannot be downloaded ({}); check the model's id and the connection, and run it again; "
        "a gated model needs HF_TOKEN"
    )
    try:
        folder = fetch_model(source, say)
        trouble = (
            "cannot be loaded ({}); name an instruction-tuned text model with safetensors weights"
        )
        answer = on_llama_cpp(folder, say) if dtype == QUANTISED else on_mistral_rs(folder, dtype)
    except Exception as error:
        _send(channel, "failed", trouble.format(_one_line(error)))
        return
    _send(channel, "loaded", None)
    while True:
        question = channel.recv()
        try:
            _send(channel, "answer", answer(question))
        except Exception as error:
            fault = _one_line(error).partition(", perhaps consider")[0]
            if question.keys() & {"grammar", "response_format"} and _ABOUT_THE_GRAMMAR.search(
                str(error)
            ):
                _send(channel, "refused", fault)
            else:
                remedy = SPLIT_IT if TOO_LONG.search(fault) else "change the prompt"
                _send(channel, "failed", f"{fault}; {remedy}, or choose another model")


def _send(channel: Connection, kind: str, content: object) -> None:
    with _sending:
        channel.send((kind, content))


def _end_with_owner(owner: int) -> None:
    """An owner that was killed cannot stop a download or a reply that is under way."""
    while os.getppid() == owner:
        time.sleep(_OWNER_CHECK_SECONDS)
    os._exit(1)


def _one_line(error: Exception) -> str:
    message = re.split(r"\n\s*(?:0: |Stack backtrace)", str(error))[0]
    return " ".join(message.split())[:400]


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), sys.argv[2], sys.argv[3])
