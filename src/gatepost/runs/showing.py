"""A task as a person is shown it, to answer or to review: a form, a value and their source."""

from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from typing_extensions import TypedDict

from gatepost._errors import ConflictError, NotFoundError, UsageError
from gatepost.contracts import Contract, form_of, shape_of
from gatepost.data.json import dumps, loads, loads_exact
from gatepost.data.limits import DOCUMENT_BYTES
from gatepost.data.text import read_bytes
from gatepost.engine import (
    RunContext,
    RunWorktrees,
    TaskInputs,
    find_step,
    known_quotes,
    page_starts,
)
from gatepost.journal import Journal, RunRow, TaskPath, TaskRow
from gatepost.repair import doubtful_fields
from gatepost.runs.ownership import workflow_of
from gatepost.runs.reviews import version_of
from gatepost.workflows import Human, Prompt, Read, Step, as_text


class SourceFile(TypedDict):
    """A file that the task `path` took in."""

    name: str
    path: str
    digest: str


class Source(TypedDict):
    """What the answer should come from. `page_starts` count in `text`, and may be negative."""

    text: str
    page_starts: list[int] | None
    files: list[SourceFile]


class ShownTask(TypedDict):
    """`value` is JSON text, and `text` the same as the contract's own kind of document."""

    run_id: str
    path: str
    workflow: str
    kind: Literal["approval", "question", "draft", "result"]
    version: str
    question: str | None
    reason: str | None
    language: str
    form: list[dict[str, Any]]
    value: str | None
    text: str | None
    confidence: float | None
    doubts: dict[str, float]
    places: dict[str, dict[str, int]]
    review: str | None
    source: Source


_TEXT_FORM = [{"kind": "string", "format": "prose", "values": None, "help": ""}]


def form_for(contract: Contract | None) -> list[dict[str, Any]]:
    return form_of(shape_of(contract)) if contract else _TEXT_FORM


def show_task(journal: Journal, run: RunRow, name: str) -> ShownTask:
    workflow, row, path = workflow_of(run), journal.task(run.id, name), TaskPath.parse(name)
    step = find_step(workflow, path)
    if not (row and step and row.role == "task"):
        raise NotFoundError(f'run {run.id} has no task "{name}" to answer or review')
    kind, review = _kind(step, row), journal.review_of(run, name)
    details = loads_exact(row.details or "{}")
    draft = dumps(details["draft"]) if "draft" in details else None
    value = review.value if review else row.value or draft
    confidence = None if review else row.noted("confidence")
    least = getattr(step.action, "min_confidence", None)
    with RunContext(journal, run, workflow) as context:
        source = _source(context, context.task_inputs(path), row)
    return ShownTask(
        run_id=run.id,
        path=name,
        workflow=run.workflow,
        kind=kind,
        version=version_of(journal, run, name),
        question=loads(row.given or '""') if isinstance(step.action, Human) else None,
        reason=row.noted("reason") or row.error,
        language=step.contract.language if step.contract else "text",
        form=form_for(step.contract),
        value=value,
        text=None if value is None else as_document(step.contract, loads_exact(value)),
        confidence=confidence and confidence["overall"],
        doubts=doubtful_fields(confidence, least) if confidence else {},
        places=row.noted("sources") or {},
        review=review.verdict if review else None,
        source=source,
    )


def as_document(contract: Contract | None, data: Any) -> str | None:
    if contract and contract.language == "xml":
        return contract.check_value(data).text
    return dumps(data, indent=2) if contract else as_text(data)


def _kind(step: Step, row: TaskRow) -> Literal["approval", "question", "draft", "result"]:
    if isinstance(step.action, Prompt) and row.status not in ("running", "skipped", "refused"):
        return "draft" if row.status == "waiting" else "result"
    if isinstance(step.action, Human) and row.status == "waiting":
        return "approval" if step.action.approval else "question"
    raise ConflictError(f"{row.path} does not wait for an answer, and has no model's to review")


def _source(context: RunContext, inputs: TaskInputs, row: TaskRow) -> Source:
    quotes, item = known_quotes(inputs.step, inputs.names), inputs.own.get("item")
    passage = quotes[0].source if quotes else item if isinstance(item, str) else None
    asked, files = row.prompt or "", _files(row)
    for reading in _readings(context, inputs):
        text = context.values.value(reading)["text"]
        if passage and passage in text:
            starts = page_starts(passage, inputs)
            return Source(text=passage, page_starts=starts, files=files + _files(reading))
        if text in asked or not asked:
            starts = page_starts(text, inputs)
            return Source(text=text, page_starts=starts, files=files + _files(reading))
    return Source(text=passage if quotes and passage else asked, page_starts=None, files=files)


def _readings(context: RunContext, inputs: TaskInputs) -> list[TaskRow]:
    """The documents that the task may be about, the likeliest first."""
    rows: list[TaskRow | None] = []
    for own in (inputs.path, *inputs.path.ancestors()):
        if own.step and own.round is None:
            for step in context.scope(own.scope).workflow.steps.values():
                if isinstance(step.action, Read):
                    item = own.item if step.for_each else None
                    rows.append(context.values.row(TaskPath(own.scope, step.id, item)))
    return [row for row in rows if row and row.status == "accepted" and row.role == "task"]


def _files(row: TaskRow) -> list[SourceFile]:
    noted = (row.noted("files") or {}).items()
    return [SourceFile(name=Path(file).name, path=row.path, digest=sha) for file, sha in noted]


def source_file(journal: Journal, run: RunRow, path: str, digest: str) -> tuple[str, bytes]:
    """The name and content of a file that the task took in, and of no other."""
    row = journal.task(run.id, path)
    noted = (row.noted("files") if row else None) or {}
    if not (file := next((Path(name) for name, sha in noted.items() if sha == digest), None)):
        raise NotFoundError(f"{path} took in no such file")
    content = journal.blob(digest) or read_bytes(file, DOCUMENT_BYTES)
    if sha256(content).hexdigest() != digest:
        raise UsageError(f"{file.name} has changed since it was read")
    return file.name, content


async def diff_of(journal: Journal, run: RunRow, path: str) -> str | None:
    """What has changed in the task's worktree. None if it has none."""
    if '"worktree"' not in run.steps:
        return None
    with RunContext(journal, run, workflow_of(run)) as context:
        return await RunWorktrees(context).diff(TaskPath.parse(path))
