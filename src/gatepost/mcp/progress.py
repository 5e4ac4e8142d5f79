"""Progress notifications, which also keep a client from timing out a long call."""

import asyncio
from contextlib import suppress
from itertools import count

from mcp.server.session import ServerSession

from gatepost.engine import Observer
from gatepost.journal import Event

_HEARTBEAT_SECONDS = 10


class Progress(Observer):
    """Only the latest news is sent, so a slow client holds up no run."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()
        self._news = "starting"
        self.on_event = self._note

    def _note(self, event: Event) -> None:
        if event.kind == "task" or event.until:
            self._news = f"{event.path}: {event.message if event.until else event.status}"
            self._changed.set()

    async def report(self, session: ServerSession) -> None:
        """Until it is cancelled. The number only counts up: a run's total is not known ahead."""
        for number in count(1):
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await self._changed.wait()
            self._changed.clear()
            await session.report_progress(number, message=self._news)
