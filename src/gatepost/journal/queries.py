"""Counts and pages of the journal's rows, read without their documents."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast, get_args

from gatepost.journal.batches import RowView
from gatepost.journal.rows import Role, TaskStatus
from gatepost.journal.store import IN_TROUBLE, Journal
from gatepost.journal.tables import marks

_T = TypeVar("_T")
_STATUSES = get_args(TaskStatus)
_PART = "path, role, status, items, finished - started, substr(value, 1, 200), error"


class ChildSummary(NamedTuple):
    """An item, a round or a step inside a task, as a list shows it."""

    path: str
    role: Role
    status: TaskStatus | None
    """None for a task that has no row."""
    items: int | None = None
    seconds: float | None = None
    preview: str | None = None
    """The start of its value."""
    error: str | None = None


class RunQueries:
    """Questions about one run whose answers stay small, however large the run."""

    def __init__(self, journal: Journal, run_id: str) -> None:
        self._query = journal._query
        self._journal = journal
        self._run_id = run_id

    def remembered(self, question: object, count: Callable[[], _T]) -> _T:
        """Cache a count until the run's next event, since a page asks it in several requests."""
        moment = self._run_id, self._journal.last_event(self._run_id)
        if self._journal.last_counted[0] != moment:
            self._journal.last_counted = moment, {}
        answers = self._journal.last_counted[1]
        if question not in answers:
            answers[question] = count()
        return cast(_T, answers[question])

    def statuses(self, parent: str) -> dict[str, int]:
        # Counted in one pass, since grouping would sort them all first.
        counts = ", ".join(f"count(*) FILTER (WHERE status = '{each}')" for each in _STATUSES)
        sql = f"SELECT {counts} FROM tasks WHERE run_id = ? AND parent = ?"
        [row] = self.remembered((sql, parent), lambda: self._query(sql, [self._run_id, parent]))
        return {status: count for status, count in zip(_STATUSES, row, strict=True) if count}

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

    def waiting(self) -> list[str]:
        """Return the tasks that wait, less those that only hold such a one."""
        sql = (
            f"SELECT path FROM tasks WHERE run_id = ? AND {IN_TROUBLE} AND status = 'waiting'"
            " AND role = 'task' ORDER BY started"
        )
        return [path for (path,) in self._query(sql, [self._run_id])]

    def failures(self) -> tuple[list[str], list[str]]:
        """Return the failed tasks and the tolerated ones, with each failure named once.

        A failure is named where it was tolerated, or else where it began.
        """
        sql = (
            f"SELECT path, parent FROM tasks WHERE run_id = ? AND {IN_TROUBLE} AND status = ?"
            " AND path <> '' ORDER BY started"
        )
        failed = dict(self._query(sql, [self._run_id, "failed"]))
        tolerated = dict(self._query(sql, [self._run_id, "tolerated"]))

        def is_tolerated(path: str) -> bool:
            return is_tolerated(failed[path]) if path in failed else path in tolerated

        holders = set(failed.values())
        return [p for p in failed if p not in holders and not is_tolerated(p)], list(tolerated)

    def in_flight(self) -> list[str]:
        """Return the tasks that the latest owner began and that have no row yet."""
        journal, (last, _) = self._journal, self._journal.last_event(self._run_id)
        run = journal.find_run(self._run_id)
        owner = run.id, run.claimed
        whose, seen, earlier = journal.found_in_flight
        if whose != owner:
            seen, earlier = journal.events_before_owner(self._run_id), []
        sql = (
            "SELECT path FROM events WHERE run_id = ? AND seq > ?"
            " AND status IN ('running', 'unfinished') AND path IS NOT NULL AND NOT EXISTS"
            " (SELECT 1 FROM tasks WHERE tasks.run_id = events.run_id AND tasks.path = events.path)"
        )
        begun = {path for (path,) in self._query(sql, [self._run_id, seen])}
        paths = sorted(begun.union(path for path in earlier if self.part(path).status is None))
        journal.found_in_flight = owner, last, paths
        return paths

    def repairs(self) -> dict[str, int]:
        """Count each task's repairs, in the order of their first."""
        sql = (
            "SELECT path, count(*) FROM tries WHERE run_id = ? AND repair = 1"
            " GROUP BY path ORDER BY min(id)"
        )
        return self.remembered(sql, lambda: dict(self._query(sql, [self._run_id])))


class ListedRow(NamedTuple):
    """A row of a batch's table. It has a run, or else the inputs that it will get, as JSON."""

    position: int
    run_id: str | None
    inputs: str | None


class BatchQueries:
    """Counts and pages of one batch's rows, with those that have no run yet as `pending`."""

    def __init__(self, journal: Journal, batch_id: str) -> None:
        self._query = journal._query
        sql = "SELECT id FROM runs WHERE batch_id = ? AND status = 'running'"
        # A killed owner leaves `running` behind.
        running = (run_id for (run_id,) in self._query(sql, [batch_id]))
        ownerless = [run_id for run_id in running if not journal.is_owned(run_id)]
        self._given = [*ownerless, batch_id, batch_id]
        self._rows = (
            "SELECT batch_position, id, NULL AS inputs, confidence,"
            f" CASE WHEN status = 'running' AND id IN ({marks(ownerless) or 'NULL'})"
            " THEN 'interrupted' ELSE coalesce(reviewed_status, status) END AS standing"
            " FROM runs WHERE batch_id = ? AND batch_position IS NOT NULL"
            " UNION ALL SELECT batch_position, NULL, shown, NULL, 'pending' FROM pending_rows p"
            " WHERE batch_id = ? AND NOT EXISTS (SELECT 1 FROM runs r"
            " WHERE r.batch_id = p.batch_id AND r.batch_position = p.batch_position)"
        )

    def statuses(self) -> dict[str, int]:
        """Count the rows of each status, the commonest first."""
        sql = f"SELECT standing, count(*) FROM ({self._rows}) AS listed GROUP BY 1 ORDER BY 2 DESC"
        return dict(self._query(sql, self._given))

    def rows(self, view: RowView, limit: int, offset: int) -> list[ListedRow]:
        """Return a page of the rows that the view shows, in its order."""
        tests = {"standing = ?": view.status, "confidence < ?": view.below}
        given = {test: value for test, value in tests.items() if value is not None}
        column = {"row": "batch_position", "status": "standing"}.get(view.sort, view.sort)
        sql = (
            f"SELECT batch_position, id, inputs FROM ({self._rows}) AS listed"
            f" WHERE {' AND '.join([*given, 'true'])}"
            f" ORDER BY {column} {'DESC' if view.descending else 'ASC'} NULLS LAST, batch_position"
            " LIMIT ? OFFSET ?"
        )
        found = self._query(sql, [*self._given, *given.values(), limit, offset])
        return [ListedRow(*row) for row in found]
