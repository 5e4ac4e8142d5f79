"""The viewer's pages, and the read-only routes that feed them."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gatepost.reports import (
    Overview,
    PartFilter,
    PartsPage,
    RejectedFields,
    RunPages,
    TaskPage,
    most_rejected_fields,
)
from gatepost.runs import Question
from gatepost.server import responses
from gatepost.server.json_io import Json
from gatepost.server.state import Served, ServerState, reads_journal

_STATIC = Path(__file__).with_name("static")

_pages = APIRouter(include_in_schema=False)
_data = APIRouter(
    prefix="/api/viewer",
    tags=["For the viewer; these may change"],
    responses={"4XX": {"model": responses.Failure, "description": "The request was refused."}},
)
_TaskName = Annotated[str, Query(description="A task's path. Empty for the run itself.")]


class ServedOverview(Overview):
    """`served` says whether this server may set the run going."""

    served: bool


def add_viewer(app: FastAPI) -> None:
    app.include_router(_pages)
    app.include_router(_data)
    app.mount("/static", StaticFiles(directory=_STATIC))


@_pages.get("/")
async def viewer_page() -> Response:
    return FileResponse(_STATIC / "index.html")


@_pages.get("/docs")
async def api_page() -> Response:
    return FileResponse(_STATIC / "docs.html")


@_data.get("/runs/{run_id}", response_model=ServedOverview)
@reads_journal
async def overview(server: Served, run_id: str) -> Response:
    """A run and its steps, without their values."""
    run = server.journal.find_run(run_id)
    is_served = server.catalog.holds(Path(run.file))
    return Json(ServedOverview(**RunPages(server.journal, run).overview(), served=is_served))


@_data.get("/runs/{run_id}/task", response_model=TaskPage)
@reads_journal
async def task(server: Served, run_id: str, path: _TaskName = "") -> Response:
    """One task, with its document and its own tries."""
    return Json(_pages_of(server, run_id).task(path))


@_data.get("/runs/{run_id}/parts", response_model=PartsPage)
@reads_journal
async def parts(
    server: Served,
    run_id: str,
    path: _TaskName = "",
    only: PartFilter | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**62)] = 0,
) -> Response:
    """A page of the items, rounds or steps inside a task."""
    return Json(_pages_of(server, run_id).parts(path, only, limit, offset))


@_data.get("/runs/{run_id}/question")
@reads_journal
async def question(server: Served, run_id: str, path: str) -> Response:
    """What kind of answer a waiting task takes."""
    asked = Question(server.journal, server.served_run(run_id), path)
    contract = asked.step.contract
    outline = contract and contract.outline()
    return Json({"approval": asked.is_approval, "outline": outline, "draft": asked.draft_text})


@_data.get("/repairs", response_model=RejectedFields)
@reads_journal
async def repairs(server: Served, runs: Annotated[int, Query(ge=1, le=10_000)] = 200) -> Response:
    """The fields that cause the most repairs, over the newest runs."""
    return Json(await most_rejected_fields(server.journal, runs))


def _pages_of(server: ServerState, run_id: str) -> RunPages:
    return RunPages(server.journal, server.journal.find_run(run_id))
