"""Removing old runs."""

import time

from gatepost.engine import remove_worktrees
from gatepost.journal import Journal
from gatepost.runs.ownership import claim
from gatepost.system.concurrency import run_blocking

_DAY = 24 * 60 * 60


def prune_runs(journal: Journal, *, days: float, keep: int, dry_run: bool) -> list[str]:
    """Remove runs idle for that long, but for the newest, the running and the waiting."""
    removed = []
    for run in journal.runs()[keep:]:
        if run.status == "waiting" or journal.last_activity(run.id) > time.time() - days * _DAY:
            continue
        if not journal.is_owned(run.id):
            with claim(journal, run.id):
                removed.append(run.id)
                if not dry_run:
                    run_blocking(remove_worktrees(journal, run))
                    journal.remove_run(run.id)
    if removed and not dry_run:
        journal.reclaim_space()
    return removed
