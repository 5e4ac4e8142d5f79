"""A task as a person is shown it, to answer or to review: a form, a value and their source."""

import re
from collections.abc import Iterator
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
    """What the answer should come from.

    `page_starts` are those of the first file. They count in `text`, and may be negative.
    """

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
    is_more_than_data: bool
    """`text` has elements, or an order of them, that would be lost in making it from `value`."""
    confidence: float | None
    doubts: dict[str, float]
    places: dict[str, dict[str, int]]
    review: str | None
    source: Source


_LANDMARK = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)|(?:</[^<>]+|/)>\s*[^<\s]")
_OPENING = 200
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
    made = None if value is None else _as_document(step.contract, loads_exact(value))
    written = (review or row).document or row.noted("draft_document")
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
        text=written or made,
        is_more_than_data=bool(written) and _outline(written or "") != _outline(made or ""),
        confidence=confidence and confidence["overall"],
        doubts=doubtful_fields(confidence, least) if confidence else {},
        places=row.noted("sources") or {},
        review=review.verdict if review else None,
        source=source,
    )


def _as_document(contract: Contract | None, data: Any) -> str | None:
    if contract and contract.language == "xml":
        return contract.check_value(data).text
    return dumps(data, indent=2) if contract else as_text(data)


def _outline(xml: str) -> list[str]:
    """Each element's local name, with a blank for each text that follows an element."""
    return _LANDMARK.findall(re.sub(r"<!--.*?-->|<!\[CDATA\[.*?]]>", "", xml, flags=re.DOTALL))


def _kind(step: Step, row: TaskRow) -> Literal["approval", "question", "draft", "result"]:
    if isinstance(step.action, Prompt) and row.status not in ("running", "skipped", "refused"):
        return "draft" if row.status == "waiting" else "result"
    if isinstance(step.action, Human) and row.status == "waiting":
        return "approval" if step.action.approval else "question"
    raise ConflictError(f"{row.path} does not wait for an answer, and has no model's to review")


def _source(context: RunContext, inputs: TaskInputs, row: TaskRow) -> Source:
    quotes, item = known_quotes(inputs.step, inputs.names), inputs.own.get("item")
    quoted, asked = quotes[0].source if quotes else None, row.prompt or ""

    def source(text: str, starts: list[int] | None, *readings: TaskRow) -> Source:
        files = [file for each in (*readings, row) for file in _files(each)]
        once = {file["digest"]: file for file in files}
        return Source(text=text, page_starts=starts, files=list(once.values()))

    begun: list[tuple[TaskRow, str]] = []
    for readings in _readings(context, inputs):
        documents = [(each, context.values.value(each)) for each in readings]
        whole = [(each, own["text"]) for each, own in documents if own["text"] in asked]
        # An item beside a whole document is a topic, and no part of it.
        passage = quoted or (item if isinstance(item, str) and not whole else None)
        # A short page may also occur inside another document.
        for each, own in sorted(documents, key=lambda pair: passage not in pair[1]["pages"]):
            if passage and passage in own["text"]:
                others = (other for other, _ in whole)
                return source(passage, page_starts(passage, inputs), each, *others)
        if len(whole) == 1:
            return source(whole[0][1], page_starts(whole[0][1], inputs), whole[0][0])
        if whole:
            return source(asked, None, *(each for each, _ in whole))
        openings = ((each, own["text"][:_OPENING]) for each, own in documents)
        begun = [(each, opening) for each, opening in openings if opening in asked]
    if len(begun) == 1 and not quoted:  # The prompt cuts the document short.
        [(reading, opening)] = begun
        return source(asked[asked.index(opening) :], page_starts(opening, inputs), reading)
    return source(quoted or asked, None)


def _readings(context: RunContext, inputs: TaskInputs) -> Iterator[list[TaskRow]]:
    """The documents that were read for the task's own item, and then all that it may be about."""
    values = context.values
    steps = [
        (own, step)
        for own in (inputs.path, *inputs.path.ancestors())
        if own.step and own.round is None
        for step in context.scope(own.scope).workflow.steps.values()
        if isinstance(step.action, Read)
    ]
    likely = (
        TaskPath(own.scope, step.id, own.item if step.for_each else None)
        for own, step in steps
        if (own.item is not None or not step.for_each)
        and (own.scope != inputs.path.scope or step.id in inputs.step.sees)
    )
    for paths in (likely, (TaskPath(own.scope, step.id) for own, step in steps)):
        rows = (values.row(path) for path in dict.fromkeys(paths))
        yield [each for row in rows for each in values.documents(row)]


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
