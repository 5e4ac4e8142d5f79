"""Progress notifications, which also keep a client from timing out a long call."""

import time
from collections import deque
from itertools import count

from mcp.server.session import ServerSession

from gatepost.journal import Event, Journal
from gatepost.reports import follow

_HEARTBEAT_SECONDS = 2
_MOST_AT_ONCE = 5
"""A wide fan-out would flood the client, so only its latest news is sent."""


async def report_progress(session: ServerSession, journal: Journal, run_id: str) -> None:
    """Until the run stops running. It is read from the journal, so a slow client holds up none."""
    numbers = count(1)  # They only count up: a run's total is not known ahead.
    latest, unsent, spoke = "running", deque(["running"], _MOST_AT_ONCE), time.monotonic()
    async for events in follow(journal, run_id):
        unsent.extend(filter(None, map(_news, events)))
        if events:
            continue  # An empty batch comes once all that has happened is read.
        if not unsent and time.monotonic() - spoke > _HEARTBEAT_SECONDS:
            unsent.append(latest)
        while unsent:
            latest, spoke = unsent.popleft(), time.monotonic()
            await session.report_progress(next(numbers), message=f"run {run_id}: {latest}")


def _news(event: Event) -> str | None:
    if event.until:
        return f"{event.path}: {event.message}"
    return f"{event.path}: {event.status}" if event.kind == "task" and event.path else None
