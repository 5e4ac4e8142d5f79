"""A new run that keeps what does not depend on one task of an earlier run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import Any

from gatepost._errors import UsageError
from gatepost.runs.choices import Choices
from gatepost.runs.context import RunContext
from gatepost.runs.journal import Journal
from gatepost.runs.owning import Options, add_run, claimed, new_run, readied
from gatepost.runs.paths import TaskPath, find_step
from gatepost.runs.reopen import mark_open
from gatepost.runs.rows import FINISHED, RunRow
from gatepost.workflows import Uses, Workflow


@asynccontextmanager
async def forked(
    journal: Journal,
    source: RunRow,
    start: TaskPath,
    workflow: Workflow,
    inputs: Any,
    options: Options,
    run_id: str | None = None,
) -> AsyncIterator[RunContext]:
    """The fork, ready to go on and owned until the block ends."""
    if not find_step(workflow, start):
        raise UsageError(f'there is no step "{start.step}" any more', file=workflow.path)
    run = new_run(workflow, options.choices(workflow, Choices.parse(source.choices)), run_id)
    run.forked_from = source.id
    with claimed(journal, run.id):
        with journal.transaction():
            add_run(journal, run, workflow, inputs)
            _copy_rows(journal, source.id, run.id, _Downstream(workflow, start))
            for ancestor in start.ancestors():
                mark_open(journal, run.id, str(ancestor))
        try:
            context = await readied(journal, run, workflow, options, known_as=source.id)
        except UsageError:
            journal.remove_run(run.id)
            raise
        with context:
            yield context


class _Downstream:
    """A task, and all that was or could have been made from its value."""

    def __init__(self, workflow: Workflow, start: TaskPath) -> None:
        self._tasks = {start}
        self._rounds: dict[TaskPath | None, int] = {}
        for path in (start, *start.ancestors()):
            if path.round is not None:
                self._rounds[path.parent] = path.round
            elif path.step and path.item is None:
                self._tasks |= _successors(workflow, path)

    def __contains__(self, task: TaskPath) -> bool:
        return any(
            path in self._tasks
            or (path.round is not None and path.round > self._rounds.get(path.parent, path.round))
            for path in (task, *task.ancestors())
        )


def _successors(workflow: Workflow, path: TaskPath) -> set[TaskPath]:
    user = find_step(workflow, TaskPath.parse(path.scope))
    steps = (user.action.workflow if user and isinstance(user.action, Uses) else workflow).steps
    reached = {path.step}
    for step_id in TopologicalSorter({i: step.after for i, step in steps.items()}).static_order():
        if not reached.isdisjoint(steps[step_id].after):
            reached.add(step_id)
    return {TaskPath(path.scope, step_id) for step_id in reached - {path.step}}


def _copy_rows(journal: Journal, source: str, run_id: str, left_out: _Downstream) -> None:
    for row in journal.tasks(source):
        if TaskPath.parse(row.path) in left_out:
            continue
        journal.put_task(replace(row, run_id=run_id))
        for one in journal.tries(source, row.path) if row.status in FINISHED else ():
            journal.put_try(replace(one, id=None, run_id=run_id, inherited=1))
