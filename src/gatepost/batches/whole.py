"""A batch from start to finish, whoever asks for it."""

import os
from pathlib import Path
from typing import Any

from gatepost._errors import UsageError
from gatepost.batches.entries import Over, entries_of
from gatepost.batches.results import Results
from gatepost.batches.running import Batch
from gatepost.batches.sheet import Layout
from gatepost.batches.watching import Watcher
from gatepost.batches.writing import require_writable, write_results
from gatepost.data.fields import Fields
from gatepost.journal import Location, open_journal
from gatepost.reports import Usage, usage_of
from gatepost.runs import RunOptions
from gatepost.workflows import Workflow


class BatchRecord(Fields):
    """How a batch stands. A dict, whose keys can be read as attributes too.

    `usage` is that of this call alone. `error` says why rows were left undone, if any were.
    `results` has the table's rows, unless they went to a file.
    """

    batch_id: str
    rows: int
    succeeded: int
    failed: int
    waiting: int
    usage: Usage
    error: str | None
    results: list[dict[str, Any]] | None


async def run_batch(
    workflow: Workflow,
    over: Over,
    out: Path | None,
    options: RunOptions,
    db: Location,
    watcher: Watcher,
) -> BatchRecord:
    """Raises `UsageError` before any work, or else if `out` can no longer be written after it."""
    if out:
        require_writable(out)
        if isinstance(over, str | os.PathLike) and Path(over).resolve() == out.resolve():
            raise UsageError("the results would replace the rows; name another file", file=out)
    entries = entries_of(over, workflow, [workflow.path, *filter(None, [out])], watcher.warn)
    with open_journal(db, create=True) as journal:
        batch = Batch(journal, workflow, over, options, watcher)
        try:
            tally, stop = await batch.run(entries)
        finally:
            watcher.on_end_of_batch()
        # Made now, since a person may have reviewed rows meanwhile.
        layout = Layout(workflow, map(Results(journal, workflow).of, entries))
    counts = tally.statuses
    # A batch that got nowhere is no reason to lose an earlier table.
    if out and not (stop and not counts["succeeded"] and out.exists()):
        try:
            write_results(out, layout, watcher.warn)
        except UsageError as error:
            raise UsageError(
                f"{error}; the rows are kept, so running again costs nothing"
            ) from None
        watcher.on_written(out)
    return BatchRecord(
        batch_id=batch.id,
        rows=tally.rows,
        succeeded=counts["succeeded"],
        failed=counts["failed"],
        waiting=counts["waiting"],
        usage=usage_of(tally.spent),
        error=stop,
        results=None if out else list(layout.main().records()),
    )
