"""A person's word on what a task should have given. It changes none of the run's rows."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

from typing_extensions import TypedDict

from gatepost._errors import ConflictError, InputError, UsageError
from gatepost.contracts import Contract, Keys, Verdict, parse_json
from gatepost.data.digest import digest
from gatepost.data.json import dumps, loads_exact
from gatepost.data.parts import ABSENT, is_same
from gatepost.engine import (
    Accepted,
    RunContext,
    RunSettings,
    TaskError,
    case_of,
    check_data,
    describe,
    find_step,
    gives_text,
    holds_a_key,
    identify,
    names_seen,
    pool_for,
    question_for,
    result_of,
    reviews_of_step,
)
from gatepost.journal import Journal, ReviewRow, Reviews, RunRow, TaskPath, TaskRow
from gatepost.reports import find_task, moment
from gatepost.runs.authors import author
from gatepost.runs.following import follow_review, requeue
from gatepost.runs.ownership import workflow_of
from gatepost.runs.preview import Preview, draft_of, output_step
from gatepost.workflows import (
    EvaluationError,
    Prompt,
    Python,
    Script,
    Step,
    Workflow,
    as_text,
    render_prompt,
)


class Review(TypedDict):
    """A review, as it is listed. `draft` is what the model gave, and `value` what is right."""

    run_id: str
    path: str
    workflow: str
    step: str
    verdict: Literal["confirmed", "corrected"]
    author: str | None
    created: str
    inputs: Any
    draft: Any
    value: Any


def review_task(
    journal: Journal,
    run: RunRow,
    name: str,
    text: str | None = None,
    seen: str | None = None,
    *,
    value: Any = ABSENT,
) -> Review:
    """Record `text` or `value` as the right answer, or else the task's own. Raises `InputError`.

    `seen` is the task's `version_of` as the person saw it. Any other is a `ConflictError`.
    """
    preview = Preview(journal, run, workflow_of(run))
    path = _task_to_review(preview, name)
    step = preview.step(path)
    if isinstance(value, str) and step.contract and step.contract.language == "xml":
        text = value
    if text is not None:
        verdict = _check_text(step, text)
    elif value is not ABSENT:
        verdict = check_value(step, value)
    elif (own := _value_to_confirm(preview, path)) is ABSENT:
        raise UsageError(f"{path} has no value to confirm; give the right one")
    else:
        verdict = check_value(step, own)
    if not verdict.ok:
        raise InputError(f"this cannot be the value of {path}:", verdict.violations)
    with journal.transaction(run.id):
        require_version(journal, run, str(path), seen)
        review = add_review(preview, path, verdict, redactor(run, preview.workflow))
        follow_review(journal, run, preview.workflow)
    return _listed(review)


def _value_to_confirm(preview: Preview, path: TaskPath) -> Any:
    """Return the model's own value if the task itself was reviewed, or else what tables show."""
    row = preview.tasks.get(path)
    if row and Reviews(preview.journal).of_task(preview.run, row.path):
        return draft_of(preview.journal, row, preview.step(path))
    return preview.value_of(path)


def redactor(run: RunRow, workflow: Workflow) -> Callable[[str], str]:
    """Return the function that masks the API keys of a run's models."""
    return pool_for(RunSettings.parse(run.choices), workflow).redact


def add_review(
    preview: Preview,
    path: TaskPath,
    verdict: Verdict,
    redact: Callable[[str], str],
    unseen: Sequence[Keys] = (),
) -> ReviewRow:
    """Store a value that has passed the contract. `unseen` are fields that it says nothing of."""
    step, row = preview.step(path), preview.values.stored(path)
    result = result_of(step.contract, verdict, text=gives_text(step))
    if holds_a_key(result, redact):
        raise UsageError("this holds an API key, which the journal must not store")
    draft = draft_of(preview.journal, row, step) if row else ABSENT
    try:
        review = new_review(preview.values.context, path, row, draft, result, unseen)
    except (TaskError, EvaluationError) as error:
        raise UsageError(f"{path} cannot be reviewed: {error}") from None
    Reviews(preview.journal).add(review)
    return review


def withdraw_review(journal: Journal, run: RunRow, path: str, seen: str) -> None:
    """Undo the task's latest review, which must be the caller's. Any earlier one holds again."""
    workflow = workflow_of(run)
    with journal.transaction(run.id):
        require_version(journal, run, path, seen)
        if not (review := Reviews(journal).of_task(run, path)):
            raise ConflictError(f"{path} has no review to undo")
        if review.author != author():
            raise ConflictError(
                f"only {review.author or 'its author'} can undo this review; "
                "to change its value, review it yourself"
            )
        Reviews(journal).withdraw(review)
        # A fork's task that finished under this review was never queued.
        for fork in journal.forks_of(run.id):
            if fork.file == run.file and not fork.batch_id:
                requeue(Preview(journal, fork, workflow))
        follow_review(journal, run, workflow)


def version_of(journal: Journal, run: RunRow, path: str) -> str:
    """Return a digest that changes with a task's question, its value and its reviews."""
    row, steps = journal.task(run.id, path), TaskPath.parse(path).step_ids
    state = row and [row.status, row.given, row.value, row.noted("draft"), row.noted("commits")]
    reviews = [
        review.id
        for review in Reviews(journal).of_run(run)
        if not review.withdrawn and TaskPath.parse(review.path).step_ids == steps
        if review.path == path or review.run_id != run.id
    ]
    return digest(state, max(filter(None, reviews), default=None))[:16]


def require_version(journal: Journal, run: RunRow, path: str, seen: str | None) -> None:
    if seen is not None and seen != version_of(journal, run, path):
        raise ConflictError(
            "this record has changed since you opened it; someone else may have reviewed it"
        )


def check_value(step: Step, value: Any) -> Verdict:
    """Judge data that a person gave for a step by its contract. Its checks are for models."""
    if step.contract is None and gives_text(step):
        return Verdict(text := as_text(value), text)
    return check_data(step.contract, value)


def _check_text(step: Step, text: str) -> Verdict:
    """Judge a document, or under an XSD its data, as a record shows it."""
    contract = step.contract or (None if gives_text(step) else Contract.load({}))
    if contract is None:
        return Verdict(text, text)
    if contract.language == "xml" and (data := parse_json(text).text):
        return contract.check_value(loads_exact(data))
    return contract.check(text)


def can_be_reviewed(preview: Preview, path: TaskPath) -> bool:
    """Say whether a task is a model's that has ended, or one that a failure left to a person."""
    step, row = find_step(preview.workflow, path), preview.values.stored(path)
    if step is None:
        return False
    if row is None:
        return path in preview.unreached_model_tasks()
    if isinstance(step.action, Prompt):
        return row.status in ("accepted", "failed", "tolerated")
    has_failed = row.status == "failed" or "model_answer" in (row.details or "")
    return bool(has_failed and preview.run.batch_id and isinstance(step.action, Script | Python))


def _task_to_review(preview: Preview, name: str) -> TaskPath:
    journal, run = preview.journal, preview.run
    path = find_task(journal, run, name)
    row = journal.task(run.id, str(path))
    if row and row.role == "rounds" and (row := journal.last_round(run.id, row.path)):
        path = TaskPath.parse(row.path)
    if row and row.role == "items":
        raise UsageError(f'"{name}" has a task for each item; name one, such as {row.path}[0]')
    if row and row.status == "waiting":
        raise ConflictError(f"{row.path} waits for its answer; use `gatepost answer`")
    if can_be_reviewed(preview, path):
        return path
    if row and row.status in ("accepted", "failed", "tolerated"):
        raise UsageError(f"{path} is not a model task, and only those are reviewed")
    raise ConflictError(f'"{name}" has not finished, so there is nothing to review')


def new_review(
    context: RunContext,
    path: TaskPath,
    row: TaskRow | None,
    draft: Any,
    right: Accepted,
    unseen: Sequence[Keys] = (),
) -> ReviewRow:
    """Make the review of a task. `draft` is the model's value, or `ABSENT`."""
    inputs = context.task_inputs(path)
    workflow, names, prompt = inputs.scope.workflow, names_seen(inputs), None
    if isinstance(action := inputs.step.action, Prompt):
        with suppress(EvaluationError):
            prompt = question_for(action, inputs).prompt
            prompt = None if render_prompt(action, loads_exact(names)) == prompt else prompt
    review = ReviewRow(
        run_id=context.run.id,
        path=str(path),
        workflow=workflow.name,
        workflow_id=identify(context.journal, workflow).id,
        file=str(workflow.path.absolute()),
        step=inputs.step.id,
        verdict="confirmed" if draft is not ABSENT and is_same(draft, right.data) else "corrected",
        author=author(),
        created=time.time(),
        inputs=names,
        prompt=prompt,
        draft=None if draft is ABSENT else dumps(draft),
        value=right.value,
        document=right.document,
    )
    describe(review, context, path, row, row, unseen)
    review.note(
        is_output=not path.scope and path.item is None and inputs.step is output_step(workflow)
    )
    return review


def reviews_of(journal: Journal, workflow: Workflow | None, step: str | None) -> list[ReviewRow]:
    """Return the latest reviews of a workflow and of those that it uses, or else of all."""
    if workflow is None:
        return Reviews(journal).latest(step)
    workflows = dict.fromkeys(around[-1] for around, _ in workflow.every_step())
    found = {row.id: row for each in workflows for row in reviews_of_step(journal, each, step)}
    return sorted(found.values(), key=lambda row: row.id or 0)


def list_reviews(rows: Sequence[ReviewRow]) -> list[Review]:
    return [_listed(row) for row in rows]


def reviews_as_cases(rows: Sequence[ReviewRow]) -> str:
    """Return the text of a file of cases. They name their step, unless it gives the output."""
    is_named = len({row.step for row in rows}) > 1 or not all(r.noted("is_output") for r in rows)
    cases = (case_of(row) | ({"step": row.step} if is_named else {}) for row in rows)
    return "".join(f"{dumps(case)}\n" for case in cases)


def _listed(row: ReviewRow) -> Review:
    return Review(
        run_id=row.run_id,
        path=row.path,
        workflow=row.workflow,
        step=row.step,
        verdict=row.verdict,
        author=row.author,
        created=moment(row.created),
        inputs=loads_exact(row.inputs)["inputs"],
        draft=loads_exact(row.draft or "null"),
        value=loads_exact(row.value),
    )
