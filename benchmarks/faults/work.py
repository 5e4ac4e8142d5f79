"""The workflow's function, and its stand-in model."""

import json
import re
from pathlib import Path


def spread(seen):
    _note(seen["inputs"]["log"], f"spread[{seen['index']}]")
    return seen["item"] * sum(seen["each"])


def reply(request):
    """For an odd number, the first reply breaks the contract."""
    log, task, n = re.search(r"Square it: (.*?)\|(.*?)\|(\d+)\|", request.prompt).groups()
    _note(log, task)
    is_repair = any(message["role"] == "assistant" for message in request.body["messages"])
    return json.dumps({"n": int(n) ** 2 if is_repair or int(n) % 2 == 0 else -1})


def _note(log, task):
    with Path(log).open("a") as file:
        print(task, file=file)
