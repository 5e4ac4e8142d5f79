"""A new run that keeps what does not depend on one task of an earlier run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from gatepost._errors import UsageError
from gatepost.engine import RunContext, RunSettings, find_step
from gatepost.journal import FINISHED, Journal, RunRow, TaskPath
from gatepost.runs.consent import OutdatedAnswersError
from gatepost.runs.dependence import Downstream
from gatepost.runs.ownership import RunOptions, add_run, claimed, new_run, reconcile_run
from gatepost.runs.reconcile import mark_open
from gatepost.workflows import Workflow


@asynccontextmanager
async def own_fork(
    journal: Journal,
    source: RunRow,
    start: TaskPath,
    workflow: Workflow,
    inputs: Any,
    options: RunOptions,
    run_id: str | None = None,
) -> AsyncIterator[RunContext]:
    """The fork, ready to go on and owned until the block ends."""
    if not find_step(workflow, start):
        raise UsageError(f'there is no step "{start.step}" any more', file=workflow.path)
    run = new_run(workflow, options.choices(workflow, RunSettings.parse(source.choices)), run_id)
    run.forked_from = source.id
    starts, context = [start], None
    with claimed(journal, run.id):
        while context is None:
            with journal.transaction():
                add_run(journal, run, workflow, inputs)
                _copy_rows(journal, source.id, run.id, Downstream(workflow, starts))
                for ancestor in {up for path in starts for up in path.ancestors()}:
                    mark_open(journal, run.id, str(ancestor))
            try:
                context = await reconcile_run(journal, run, workflow, options, source)
            except UsageError as error:
                journal.remove_run(run.id)
                if not isinstance(error, OutdatedAnswersError):
                    raise
                starts += error.paths
        for path in starts[1:]:
            options.observer.warn(f"{path} is asked again, since its question is now another")
        with context:
            yield context


def _copy_rows(journal: Journal, source: str, run_id: str, left_out: Downstream) -> None:
    for row in journal.tasks(source):
        if TaskPath.parse(row.path) in left_out:
            continue
        journal.put_task(replace(row, run_id=run_id))
        for one in journal.tries(source, row.path) if row.status in FINISHED else ():
            journal.put_try(replace(one, id=None, run_id=run_id, inherited=1))
