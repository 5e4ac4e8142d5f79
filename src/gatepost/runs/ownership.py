"""Becoming a run's one owner: by creating it, or by taking over from an earlier owner."""

import asyncio
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gatepost._errors import ConflictError, InputError, UsageError
from gatepost.data.json import dumps
from gatepost.engine import ModelChoice, Observer, RunContext, RunSettings, check_data, result_of
from gatepost.journal import Journal, RunRow, TaskRow
from gatepost.runs.reconcile import reopen
from gatepost.workers import OFF, clear_workers, files_for_workers
from gatepost.workflows import Workflow, load_workflow

POLL_SECONDS = 0.05
_RUN_ID = re.compile(r"\w[\w.:-]{0,199}")


class RunBusyError(ConflictError):
    """Another owner has the run."""


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a caller may set when a run starts or goes on."""

    model: ModelChoice = None
    base_url: str | None = None
    concurrency: int | None = None
    allow_host: bool = False
    """Run on this machine what a file means to run in a container."""
    temporal: str | None = None
    served: bool = False
    observer: Observer = field(default_factory=Observer)

    def choices(self, workflow: Workflow, remembered: RunSettings) -> RunSettings:
        """Raises `UsageError` now for a model that could not be set up later."""
        choices = remembered.updated(self.model, self.base_url, self.concurrency)
        allow_host = self.allow_host or remembered.allow_host
        choices = replace(choices, served=self.served, allow_host=allow_host)
        if not allow_host:
            _refuse_isolation(workflow)
        if (address := self.temporal or remembered.temporal) and address != OFF:
            choices = replace(choices, temporal=address, files=files_for_workers(workflow))
        choices.pool(workflow)
        return choices


def _refuse_isolation(workflow: Workflow) -> None:
    for around, _ in workflow.every_step():
        if place := around[-1].isolation:
            raise UsageError(
                "`container` promises an isolation that Gatepost does not give; "
                "to run this on the host all the same, pass --allow-host",
                file=place.file,
                line=place.line,
            )


def workflow_of(run: RunRow) -> Workflow:
    """The run's files as they are now, named as briefly as the current folder allows."""
    path = Path(run.file)
    return load_workflow(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def accepted_inputs(workflow: Workflow, inputs: Any) -> str:
    """The inputs as JSON. Raises `InputError`."""
    verdict = check_data(workflow.input, {} if inputs is None else inputs)
    if not verdict.ok:
        raise InputError(f"{workflow.path}: the inputs were rejected:", verdict.violations)
    return result_of(workflow.input, verdict).value


@contextmanager
def claimed(journal: Journal, run_id: str) -> Iterator[None]:
    if not journal.database.claim(run_id):
        raise RunBusyError(
            f"run {run_id} is running in another process; wait, or `gatepost cancel {run_id}`"
        )
    try:
        yield
    finally:
        journal.database.release(run_id)


def new_run(workflow: Workflow, choices: RunSettings, run_id: str | None) -> RunRow:
    if run_id is not None and (run_id == "last" or not _RUN_ID.fullmatch(run_id)):
        raise UsageError(f'"{run_id}" cannot be a run id; use letters, digits and _ . : -')
    now = time.time()
    return RunRow(
        id=run_id or secrets.token_hex(6),
        workflow=workflow.name,
        file=str(workflow.path.absolute()),
        steps=_outline(workflow),
        choices=choices.to_json(),
        created=now,
        claimed=now,
    )


def add_run(journal: Journal, run: RunRow, workflow: Workflow, inputs: Any) -> None:
    given = accepted_inputs(workflow, inputs)
    if RunSettings.parse(run.choices).pool(workflow).redact(given) != given:
        raise UsageError(
            "the inputs hold an API key, which the journal must not store; "
            "let the script that needs it read its environment variable"
        )
    with journal.transaction():
        if journal.run(run.id):
            raise ConflictError(f"run {run.id} exists; `gatepost resume {run.id}` goes on with it")
        journal.add_run(run)
        journal.put_task(
            TaskRow(
                run_id=run.id,
                path="",
                parent=None,
                step="",
                role="workflow",
                status="running",
                given=given,
                started=run.created,
            )
        )


@asynccontextmanager
async def own_new_run(
    journal: Journal,
    workflow: Workflow,
    inputs: Any,
    options: RunOptions,
    run_id: str | None = None,
) -> AsyncIterator[RunContext]:
    """A new run, owned until the block ends."""
    run = new_run(workflow, options.choices(workflow, RunSettings()), run_id)
    with claimed(journal, run.id), RunContext(journal, run, workflow) as context:
        add_run(journal, run, workflow, inputs)
        for warning in workflow.warnings:
            options.observer.warn(f"{warning.place}: {warning.message}")
        yield context


@asynccontextmanager
async def own_run(journal: Journal, run_id: str, options: RunOptions) -> AsyncIterator[RunContext]:
    """An earlier run, ready to go on and owned until the block ends."""
    with claimed(journal, run_id):
        run = journal.find_run(run_id)
        await _wait_for_workers(journal, run, options.observer)
        with await reconcile_run(journal, run, workflow_of(run), options) as context:
            yield context


async def _wait_for_workers(journal: Journal, run: RunRow, observer: Observer) -> None:
    """A killed owner's tasks go on where they are, and their rows are kept."""
    if not RunSettings.parse(run.choices).temporal:
        return
    if run.status == "running":
        run.status = "interrupted"
        run.seconds += _seconds_before_the_kill(journal, run)
        # From here on, no worker begins another of them.
        journal.update_run(run.id, status=run.status, seconds=run.seconds)
    await clear_workers(run, observer.warn, stop=False)
    # A worker that was out of reach may write no more, since the rows are about to be read.
    journal.update_run(run.id, claimed=time.time())


def _seconds_before_the_kill(journal: Journal, run: RunRow) -> float:
    """An owner's last row is the best sign of how long it ran."""
    return max(0, journal.last_activity(run.id) - run.claimed)


@asynccontextmanager
async def taken_over_in_turn(
    journal: Journal, run_id: str, options: RunOptions
) -> AsyncIterator[RunContext]:
    """`own_run`, once the present owner, if there is one, has finished its own work."""
    if journal.database.is_owned(run_id):
        options.observer.warn(f"run {run_id} is busy with other steps; going on when they end")
    async with AsyncExitStack() as owner:
        while True:
            try:
                context = await owner.enter_async_context(own_run(journal, run_id, options))
                break
            except RunBusyError:
                await asyncio.sleep(POLL_SECONDS)
        yield context


async def reconcile_run(
    journal: Journal,
    run: RunRow,
    workflow: Workflow,
    options: RunOptions,
    source: RunRow | None = None,
) -> RunContext:
    """Fit a run that the caller owns to the files as they are now."""
    choices = options.choices(workflow, RunSettings.parse(run.choices))
    if run.status == "running":
        run.seconds += _seconds_before_the_kill(journal, run)
    with RunContext(journal, run, workflow) as context:
        context.clear_leftovers()
        for warning in await reopen(context, source):
            options.observer.warn(warning)
    journal.update_run(
        run.id,
        status="running",
        error=None,
        cancel_requested=0,
        steps=_outline(workflow),
        choices=choices.to_json(),
        claimed=time.time(),
        seconds=run.seconds,
    )
    return RunContext(journal, journal.find_run(run.id), workflow)


def _outline(workflow: Workflow) -> str:
    return dumps(
        [
            {
                "id": step.id,
                "kind": step.kind,
                "description": step.description,
                "after": step.after,
            }
            for step in workflow.steps.values()
        ]
    )
