"""A batch as the journal has it: a page of its table at a time, or the whole as a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from gatepost._errors import NotFoundError
from gatepost.batches.corrections import output_step
from gatepost.batches.entries import is_table
from gatepost.batches.entry import BatchEntry, Warn
from gatepost.batches.results import Results
from gatepost.batches.sheet import Layout
from gatepost.batches.writing import write_results
from gatepost.data.json import loads_exact
from gatepost.journal import Batches, BatchRow, Journal, RowView, TaskPath, Values
from gatepost.reports import moment
from gatepost.workflows import Prompt, Workflow, as_text

_REFUSALS_SHOWN = 20
_CELL_CHARACTERS = 300


class BatchSummary(TypedDict):
    """A batch, as a list shows it."""

    batch_id: str
    workflow: str
    source: str
    created: str
    rows: int
    is_running: bool


class TableLine(TypedDict):
    """A row of a batch's table. `cells` are by the titles of the columns."""

    number: int
    run_id: str | None
    task: str | None
    """The model task that gave the row, if there is one to review."""
    status: str
    error: str | None
    confidence: float | None
    is_reviewed: bool
    cells: dict[str, str]
    doubtful: list[str]


class BatchPage(BatchSummary):
    """`counts` has the rows by status. Those that are `refused` got no run."""

    counts: dict[str, int]
    stopped: str | None
    warnings: list[str]
    refused: list[tuple[int, str]]
    columns: list[str]
    lines: list[TableLine]


def list_batches(journal: Journal, limit: int) -> list[BatchSummary]:
    return [StoredBatch(journal, row).summary() for row in Batches(journal).newest(limit)]


class StoredBatch:
    """A batch that has begun."""

    def __init__(self, journal: Journal, row: BatchRow) -> None:
        self.row = row
        self._journal = journal
        self._batches = Batches(journal)
        self._details = loads_exact(row.details or "{}")
        self._refused: list[list[Any]] = self._details.get("refused", [])
        self._is_of_files = bool(row.source) and not is_table(Path(row.source))

    @classmethod
    def find(cls, journal: Journal, batch_id: str) -> "StoredBatch":
        if not (row := Batches(journal).get(batch_id)):
            raise NotFoundError(f'no batch "{batch_id}"')
        return cls(journal, row)

    def summary(self) -> BatchSummary:
        return BatchSummary(
            batch_id=self.row.id,
            workflow=self.row.workflow,
            source=Path(self.row.source).name,
            created=moment(self.row.created),
            rows=self._details.get("rows", 0),
            is_running=self._journal.is_owned(self.row.id),
        )

    def page(self, workflow: Workflow, view: RowView, limit: int, offset: int) -> BatchPage:
        summary = self.summary()  # First, so that a batch which has ended has all its rows.
        rows = self._batches.rows(self.row.id, view, limit, offset)
        entries = (self._entry(run_id) for _, run_id in rows)
        results = list(map(Results(self._journal, workflow).of, entries))
        sheet = Layout(workflow, results).main()
        columns = list(sheet.formats)[: list(sheet.formats).index("_status")]
        step = output_step(workflow)
        is_one = step and isinstance(step.action, Prompt) and not (step.for_each or step.until)
        task = str(TaskPath(step=step.id)) if step and is_one else None
        lines = [
            TableLine(
                number=position + 1,
                run_id=result.run_id,
                task=task if task and self._journal.task(run_id, task) else None,
                status=result.status,
                error=result.error,
                confidence=result.confidence,
                is_reviewed=result.is_reviewed,
                cells={
                    title: as_text(cell)[:_CELL_CHARACTERS]
                    for title in columns
                    if (cell := line.cells.get(title)) is not None
                },
                doubtful=sorted(line.doubtful),
            )
            for (position, run_id), result, line in zip(rows, results, sheet.lines, strict=True)
        ]
        refused = {"refused": len(self._refused)} if self._refused else {}
        return BatchPage(
            **summary,
            counts=self._batches.statuses(self.row.id) | refused,
            stopped=self._details.get("stopped"),
            warnings=self._details.get("warnings", []),
            refused=[(at + 1, error) for at, _, error in self._refused[:_REFUSALS_SHOWN]],
            columns=columns,
            lines=lines,
        )

    def write(self, workflow: Workflow, file: Path, warn: Warn) -> None:
        """As `--out` does, with the rows that have been reached."""
        results = map(Results(self._journal, workflow).of, self._entries())
        write_results(file, Layout(workflow, results), warn)

    def _entries(self) -> Iterator[BatchEntry]:
        entries = {at: BatchEntry("", shown, error=error) for at, shown, error in self._refused}
        entries |= {at: self._entry(run) for at, run in self._batches.rows(self.row.id, RowView())}
        return (entries[position] for position in sorted(entries))

    def _entry(self, run_id: str) -> BatchEntry:
        shown = Values(self._journal, run_id).given("")
        if self._is_of_files and (file := Path(shown["file"])).is_relative_to(self.row.source):
            shown = {"file": "/".join(file.relative_to(self.row.source).parts) or file.name}
        return BatchEntry("", shown, run_id=run_id)
