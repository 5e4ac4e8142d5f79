"""Performing a run's tasks on workers, with Temporal between them and the run's owner.

The owner keeps the planner, and starts one short Temporal workflow for each task that does work.
The SDK is slow to import and may be absent, so nothing here needs it until a run does.
"""

from collections.abc import Callable

from gatepost._errors import UsageError
from gatepost._extras import has_extra, require_extra
from gatepost.runs.choices import Choices
from gatepost.runs.rows import RunRow
from gatepost.workflows import Workflow

OFF = "off"
"""In place of an address: go on in this process."""


def files_for_workers(workflow: Workflow) -> dict[str, str]:
    """Raises `UsageError` if workers could not run it."""
    from gatepost.runs.temporal.files import fingerprints

    require_extra("temporal", "--temporal")
    if workflow.run_folder_variable:
        message = "its steps share a folder on one machine; leave out --temporal"
        raise UsageError(message, file=workflow.path)
    return fingerprints(workflow)


async def clear_workers(run: RunRow, warn: Callable[[str], None], *, stop: bool) -> None:
    """Wait for, or else stop, the tasks that a killed owner left with workers."""
    address = Choices.parse(run.choices).temporal
    if address and run.status in ("running", "interrupted", "cancelled") and has_extra("temporal"):
        from gatepost.runs.temporal.recall import recall_leftovers

        await recall_leftovers(address, run, warn, stop=stop)
