"""What every route works with."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response

from gatepost.models import ModelPool, ModelSpec
from gatepost.runs import Journal, Options, RunRow, Supervisor
from gatepost.server.journal_thread import JournalThread
from gatepost.workflows import Catalog


@dataclass(frozen=True)
class Upstream:
    """What the proxy stands in front of."""

    chain: list[ModelSpec]
    pool: ModelPool
    max_retries: int


@dataclass(frozen=True)
class Site:
    catalog: Catalog
    thread: JournalThread
    upstream: Upstream
    options: Options
    """For new runs: the server's `--model` and the like."""

    @property
    def journal(self) -> Journal:
        return self.thread.journal

    @property
    def supervisor(self) -> Supervisor:
        return self.thread.supervisor

    @property
    def as_remembered(self) -> Options:
        """For a run that goes on, which keeps its own choices."""
        return replace(self.options, model=None, base_url=None, concurrency=None)

    def own_run(self, reference: str) -> RunRow:
        """A run that this server may set going. The journal may hold others."""
        run = self.journal.find_run(reference)
        if not self.catalog.holds(Path(run.file)):
            raise HTTPException(403, f"the workflow of run {run.id} is outside the served folder")
        return run


async def _site(request: Request) -> Site:
    return request.app.state.site  # type: ignore[no-any-return]


Served = Annotated[Site, Depends(_site)]
Endpoint = Callable[..., Coroutine[Any, Any, Response]]


def _in_journal_thread(endpoint: Endpoint, *, writes: bool) -> Endpoint:
    @wraps(endpoint)
    async def handed_over(site: Site, **arguments: Any) -> Response:
        return await site.thread.call(endpoint(site, **arguments), writes=writes)

    return handed_over


# One of these marks each route that uses the journal or the supervisor.
reads_journal = partial(_in_journal_thread, writes=False)
writes_journal = partial(_in_journal_thread, writes=True)
