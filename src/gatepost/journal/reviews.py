"""Storing reviews, and finding those that hold for a run."""

import time
from functools import partial
from typing import Any

from gatepost.data.digest import digest
from gatepost.data.json import dumps, loads
from gatepost.journal.rows import ReviewRow, RunRow
from gatepost.journal.store import Journal
from gatepost.journal.tables import REVIEWS, storable


class Reviews:
    """Reads and writes the rows of reviews."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._query = journal._query
        self._select = partial(journal._select, REVIEWS)

    def add(self, row: ReviewRow) -> None:
        with self._journal.transaction(row.run_id):
            numbered = partial(setattr, row, "id")
            self._journal._database.insert(REVIEWS.insert, REVIEWS.values(row), numbered)

    def update(self, row: ReviewRow, *columns: str) -> None:
        with self._journal.transaction():
            changes = {column: getattr(row, column) for column in columns}
            self._journal._update("reviews", changes, "id = ?", [row.id])

    def withdraw(self, row: ReviewRow) -> None:
        row.withdrawn = time.time()
        self.update(row, "withdrawn")

    def latest(self, step: str | None = None) -> list[ReviewRow]:
        """Return the latest review of each task, oldest first."""
        test, given = ("step = ?", [step]) if step else ("true", [])
        rows = self._select(f"{test} AND withdrawn IS NULL ORDER BY id", given)
        # The inputs tell apart two runs that had one id, the first of which was pruned.
        latest = {(row.run_id, row.path, row.inputs): row for row in rows}
        return sorted(latest.values(), key=lambda row: row.id or 0)

    def of_task(self, run: RunRow, path: str) -> ReviewRow | None:
        """Return the task's latest. An earlier run that was pruned may have had the same id."""
        where = "run_id = ? AND path = ? AND created >= ? AND withdrawn IS NULL ORDER BY id DESC"
        return next(iter(self._select(where, [run.id, path, run.created])), None)

    def of_cached(self, key: str) -> ReviewRow | None:
        """Return the latest review of any task with that cache key."""
        tasks = "SELECT run_id, path FROM tasks WHERE cache_key = ?"
        where = f"(run_id, path) IN ({tasks}) AND withdrawn IS NULL ORDER BY id DESC LIMIT 1"
        return next(iter(self._select(where, [key])), None)

    def of_run(self, run: RunRow) -> list[ReviewRow]:
        """Return those that may hold for the run, withdrawn ones too, oldest first.

        A run has its own, and those of the runs that it was forked from. A batch's row also has
        all others of its subject.
        """
        sources, last = [run], run
        while (
            not last.batch_id
            and last.forked_from
            and (source := self._journal.run(last.forked_from))
        ):
            if source.created >= last.created:
                break  # The id was used again after the source was pruned.
            sources.append(last := source)
        tests = ["run_id = ?", "subject = ?", *["(run_id = ? AND created >= ?)"] * len(sources)]
        given: list[Any] = [last.forked_from, last.subject if last.batch_id else None]
        given += [each for source in sources for each in (source.id, source.created)]
        return self._select(f"{' OR '.join(tests)} ORDER BY id", given)

    def of_workflow(self, workflow_id: str) -> list[ReviewRow]:
        return self._select("workflow_id = ? AND withdrawn IS NULL ORDER BY id", [workflow_id])

    def subjects(self) -> set[str]:
        """Return every subject that has had a review."""
        sql = "SELECT DISTINCT subject FROM reviews WHERE subject IS NOT NULL"
        return {subject for (subject,) in self._query(sql)}

    def without_subject(self) -> list[ReviewRow]:
        return self._select("subject IS NULL ORDER BY id", [])

    def count(self) -> int:
        """Count the reviews and their withdrawals, so that any change shows."""
        withdrawn = "SELECT count(*) FROM reviews WHERE withdrawn IS NOT NULL"
        return int(self._query(f"SELECT (SELECT count(*) FROM reviews) + ({withdrawn})")[0][0])

    def last_id(self) -> int:
        return int(self._query("SELECT coalesce(max(id), 0) FROM reviews")[0][0])

    def put_form(self, form: Any, key: str | None = None) -> str:
        """Store the definitions of a contract's fields once, by default under their digest."""
        with self._journal.transaction():
            sql = "INSERT INTO forms VALUES (?, ?) ON CONFLICT DO NOTHING"
            self._query(sql, [key := key or digest(form), storable(dumps(form))])
        return key

    def form(self, key: str) -> Any:
        """Return the definitions that are stored under a key, or None."""
        remembered = self._journal.remembered
        if not remembered.get(("form", key)):
            found = self._query("SELECT form FROM forms WHERE digest = ?", [key])
            remembered["form", key] = loads(found[0][0]) if found else None
        return remembered["form", key]
