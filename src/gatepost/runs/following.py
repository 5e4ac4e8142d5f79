"""Bringing rows, questions and the review queue up to date after a review or its withdrawal."""

from gatepost.data.json import dumps, loads
from gatepost.engine import (
    RunContext,
    TaskError,
    doubt_left,
    doubt_of,
    model_answer,
    see_reviews,
)
from gatepost.journal import UNSETTLED, Journal, RunRow, TaskPath
from gatepost.runs.preview import Preview
from gatepost.runs.standing import Standing, standing_of, store_standing
from gatepost.workflows import EvaluationError, Human, Prompt, Workflow


def follow_review(journal: Journal, run: RunRow, workflow: Workflow) -> Standing | None:
    """Bring up to date what rests on a run's values, after a review or its withdrawal.

    Returns how the run stands now, if it is a batch's.
    """
    alike = journal.runs_about(subject) if (subject := run.subject) else []
    rows = [each for each in alike if each.batch_position is not None and each.file == run.file]
    standings = {}
    for each in {row.id: row for row in (journal.find_run(run.id), *rows)}.values():
        if each.status in ("waiting", "running"):
            _ask_again(RunContext(journal, each, workflow))
        if each.batch_id:
            standings[each.id] = standing_of(preview := Preview(journal, each, workflow))
            store_standing(journal, each, standings[each.id])
            requeue(preview)
    return standings.get(run.id)


def requeue(preview: Preview) -> None:
    """Take tasks out of the queue that reviews settle, and put back those that they do not."""
    reviewed_steps = {review.step for review in preview.reviews}
    latest = max((each.created for each in preview.reviews if not each.withdrawn), default=0)
    for path, row in preview.tasks.items():
        if path.step not in reviewed_steps or row.status != "accepted":
            continue
        if not isinstance(prompt := preview.step(path).action, Prompt):
            continue
        if applied := preview.values.reviews.apply(path, row, model_answer(row)):
            doubt = doubt_left(prompt, row, applied)
            doubt = UNSETTLED if doubt is not None and latest >= (row.finished or 0) else doubt
        elif "model_answer" in loads(row.details or "{}"):
            doubt = 0  # Its value is a person's, whose review has been undone.
        else:
            doubt = doubt_of(prompt, row)
        if doubt != row.doubt:
            preview.journal.update_task(row.run_id, row.path, doubt=doubt)


def _ask_again(context: RunContext) -> None:
    """Word each question that waits from the values as they are now."""
    see_reviews(context)
    for row in context.journal.waiting(context.run.id):
        try:
            inputs = context.task_inputs(TaskPath.parse(row.path))
            if not isinstance(action := inputs.step.action, Human):
                continue
            given = dumps(action.question.render(inputs.names).strip())
        except (TaskError, EvaluationError, KeyError):
            continue  # Whoever answers it is told that its question has changed.
        if given != row.given and row.work_digest == inputs.step.work_digest:
            row.given = given
            context.journal.put_task(row)
