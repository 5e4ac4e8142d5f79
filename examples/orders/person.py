"""Stands in for the person: gives each order of the last run its answer from answers.json."""

import json
import subprocess
import sys
from pathlib import Path

ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))


def gatepost(*arguments, answer=None):
    command = [sys.executable, "-m", "gatepost", *arguments]
    done = subprocess.run(command, input=json.dumps(answer), capture_output=True, text=True)
    if done.returncode not in (0, 3):  # 3 says that other tasks still wait.
        sys.exit(done.stderr)
    return done.stdout


for task in json.loads(gatepost("show", "last", "--json"))["waiting"]:
    message = task["question"].removeprefix("Order: ")
    print(f"{message}: {task['draft']} -> {ANSWERS[message]}")
    gatepost("answer", "last", task["path"], answer=ANSWERS[message])
