"""Following a run's events, whichever process owns it."""

import asyncio
from collections.abc import AsyncIterator

from gatepost.journal import Event, Journal, RunRow, TaskPath
from gatepost.reports.details import find_task
from gatepost.reports.status import status_of

_POLL_SECONDS = 0.1


async def follow(journal: Journal, run_id: str, after: int = 0) -> AsyncIterator[list[Event]]:
    """The events numbered above `after`, a batch at each look, until the run stops running."""
    while True:
        # Asked first, so that the events of a run that stops just now are not missed.
        is_over = (run := journal.run(run_id)) is None or status_of(journal, run) != "running"
        while events := journal.events(run_id, after):
            yield events
            after = events[-1].seq
            await asyncio.sleep(0)
        if is_over:
            return
        yield []
        await asyncio.sleep(_POLL_SECONDS)


async def task_events(
    journal: Journal, run: RunRow, name: str | None, *, until_it_stops: bool
) -> AsyncIterator[Event]:
    """Those of a task and its parts, or of a step at any depth. With no name, all."""
    has_any = False
    async for events in follow(journal, run.id):
        if not (events or until_it_stops):
            break
        for event in events:
            if name is None or _is_about(TaskPath.parse(event.path or ""), name):
                has_any = True
                yield event
    if name and not has_any:
        find_task(journal, run, name)  # It says so if there is no such step.


def _is_about(path: TaskPath, name: str) -> bool:
    return name in path.step_ids or path.is_within(TaskPath.parse(name))
