"""Reading and writing the rows of runs, tasks, tries and events."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from gatepost._errors import NotFoundError, UsageError
from gatepost.data.json import dumps, loads
from gatepost.journal.databases.base import Database
from gatepost.journal.events import Event, EventKind, task_facts, try_facts
from gatepost.journal.rows import (
    RunRow,
    RunStatus,
    Spent,
    TaskRow,
    TaskState,
    TaskStatus,
    TryRow,
)
from gatepost.journal.tables import (
    PUT_UNFINISHED_TASK,
    RUNS,
    TASKS,
    TRIES,
    UPDATE_TRY,
    Row,
    Table,
    marks,
    storable,
)
from gatepost.journal.task_path import TaskPath

_EventColumns = tuple[EventKind, str | None, str, float, str | None]
_PAGE = 500
_ADD_EVENT = (
    "INSERT INTO events VALUES"
    " (?, (SELECT coalesce(max(seq), 0) + 1 FROM events WHERE run_id = ?), ?, ?, ?, ?, ?)"
)
SPENT = (
    "count(*), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),"
    " coalesce(sum(cached_tokens), 0), sum(usd), coalesce(sum(requests), 0)"
    " FROM tries WHERE model IS NOT NULL AND inherited = 0"
)
IN_TROUBLE = "status IN ('waiting', 'failed', 'tolerated')"
"""SQLite uses the partial index only for a query that has these very words."""
_PUT_OUTCOME = """
INSERT INTO outcomes
SELECT c.run_id, c.path, r.workflow, ?, CAST(min(c.started) AS BIGINT),
    ? * min(CASE WHEN c.repair = 0 AND c.outcome NOT IN ('doubted', 'error') THEN 1 ELSE 0 END),
    max(CASE WHEN c.outcome = 'doubted' THEN 1 ELSE ? END),
    sum(c.input_tokens + c.output_tokens), sum(c.usd)
FROM tries c JOIN runs r ON r.id = c.run_id
WHERE c.run_id = ? AND c.path = ? AND c.kind = 'call' AND c.inherited = 0
GROUP BY c.run_id, c.path, r.workflow
ON CONFLICT (run_id, path) DO UPDATE SET
    at_once = excluded.at_once, doubted = excluded.doubted,
    tokens = excluded.tokens, usd = excluded.usd
"""
_SPENT = f"{SPENT} AND run_id = ?"


class Journal:
    """The rows of all runs in one database. Use it from the thread that opened it."""

    def __init__(self, source: "Database | Journal") -> None:
        """Given another journal, this one shares its connection."""
        database = source._database if isinstance(source, Journal) else source
        self._database: Database = database
        self._query = database.query
        self._writing = database.transaction
        self.found_in_flight: tuple[object, int, list[str]] = (None, 0, [])
        """Which run's owner `RunQueries` last looked at, up to which event, and what it found."""
        self.last_counted: tuple[object, dict[object, Any]] = (None, {})
        """A run as of one of its events, and what `RunQueries` has counted of it."""
        self.remembered: dict[object, Any] = {}
        """What `Reviews` has read that cannot change, or that only this process changes."""
        self._held_events: dict[str, list[_EventColumns]] = {}

    def transaction(self, run_id: str | None = None) -> AbstractContextManager[None]:
        """Commit to disk when the outermost block ends. Nothing may be awaited inside."""
        return self._database.transaction(run_id)

    def without_sync(self) -> AbstractContextManager[None]:
        """Around writes that must outlive this process, but need not outlive a power cut."""
        return self._database.without_sync()

    def reclaim_space(self) -> None:
        with self._writing():
            self._query("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM run_blobs)")
        self._database.reclaim_space()

    @property
    def is_away(self) -> bool:
        """True while a call waits for the server to come back. Any thread may read it."""
        return self._database.is_away

    # Owners

    def claim(self, run_id: str) -> bool:
        """Become the run's one owner, until `release` or the death of this process."""
        return self._database.claim(run_id)

    def release(self, run_id: str) -> None:
        self._database.release(run_id)

    def is_owned(self, run_id: str) -> bool:
        return self._database.is_owned(run_id)

    # Runs

    def add_run(self, run: RunRow) -> None:
        with self._writing(run.id):
            self._query(RUNS.insert, RUNS.values(run))
            self.add_event(run.id, "run", None, run.status)

    def update_run(self, run_id: str, **columns: Any) -> None:
        with self._writing(run_id):
            # What reviews made of the old status says nothing of the new one.
            reset = {"reviewed_status": None} if "status" in columns else {}
            self._update("runs", reset | columns, "id = ?", [run_id])
            if "status" in columns:
                self.add_event(run_id, "run", None, columns["status"])

    def remove_run(self, run_id: str) -> None:
        with self._writing(run_id):
            self._query("DELETE FROM runs WHERE id = ?", [run_id])

    def run(self, run_id: str) -> RunRow | None:
        return next(iter(self._select(RUNS, "id = ?", [run_id])), None)

    def runs(
        self, limit: int | None = None, offset: int = 0, statuses: Sequence[RunStatus] = ()
    ) -> list[RunRow]:
        """Newest first; all, unless statuses are named."""
        only = f"status IN ({marks(statuses)})" if statuses else "true"
        where = f"{only} ORDER BY created DESC LIMIT ? OFFSET ?"
        return self._select(RUNS, where, [*statuses, limit or 2**62, offset])

    def find_run(self, reference: str) -> RunRow:
        """Find a run by its id, a unique prefix, or `last`, which is no request to the proxy."""
        if run := self.run(reference):
            return run
        prefixed = "substr(id, 1, ?) = ? ORDER BY id LIMIT 6"
        found = (
            self._select(RUNS, "file <> '' ORDER BY created DESC LIMIT 1", [])
            if reference == "last"
            else self._select(RUNS, prefixed, [len(reference) or 1, reference])
        )
        if len(found) > 1:
            ids = ", ".join(run.id for run in found)
            raise UsageError(f'"{reference}" could be any of {ids}; give more of the id')
        if not found:
            raise NotFoundError(f'no run "{reference}"; `gatepost runs` lists them')
        return found[0]

    def runs_about(self, subject: str) -> list[RunRow]:
        """Return the runs that have this subject, newest first."""
        return self._select(RUNS, "subject = ? ORDER BY created DESC", [subject])

    def forks_of(self, run_id: str) -> list[RunRow]:
        return self._select(RUNS, "forked_from = ?", [run_id])

    def last_activity(self, run_id: str) -> float:
        [(tasks, tries)] = self._query(
            "SELECT (SELECT max(coalesce(finished, started)) FROM tasks WHERE run_id = ?),"
            " (SELECT max(started + coalesce(seconds, 0)) FROM tries WHERE run_id = ?)",
            [run_id, run_id],
        )
        return float(max(tasks or 0, tries or 0))

    def note_alive(self, run_id: str) -> None:
        with self.without_sync():
            self.update_run(run_id, alive=time.time())

    def seconds_until_the_kill(self, run: RunRow) -> float:
        """Estimate how long a killed run has run, by its owner's last event or heartbeat."""
        _, last_written = self.last_event(run.id)
        return run.seconds + max(0, max(last_written, run.alive or 0) - run.claimed)

    def put_scores(self, run_id: str, scores: Mapping[str, float]) -> None:
        with self._writing(run_id):
            self._query("DELETE FROM scores WHERE run_id = ?", [run_id])
            for name, value in scores.items():
                self._query("INSERT INTO scores VALUES (?, ?, ?)", [run_id, name, value])

    def scores(self, run_id: str) -> dict[str, float]:
        sql = "SELECT name, value FROM scores WHERE run_id = ? ORDER BY name"
        return dict(self._query(sql, [run_id]))

    # Tasks

    def put_task(self, row: TaskRow) -> bool:
        """Store a task. Returns False, and changes nothing, if it has an outcome already."""
        with self._writing(row.run_id):
            written = self._database.changes(PUT_UNFINISHED_TASK, TASKS.values(row))
            if written and row.path:
                self.add_event(row.run_id, "task", row.path, row.status, **task_facts(row))
        return written

    def put_outcome(self, row: TaskRow) -> None:
        """Sum up the calls of a model task that has ended, or waits."""
        facts = [int(row.status == "accepted"), int(row.doubt is not None)]
        step = "/".join(TaskPath.parse(row.path).step_ids)
        with self._writing(row.run_id):
            self._query(_PUT_OUTCOME, [step, *facts, row.run_id, row.path])

    def update_task(self, run_id: str, path: str, **columns: Any) -> None:
        with self._writing(run_id):
            self._update("tasks", columns, "run_id = ? AND path = ?", [run_id, path])

    def remove_task(self, run_id: str, path: str) -> None:
        with self._writing(run_id):
            self._query("DELETE FROM tasks WHERE run_id = ? AND path = ?", [run_id, path])

    def task(self, run_id: str, path: str) -> TaskRow | None:
        return next(iter(self._select(TASKS, "run_id = ? AND path = ?", [run_id, path])), None)

    def parts(self, run_id: str, path: str, *statuses: TaskStatus) -> list[TaskRow]:
        """Return the items, rounds or steps directly inside a task, of these statuses if given."""
        only = f" AND status IN ({marks(statuses)})" if statuses else ""
        where = f"run_id = ? AND parent = ?{only} ORDER BY item, round, started"
        return self._select(TASKS, where, [run_id, path, *statuses])

    def last_round(self, run_id: str, path: str) -> TaskRow | None:
        where = "run_id = ? AND parent = ? ORDER BY round DESC LIMIT 1"
        return next(iter(self._select(TASKS, where, [run_id, path])), None)

    def waiting(self, run_id: str) -> list[TaskRow]:
        where = f"run_id = ? AND {IN_TROUBLE} AND status = 'waiting' ORDER BY started"
        return self._select(TASKS, where, [run_id])

    def tasks(self, run_id: str) -> Iterator[TaskRow]:
        """Every task but the run's own row, a page at a time."""
        after, where = "", f"run_id = ? AND path > ? ORDER BY path LIMIT {_PAGE}"
        while page := self._select(TASKS, where, [run_id, after]):
            yield from page
            after = page[-1].path

    def notes(self, run_id: str, key: str, within: str = "") -> dict[str, Any]:
        """Return one detail of the accepted and the waiting tasks that have it, by path."""
        inside, parameters = _within(within)
        rows = self._query(
            f"SELECT path, details FROM tasks WHERE run_id = ? AND {inside}"
            # Given the whole pattern, SQLite would compile the query afresh each time.
            " AND status IN ('accepted', 'waiting') AND details LIKE '%' || ? || '%'",
            [run_id, *parameters, f'"{key}"'],
        )
        return {path: note for path, details in rows if (note := loads(details).get(key))}

    def states(self, run_id: str) -> list[TaskState]:
        sql = f"SELECT {', '.join(TaskState._fields)} FROM tasks WHERE run_id = ?"
        return [TaskState(*row) for row in self._query(sql, [run_id])]

    def cached(self, key: str) -> TaskRow | None:
        where = "cache_key = ? AND status = 'accepted' ORDER BY finished DESC LIMIT 1"
        return next(iter(self._select(TASKS, where, [key])), None)

    # Tries

    def put_try(self, row: TryRow) -> None:
        values = TRIES.values(row)
        with self._writing(row.run_id):
            if row.id is None:
                self._database.insert(TRIES.insert, values, partial(setattr, row, "id"))
            else:
                self._query(UPDATE_TRY, [*values, row.id])
            # The task's own event tells of code that was accepted.
            if not row.inherited and (row.model or row.outcome != "accepted"):
                self.add_event(row.run_id, "try", row.path, row.outcome, **try_facts(row))

    def update_try(self, row: TryRow, *columns: str) -> None:
        """Update a try that is under way. It makes no event, and is not synced."""
        with self.without_sync(), self._writing(row.run_id):
            self._update("tries", {c: getattr(row, c) for c in columns}, "id = ?", [row.id])

    def answered(self, run_id: str) -> list[str]:
        """Return the paths of the tasks to which a person has given an answer."""
        sql = "SELECT DISTINCT path FROM tries WHERE run_id = ? AND kind = 'answer'"
        return [path for (path,) in self._query(sql, [run_id])]

    def tries(self, run_id: str, path: str) -> list[TryRow]:
        return self._select(TRIES, "run_id = ? AND path = ? ORDER BY id", [run_id, path])

    def tries_within(self, run_id: str, path: str = "") -> Iterator[TryRow]:
        """Yield the tries of a task and of all its parts, oldest first, a page at a time."""
        inside, parameters = _within(path)
        sql = f"SELECT id FROM tries WHERE run_id = ? AND {inside} ORDER BY id"
        ids = [try_id for (try_id,) in self._query(sql, [run_id, *parameters])]
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            yield from self._select(TRIES, f"id IN ({marks(page)}) ORDER BY id", page)

    def spent(self, run_id: str, path: str = "") -> Spent:
        total = Spent()
        for test, edges in _stretches(path):
            [spent] = self._query(f"SELECT {_SPENT} AND {test}", [run_id, *edges])
            total.add(Spent(*spent), less=Spent())
        return total

    def spent_by_step(self, run_id: str) -> dict[str, Spent]:
        rows = self._query(f"SELECT top_step, {_SPENT} GROUP BY top_step", [run_id])
        return {step: Spent(*spent) for step, *spent in rows}

    # Attachments, and the readings of documents

    def put_blob(self, run_id: str | None, digest: str, media_type: str, content: bytes) -> None:
        """Stored once, and kept while any run that used it is."""
        with self._writing(run_id):
            blob = [digest, media_type, content]
            self._query("INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", blob)
            if run_id:
                used = "INSERT INTO run_blobs VALUES (?, ?) ON CONFLICT DO NOTHING"
                self._query(used, [run_id, digest])

    def blob(self, digest: str) -> bytes | None:
        rows = self._query("SELECT content FROM blobs WHERE digest = ?", [digest])
        return bytes(rows[0][0]) if rows else None

    def share_blobs(self, source: str, run_id: str) -> None:
        with self._writing(run_id):
            used = "SELECT ?, digest FROM run_blobs WHERE run_id = ?"
            self._query(f"INSERT INTO run_blobs {used}", [run_id, source])

    # Events

    def events(self, run_id: str, after: int) -> list[Event]:
        """Return the next page of a run's events."""
        return self._events(f"seq > ? ORDER BY seq LIMIT {_PAGE}", [run_id, after])

    def activity(self, run_id: str, path: str, last: int = 2**62) -> list[Event]:
        """Return what one task has done, oldest first."""
        # Asked in two steps, or SQLite would walk all the run's events and not the index.
        own = "SELECT seq FROM events WHERE run_id = ? AND path = ? AND kind = 'activity'"
        where = f"seq IN ({own} ORDER BY seq DESC LIMIT ?) ORDER BY seq"
        return self._events(where, [run_id, run_id, path, last])

    def _events(self, where: str, parameters: list[Any]) -> list[Event]:
        sql = "SELECT seq, kind, path, status, at, details FROM events WHERE run_id = ? AND "
        rows = self._query(sql + where, parameters)
        return [Event(*row[:-1], **loads(row[-1] or "{}")) for row in rows]

    def events_before_owner(self, run_id: str) -> int:
        """Count the events that there were when the run's latest owner took it."""
        sql = (
            "SELECT seq - 1 FROM events WHERE run_id = ? AND kind = 'run' AND status = 'running'"
            " ORDER BY seq DESC LIMIT 1"
        )
        return next((int(count) for (count,) in self._query(sql, [run_id])), 0)

    def last_event(self, run_id: str) -> tuple[int, float]:
        """Return the number and the time of a run's last event."""
        sql = "SELECT seq, at FROM events WHERE run_id = ? ORDER BY seq DESC LIMIT 1"
        return next(iter(self._query(sql, [run_id])), (0, 0))

    def add_event(
        self, run_id: str, kind: EventKind, path: str | None, status: str, **facts: Any
    ) -> None:
        """Write an event. `facts` are further fields of `Event`."""
        with self._writing(run_id):
            self.hold_event(run_id, kind, path, status, **facts)
            self._insert_events(run_id, self._held_events.pop(run_id))

    def hold_event(
        self, run_id: str, kind: EventKind, path: str | None, status: str, **facts: Any
    ) -> None:
        """Queue an event, to be written with the run's next one or by `write_held`.

        Most tasks end within a moment of their start, and are then spared a transaction.
        """
        event = kind, path, status, time.time(), dumps(facts) if facts else None
        self._held_events.setdefault(run_id, []).append(event)

    def write_held(self, run_id: str) -> None:
        if held := self._held_events.pop(run_id, None):
            with self.without_sync(), self._writing(run_id):
                self._insert_events(run_id, held)

    def _insert_events(self, run_id: str, events: list[_EventColumns]) -> None:
        for kind, path, status, at, details in events:
            self._query(_ADD_EVENT, [run_id, run_id, kind, path, status, at, storable(details)])

    def _select(self, table: Table[Row], where: str, parameters: Sequence[Any]) -> list[Row]:
        return list(map(table.row, self._query(f"{table.select} WHERE {where}", parameters)))

    def _update(self, table: str, columns: dict[str, Any], where: str, keys: list[Any]) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        values = [*map(storable, columns.values()), *keys]
        self._query(f"UPDATE {table} SET {changes} WHERE {where}", values)


def _stretches(path: str) -> list[tuple[str, list[str]]]:
    """Describe a task and its parts as ranges that an index serves."""
    if not path:
        return [("true", [])]
    # Each separator, and the next character up.
    parts = [[path + edge for edge in edges] for edges in ("/0", "@A", "[\\")]
    return [("path = ?", [path]), *(("path >= ? AND path < ?", edges) for edges in parts)]


def _within(path: str) -> tuple[str, list[str]]:
    stretches = _stretches(path)
    either = " OR ".join(f"({test})" for test, _ in stretches)
    return f"({either})", [edge for _, edges in stretches for edge in edges]
