"""`gatepost logs`: what a run's tasks do."""

from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gatepost.cli import options
from gatepost.cli.output import harmless, print_json, print_result
from gatepost.data.json import dumps

if TYPE_CHECKING:
    from gatepost.journal import Event

_WORDS = {"unfinished": "call", "tolerated": "failed"}


def logs(
    run: options.Run,
    step: Annotated[
        str | None, Argument(metavar="STEP", help="Only this step or task, and its parts.")
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the run stops.")] = False,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Show what tasks do: an agent's tool calls, denials and conversation, a script's stderr."""
    import asyncio

    from gatepost.journal import open_journal
    from gatepost.reports import task_events

    async def show(run_id: str, events: AsyncIterator["Event"]) -> None:
        if json and not follow:
            print_json({"run_id": run_id, "events": [asdict(event) async for event in events]})
            return
        async for event in events:
            print_result(dumps(asdict(event)) if json else harmless(_lines(event)))

    with open_journal(db) as journal:
        found = journal.find_run(run)
        asyncio.run(show(found.id, task_events(journal, found, step, until_it_stops=follow)))


def _lines(event: "Event") -> str:
    status = _WORDS.get(event.status, event.status.replace("_", " "))
    if event.try_kind == "tool":
        status = "tool" if event.status == "unfinished" else status
    subject = " ".join(filter(None, (status, event.name or event.model)))
    head = f"{datetime.fromtimestamp(event.at):%H:%M:%S} {event.path or 'run'} {subject}"
    lines = (event.message or "").strip("\n").splitlines()
    if event.status == "stderr":
        return "\n".join(f"{head}: {line}" for line in lines or [""])
    return f"{head}: " + "\n    ".join(lines) if lines else head
