"""The command that performs tasks for runs under Temporal."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gatepost.cli import options
from gatepost.cli.output import note


def worker(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="This machine's copy of the workflows.")
    ] = Path(),
    temporal: Annotated[
        str, Option(metavar="ADDRESS", help="The Temporal server.")
    ] = "localhost:7233",
    queue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A queue to serve; repeat for more. By default, gatepost."),
    ] = None,
    concurrency: Annotated[
        int, Option(metavar="N", min=1, help="How many tasks of each queue run at once.")
    ] = 8,
    db: options.Db = None,
) -> None:
    """Perform the tasks of runs that were started with --temporal."""
    from gatepost.journal import open_journal
    from gatepost.system.extras import require_extra

    require_extra("temporal", "a worker")
    from gatepost.workers import work

    with open_journal(db, create=True) as journal:
        working = work(
            temporal, journal, folder, queues=queue or [], concurrency=concurrency, say=note
        )
        asyncio.run(_until_signalled(working))


async def _until_signalled(work: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with suppress(asyncio.CancelledError):
        await task
