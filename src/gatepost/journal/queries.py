"""Counts and pages of the journal's rows, read without their documents."""

from typing import NamedTuple

from gatepost.journal.rows import Role, TaskStatus
from gatepost.journal.store import Journal

_SENT_BACK = "model IS NOT NULL AND violations <> '[]'"
_PART = "path, role, status, items, finished - started, substr(coalesce(error, value), 1, 200)"


class ChildSummary(NamedTuple):
    path: str
    role: Role
    status: str
    items: int | None = None
    seconds: float | None = None
    preview: str | None = None
    """The start of its error or its value."""


class RunQueries:
    def __init__(self, journal: Journal, run_id: str) -> None:
        self._query = journal.database.query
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
        """One that has no row yet is in flight."""
        sql = f"SELECT {_PART} FROM tasks WHERE run_id = ? AND path = ?"
        rows = self._query(sql, [self._run_id, path])
        return ChildSummary(*rows[0]) if rows else ChildSummary(path, "task", "running")

    def stopped_at(self, status: TaskStatus) -> list[str]:
        """The paths with that status, less those that only hold other tasks."""
        sql = (
            "SELECT path FROM tasks WHERE run_id = ? AND status = ? AND role = 'task'"
            " ORDER BY started"
        )
        return [path for (path,) in self._query(sql, [self._run_id, status])]

    def in_flight(self) -> list[str]:
        """An item or a round gets its row when it ends, so until then only its tries show it."""
        sql = (
            "SELECT DISTINCT path FROM tries WHERE run_id = ? AND NOT EXISTS"
            " (SELECT 1 FROM tasks WHERE tasks.run_id = tries.run_id AND tasks.path = tries.path)"
            " ORDER BY path"
        )
        return [path for (path,) in self._query(sql, [self._run_id])]

    def repairs(self) -> dict[str, int]:
        """By path, in the order of their first, how many replies the gate sent back."""
        sql = (
            f"SELECT path, count(*) FROM tries WHERE run_id = ? AND {_SENT_BACK}"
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
