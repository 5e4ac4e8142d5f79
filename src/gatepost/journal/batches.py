"""The batches in a journal, and which runs are theirs."""

from collections.abc import Iterable
from typing import NamedTuple

from gatepost.journal.rows import BatchRow, RunStatus, Spent
from gatepost.journal.store import SPENT, Journal
from gatepost.journal.tables import BATCHES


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
