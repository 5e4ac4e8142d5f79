"""Letting the tasks of a run that goes on see its reviews."""

from gatepost.confidence import doubtful_fields
from gatepost.data.json import dumps
from gatepost.data.parts import ABSENT
from gatepost.engine.acceptance import Accepted
from gatepost.engine.context import RunContext
from gatepost.engine.corrections.applying import Applied, model_answer, occurrence_of
from gatepost.engine.corrections.corrected import Corrected, see_reviews
from gatepost.engine.corrections.recording import tie_old_reviews
from gatepost.engine.steps.screening import threshold_of
from gatepost.engine.task_inputs import TaskInputs
from gatepost.engine.try_log import TryLog
from gatepost.journal import ROOT, TaskRow
from gatepost.workflows import Prompt, Read


class TaskReviews:
    """Applies reviews around the work of each task. An evaluation sees none."""

    def __init__(self, context: RunContext, *, is_evaluation: bool) -> None:
        self._context = context
        asks_a_model = any(step.kind == "prompt" for _, step in context.workflow.every_step())
        self._may_have_any = not is_evaluation and (asks_a_model or bool(context.run.batch_id))

    def catch_up(self) -> list[int]:
        """Take in the reviews made so far, and return the ids of those in force."""
        values = see_reviews(self._context) if self._may_have_any else None
        return list(values.in_force) if values else []

    def before_work(self, inputs: TaskInputs, row: TaskRow, log: TryLog) -> Accepted | None:
        """Return the value of a task that a person has filled in, so that it needs no work."""
        values = self._values(inputs, row)
        if not (values and (applied := values.stand_in(inputs.path, row))):
            return None
        root = values.stored(ROOT)
        is_own = applied.reviews[0].run_id in (row.run_id, root and root.noted("copy_of"))
        if is_own or row.status == "waiting" or values.lacks_its_document(inputs.path):
            return _in_place_of_work(applied, row, log)
        return None

    def earlier_answer(self, row: TaskRow) -> TaskRow | None:
        """Find what a person typed for this very question, before the row's workflow changed."""
        journal, run = self._context.journal, self._context.run
        version = (run.batch_key or "").partition(":")[0]
        for other in journal.runs_about(run.subject) if run.subject and run.batch_key else ():
            is_same_row = other.batch_id == run.batch_id and occurrence_of(other) == occurrence_of(
                run
            )
            if other.id == run.id or not is_same_row:
                continue
            if (other.batch_key or "").startswith(f"{version}:"):
                return None  # Nothing has changed, so the row is redone on purpose.
            earlier = journal.task(other.id, row.path)
            if earlier and earlier.status == "accepted" and earlier.given == row.given:
                return earlier
        return None

    def after_failure(
        self, inputs: TaskInputs, row: TaskRow, log: TryLog, error: Exception
    ) -> Accepted | None:
        """Return what a person gave for a task that has failed, if that is all of its value."""
        values = self._context.values
        if isinstance(values, Corrected) and isinstance(inputs.step.action, Read):
            if not (blank := values.blank_document(inputs.path, row)):
                return None
            row.note(unread=log.redact(str(error)))
            return Accepted("json", blank.value or "")
        applied = (own := self._values(inputs, row)) and own.stand_in(inputs.path, row)
        return _in_place_of_work(applied, row, log) if applied else None

    def after_answer(
        self, inputs: TaskInputs, row: TaskRow, log: TryLog, result: Accepted | None
    ) -> Accepted | None:
        """Narrow a model task's doubt to the fields that no review settles.

        `result` is None if the task is about to wait for a person, which a review may spare it.
        """
        prompt, values = inputs.step.action, self._values(inputs, row)
        assert isinstance(prompt, Prompt)
        answer = result.data if result else model_answer(row)
        if not (values and (applied := values.reviews.apply(inputs.path, row, answer))):
            return result
        log.predictions, row.turn = [], None  # Chance did not choose this one for review.
        if row.noted("audit"):
            row.note(audit=False)
        left = applied.confidence_left(row.noted("confidence"))
        row.doubt = doubt_left(prompt, row, applied)
        is_sure = not applied.merged.unreviewed or (
            left and left["overall"] >= (prompt.min_confidence or 1)
        )
        if result or row.doubt is not None or not (applied.result and is_sure):
            return result
        return _in_place_of_work(applied, row, log)

    def _values(self, inputs: TaskInputs, row: TaskRow) -> Corrected | None:
        """Return the run's values with its reviews, if any is about this task's step."""
        context, path = self._context, inputs.path
        if context.run.batch_id and row.prompt and tie_old_reviews(context, path, row):
            self.catch_up()
        values = context.values
        return values if isinstance(values, Corrected) and values.reviews.is_about(path) else None


def doubt_left(prompt: Prompt, row: TaskRow, applied: Applied) -> float | None:
    """Return what `doubt_of` does, for the fields that these reviews leave unsettled."""
    left = applied.confidence_left(row.noted("confidence"))
    is_doubtful = left and doubtful_fields(left, threshold_of(prompt, row))
    if not (is_doubtful or applied.merged.contested or applied.doubts_left(row)):
        return None
    return left["overall"] if left else 0


def _in_place_of_work(applied: Applied, row: TaskRow, log: TryLog) -> Accepted:
    assert applied.result
    answer = model_answer(row)
    kept = {key: noted for key in ("files", "confidence") if (noted := row.noted(key))}
    row.details = dumps(kept | {"model_answer": None if answer is ABSENT else dumps(answer)})
    row.given = row.doubt = None
    attempt = log.begin("cached", name=applied.reviews[0].run_id)
    attempt.reply, attempt.log = applied.result.value, "from a review"
    log.end(attempt, "accepted")
    return applied.result
