"""The rows, and all SQL."""

from gatepost.journal.location import Location, is_shared, journal_exists, open_journal
from gatepost.journal.queries import RunQueries
from gatepost.journal.rows import (
    FINISHED,
    Event,
    Role,
    RunRow,
    RunStatus,
    Spent,
    TaskRow,
    TaskState,
    TaskStatus,
    TryRow,
)
from gatepost.journal.store import Journal
from gatepost.journal.task_path import ROOT, TaskPath
from gatepost.journal.values import Values, exact_value, save_document

__all__ = [
    "FINISHED",
    "ROOT",
    "Event",
    "Journal",
    "Location",
    "Role",
    "RunQueries",
    "RunRow",
    "RunStatus",
    "Spent",
    "TaskPath",
    "TaskRow",
    "TaskState",
    "TaskStatus",
    "TryRow",
    "Values",
    "exact_value",
    "is_shared",
    "journal_exists",
    "open_journal",
    "save_document",
]
