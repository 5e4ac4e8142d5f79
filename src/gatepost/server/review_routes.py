"""The routes of the forms that answer a task."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from fastapi import Query, Response
from pydantic import Field

from gatepost._errors import UsageError
from gatepost.contracts import Contract, verdict_data
from gatepost.data.json import dumps
from gatepost.documents import Page
from gatepost.engine import find_step
from gatepost.journal import TaskPath
from gatepost.runs import (
    ShownTask,
    kept_pages,
    require_version,
    review_task,
    show_task,
    source_file,
    version_of,
    withdraw_review,
    workflow_of,
)
from gatepost.server.api import Answer, answer_and_go_on
from gatepost.server.json_io import Body, Json
from gatepost.server.state import (
    Served,
    ServerState,
    reads_journal,
    viewer_router,
    writes_journal,
)
from gatepost.system.extras import require_extra
from gatepost.workflows import as_text

_T = TypeVar("_T")

router = viewer_router()


class Seen(Body):
    version: str = Field(description="That of the task as it was shown. If it has changed, 409.")


class Decision(Answer, Seen):
    """An answer to a task that waits, or else a review, which takes `text` or `value`."""


class Document(Body):
    """Give one."""

    text: str | None = None
    value: Any = None


@router.get("/runs/{run_id}/form", response_model=ShownTask)
@reads_journal
async def form(server: Served, run_id: str, path: str) -> Response:
    """A task that waits, or a model's result: its form, its value and its source."""
    return Json(show_task(server.journal, server.served_run(run_id), path))


@router.post("/runs/{run_id}/form")
@writes_journal
async def decide(server: Served, run_id: str, path: str, body: Decision) -> Response:
    """Answer the task, or review it. Gives its new `version`."""
    journal, run = server.journal, server.served_run(run_id)
    require_version(journal, run, path, body.version)
    if (row := journal.task(run.id, path)) and row.status == "waiting":
        await answer_and_go_on(server, run, path, body)
    elif body.text is not None or "value" in body.model_fields_set:
        spell = dumps if _contract(server, run_id, path) else as_text
        text = spell(body.value) if body.text is None else body.text
        review_task(journal, run, path, text, body.version)
    else:
        raise UsageError("a review takes `text` or `value`")
    return Json({"version": version_of(journal, run, path)})


@router.post("/runs/{run_id}/form/undo")
@writes_journal
async def undo(server: Served, run_id: str, path: str, body: Seen) -> Response:
    """Withdraw the task's latest review, if it is the caller's."""
    withdraw_review(server.journal, server.served_run(run_id), path, body.version)
    return Json({})


@router.post("/runs/{run_id}/form/check")
@reads_journal
async def check(server: Served, run_id: str, path: str, body: Document) -> Response:
    """The contract's verdict, which has the document both as text and as data. Nothing is kept."""
    if not (contract := _contract(server, run_id, path)):
        raise UsageError(f"{path} has no contract")
    verdict = contract.check_value(body.value) if body.text is None else contract.check(body.text)
    return Json(verdict_data(verdict))


def _contract(server: ServerState, run_id: str, path: str) -> Contract | None:
    step = find_step(workflow_of(server.served_run(run_id)), TaskPath.parse(path))
    return step.contract if step else None


@router.get("/runs/{run_id}/picture", responses={200: {"content": {"image/jpeg": {}}}})
async def picture(
    server: Served,
    run_id: str,
    path: str,
    digest: str,
    page: Annotated[int, Query(ge=1)] = 1,
    scale: Annotated[int, Query(ge=1, le=2)] = 1,
) -> Response:
    """A page of a PDF or an image that the task took in. `X-Pages` says how many there are."""
    require_extra("documents", "showing a page")
    from gatepost.documents import count_pictures, picture_of

    def draw(name: str, content: bytes) -> Response:
        pages = {"X-Pages": str(count_pictures(name, content))}
        return Response(
            picture_of(name, content, page, scale), headers=pages, media_type="image/jpeg"
        )

    return await _with_file(server, run_id, path, digest, draw)


@router.get("/runs/{run_id}/picture/lines")
async def lines(
    server: Served,
    run_id: str,
    path: str,
    digest: str,
    page: Annotated[int, Query(ge=1)] = 1,
    ocr: bool = True,
) -> Response:
    """That page's lines of text, and the words of each, with their edges from 0 to 1."""
    require_extra("documents", "showing a page")
    from gatepost.documents import lines_of, read_one_page

    async def load() -> Sequence[Page]:
        return kept_pages(server.journal, server.served_run(run_id), path, digest)

    def read(name: str, content: bytes) -> Page:
        return read_one_page(name, content, page, ocr=ocr)

    kept = (await server.thread.call(load(), writes=False))[page - 1 : page]
    found = lines_of(kept[0] if kept else await _with_file(server, run_id, path, digest, read))
    return Json([line._asdict() | {"words": [w._asdict() for w in line.words]} for line in found])


async def _with_file(
    server: ServerState, run_id: str, path: str, digest: str, use: Callable[[str, bytes], _T]
) -> _T:
    from gatepost.documents import in_reader_thread

    async def load() -> tuple[str, bytes]:
        return source_file(server.journal, server.served_run(run_id), path, digest)

    return await in_reader_thread(use, *await server.thread.call(load(), writes=False))
