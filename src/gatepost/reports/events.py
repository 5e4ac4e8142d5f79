"""Following a run's events, whichever process owns it."""

import asyncio
from collections.abc import AsyncIterator

from gatepost.journal import Event, Journal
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
