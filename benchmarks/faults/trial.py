"""One run of the workflow, in processes that can be killed, and the checks made of it."""

import json
import multiprocessing
import secrets
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import gatepost
from gatepost._errors import NotFoundError
from gatepost.journal.location import journal_exists

WORKFLOW = Path(__file__).with_name("workflow.yml")
STOPPED = 10
"""The exit status of a process whose run stopped with one of Gatepost's own errors."""
FORK = multiprocessing.get_context("fork")
PATIENCE = 120


class Trial:
    def __init__(self, folder, model_url, db=None, temporal=None):
        self.id = secrets.token_hex(6)
        self.db = db or folder / self.id / "runs.db"
        self._options = {"db": self.db, "base_url": model_url, "temporal": temporal}
        self._log = folder / f"{self.id}.log"
        self._record = folder / f"{self.id}.json"
        self._looks = []
        self._log.touch()

    def start(self, prepare=lambda: None):
        """Start the run or resume it, in a fork of this process."""
        process = FORK.Process(target=self._go_on, args=[prepare], daemon=True)
        process.start()
        return process

    def _go_on(self, prepare):
        prepare()
        record = None
        try:
            # A fault may have come before the run, or the journal, was made.
            if journal_exists(self.db):
                with suppress(NotFoundError):
                    record = gatepost.resume(self.id, **self._options)
            inputs = {"log": str(self._log)}
            record = record or gatepost.run(WORKFLOW, inputs, run_id=self.id, **self._options)
        except gatepost.JournalError:
            sys.exit(STOPPED)
        if record.status != "succeeded":
            sys.exit(STOPPED)
        self._record.write_text(json.dumps([record.output, list(sys.modules)]))

    @property
    def output(self):
        return json.loads(self._record.read_text())[0] if self._record.exists() else None

    @property
    def modules(self):
        """Those that the run came to import."""
        return json.loads(self._record.read_text())[1]

    def starts(self):
        return Counter(self._log.read_text().splitlines())

    def rows(self):
        sql = "SELECT path, value, finished FROM results WHERE run_id = ?"
        return {path: (value, finished) for path, value, finished in self._query(sql)}

    def look(self):
        """Note what is finished now, which must never start again, and return its paths."""
        rows = self.rows()
        self._looks.append((rows, self.starts()))
        return frozenset(rows)

    def faults(self, calm):
        """What sets this run apart from the undisturbed one."""
        rows, starts, right = self.rows(), self.starts(), calm.rows()
        invalid = {
            path
            for seen in [rows, *(seen for seen, _ in self._looks)]
            for path, (value, _) in seen.items()
            if path not in right or value != right[path][0]
        }
        again = {
            path
            for seen, started in self._looks
            for path, row in seen.items()
            if rows.get(path) != row or starts[path] != started[path]
        }
        if not self._looks:
            # Its one process was never stopped, so nothing at all may have started again.
            again = set(starts - calm.starts())
        events = self._query("SELECT seq FROM events WHERE run_id = ? ORDER BY seq")
        is_whole = rows.keys() == right.keys() and events[-1:] == [(len(events),)]
        return Counter(
            runs=1,
            wrong=int(self.output != calm.output or not is_whole),
            invalid=len(invalid),
            again=len(again),
        )

    def _query(self, sql):
        if isinstance(self.db, str):
            from support.postgres import sql as on_postgres

            return on_postgres(self.db, sql, self.id)
        # From a copy, so that it is the next process that has to recover the file.
        with TemporaryDirectory() as folder:
            for file in self.db.parent.glob("runs.db*"):
                if file.is_file():
                    shutil.copy(file, folder)
            with closing(sqlite3.connect(Path(folder, "runs.db"))) as copy:
                assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                is_made = copy.execute("SELECT 1 FROM sqlite_master").fetchall()
                return copy.execute(sql, [self.id]).fetchall() if is_made else []


def finish(process):
    """Its exit status. None for one that hangs, which is then killed."""
    process.join(PATIENCE)
    status = process.exitcode
    process.kill()
    return status
