"""One transaction, and one wait for the disk, for the writes that are ready at the same moment."""

import asyncio
from collections.abc import Callable

from gatepost.journal import Journal


class GroupCommit:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: list[tuple[Callable[[], bool], asyncio.Future[bool]]] = []

    def commit(self, write: Callable[[], bool]) -> asyncio.Future[bool]:
        """What `write` gives, once that is on disk. It is written even if nobody waits any more."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._write_all)
        self._waiting.append((write, result := loop.create_future()))
        return result

    def _write_all(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._journal.transaction():
                given = [write() for write, _ in group]
        except Exception as error:
            for _, result in group:
                if not result.cancelled():
                    result.set_exception(error)
            return
        for (_, result), value in zip(group, given, strict=True):
            if not result.cancelled():
                result.set_result(value)
