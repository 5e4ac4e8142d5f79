"""A run, a piece at a time, so that looking at a large one stays quick."""

import re
import time
from collections import Counter
from dataclasses import asdict
from typing import Any, Literal

from gatepost.data.json import dumps, loads
from gatepost.journal import Journal, RunQueries, RunRow, TaskPath, TaskRow, TaskStatus, Values
from gatepost.reports.details import find_task, run_summary, try_detail
from gatepost.reports.status import status_of

PartFilter = TaskStatus | Literal["repaired"]
"""A status, or the parts that had a model's reply sent back."""

_NAMED_TASKS = 5
_NEXT_LEVEL = re.compile(r"\[\d+\]|@\d+|(?:^|/)[^\[@/]+")


class RunPages:
    def __init__(self, journal: Journal, run: RunRow) -> None:
        self._journal = journal
        self._queries = RunQueries(journal, run.id)
        # Read before the rest, so that whoever follows from here misses no change.
        self._last_event = self._queries.last_event()
        self._run = journal.find_run(run.id)
        self._values = Values(journal, run.id)
        self._status = status_of(journal, self._run)
        self._waiting = [] if self._status == "cancelled" else self._queries.stopped_at("waiting")
        self._held_up = {
            str(up) for path in self._waiting for up in TaskPath.parse(path).ancestors()
        }

    def overview(self) -> dict[str, Any]:
        """The run and its steps, with no value."""
        run = self._run
        failed = self._queries.stopped_at("failed") if self._status == "failed" else []
        running_for = time.time() - run.claimed if self._status == "running" else 0
        return run_summary(self._journal, run) | {
            "status": self._status,
            "seconds": run.seconds + running_for,
            "error": run.error,
            "scores": self._journal.scores(run.id),
            "last_event": self._last_event,
            "steps": self._steps(),
            "waiting": {"count": len(self._waiting), "paths": self._waiting[:_NAMED_TASKS]},
            "failed": {"count": len(failed), "paths": failed[:_NAMED_TASKS]},
        }

    def task(self, name: str) -> dict[str, Any]:
        """A task with its own tries. The empty name is the run, with its inputs and output.

        Data comes as JSON text, since a browser would round long numbers.
        """
        row, tries = self._values.row(name), self._journal.tries(self._run.id, name)
        path = TaskPath.parse(name) if row or tries else find_task(self._journal, self._run, name)
        result = row if row and row.status == "accepted" else None
        if result and result.role == "rounds":
            result = self._journal.last_round(self._run.id, name)
        status = row.status if row else "running" if tries else "pending"
        return {
            "path": name,
            "ancestors": [str(up) for up in path.ancestors()][::-1],
            "role": row.role if row else "task",
            "status": self._shown(name, status),
            "error": row and row.error,
            "seconds": row.finished - row.started if row and row.finished else None,
            "usage": asdict(self._journal.spent(self._run.id, name)),
            "item": self._item(path),
            "given": row.given if row and row.role != "items" else None,
            "value": result and result.value,
            "document": result and result.document,
            "tries": [try_detail(try_) for try_ in tries],
        }

    def parts(self, name: str, only: PartFilter | None, limit: int, offset: int) -> dict[str, Any]:
        """A page of the items, rounds or steps directly inside a task, those in flight first."""
        flying = [p for p in self._queries.in_flight() if str(TaskPath.parse(p).parent) == name]
        counts = Counter(self._queries.statuses(name)) + Counter(running=len(flying))
        repairs = self._repairs_inside(name)
        first = list(repairs) if only == "repaired" else flying if only in (None, "running") else []
        page = [self._queries.part(path) for path in first[offset : offset + limit]]
        if only != "repaired":
            page += self._queries.parts(name, only, limit - len(page), max(offset - len(first), 0))
        return {
            "total": counts.total(),
            "counts": counts + Counter(repaired=len(repairs)),
            "parts": [
                part._asdict()
                | {"status": self._shown(part.path, part.status), "repairs": repairs[part.path]}
                for part in page
            ],
        }

    def _repairs_inside(self, name: str) -> Counter[str]:
        """For each direct part of a task, its own repairs and those of all that it holds."""
        repairs: Counter[str] = Counter()
        for path, count in self._queries.repairs().items():
            if path.startswith(name) and (level := _NEXT_LEVEL.match(path, len(name))):
                repairs[path[: level.end()]] += count
        return repairs

    def _steps(self) -> list[dict[str, Any]]:
        repairs = self._repairs_inside("")
        return [
            step | self._progress(self._values.row(path)) | {"repairs": repairs[path]}
            for step in loads(self._run.steps)
            for path in [str(TaskPath(step=step["id"]))]
        ]

    def _progress(self, row: TaskRow | None) -> dict[str, Any]:
        if row is None:
            return {"status": "pending", "items": None, "counts": {}}
        status, counts = self._shown(row.path, row.status), self._queries.statuses(row.path)
        return {"status": status, "items": row.items, "counts": counts}

    def _item(self, path: TaskPath) -> str | None:
        if path.item is None:
            return None
        # A resume may have listed fewer items than there are tries on record for.
        items = (self._values.given(path.whole_step) or [])[path.item :]
        return dumps(items[0]) if items else None

    def _shown(self, path: str, status: str) -> str:
        """A row that says `running` or `waiting` may have outlived that."""
        if status not in ("running", "waiting"):
            return status
        if self._status == "cancelled":
            return "cancelled"
        if status == "waiting" or path in self._held_up:
            return "waiting"
        return "running" if self._status == "running" else "interrupted"
