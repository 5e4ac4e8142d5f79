"""Stopping a run, and removing old ones."""

import asyncio
import time

from gatepost._errors import ConflictError
from gatepost.runs.journal import Journal
from gatepost.runs.observer import Observer
from gatepost.runs.owning import POLL_SECONDS, RunBusyError, claimed
from gatepost.runs.temporal import clear_workers

_DAY = 24 * 60 * 60


async def cancel_run(journal: Journal, run_id: str) -> None:
    """Returns once the run has stopped. Its finished tasks are kept, and it can be resumed."""
    status = journal.find_run(run_id).status
    if status in ("succeeded", "failed") and not journal.database.is_owned(run_id):
        raise ConflictError(f"run {run_id} has {status} already, so there is nothing to cancel")
    while True:
        try:
            with claimed(journal, run_id):
                run = journal.find_run(run_id)
                if run.status not in ("succeeded", "failed"):
                    journal.update_run(run_id, status="cancelled")
                    await clear_workers(run, Observer().warn, stop=True)
                return
        except RunBusyError:
            # Asked each time round, since a new owner starts by clearing the request.
            journal.update_run(run_id, cancel_requested=1)
            await asyncio.sleep(POLL_SECONDS)


def prune_runs(journal: Journal, *, days: float, keep: int, dry_run: bool) -> list[str]:
    """Remove runs idle for that long, but for the newest, the running and the waiting."""
    removed = []
    for run in journal.runs()[keep:]:
        if run.status == "waiting" or journal.last_activity(run.id) > time.time() - days * _DAY:
            continue
        if not journal.database.is_owned(run.id):
            with claimed(journal, run.id):
                removed.append(run.id)
                if not dry_run:
                    journal.remove_run(run.id)
    if removed and not dry_run:
        journal.database.reclaim_space()
    return removed
