"""The viewer's pages, and the read-only routes that feed them."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gatepost.runs import PartFilter, Question, RunBrowser, troubled_fields
from gatepost.server import shapes
from gatepost.server.site import Served, Site, reads_journal
from gatepost.server.wire import Json

_STATIC = Path(__file__).with_name("static")

_pages = APIRouter(include_in_schema=False)
_data = APIRouter(
    prefix="/api/viewer",
    tags=["For the viewer; these may change"],
    responses={"4XX": {"model": shapes.Failure, "description": "The request was refused."}},
)
_TaskName = Annotated[str, Query(description="A task's path. Empty for the run itself.")]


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


@_data.get("/runs/{run_id}")
@reads_journal
async def overview(site: Served, run_id: str) -> Response:
    """A run and its steps, without their values."""
    run = site.journal.find_run(run_id)
    is_served = site.catalog.holds(Path(run.file))
    return Json(RunBrowser(site.journal, run).overview() | {"served": is_served})


@_data.get("/runs/{run_id}/task")
@reads_journal
async def task(site: Served, run_id: str, path: _TaskName = "") -> Response:
    """One task, with its document and its own tries."""
    return Json(_browser(site, run_id).task(path))


@_data.get("/runs/{run_id}/parts")
@reads_journal
async def parts(
    site: Served,
    run_id: str,
    path: _TaskName = "",
    only: PartFilter | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**62)] = 0,
) -> Response:
    """A page of the items, rounds or steps inside a task."""
    return Json(_browser(site, run_id).parts(path, only, limit, offset))


@_data.get("/runs/{run_id}/question")
@reads_journal
async def question(site: Served, run_id: str, path: str) -> Response:
    """What kind of answer a waiting task takes."""
    asked = Question(site.journal, site.own_run(run_id), path)
    contract = asked.step.contract
    return Json({"approval": asked.is_approval, "outline": contract and contract.outline()})


@_data.get("/repairs")
@reads_journal
async def repairs(site: Served, runs: Annotated[int, Query(ge=1, le=10_000)] = 200) -> Response:
    """The fields that cause the most repairs, over the newest runs."""
    return Json(await troubled_fields(site.journal, runs))


def _browser(site: Site, run_id: str) -> RunBrowser:
    return RunBrowser(site.journal, site.journal.find_run(run_id))
