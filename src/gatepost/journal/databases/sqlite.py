"""The journal's database on one machine: a SQLite file, and a lock file for each live run."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from gatepost._errors import JournalError
from gatepost.data.digest import digest
from gatepost.data.text import make_folder
from gatepost.journal.databases.base import OTHER_PLACE
from gatepost.journal.migrations import MIGRATIONS, in_use_by_older, is_current, statements_after
from gatepost.system.descriptors import close_kept, keep_from_forks, try_lock

_APPLICATION_ID = 0x47415445
_BUSY_SECONDS = 60
_INSIDE_ANOTHER = nullcontext()
_REMEDIES = {
    sqlite3.SQLITE_FULL: "free some space, then resume",
    sqlite3.SQLITE_IOERR: "the disk may be full or failing; fix that, then resume",
    sqlite3.SQLITE_BUSY: "another program holds it locked; close that, then resume",
}


class SqliteDatabase:
    is_away = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._locks = Path(f"{path.resolve()}-owners")
        self._held: dict[str, int] = {}
        self._must_sync = self._is_syncing = True
        with self._errors():
            make_folder(self._locks)
            self._connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        self._cursor = self._connection.cursor()
        try:
            self._prepare()
        except BaseException:
            self._connection.close()
            raise

    def close(self) -> None:
        for run_id in list(self._held):
            self.release(run_id)
        self._connection.close()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._cursor.execute(sql, parameters).fetchall()
        except sqlite3.Error:
            with self._errors():
                raise

    def changes(self, sql: str, parameters: Sequence[Any]) -> bool:
        # Not by RETURNING, for which SQLite builds a temporary table each time.
        self.query(sql, parameters)
        return self._cursor.rowcount > 0

    def insert(self, sql: str, parameters: Sequence[Any], numbered: Callable[[int], None]) -> None:
        self.query(sql, parameters)
        assert self._cursor.lastrowid
        numbered(self._cursor.lastrowid)

    def transaction(self, run_id: str | None = None) -> AbstractContextManager[None]:
        """SQLite has one writer at a time, whatever the run."""
        return _INSIDE_ANOTHER if self._connection.in_transaction else self._outermost()

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        if self._is_syncing != self._must_sync:
            self.query(f"PRAGMA synchronous = {'FULL' if self._must_sync else 'NORMAL'}")
            self._is_syncing = self._must_sync
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    @contextmanager
    def without_sync(self) -> Iterator[None]:
        before, self._must_sync = self._must_sync, False
        try:
            yield
        finally:
            self._must_sync = before

    def reclaim_space(self) -> None:
        self.query("PRAGMA synchronous = FULL")
        self._is_syncing = True
        self.query("VACUUM")
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def claim(self, run_id: str) -> bool:
        """Become the run's one owner. The kernel frees the lock when this process dies."""
        path = self._locks / digest(run_id)
        with self._errors():
            # `is_owned` holds the lock for an instant, which must not look like an owner.
            for pause in (0, 0.01, 0.05):
                if pause:
                    time.sleep(pause)
                lock = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
                # A file that the last owner removed after we opened it locks nothing.
                if try_lock(lock, fcntl.LOCK_EX) and os.fstat(lock).st_nlink:
                    self._held[run_id] = keep_from_forks(lock)
                    return True
                os.close(lock)
        return False

    def release(self, run_id: str) -> None:
        (self._locks / digest(run_id)).unlink(missing_ok=True)
        close_kept(self._held.pop(run_id))

    def is_owned(self, run_id: str) -> bool:
        return _is_locked(self._locks / digest(run_id))

    def _prepare(self) -> None:
        self.query("PRAGMA synchronous = FULL")
        self.query("PRAGMA foreign_keys = ON")
        if is_current(self._version(), self.name):
            return
        with self._errors():
            folder = os.open(self._locks, os.O_RDONLY)
        try:
            # SQLite does not wait for a busy file when it changes the journal mode.
            fcntl.flock(folder, fcntl.LOCK_EX)
            self._make_private_if_new()
            self.query("PRAGMA journal_mode = WAL")
            with self.transaction():
                if is_current(version := self._version(), self.name):
                    return
                if version and any(map(_is_locked, self._locks.iterdir())):
                    raise in_use_by_older(self.name)
                for statement in statements_after(version):
                    self.query(statement)
                self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")
        finally:
            os.close(folder)

    def _make_private_if_new(self) -> None:
        """Close an empty file to other users. SQLite gives its log the same mode."""
        # Some file systems have no modes.
        with suppress(OSError):
            if not (file := Path(self.name)).stat().st_size:
                file.chmod(0o600)

    def _version(self) -> int:
        return format_of(self.query, self.name)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, OTHER_PLACE)
            raise JournalError(f"the journal failed: {error}; {remedy}", file=self.name) from None
        except OSError as error:
            message = f"the journal failed: {error.strerror}; {OTHER_PLACE}"
            raise JournalError(message, file=self.name) from None


def format_of(query: Callable[[str], list[Any]], name: str) -> int:
    """Return a journal's format. Raises `JournalError` for another program's database."""
    [(version, application, tables)] = query(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    )
    if tables and application != _APPLICATION_ID:
        raise JournalError(f"this database is not a Gatepost journal; {OTHER_PLACE}", file=name)
    return int(version)


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            return not try_lock(lock.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
