"""How a run stands once its reviews are counted: what a table says of its row."""

import math
from dataclasses import dataclass, field
from typing import Any

from gatepost.confidence import Confidence, doubtful_fields
from gatepost.data.json import loads
from gatepost.data.parts import ABSENT, format_path, part_at
from gatepost.engine import (
    Applied,
    TaskError,
    stale_tasks,
    threshold_of,
    why_it_waits,
)
from gatepost.journal import FINISHED, ROOT, Journal, RunRow, TaskPath, TaskRow, Values
from gatepost.reports import status_of
from gatepost.runs.dependence import steps_before
from gatepost.runs.preview import Preview
from gatepost.workflows import EvaluationError, Prompt

_ENDED = ("succeeded", "failed", "waiting", "cancelled")
_HAS_STEPS_LEFT = "it has steps left; run the batch again"


@dataclass(slots=True)
class Standing:
    """A row of a table of results, without its inputs."""

    status: str
    """A run's status; or `stale`; or `pending`, if it has steps left that can now run."""
    error: str | None = None
    output: Any = None
    """The best draft, if the row has not succeeded."""
    confidence: float | None = None
    doubts: set[str] = field(default_factory=set)
    """The doubtful parts of the output, by their paths."""
    pages: dict[str, int] = field(default_factory=dict)
    """The page that each value of the output was taken from, by its path."""
    notes: list[str] = field(default_factory=list)
    reviewed_by: str | None = None
    task: str | None = None
    """The model task that a person should look at first."""
    stale: list[TaskPath] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)
    """What each `human` task that waits is asking, by its path."""
    records: list["Standing"] = field(default_factory=list)
    """The rows that a table has in place of this one, if its output is a list of records."""
    record: int | None = None
    """Which of its run's records this row is, counting from 1."""


def standing_of(preview: Preview) -> Standing:
    """Work out a run's row, with its reviews applied."""
    journal, run = preview.journal, preview.run
    standing = Standing(status_of(journal, run), run.error)
    if (preview.reviews or run.moved) and standing.status in _ENDED:
        try:
            _apply_reviews(preview, standing)
        except (TaskError, EvaluationError) as error:
            standing.status, standing.error = "failed", f"its review cannot be applied: {error}"
            reviewed = {path: each.merged.value for path, each in preview.values.applied.items()}
            standing.output = preview.output_with(reviewed)
    elif standing.status == "succeeded":
        values = Values(journal, run.id)
        standing.output = values.value(values.row(ROOT))
    if standing.status == "waiting":
        waiting = journal.waiting(run.id)
        standing.questions = {r.path: loads(r.given or '""') for r in waiting if not r.prompt}
        standing.error = "; ".join(
            _waiting_line(journal, row, standing.questions) for row in waiting
        )
    if standing.output is None and standing.status in ("waiting", "failed", "pending"):
        standing.output = preview.output_with({})
    if standing.status == "succeeded":
        failed = (row for row in preview.tolerated if row.path not in preview.applied)
        standing.error = "; ".join(f"{row.path} failed: {row.error}" for row in failed) or None
    if standing.status == "waiting" and not standing.error:
        standing.status, standing.error = "pending", _HAS_STEPS_LEFT
    standing.notes += (w for row in preview.tasks.values() for w in row.noted("warnings") or ())
    _add_doubts(preview, standing)
    return standing


def _apply_reviews(preview: Preview, standing: Standing) -> None:
    values = preview.values
    # Every reviewed task is read, also those that the output does not need.
    rows = {path: values.row(path) for path in preview.tasks}
    if standing.status == "succeeded" or not _steps_left(preview):
        standing.output = values.output().data
        standing.status, standing.error = "succeeded", None
    elif values.applied and not any(_holds_up(preview, *pair) for pair in rows.items()):
        standing.status, standing.error = "pending", _HAS_STEPS_LEFT
    if stale := stale_tasks(values):
        steps = ", ".join(dict.fromkeys(str(path.whole_step) for path in stale))
        standing.status, standing.stale = "stale", stale
        standing.error = (
            f"{steps} worked from a value that has been corrected since; "
            "`--redo stale` runs it again"
        )
        standing.output = preview.output_with({}) if standing.output is None else standing.output
    standing.notes += [
        f"its file could not be read: {cause}"
        for row in rows.values()
        if row and (cause := row.noted("unread"))
    ]


def _steps_left(preview: Preview) -> set[TaskPath]:
    """Return the steps with no outcome, less those whose work a person has made needless."""
    steps = [TaskPath(step=step_id) for step_id in preview.workflow.steps]
    rows = {path: preview.values.row(path) for path in steps}
    filled = (path for path in steps if str(path) in preview.values.applied)
    needless = {before for path in filled for before in steps_before(preview.workflow, path)}
    return {path for path, row in rows.items() if not (row and row.status in FINISHED)} - needless


def _holds_up(preview: Preview, path: TaskPath, row: TaskRow | None) -> bool:
    if row and row.status == "waiting":
        return preview.values.should_run(path) is not False
    return bool(row and row.status in ("failed", "refused"))


def _waiting_line(journal: Journal, row: TaskRow, questions: dict[str, str]) -> str:
    reason = why_it_waits(journal, row) or questions.get(row.path)
    return f"{row.path} waits for a person" + (f": {reason}" if reason else "")


def _add_doubts(preview: Preview, standing: Standing) -> None:
    """Add the confidence, the doubts and the notes of the values that no person has settled."""
    applied = preview.applied
    chances: list[float | None] = []
    urgency: dict[str, float] = {}
    for path, row in preview.tasks.items():
        if not isinstance(prompt := preview.step(path).action, Prompt) or row.status == "skipped":
            continue
        confidence: Confidence | None = row.noted("confidence")
        doubted: list[str] = []
        if review := applied.get(row.path):
            confidence = review.confidence_left(confidence)
            doubted += (format_path(keys) for keys in review.merged.contested)
        if not review or review.merged.unreviewed or review.merged.contested:
            chances.append(confidence["overall"] if confidence else None)
        doubted += doubtful_fields(confidence, threshold_of(prompt, row)) if confidence else ()
        unstated = review.doubts_left(row) if review else row.noted("doubts") or {}
        unstated = unstated | (_left_out(review) if review and row.status == "failed" else {})
        doubted += [name for name in unstated if name not in doubted]
        standing.notes += (f"{name}: {why}".removeprefix(": ") for name, why in unstated.items())
        if not review and (start := preview.place_in_output(path)) is not None:
            for name, place in (row.noted("sources") or {}).items():
                whole = f"{format_path(start)}.{name}".strip(".").replace(".[", "[")
                standing.pages |= {whole: place["page"]} if "page" in place else {}
        if not review:
            _mark_whole_row(row, standing)
        has_no_value = row.status != "accepted" and not review
        urgency[row.path] = len(doubted) + (math.inf if has_no_value else 0)
        if standing.output is not None and doubted:
            standing.doubts.update(e for name in doubted for e in preview.outputs_from(path, name))
            standing.doubts.add("_confidence")
    if chances and None not in chances:
        standing.confidence = math.prod(chance or 0 for chance in chances)
    standing.task = max(reversed(urgency), key=urgency.__getitem__, default=None)
    if standing.task is None and standing.status == "failed":
        standing.task = next(map(str, preview.unreached_model_tasks()), None)
    authors = (review.author or "someone" for each in applied.values() for review in each.reviews)
    standing.reviewed_by = ", ".join(dict.fromkeys(authors)) or None
    standing.notes += (note for each in applied.values() for note in each.notes)
    if preview.reviews and standing.status in ("succeeded", "stale"):
        standing.notes += _unfit_reviews(preview)


def _left_out(applied: Applied) -> dict[str, str]:
    """Name the fields that only a rejected draft has, since its review did not cover them."""
    draft = loads(applied.reviews[0].draft or "null")
    return {
        format_path(keys): "the model's value was not accepted, and nobody has reviewed it"
        for keys in applied.merged.unreviewed
        if part_at(applied.merged.value, keys) is ABSENT
        and part_at(draft, keys) not in (ABSENT, None)
    }


def _mark_whole_row(row: TaskRow, standing: Standing) -> None:
    if row.noted("partly_read"):
        standing.doubts.update(["_confidence", "_note"])
    if row.noted("audit"):
        standing.notes.append("drawn by lot for an audit; correct it, or confirm it")
        standing.doubts.add("_note")


def _unfit_reviews(preview: Preview) -> list[str]:
    values = preview.values
    unmatched = set(values.in_force) - values.reviews.matched
    paths = {each.path for each in preview.reviews if each.id in unmatched} - values.applied.keys()
    return [
        f"a review of {path} no longer fits, since that task is gone or read something else"
        for path in sorted(paths)
    ]


def store_standing(journal: Journal, run: RunRow, standing: Standing) -> None:
    """Keep what the viewer counts, filters and sorts a batch's rows by."""
    status = standing.status if run.status in _ENDED and standing.status != run.status else None
    if run.batch_id and (status, standing.confidence) != (run.reviewed_status, run.confidence):
        journal.update_run(run.id, reviewed_status=status, confidence=standing.confidence)
