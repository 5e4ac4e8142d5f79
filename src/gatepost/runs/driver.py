"""Driving a run from this process, which performs its tasks too unless workers do."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress
from functools import partial

from gatepost._errors import JournalError
from gatepost.engine import (
    DEFAULT_CONCURRENCY,
    Executor,
    Observer,
    Outcome,
    Perform,
    Planner,
    RunContext,
    RunSettings,
    State,
    Task,
    plan_one_step,
    pool_for,
    recorded_outcome,
)
from gatepost.journal import RunStatus
from gatepost.runs.options import RunOptions
from gatepost.runs.ownership import OwnedRun

_LOOK_SECONDS = 0.1
"""How often the owner tells of new events, and looks for a `cancel`."""
_STATUS: dict[State, RunStatus] = {
    State.ACCEPTED: "succeeded",
    State.WAITING: "waiting",
    State.HALTED: "interrupted",
}


async def drive(owned: OwnedRun) -> State | None:
    """Go on until the run ends or waits, or with None until it is cancelled."""
    context, observer = owned.context, owned.options.observer
    journal, run_id = context.journal, context.run.id
    teller = _Teller(context, observer)
    work = asyncio.create_task(_work(context, owned.options, teller))
    try:
        while not (await asyncio.wait([work], timeout=_LOOK_SECONDS))[0]:
            journal.write_starts(run_id)
            teller.catch_up()
            if journal.find_run(run_id).cancel_requested:
                await _stop(work)
                _end(context, "cancelled")
                return None
        _end(context, _STATUS.get(state := work.result().state, "failed"))
        return state
    except BaseException:
        await _stop(work)
        # If the journal is the trouble, a run without an owner reads as interrupted anyway.
        with suppress(JournalError):
            _end(context, "interrupted")
        raise
    finally:
        try:
            with suppress(JournalError):
                teller.catch_up()
        finally:
            observer.on_end()


class _Teller:
    """Reads the run's events back from the journal, so workers' events are told too."""

    def __init__(self, context: RunContext, observer: Observer) -> None:
        self._events_after = partial(context.journal.events, context.run.id)
        self._tell = observer.on_event
        self._told = context.journal.events_before_owner(context.run.id) if self._tell else 0

    def catch_up(self) -> None:
        # A listener that raises is told no more.
        tell, self._tell = self._tell, None
        while tell and (events := self._events_after(self._told)):
            for event in events:
                tell(event)
            self._told = events[-1].seq
        self._tell = tell


async def _work(context: RunContext, options: RunOptions, teller: _Teller) -> Outcome:
    settings, workflow = RunSettings.parse(context.run.choices), context.workflow
    states, observer = context.journal.states(context.run.id), options.observer
    observer.on_start(context.run.id, workflow, states)
    recorded = {state.path: known for state in states if (known := recorded_outcome(state))}
    concurrency = settings.concurrency or workflow.concurrency or DEFAULT_CONCURRENCY
    shared = options.pool
    async with nullcontext(shared) if shared else aclosing(pool_for(settings, workflow)) as pool:
        executor = Executor(context, settings, pool, observer, teller.catch_up)
        async with _performing(settings.temporal, context, executor, observer) as perform:
            if options.one_step:
                return await plan_one_step(workflow, recorded, perform, concurrency)
            return await Planner(recorded, perform, concurrency).plan(workflow)


def _performing(
    address: str | None, context: RunContext, executor: Executor, observer: Observer
) -> AbstractAsyncContextManager[Perform]:
    async def perform(task: Task) -> Outcome:
        # A stretch of tasks that never wait would otherwise shut out Ctrl-C and `cancel`.
        await asyncio.sleep(0)
        return await executor.perform(task)

    if not address:
        return nullcontext(perform)
    from gatepost.workers import dispatching

    return dispatching(address, context, executor, observer, perform)


async def _stop(work: asyncio.Task[Outcome]) -> None:
    work.cancel()
    await asyncio.gather(work, return_exceptions=True)


def _end(context: RunContext, status: RunStatus) -> None:
    run, root = context.run, context.values.row("")
    seconds = run.seconds + time.time() - run.claimed
    # A batch finds out again from the rows, which are on disk.
    with context.journal.without_sync() if run.batch_id else nullcontext():
        context.journal.update_run(
            run.id, status=status, error=root and root.error, seconds=seconds
        )
