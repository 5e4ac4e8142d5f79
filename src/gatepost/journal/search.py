"""Questions across all runs, each of which an index keeps quick."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gatepost.journal.queries import BatchQueries
from gatepost.journal.rows import UNSETTLED, RunRow, RunStatus
from gatepost.journal.store import IN_TROUBLE, Journal
from gatepost.journal.tables import RUNS, marks

_SEARCHED = "id || ' ' || workflow || ' ' || coalesce(error, '') || ' ' || coalesce(about, '')"
_MOST_WORDS = 20
_MOST_FOLDED_LETTERS = 16
"""Each nests the statement one level deeper, and SQLite's parser has a small stack."""


class Doubt(NamedTuple):
    """A task that a person should look at. `confidence` is None if it has no draft.

    `turn` is its place in a random sample, if it is in one.
    """

    run_id: str
    path: str
    workflow: str
    status: str
    confidence: float | None
    turn: float | None


class Period(NamedTuple):
    """The sums of one step's model tasks over a stretch of time."""

    step: str
    number: int
    tasks: int
    at_once: int
    doubted: int
    tokens: int
    usd: float | None


class Search:
    """Reads across the runs of a journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._query = journal._query

    def workflows(self) -> list[tuple[str, str]]:
        """Return the name and the file of each workflow that has a run."""
        return self._query("SELECT DISTINCT workflow, file FROM runs ORDER BY workflow, file")

    def runs(
        self, words: str, workflow: str | None, statuses: Sequence[RunStatus], limit: int
    ) -> list[RunRow]:
        """Newest first. Each word is sought in the id, the workflow, the errors and the inputs."""
        tests: list[tuple[str, Sequence[Any]]] = [("true", [])]
        if workflow:
            tests.append(("workflow = ?", [workflow]))
        if statuses:
            tests.append((f"status IN ({marks(statuses)})", statuses))
        for word in words.lower().split()[:_MOST_WORDS]:
            own, given = _contains(_SEARCHED, word)
            inner, _ = _contains("error", word)
            of_tasks = f"SELECT run_id FROM tasks WHERE {IN_TROUBLE} AND {inner}"
            tests.append((f"({own} OR id IN ({of_tasks}))", given * 2))
        where = " AND ".join(test for test, _ in tests)
        parameters = [each for _, given in tests for each in given]
        # Where few match, reading the table in its own order is quicker than by the index of age.
        newest = f"{where} ORDER BY created + 0 DESC LIMIT ?"
        found = f"id IN (SELECT id FROM runs WHERE {newest}) ORDER BY created DESC"
        return self._journal._select(RUNS, found, [*parameters, limit])

    def in_batch(self, batch_id: str) -> BatchQueries:
        return BatchQueries(self._journal, batch_id)

    def doubts(
        self, files: Sequence[str], batch: str | None, limit: int, runs: Sequence[str] = ()
    ) -> list[Doubt]:
        """Return the unreviewed doubtful tasks of these workflow files, in the queue's order.

        That is those with no draft, then a random sample, then the least confident. With `runs`,
        only theirs are returned.
        """
        if not files:
            return []
        # A task's `doubt` allows for the reviews that there were when it finished. A later one
        # settles it, unless it is marked as unsettled, or `follow_review` looks after it, as it
        # does where a duplicate has a doubt of 0.
        reviewed = (
            "SELECT 1 FROM reviews v WHERE v.path = t.path AND v.withdrawn IS NULL"
            " AND v.created >= t.finished AND (v.run_id = r.id OR v.run_id = r.forked_from"
            " OR (v.subject = r.subject AND r.batch_id IS NOT NULL AND t.doubt > 0))"
        )
        in_batch, batches = ("r.batch_id = ?", [batch]) if batch else ("true", [])
        of_runs = f"t.run_id IN ({marks(runs)})" if runs else "true"
        sql = (
            "SELECT t.run_id, t.path, r.workflow, t.status,"
            f" CASE t.doubt WHEN {UNSETTLED} THEN 0 ELSE t.doubt END, t.turn"
            " FROM tasks t CROSS JOIN runs r WHERE r.id = t.run_id"
            " AND (t.doubt IS NOT NULL OR t.status = 'waiting') AND t.again = 0"
            f" AND r.file IN ({marks(files)}) AND {in_batch} AND {of_runs}"
            " AND (r.batch_id IS NULL OR r.batch_position IS NOT NULL)"
            " AND CASE t.status WHEN 'waiting' THEN r.status <> 'cancelled'"
            # A duplicate's review may stand in for the answer.
            " AND coalesce(r.reviewed_status, '') NOT IN ('succeeded', 'pending')"
            f" WHEN 'accepted' THEN t.doubt = {UNSETTLED} OR NOT EXISTS ({reviewed}) ELSE false END"
            " ORDER BY (t.doubt IS NOT NULL), coalesce(t.turn, 1e18), t.doubt, t.started LIMIT ?"
        )
        return [Doubt(*row) for row in self._query(sql, [*files, *batches, *runs, limit])]

    def prompts(self, tasks: Sequence[Doubt], characters: int) -> list[str]:
        """Return the beginning of each task's prompt."""
        sql = "SELECT substr(prompt, 1, ?) FROM tasks WHERE run_id = ? AND path = ?"
        found = (self._query(sql, [characters, task.run_id, task.path]) for task in tasks)
        return [(rows and rows[0][0]) or "" for rows in found]

    def reviewed_prompts(self, files: Sequence[str], limit: int, characters: int) -> list[str]:
        """Return the beginnings of the prompts of these workflow files that were reviewed last."""
        sql = (
            "SELECT substr(t.prompt, 1, ?) FROM reviews v CROSS JOIN tasks t"
            " WHERE t.run_id = v.run_id AND t.path = v.path AND t.prompt IS NOT NULL"
            f" AND v.withdrawn IS NULL AND v.file IN ({marks(files)}) ORDER BY v.id DESC LIMIT ?"
        )
        return [prompt for (prompt,) in self._query(sql, [characters, *files, limit])]

    def verdicts(self, limit: int) -> list[tuple[str, str, str, str]]:
        """Return the run, workflow, path and violations of the newest replies."""
        sql = (
            "SELECT c.run_id, r.workflow, c.path, c.violations FROM tries c CROSS JOIN runs r"
            " WHERE r.id = c.run_id AND c.model IS NOT NULL AND c.inherited = 0"
            " AND (c.outcome IN ('accepted', 'valid', 'doubted', 'outvoted')"
            " OR c.violations <> '[]') ORDER BY c.id DESC LIMIT ?"
        )
        return self._query(sql, [limit])

    def spans(self) -> list[tuple[str, int, int]]:
        """Return when each workflow first and last asked a model, the latest first."""
        sql = "SELECT workflow, min(at), max(at) FROM outcomes GROUP BY workflow ORDER BY 3 DESC"
        return self._query(sql)

    def periods(self, workflow: str, start: int, seconds: int) -> list[Period]:
        """Numbered from 0, at `start`."""
        sql = (
            "SELECT step, (at - ?) / ?, count(*), sum(at_once), sum(doubted), sum(tokens), sum(usd)"
            " FROM outcomes WHERE workflow = ? GROUP BY 1, 2 ORDER BY 1, 2"
        )
        return [Period(*row) for row in self._query(sql, [start, seconds, workflow])]

    def reviewed(self, workflow: str) -> list[tuple[str, int, str, str | None, str]]:
        """Return each task's step and time, and its latest review's verdict, draft and value."""
        sql = (
            "SELECT o.step, o.at, v.verdict, v.draft, v.value FROM reviews v CROSS JOIN outcomes o"
            " WHERE o.run_id = v.run_id AND o.path = v.path AND o.workflow = ? AND v.id IN"
            " (SELECT max(id) FROM reviews WHERE withdrawn IS NULL GROUP BY run_id, path)"
            " ORDER BY v.id DESC"
        )
        return self._query(sql, [workflow])


def _contains(text: str, word: str) -> tuple[str, list[str]]:
    """Return a test for a lower-case word in a text of any case, and its parameters."""
    # SQLite's `lower` knows only ASCII, as does PostgreSQL's under the C locale.
    letters = [each for each in dict.fromkeys(word) if not each.isascii() and each.islower()]
    given = []
    for letter in [each for each in letters if len(each.upper()) == 1][:_MOST_FOLDED_LETTERS]:
        text = f"replace({text}, ?, ?)"
        given += [letter.upper(), letter]
    plain = word.translate({ord(mark): f"!{mark}" for mark in "!%_"})
    return f"lower({text}) LIKE ? ESCAPE '!'", [*given, f"%{plain}%"]
