"""The journal, the planner, step execution and the drivers."""

from gatepost.runs.api import aresume, arun, resume, run
from gatepost.runs.context import RunContext
from gatepost.runs.inspection import find_task, list_runs, task_detail, tries_of
from gatepost.runs.journal import Journal, TaskState, journal_exists, open_journal
from gatepost.runs.local import drive
from gatepost.runs.observer import Observer
from gatepost.runs.owning import Options, created, taken_over
from gatepost.runs.paths import TaskPath
from gatepost.runs.record import RunRecord, read_record
from gatepost.runs.rows import FINISHED, TaskRow, TryRow
from gatepost.runs.values import exact_value

__all__ = [
    "FINISHED",
    "Journal",
    "Observer",
    "Options",
    "RunContext",
    "RunRecord",
    "TaskPath",
    "TaskRow",
    "TaskState",
    "TryRow",
    "aresume",
    "arun",
    "created",
    "drive",
    "exact_value",
    "find_task",
    "journal_exists",
    "list_runs",
    "open_journal",
    "read_record",
    "resume",
    "run",
    "taken_over",
    "task_detail",
    "tries_of",
]
