"""What a batch costs of its own, beside one synced SQLite commit a row.

python benchmarks/speed/batch.py [ROWS ...]
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

WORKFLOW = """
workflow: sort
model: scripted:replies.json
input: {properties: {id: {type: integer}, text: {type: string}}}
steps:
  - id: ticket
    prompt: "Sort this: {{ inputs.text }}"
    schema: {properties: {queue: {enum: [billing, shipping]}}}
"""


def batch(folder):
    """Its seconds, its megabytes at the peak, and its calls."""
    command = [sys.executable, "-m", "gatepost", "batch", "--over", "rows.csv", "--out", "out.csv"]
    began, pipes = time.monotonic(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--json"], cwd=folder, **pipes) as process:
        record = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert record["succeeded"] == record["rows"] > 0, record
    return time.monotonic() - began, usage.ru_maxrss / 1000, record["usage"]["calls"]


def bare_commits(folder, rows):
    database = sqlite3.connect(folder / "bare.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (text)")
    began = time.monotonic()
    for _ in range(rows):
        database.execute("INSERT INTO rows VALUES ('billing')")
    return time.monotonic() - began


def main():
    print("| Rows | ms a row | Times a bare commit | MB | Again: ms a row | Again: calls |")
    print("|---" * 6 + "|")
    for rows in map(int, sys.argv[1:] or [10_000, 100_000]):
        with TemporaryDirectory(dir=".") as name:
            folder = Path(name)
            (folder / "workflow.yml").write_text(WORKFLOW)
            lines = "".join(f"{n},I was charged twice for order {n}\n" for n in range(rows))
            (folder / "rows.csv").write_text(f"id,text\n{lines}")
            replies = {"ticket": ['{"queue": "billing"}'] * rows}
            (folder / "replies.json").write_text(json.dumps(replies))
            (seconds, megabytes, _), (again, _, calls) = batch(folder), batch(folder)
            ratio = seconds / bare_commits(folder, rows)
        print(
            f"| {rows:,} | {1000 * seconds / rows:.2f} | {ratio:.1f} | {megabytes:.0f} "
            f"| {1000 * again / rows:.2f} | {calls} |"
        )


if __name__ == "__main__":
    main()
