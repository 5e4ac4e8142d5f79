"""What a run's owner needs of Temporal's side, with or without the SDK installed."""

from collections.abc import Callable

from gatepost._errors import UsageError
from gatepost.engine import RunSettings
from gatepost.journal import RunRow
from gatepost.system.extras import has_extra, require_extra
from gatepost.workflows import Workflow

OFF = "off"
"""In place of an address: go on in this process."""


def files_for_workers(workflow: Workflow) -> dict[str, str]:
    """Raises `UsageError` if workers could not run it."""
    from gatepost.workers.fingerprints import fingerprints

    require_extra("temporal", "--temporal")
    if workflow.run_folder_variable:
        message = "its steps share a folder on one machine; leave out --temporal"
        raise UsageError(message, file=workflow.path)
    return fingerprints(workflow)


async def clear_workers(run: RunRow, warn: Callable[[str], None], *, stop: bool) -> None:
    """Wait for, or else stop, the tasks that a killed owner left with workers."""
    address = RunSettings.parse(run.choices).temporal
    if address and run.status in ("running", "interrupted", "cancelled") and has_extra("temporal"):
        from gatepost.workers.cancellation import recall_leftovers

        await recall_leftovers(address, run, warn, stop=stop)
