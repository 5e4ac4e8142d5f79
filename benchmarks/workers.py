"""Four workers against one on steps that wait, or else the longest history of a wide fan-out.

python benchmarks/workers.py
python benchmarks/workers.py --fan-out 10000

It starts a Temporal server and a PostgreSQL server of its own, as the tests do.
"""

import argparse
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import gatepost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.postgres import Postgres
from support.temporal import Temporal, Workers

SLOTS = 2
ITEMS = 32
SECONDS = 3
WORKFLOW = """
workflow: waiting
steps:
  - {id: each, for_each: inputs.waits, python: "waiting:wait"}
"""
MODULE = """
import asyncio

async def wait(seen):
    await asyncio.sleep(seen["item"])
    return seen["index"]
"""


def timed(temporal: Temporal, db: str, waits: list[int]) -> float:
    began = time.monotonic()
    record = gatepost.run(
        "workflow.yml", {"waits": waits}, temporal=temporal.address, db=db, concurrency=32
    )
    assert record.output == list(range(len(waits))), record.error
    return time.monotonic() - began


def scaling(temporal: Temporal, workers: Workers, db: str) -> None:
    seconds = {}
    for count in (1, 4):
        while len(workers.processes) < count:
            workers.start("--db", db, "--concurrency", SLOTS, name=str(len(workers.processes)))
        timed(temporal, db, [0] * ITEMS)  # Each worker's first task pays for its imports.
        seconds[count] = timed(temporal, db, [SECONDS] * ITEMS)
        print(f"{count} x {SLOTS} slots: {ITEMS} waits of {SECONDS} s in {seconds[count]:.1f} s")
    print(f"4 workers against 1: {seconds[1] / seconds[4]:.2f} times the throughput")


def fan_out(temporal: Temporal, workers: Workers, db: str, items: int) -> None:
    async def histories(client):
        found = [each.raw_info async for each in client.list_workflows()]
        return [(each.history_length, each.history_size_bytes) for each in found]

    workers.start("--db", db, "--concurrency", 32)
    seconds = timed(temporal, db, [0] * items)
    print(f"{items:,} items in {seconds:.0f} s, {items / seconds:.0f} a second")
    events, sizes = zip(*temporal.ask(histories), strict=True)
    print(f"the longest of {len(events):,} histories: {max(events)} events, {max(sizes):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fan-out", type=int, metavar="ITEMS")
    items = parser.parse_args().fan_out
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        Temporal() as temporal,
        Postgres() as postgres,
        Workers(temporal.address, Path(folder)) as workers,
    ):
        Path("workflow.yml").write_text(WORKFLOW)
        Path("waiting.py").write_text(MODULE)
        if items:
            fan_out(temporal, workers, postgres.url, items)
        else:
            scaling(temporal, workers, postgres.url)


if __name__ == "__main__":
    main()
