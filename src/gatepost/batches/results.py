"""What became of each row of a batch, read from the journal."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gatepost.batches.corrections import Corrected, Reviews, output_step
from gatepost.batches.entry import BatchEntry
from gatepost.engine import TaskError
from gatepost.journal import Journal, TaskPath, TaskRow, Values
from gatepost.repair import doubtful_fields
from gatepost.reports import joint_confidence, status_of
from gatepost.workflows import EvaluationError, Workflow


@dataclass(slots=True)
class Result:
    """One row of the table of results."""

    inputs: dict[str, Any]
    status: str
    error: str | None = None
    run_id: str | None = None
    output: Any = None
    confidence: float | None = None
    is_reviewed: bool = False
    doubts: dict[str, float] = field(default_factory=dict)
    """The confidence of each doubtful field, by its path in the output."""


class Results:
    """Reads the results of one workflow's runs, with the reviews as they were when it was made."""

    def __init__(self, journal: Journal, workflow: Workflow) -> None:
        self._journal = journal
        self._reviews = Reviews(journal, workflow)
        self._step = output_step(workflow)
        self._least = getattr(self._step.action, "min_confidence", None) if self._step else None

    def is_reviewed(self, run_id: str) -> bool:
        corrected = self._reviews.of(run_id)
        return bool(corrected and corrected.has_output)

    def of(self, entry: BatchEntry) -> Result:
        if not (run := self._journal.run(entry.run_id or "")):
            return Result(entry.shown, "failed" if entry.error else "pending", entry.error)
        result = Result(entry.shown, status_of(self._journal, run), run.error, run.id)
        corrected = self._reviews.of(run.id)
        if result.status != "succeeded" and corrected and corrected.has_output:
            result.status, result.error = "succeeded", None
        if result.status == "succeeded":
            self._fill(result, run.id, corrected)
        elif result.status == "waiting":
            result.error = "; ".join(map(_why_it_waits, self._journal.waiting(run.id)))
        result.error = result.error or (entry.error if result.status != "succeeded" else None)
        return result

    def _fill(self, result: Result, run_id: str, corrected: Corrected | None) -> None:
        reviewed = corrected.reviews if corrected else {}
        rows = [row for row in self._journal.tasks(run_id) if row.path not in reviewed]
        notes = [f"{row.path} failed: {row.error}" for row in rows if row.status == "tolerated"]
        values = Values(self._journal, run_id)
        try:
            result.output = corrected.output() if corrected else values.value(values.row(""))
        except (TaskError, EvaluationError) as error:
            result.status, result.error = "failed", f"its review cannot be applied: {error}"
            return
        if corrected and (steps := corrected.unreached()):
            notes.append(f"{', '.join(steps)} worked from a value that has been corrected since")
        result.error = "; ".join(notes) or None
        result.confidence, result.is_reviewed = joint_confidence(rows), bool(reviewed)
        result.doubts = dict(pair for row in rows for pair in self._doubts(row))

    def _doubts(self, row: TaskRow) -> Iterator[tuple[str, float]]:
        path = TaskPath.parse(row.path)
        is_output = self._step and path.whole_step == TaskPath(step=self._step.id)
        if is_output and not row.again and (confidence := row.confidence):
            item = "" if path.item is None else f"[{path.item}]"
            for name, chance in doubtful_fields(confidence, self._least).items():
                yield f"{item}.{name}".strip("."), chance


def _why_it_waits(row: TaskRow) -> str:
    reason = row.noted("reason")
    return f"{row.path} waits for a person" + (f": {reason}" if reason else "")
