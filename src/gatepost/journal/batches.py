"""The batches in a journal, and which runs are theirs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from gatepost.data.json import dumps, loads
from gatepost.journal.rows import BatchRow, RunStatus, Spent
from gatepost.journal.store import SPENT, Journal
from gatepost.journal.tables import BATCHES

_REVIEWED = "id IN (SELECT run_id FROM reviews WHERE withdrawn IS NULL)"
# A review stands in for a row that failed, and leaves no confidence to speak of.
_ROWS = (
    f"SELECT id, batch_position, CASE WHEN {_REVIEWED} THEN NULL ELSE confidence END AS sureness,"
    f" CASE WHEN status = 'failed' AND {_REVIEWED} THEN 'succeeded' ELSE status END AS shown"
    " FROM runs WHERE batch_id = ? AND batch_position IS NOT NULL"
)


class RowView(NamedTuple):
    """Which of a batch's rows to show, and in what order. `below` is a confidence."""

    status: RunStatus | None = None
    below: float | None = None
    sort: Literal["row", "status", "confidence"] = "row"
    descending: bool = False


class Member(NamedTuple):
    """A run of a batch, without its documents."""

    run_id: str
    status: RunStatus
    position: int | None


class Batches:
    """Reads and writes the rows of batches."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._query = journal._query

    def put(self, batch: BatchRow) -> None:
        again = "ON CONFLICT (id) DO UPDATE SET details = excluded.details"
        with self._journal.transaction():
            self._query(f"{BATCHES.insert} {again}", BATCHES.values(batch))

    def get(self, batch_id: str) -> BatchRow | None:
        return next(iter(self._journal._select(BATCHES, "id = ?", [batch_id])), None)

    def members(self, batch_id: str) -> dict[str, Member]:
        """By their keys. Of two with one key, the newer."""
        sql = (
            "SELECT batch_key, id, status, batch_position FROM runs WHERE batch_id = ?"
            " ORDER BY created"
        )
        return {key: Member(*rest) for key, *rest in self._query(sql, [batch_id])}

    def place(self, positions: Iterable[tuple[str, int | None]]) -> None:
        """Each pair is a run's id and its position."""
        with self._journal.transaction():
            for run_id, position in positions:
                self._query("UPDATE runs SET batch_position = ? WHERE id = ?", [position, run_id])

    def spent(self, batch_id: str) -> Spent:
        runs = "run_id IN (SELECT id FROM runs WHERE batch_id = ?)"
        return Spent(*self._query(f"SELECT {SPENT} AND {runs}", [batch_id])[0])

    def newest(self, limit: int) -> list[BatchRow]:
        return self._journal._select(BATCHES, "true ORDER BY created DESC LIMIT ?", [limit])

    def note(self, batch_id: str, **details: Any) -> None:
        if batch := self.get(batch_id):
            self.put(replace(batch, details=dumps(loads(batch.details or "{}") | details)))

    def statuses(self, batch_id: str) -> dict[str, int]:
        sql = f"SELECT shown, count(*) FROM ({_ROWS}) AS listed GROUP BY shown ORDER BY 2 DESC"
        return dict(self._query(sql, [batch_id]))

    def rows(
        self, batch_id: str, view: RowView, limit: int = 2**62, offset: int = 0
    ) -> list[tuple[int, str]]:
        """The position and the run of each row that the view shows, in its order."""
        tests = {"shown = ?": view.status, "sureness < ?": view.below}
        given = {test: value for test, value in tests.items() if value is not None}
        column = {"row": "batch_position", "status": "shown", "confidence": "sureness"}[view.sort]
        sql = (
            f"SELECT batch_position, id FROM ({_ROWS}) AS listed"
            f" WHERE {' AND '.join([*given, 'true'])}"
            f" ORDER BY {column} {'DESC' if view.descending else 'ASC'} NULLS LAST, batch_position"
            " LIMIT ? OFFSET ?"
        )
        return self._query(sql, [batch_id, *given.values(), limit, offset])
