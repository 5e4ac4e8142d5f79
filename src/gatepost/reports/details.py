"""Runs and tasks as plain data, for whoever shows them."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from gatepost._errors import NotFoundError, did_you_mean
from gatepost.data.json import loads
from gatepost.journal import Journal, RunRow, TaskPath, TryRow, Values
from gatepost.reports.record import Usage
from gatepost.reports.status import status_of


def list_runs(journal: Journal, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    """Newest first."""
    return [run_summary(journal, run) for run in journal.runs(limit, offset)]


def run_summary(journal: Journal, run: RunRow) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "workflow": run.workflow,
        "status": status_of(journal, run),
        "created": _moment(run.created),
        "seconds": round(run.seconds, 3),
        "forked_from": run.forked_from,
        "usage": Usage(asdict(journal.spent(run.id))),
    }


def find_task(journal: Journal, run: RunRow, name: str) -> TaskPath:
    """`name` is a task's path, or the id of a step, which need not have started."""
    step_ids = [step["id"] for step in loads(run.steps)]
    if name in step_ids:
        return TaskPath(step=name)
    if name and (journal.task(run.id, name) or _is_under_way(journal, run, name)):
        return TaskPath.parse(name)
    paths = [state.path for state in journal.states(run.id) if state.path]
    hint = (
        did_you_mean(name, [*step_ids, *paths[:1000]]) or f"; its steps are {', '.join(step_ids)}"
    )
    raise NotFoundError(f'run {run.id} has no step or task "{name}"{hint}')


def _is_under_way(journal: Journal, run: RunRow, name: str) -> bool:
    """An item, a round or an inner step gets its row only when it ends."""
    return bool(journal.tries(run.id, name))


def task_detail(journal: Journal, run: RunRow, path: TaskPath) -> dict[str, Any]:
    """A task's outcome, with its tries and those of its parts."""
    values = Values(journal, run.id)
    row = values.row(path)
    without_row = "running" if _is_under_way(journal, run, str(path)) else "pending"
    return {
        "path": str(path),
        "status": row.status if row else without_row,
        "value": values.value(row),
        "error": row and row.error,
        "tries": list(tries_of(journal, run, str(path))),
    }


def tries_of(journal: Journal, run: RunRow, path: str = "") -> Iterator[dict[str, Any]]:
    return map(try_detail, journal.tries_within(run.id, path))


def try_detail(row: TryRow) -> dict[str, Any]:
    detail = asdict(row)
    for column in ("id", "run_id", "top_step"):
        del detail[column]
    return detail | {
        "messages": loads(row.messages or "[]"),
        "violations": loads(row.violations),
        "fixes": loads(row.fixes),
        "inherited": bool(row.inherited),
        "started": _moment(row.started),
    }


def _moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")
