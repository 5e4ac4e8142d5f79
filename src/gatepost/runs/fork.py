"""A new run that keeps what does not depend on one task of an earlier run."""

import math
from collections.abc import AsyncIterator, Callable, Container
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from gatepost._errors import UsageError
from gatepost.engine import RunContext, RunSettings, RunWorktrees, find_step
from gatepost.journal import FINISHED, ROOT, Journal, RunRow, TaskPath, Values
from gatepost.reports import find_task
from gatepost.runs.consent import OutdatedAnswersError
from gatepost.runs.dependence import Downstream
from gatepost.runs.options import RunOptions
from gatepost.runs.ownership import OwnedRun, claim, workflow_of
from gatepost.runs.reconcile import reconcile_run
from gatepost.runs.reopen import mark_open
from gatepost.runs.start import accepted_inputs, add_run, new_run
from gatepost.workflows import Workflow


@asynccontextmanager
async def own_fork(
    journal: Journal,
    source: RunRow,
    name: str,
    options: RunOptions,
    run_id: str | None = None,
    change_inputs: Callable[[Workflow, Any], Any] = lambda workflow, inputs: inputs,
) -> AsyncIterator[OwnedRun]:
    """The fork from the step or task `name`, ready to go on and owned until the block ends."""
    start, workflow = find_task(journal, source, name), workflow_of(source)
    if not find_step(workflow, start):
        raise UsageError(f'there is no step "{start.step}" any more', file=workflow.path)
    inputs = change_inputs(workflow, Values(journal, source.id).given(ROOT))
    # The source's inputs hold its profile's already.
    given = accepted_inputs(workflow, inputs, replace(options, no_profile=True))
    run = new_run(workflow, options.settings(workflow, RunSettings.parse(source.choices)), run_id)
    run.forked_from = source.id
    starts, context = [start], None
    with claim(journal, run.id):
        while context is None:
            redone = _with_later_commits(journal, source, workflow, starts)
            with journal.transaction():
                add_run(journal, run, workflow, given)
                _copy_rows(journal, source.id, run.id, Downstream(workflow, redone).__contains__)
                for ancestor in {up for path in redone for up in path.ancestors()}:
                    mark_open(journal, run.id, str(ancestor))
                RunWorktrees(RunContext(journal, run, workflow)).move_unfinished_here()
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
            yield OwnedRun(context, options)


def _with_later_commits(
    journal: Journal, source: RunRow, workflow: Workflow, starts: list[TaskPath]
) -> list[TaskPath]:
    """In a worktree, a task also depends on every commit that was there when it ran."""
    notes = {TaskPath.parse(p): note for p, note in journal.notes(source.id, "worktree").items()}
    while True:
        left_out = Downstream(workflow, starts)
        first: dict[str, int] = {}
        for path, note in notes.items():
            if note["made_by"] == str(path) and path in left_out:
                first[note["owner"]] = min(first.get(note["owner"], note["number"]), note["number"])
        reopened = {up for start in starts for up in start.ancestors()}
        later = [
            path
            for path, note in notes.items()
            if note["number"] >= first.get(note["owner"], math.inf)
            if path not in left_out and path not in reopened
        ]
        if not later:
            return starts
        starts = [*starts, *later]


def _copy_rows(
    journal: Journal, source: str, run_id: str, is_left_out: Callable[[TaskPath], bool]
) -> None:
    journal.share_blobs(source, run_id)
    for row in journal.tasks(source):
        if is_left_out(TaskPath.parse(row.path)):
            continue
        journal.put_task(replace(row, run_id=run_id))
        for one in journal.tries(source, row.path) if row.status in FINISHED else ():
            journal.put_try(replace(one, id=None, run_id=run_id, inherited=1))


@asynccontextmanager
async def own_remade_run(
    journal: Journal,
    run: RunRow,
    workflow: Workflow,
    given: str,
    options: RunOptions,
    source: str,
    kept: Container[str],
) -> AsyncIterator[OwnedRun]:
    """A new run on the inputs of `source`, with what that one has of the steps that are `kept`."""
    run.forked_from = source
    with claim(journal, run.id):
        with journal.transaction():
            add_run(journal, run, workflow, given, options.pool)
            _copy_rows(journal, source, run.id, lambda path: path.step_ids[0] not in kept)
            RunWorktrees(RunContext(journal, run, workflow)).move_unfinished_here()
        with await reconcile_run(journal, run, workflow, options) as context:
            yield OwnedRun(context, options)
