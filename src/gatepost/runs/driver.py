"""Driving a run from this process, which performs its tasks too unless workers do."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress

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
    recorded_outcome,
)
from gatepost.journal import RunStatus
from gatepost.models import ModelPool

CANCEL_POLL_SECONDS = 0.2
_STATUS: dict[State, RunStatus] = {
    State.ACCEPTED: "succeeded",
    State.WAITING: "waiting",
    State.HALTED: "interrupted",
}


async def drive(
    context: RunContext,
    observer: Observer,
    pool: ModelPool | None = None,
    *,
    one_step: bool = False,
) -> None:
    """Go on until the run ends, waits or is cancelled. The caller owns the run, and any `pool`."""
    work = asyncio.create_task(_work(context, observer, pool, one_step))
    try:
        while not (await asyncio.wait([work], timeout=CANCEL_POLL_SECONDS))[0]:
            if context.journal.find_run(context.run.id).cancel_requested:
                await _stop(work)
                return _end(context, "cancelled")
        return _end(context, _STATUS.get(work.result().state, "failed"))
    except BaseException:
        await _stop(work)
        # If the journal is the trouble, a run without an owner reads as interrupted anyway.
        with suppress(JournalError):
            _end(context, "interrupted")
        raise
    finally:
        observer.ended()


async def _work(
    context: RunContext, observer: Observer, shared: ModelPool | None, one_step: bool
) -> Outcome:
    choices, workflow = RunSettings.parse(context.run.choices), context.workflow
    states = context.journal.states(context.run.id)
    observer.began(context.run.id, workflow, states)
    recorded = {state.path: known for state in states if (known := recorded_outcome(state))}
    concurrency = choices.concurrency or workflow.concurrency or DEFAULT_CONCURRENCY
    async with nullcontext(shared) if shared else aclosing(choices.pool(workflow)) as pool:
        executor = Executor(context, choices, pool, observer)
        async with _performing(choices.temporal, context, executor, observer) as perform:
            if one_step:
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
    context.journal.update_run(run.id, status=status, error=root and root.error, seconds=seconds)
