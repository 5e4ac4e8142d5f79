"""A task as a person is shown it, to answer or to review: a form, a value and their source."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from typing_extensions import TypedDict

from gatepost._errors import ConflictError, NotFoundError, UsageError
from gatepost.confidence import doubtful_fields
from gatepost.contracts import Contract, Keys, form_of, shape_of
from gatepost.data.json import dumps, loads
from gatepost.data.limits import DOCUMENT_BYTES
from gatepost.data.parts import ABSENT, differing_keys, format_path, part_at, with_part
from gatepost.data.text import read_bytes
from gatepost.documents import PAGE_BREAK, Page, Reading, Source
from gatepost.engine import (
    RunContext,
    RunWorktrees,
    TaskInputs,
    find_step,
    form_for,
    grounds_of,
    in_its_document,
    known_quotes,
    threshold_of,
    why_it_waits,
)
from gatepost.grounding import ground
from gatepost.journal import Journal, RunRow, Search, TaskPath, TaskRow
from gatepost.runs.ownership import workflow_of
from gatepost.runs.preview import Preview, draft_of, faults_of_draft
from gatepost.runs.reviews import can_be_reviewed, check_value, version_of
from gatepost.workflows import EvaluationError, Human, Prompt, Read, Step, as_text


class SourceFile(TypedDict):
    """A file that the task `path` took in."""

    name: str
    path: str
    digest: str


class ShownSource(TypedDict):
    """What the answer should come from.

    `page_starts` are those of the first file. They count in `text`, and may be negative.
    """

    text: str
    page_starts: list[int] | None
    files: list[SourceFile]


class Contest(TypedDict):
    """A field whose question has changed since its review, and to which the model answers anew.

    Both values are JSON text, or None where the field was left out.
    """

    keys: Keys
    reviewed: str | None
    answer: str | None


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
    contested: list[Contest]
    """In these fields, `value` has the model's answer."""
    places: dict[str, dict[str, int]]
    in_doubt: list[str]
    """For a question, the first of its run's answers that are doubted and not yet reviewed."""
    locale: str | None
    review: str | None
    reviewer: str | None
    source: ShownSource


_LANDMARK = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)|(?:</[^<>]+|/)>\s*[^<\s]")
_OPENING = 200
_NAMED_DOUBTS = 5
_DOCUMENTS_BESIDE_A_QUESTION = 5


def _reason_to_look(journal: Journal, row: TaskRow) -> str | None:
    if row.status == "waiting":
        return why_it_waits(journal, row)
    return "drawn by lot for an audit" if row.noted("audit") else row.error


def show_task(journal: Journal, run: RunRow, name: str) -> ShownTask:
    preview, path = Preview(journal, run, workflow_of(run)), TaskPath.parse(name)
    row, step = journal.task(run.id, name), find_step(preview.workflow, path)
    if not (step and (row.role == "task" if row else can_be_reviewed(preview, path))):
        raise NotFoundError(f'run {run.id} has no task "{name}" to answer or review')
    kind = "result" if can_be_reviewed(preview, path) else _kind_of_question(step, row)
    data = draft = draft_of(journal, row, step) if row else ABSENT
    confidence = row.noted("confidence") if row else None
    if applied := preview.values.reviews.apply(path, row, data):
        data, confidence = applied.merged.value, applied.confidence_left(confidence)
    doubts: dict[str, float] = {}
    if row and confidence and isinstance(step.action, Prompt):
        doubts = doubtful_fields(confidence, threshold_of(step.action, row))
    unstated = row and (applied.doubts_left(row) if applied else row.noted("doubts"))
    suspect = _suspect_fields(preview, path, row, draft) if row else []
    suspect = [name for name in suspect if not (applied and applied.settles(name))]
    doubts = dict.fromkeys([*(unstated or ()), *suspect], 0.0) | doubts
    merged = applied.merged if applied else None
    is_settled = applied and merged and not (merged.unreviewed or merged.contested)
    review = applied.reviews[0] if applied and is_settled else None
    made = None if data is ABSENT else _as_document(step.contract, data)
    written = getattr(data, "xml", None)
    if row and not applied:
        written = written or row.noted("draft_document")
    context = preview.values.context
    grounded = step.action.source if isinstance(step.action, Prompt) else None
    return ShownTask(
        run_id=run.id,
        path=name,
        workflow=run.workflow,
        kind=kind,
        version=version_of(journal, run, name),
        question=loads(row.given or '""') if row and isinstance(step.action, Human) else None,
        reason=_reason_to_look(journal, row) if row else run.error,
        language=step.contract.language if step.contract else "text",
        form=shown_form(step.contract),
        value=None if data is ABSENT else dumps(data),
        text=written or made,
        is_more_than_data=bool(written) and _outline(written or "") != _outline(made or ""),
        confidence=confidence and confidence["overall"],
        doubts=doubts,
        contested=[_contest(step, data, *each) for each in merged.contested.items()]
        if merged
        else [],
        places=_places(row, draft, data) if row else {},
        in_doubt=_answers_in_doubt(journal, run) if isinstance(step.action, Human) else [],
        locale=grounded.locale if grounded else None,
        review=review.verdict if review else None,
        reviewer=review.author if review else None,
        source=_source(context, context.task_inputs(path), row) if row else _unread(preview),
    )


@lru_cache(maxsize=64)
def shown_form(contract: Contract | None) -> list[dict[str, Any]]:
    """Return a contract's form with its patterns, of which the page makes examples."""
    return form_of(shape_of(contract), with_patterns=True) if contract else form_for(None)


def _suspect_fields(preview: Preview, path: TaskPath, row: TaskRow, draft: Any) -> list[str]:
    """Return the fields of a draft that were rejected, or that its source does not bear out."""
    if row.status not in ("failed", "waiting") or draft is ABSENT:
        return []
    step = preview.step(path)
    fields = faults_of_draft(preview.journal, row, step)
    with suppress(EvaluationError):
        if step.contract and (
            grounds := grounds_of(step, preview.values.context.task_inputs(path))
        ):
            fields += ground(grounds, step.contract, draft, {}).doubts
    return list(map(format_path, fields))


def _answers_in_doubt(journal: Journal, run: RunRow) -> list[str]:
    found = Search(journal).doubts([run.file], None, 2**62, [run.id])
    return [each.path for each in found if each.status == "accepted"][:_NAMED_DOUBTS]


def _places(row: TaskRow, draft: Any, data: Any) -> dict[str, Any]:
    """Return where the model's values stand, but for those that a review has changed."""
    changed = tuple(map(format_path, differing_keys(draft, data)))
    places = (row.noted("sources") or {}).items()
    return {path: place for path, place in places if not path.startswith(changed)}


def _contest(step: Step, data: Any, keys: Keys, reviewed: Any) -> Contest:
    # A merge has null also for a field that the person left out.
    if reviewed is None and not check_value(step, with_part(data, keys, None)).ok:
        reviewed = ABSENT
    theirs, own = (None if v is ABSENT else dumps(v) for v in (reviewed, part_at(data, keys)))
    return Contest(keys=keys, reviewed=theirs, answer=own)


def _unread(preview: Preview) -> ShownSource:
    """Return the files of a run that failed before it came to the task."""
    files = [file for row in preview.tasks.values() for file in _files(row)]
    return ShownSource(text="", page_starts=None, files=files)


def _as_document(contract: Contract | None, data: Any) -> str | None:
    if contract and contract.language == "xml":
        return contract.check_value(data).text
    return dumps(data, indent=2) if contract else as_text(data)


def _outline(xml: str) -> list[str]:
    """List each element's local name, with a blank for each text that follows an element."""
    return _LANDMARK.findall(re.sub(r"<!--.*?-->|<!\[CDATA\[.*?]]>", "", xml, flags=re.DOTALL))


def _kind_of_question(step: Step, row: TaskRow | None) -> Literal["approval", "question", "draft"]:
    if not (row and row.status == "waiting"):
        raise ConflictError(f"{step.id} does not wait for an answer, and has no model's to review")
    if isinstance(step.action, Human):
        return "approval" if step.action.approval else "question"
    return "draft"


def _source(context: RunContext, inputs: TaskInputs, row: TaskRow) -> ShownSource:
    quotes, item = known_quotes(inputs.step, inputs.names), inputs.own.get("item")
    quoted, asked = quotes[0].source.text if quotes else None, row.prompt or ""
    with suppress(EvaluationError):
        quoted = grounds.source.text if (grounds := grounds_of(inputs.step, inputs)) else quoted

    def source(text: str, located: str | None, *readings: TaskRow) -> ShownSource:
        """Describe the text to show. Its pages are found by `located`, with which it begins."""
        window = Source(text) if located is None else in_its_document(located, inputs)
        starts = [start - window.offset for start in window.page_starts] or None
        files = [file for each in (*readings, row) for file in _files(each)]
        once = {file["digest"]: file for file in files}
        return ShownSource(text=text, page_starts=starts, files=list(once.values()))

    begun: list[tuple[TaskRow, str]] = []
    for readings in _readings(context, inputs):
        documents = [(each, context.values.value(each)) for each in readings]
        # A person's question seldom quotes the documents that it is about.
        is_question = isinstance(inputs.step.action, Human) and not quoted
        if is_question and 0 < len(documents) <= _DOCUMENTS_BESIDE_A_QUESTION:
            text = PAGE_BREAK.join(own["text"] for _, own in documents)
            return source(text, None if documents[1:] else text, *readings)
        whole = [(each, own["text"]) for each, own in documents if own["text"] in asked]
        # An item beside a whole document is a topic, and no part of it.
        passage = quoted or (item if isinstance(item, str) and not whole else None)
        # A short page may also occur inside another document.
        for each, own in sorted(documents, key=lambda pair: passage not in pair[1]["pages"]):
            if passage and passage in own["text"]:
                others = (other for other, _ in whole)
                return source(passage, passage, each, *others)
        if len(whole) == 1:
            return source(whole[0][1], whole[0][1], whole[0][0])
        if whole:
            return source(asked, None, *(each for each, _ in whole))
        openings = ((each, own["text"][:_OPENING]) for each, own in documents)
        begun = [(each, opening) for each, opening in openings if opening in asked]
    if len(begun) == 1 and not quoted:  # The prompt cuts the document short.
        [(reading, opening)] = begun
        return source(asked[asked.index(opening) :], opening, reading)
    return source(quoted or asked, None)


def _readings(context: RunContext, inputs: TaskInputs) -> Iterator[list[TaskRow]]:
    """Yield the documents read for the task's own item, and then all that it may be about."""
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
    """Return the name and content of a file that the task took in, and of no other."""
    row = journal.task(run.id, path)
    noted = (row.noted("files") if row else None) or {}
    if not (file := next((Path(name) for name, sha in noted.items() if sha == digest), None)):
        raise NotFoundError(f"{path} took in no such file")
    content = journal.blob(digest) or read_bytes(file, DOCUMENT_BYTES)
    if sha256(content).hexdigest() != digest:
        raise UsageError(f"{file.name} has changed since it was read")
    return file.name, content


def kept_pages(journal: Journal, run: RunRow, path: str, digest: str) -> Sequence[Page]:
    """Return the pages, with their boxes, that a `read` task found in the file with this digest."""
    row = journal.task(run.id, path)
    key = row.noted("reading") if row and digest in (row.noted("files") or {}).values() else None
    packed = key and journal.blob(key)
    return Reading.unpacked(packed).source.pages if packed else ()


async def diff_of(journal: Journal, run: RunRow, path: str) -> str | None:
    """Return what has changed in the task's worktree, or None if it has none."""
    if '"worktree"' not in run.steps:
        return None
    with RunContext(journal, run, workflow_of(run)) as context:
        return await RunWorktrees(context).diff(TaskPath.parse(path))
