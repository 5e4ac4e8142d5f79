"""Counts and pages of the journal's rows, read without their documents."""

from typing import Literal, NamedTuple

from gatepost.runs.journal import Journal
from gatepost.runs.rows import Role, TaskStatus

PartFilter = TaskStatus | Literal["repaired"]
"""A status, or the parts that had a model's reply sent back."""

_SENT_BACK = "tries.model IS NOT NULL AND tries.violations <> '[]'"
_REPAIRS = (
    "(SELECT count(*) FROM tries WHERE tries.run_id = tasks.run_id"
    f" AND tries.path {{}} AND {_SENT_BACK})"
)
# Ranges, so that the index serves: a task's own tries, then its steps' and its rounds'.
_REPAIRS_INSIDE = " + ".join(
    _REPAIRS.format(test)
    for test in (
        "= tasks.path",
        "> tasks.path || '/' AND tries.path < tasks.path || '0'",
        "> tasks.path || '@' AND tries.path < tasks.path || 'A'",
        "> tasks.path || '[' AND tries.path < tasks.path || '\\'",
    )
)
_PART = (
    "path, role, status, items, finished - started, substr(coalesce(error, value), 1, 200),"
    f" {_REPAIRS_INSIDE}"
)


class Part(NamedTuple):
    path: str
    role: Role
    status: str
    items: int | None = None
    seconds: float | None = None
    preview: str | None = None
    """The start of its error or its value."""
    repairs: int = 0


class Tallies:
    def __init__(self, journal: Journal, run_id: str) -> None:
        self._query = journal.database.query
        self._run_id = run_id

    def last_event(self) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM events WHERE run_id = ?"
        return int(self._query(sql, [self._run_id])[0][0])

    def statuses(self, parent: str) -> dict[str, int]:
        sql = "SELECT status, count(*) FROM tasks WHERE run_id = ? AND parent = ? GROUP BY status"
        return dict(self._query(sql, [self._run_id, parent]))

    def repaired(self, parent: str) -> int:
        sql = (
            f"SELECT count(*) FROM tasks WHERE run_id = ? AND parent = ? AND {_REPAIRS_INSIDE} > 0"
        )
        return int(self._query(sql, [self._run_id, parent])[0][0])

    def parts(self, parent: str, only: PartFilter | None, limit: int, offset: int) -> list[Part]:
        test, parameters = "true", []
        if only == "repaired":
            test = f"{_REPAIRS_INSIDE} > 0"
        elif only:
            test, parameters = "status = ?", [only]
        page = (
            f"SELECT path FROM tasks WHERE run_id = ? AND parent = ? AND {test}"
            " ORDER BY item, round, started LIMIT ? OFFSET ?"
        )
        rows = self._query(
            f"SELECT {_PART} FROM tasks WHERE run_id = ? AND path IN ({page})"
            " ORDER BY item, round, started",
            [self._run_id, self._run_id, parent, *parameters, limit, offset],
        )
        return [Part(*row) for row in rows]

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

    def repairs_by_step(self) -> dict[str, int]:
        sql = f"SELECT top_step, count(*) FROM tries WHERE run_id = ? AND {_SENT_BACK} GROUP BY 1"
        return dict(self._query(sql, [self._run_id]))

    def verdicts(self) -> list[tuple[str, str]]:
        """The path and the violations of each reply to this run's own calls, newest first."""
        sql = (
            "SELECT path, violations FROM tries WHERE run_id = ? AND model IS NOT NULL"
            " AND inherited = 0 AND (outcome = 'accepted' OR violations <> '[]') ORDER BY id DESC"
        )
        return self._query(sql, [self._run_id])
