"""Bringing the tasks that a run still has in Temporal to an end."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowHandle,
)
from temporalio.service import RPCError, RPCStatusCode

from gatepost._errors import UsageError
from gatepost.journal import RunRow
from gatepost.system.concurrency import run_all
from gatepost.workers.connection import connect
from gatepost.workers.protocol import id_prefix

Warn = Callable[[str], None]

_POLL_SECONDS = 0.1
_AT_WORK = (
    PendingActivityState.PENDING_ACTIVITY_STATE_STARTED,
    PendingActivityState.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED,
)


async def recall_leftovers(address: str, run: RunRow, warn: Warn, *, stop: bool) -> None:
    """`recall` whatever an earlier owner left."""
    query = f"WorkflowId STARTS_WITH '{id_prefix(run)}' AND ExecutionStatus = 'Running'"
    try:
        client = await connect(address)
        ids = [execution.id async for execution in client.list_workflows(query)]
    except (UsageError, RPCError):
        warn(_out_of_reach(address))
        return
    if ids and not stop:
        warn("workers may still be at this run's tasks; going on when those end")
    await recall(client, ids, warn, stop=stop)


async def recall(client: Client, ids: Collection[str], warn: Warn, *, stop: bool) -> None:
    """Withdraw the tasks that are queued, and wait for those at work to end or else to stop."""
    try:
        await run_all(map(partial(_end, stop=stop), map(client.get_workflow_handle, ids)))
    except RPCError:
        warn(_out_of_reach(client.service_client.config.target_host))


async def withdraw(client: Client, workflow_id: str) -> bool:
    """False, and no change, unless the task is known to be in its queue."""
    handle = client.get_workflow_handle(workflow_id)
    with suppress(RPCError):
        if _is_queued(await handle.describe()):
            await handle.terminate()
            return True
    return False


def _is_queued(found: WorkflowExecutionDescription) -> bool:
    is_at_work = any(each.state in _AT_WORK for each in found.raw_description.pending_activities)
    return found.status == WorkflowExecutionStatus.RUNNING and not is_at_work


async def _end(handle: WorkflowHandle[object, object], *, stop: bool) -> None:
    try:
        while (found := await handle.describe()).status == WorkflowExecutionStatus.RUNNING:
            if _is_queued(found):
                # Cancelling would need a worker, and there may be none.
                return await handle.terminate()
            if stop:
                await handle.cancel()
            await asyncio.sleep(_POLL_SECONDS)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


def _out_of_reach(address: str) -> str:
    return f"Temporal at {address} does not answer, so workers may still be at this run's tasks"
