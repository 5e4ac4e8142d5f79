"""Counts and pages of the journal's rows, read without their documents."""

from typing import NamedTuple

from gatepost.journal.rows import Role, TaskStatus
from gatepost.journal.store import Journal

_PART = "path, role, status, items, finished - started, substr(coalesce(error, value), 1, 200)"


class ChildSummary(NamedTuple):
    """An item, a round or a step inside a task, as a list shows it."""

    path: str
    role: Role
    status: TaskStatus | None
    """None for a task that has no row."""
    items: int | None = None
    seconds: float | None = None
    preview: str | None = None
    """The start of its error or its value."""


class RunQueries:
    """Questions about one run whose answers stay small, however large the run."""

    def __init__(self, journal: Journal, run_id: str) -> None:
        self._query = journal._query
        self._journal = journal
        self._run_id = run_id

    def last_event(self) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM events WHERE run_id = ?"
        return int(self._query(sql, [self._run_id])[0][0])

    def statuses(self, parent: str) -> dict[str, int]:
        sql = "SELECT status, count(*) FROM tasks WHERE run_id = ? AND parent = ? GROUP BY status"
        return dict(self._query(sql, [self._run_id, parent]))

    def parts(
        self, parent: str, only: TaskStatus | None, limit: int, offset: int
    ) -> list[ChildSummary]:
        test, statuses = ("status = ?", [only]) if only else ("true", [])
        sql = (
            f"SELECT path FROM tasks WHERE run_id = ? AND parent = ? AND {test}"
            " ORDER BY item, round, started LIMIT ? OFFSET ?"
        )
        rows = self._query(sql, [self._run_id, parent, *statuses, limit, offset])
        return [self.part(path) for (path,) in rows]

    def part(self, path: str) -> ChildSummary:
        sql = f"SELECT {_PART} FROM tasks WHERE run_id = ? AND path = ?"
        rows = self._query(sql, [self._run_id, path])
        return ChildSummary(*rows[0]) if rows else ChildSummary(path, "task", None)

    def stopped_at(self, status: TaskStatus) -> list[str]:
        """The paths with that status, less those that only hold other tasks."""
        sql = (
            "SELECT path FROM tasks WHERE run_id = ? AND status = ? AND role = 'task'"
            " ORDER BY started"
        )
        return [path for (path,) in self._query(sql, [self._run_id, status])]

    def in_flight(self) -> list[str]:
        """The tasks that the latest owner began and that have no row, as one gets when it ends."""
        sql = (
            "SELECT DISTINCT path FROM events WHERE run_id = ? AND seq > ?"
            " AND path IS NOT NULL AND status IN ('running', 'unfinished') AND NOT EXISTS"
            " (SELECT 1 FROM tasks WHERE tasks.run_id = events.run_id AND tasks.path = events.path)"
            " ORDER BY path"
        )
        since = self._journal.events_before_owner(self._run_id)
        return [path for (path,) in self._query(sql, [self._run_id, since])]

    def repairs(self) -> dict[str, int]:
        """How many each task had, in the order of their first."""
        sql = (
            "SELECT path, count(*) FROM tries WHERE run_id = ? AND repair = 1"
            " GROUP BY path ORDER BY min(id)"
        )
        return dict(self._query(sql, [self._run_id]))

    def verdicts(self) -> list[tuple[str, str]]:
        """The path and the violations of each reply to this run's own calls, newest first."""
        sql = (
            "SELECT path, violations FROM tries WHERE run_id = ? AND model IS NOT NULL"
            " AND inherited = 0 AND (outcome = 'accepted' OR violations <> '[]') ORDER BY id DESC"
        )
        return self._query(sql, [self._run_id])
