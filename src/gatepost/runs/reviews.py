"""A person's word on what a model task should have given. It changes nothing in the run."""

import getpass
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from typing_extensions import TypedDict

from gatepost._errors import ConflictError, InputError, UsageError
from gatepost.contracts import Contract, Verdict, parse_json
from gatepost.data.digest import digest
from gatepost.data.json import dumps, loads_exact
from gatepost.engine import (
    Accepted,
    RunContext,
    RunSettings,
    TaskInputs,
    case_of,
    check_data,
    find_step,
    holds_a_key,
    job_for,
    pool_for,
    result_of,
)
from gatepost.journal import Journal, ReviewRow, RunRow, TaskPath, TaskRow, exact_value
from gatepost.reports import best_doubted, differences, find_task, moment
from gatepost.runs.ownership import workflow_of
from gatepost.workflows import EvaluationError, Prompt, Workflow, name_of, render_prompt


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
    journal: Journal, run: RunRow, name: str, text: str | None, seen: str | None = None
) -> Review:
    """Record `text` as the right answer, or with None the model's own. Raises `InputError`.

    `seen` is the task's `version_of` as the person saw it. Any other is a `ConflictError`.
    """
    row, workflow = _finished_model_task(journal, run, name), workflow_of(run)
    path = TaskPath.parse(row.path)
    step = find_step(workflow, path)
    if not (step and isinstance(step.action, Prompt)):
        raise UsageError(f"{path} is no model task, and only those are reviewed")
    contract, draft = step.contract, row.value
    if draft is None and (doubted := best_doubted(journal, run.id, row.path)):
        judged = check_given(contract, doubted[0])
        draft = result_of(contract, judged, text=True).value if judged.ok else None
    if text is None and draft is None:
        raise UsageError(f"{path} has no value to confirm; give the right one")
    with RunContext(journal, run, workflow) as context:
        inputs = context.task_inputs(path)
        if text is None:
            own = exact_value(draft or "", row.document)
            verdict = check_data(contract, own) if contract else Verdict(own, own)
        else:
            verdict = check_given(contract, text)
        if not verdict.ok:
            raise InputError(f"this cannot be the value of {path}:", verdict.violations)
        result = result_of(contract, verdict, text=True)
        if holds_a_key(result, pool_for(RunSettings.parse(run.choices), workflow).redact):
            raise UsageError("this holds an API key, which the journal must not store")
        review = new_review(inputs, row, draft, result)
    with journal.transaction(run.id):
        require_version(journal, run, row.path, seen)
        journal.add_review(review)
    return _listed(review)


def withdraw_review(journal: Journal, run: RunRow, path: str, seen: str) -> None:
    """Undo the task's latest review. Any earlier one holds again."""
    with journal.transaction(run.id):
        require_version(journal, run, path, seen)
        if not (review := journal.review_of(run, path)):
            raise ConflictError(f"{path} has no review to undo")
        journal.withdraw_review(review)


def version_of(journal: Journal, run: RunRow, path: str) -> str:
    """Changes with a task's question, its value and its review."""
    row, review = journal.task(run.id, path), journal.review_of(run, path)
    state = row and [row.status, row.given, row.value, row.noted("draft"), row.noted("commits")]
    return digest(state, review and review.id)[:16]


def require_version(journal: Journal, run: RunRow, path: str, seen: str | None) -> None:
    if seen not in (None, version_of(journal, run, path)):
        raise ConflictError(
            "this record has changed since you opened it; someone else may have reviewed it"
        )


def check_given(contract: Contract | None, text: str) -> Verdict:
    """A person may write a document, or under an XSD its data, as a record shows it."""
    if contract is None:
        return Verdict(text, text)
    if contract.language == "xml" and (data := parse_json(text).text):
        return contract.check_value(loads_exact(data))
    return contract.check(text)


def _finished_model_task(journal: Journal, run: RunRow, name: str) -> TaskRow:
    row = journal.task(run.id, str(find_task(journal, run, name)))
    if row and row.role == "rounds":
        row = journal.last_round(run.id, row.path)
    if row and row.role == "items":
        raise UsageError(f'"{name}" has a task for each item; name one, such as {row.path}[0]')
    if row and row.status == "waiting":
        raise ConflictError(f"{row.path} waits for its answer; use `gatepost answer`")
    if not (row and row.status in ("accepted", "failed", "tolerated")):
        raise ConflictError(f'"{name}" has not finished, so there is nothing to review')
    return row


def author() -> str | None:
    """The system's name for whoever runs this process."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def new_review(inputs: TaskInputs, row: TaskRow, draft: str | None, right: Accepted) -> ReviewRow:
    """`draft` is the model's value, as JSON."""
    assert isinstance(inputs.step.action, Prompt)
    is_same = draft is not None and not any(differences(loads_exact(draft), right.data))
    names = names_seen(inputs)
    prompt, again = job_for(inputs.step.action, inputs).prompt, None
    with suppress(EvaluationError):
        again = render_prompt(inputs.step.action, loads_exact(names))
    return ReviewRow(
        run_id=row.run_id,
        path=row.path,
        workflow=inputs.scope.workflow.name,
        file=str(inputs.scope.workflow.path.absolute()),
        step=inputs.step.id,
        verdict="confirmed" if is_same else "corrected",
        author=author(),
        created=time.time(),
        inputs=names,
        prompt=None if again == prompt else prompt,
        draft=draft,
        value=right.value,
        document=right.document,
    )


def names_seen(inputs: TaskInputs) -> str:
    """As a review holds them."""
    return dumps({name_of(key): seen for key, seen in inputs.payload.items()})


def reviews_of(journal: Journal, workflow: Workflow | None, step: str | None) -> list[ReviewRow]:
    """Those of a workflow and the ones that it uses, or else all."""
    rows = journal.reviews(step=step)
    if workflow is None:
        return rows
    names = {around[-1].name for around, _ in workflow.every_step()}
    return [row for row in rows if row.workflow in names]


def list_reviews(rows: Sequence[ReviewRow]) -> list[Review]:
    return [_listed(row) for row in rows]


def reviews_as_cases(rows: Sequence[ReviewRow]) -> str:
    """The text of a file of cases. Each names its step, if they are of several."""
    has_several = len({row.step for row in rows}) > 1
    cases = (case_of(row) | ({"step": row.step} if has_several else {}) for row in rows)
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
