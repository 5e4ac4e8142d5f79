"""The journal, the planner, step execution and the drivers."""

from gatepost.runs.answers import Question
from gatepost.runs.api import aresume, arun, resume, run
from gatepost.runs.browsing import PartFilter, RunBrowser
from gatepost.runs.choices import Choices
from gatepost.runs.context import RunContext
from gatepost.runs.diff import diff_runs, differences
from gatepost.runs.events import follow
from gatepost.runs.export import export_run
from gatepost.runs.failures import listing
from gatepost.runs.fork import forked
from gatepost.runs.inspection import find_task, list_runs, task_detail, tries_of
from gatepost.runs.journal import Event, Journal, TaskState, is_shared, journal_exists, open_journal
from gatepost.runs.local import drive
from gatepost.runs.observer import Observer
from gatepost.runs.owning import (
    Options,
    accepted_inputs,
    created,
    taken_over,
    taken_over_in_turn,
    workflow_of,
)
from gatepost.runs.paths import TaskPath, find_step
from gatepost.runs.record import RunRecord, read_record, status_of
from gatepost.runs.replay import replay_run
from gatepost.runs.rows import FINISHED, RunRow, RunStatus, TaskRow, TryRow
from gatepost.runs.supervisor import Supervisor
from gatepost.runs.trouble import troubled_fields
from gatepost.runs.upkeep import cancel_run, prune_runs
from gatepost.runs.values import Values, exact_value

__all__ = [
    "FINISHED",
    "Choices",
    "Event",
    "Journal",
    "Observer",
    "Options",
    "PartFilter",
    "Question",
    "RunBrowser",
    "RunContext",
    "RunRecord",
    "RunRow",
    "RunStatus",
    "Supervisor",
    "TaskPath",
    "TaskRow",
    "TaskState",
    "TryRow",
    "Values",
    "accepted_inputs",
    "aresume",
    "arun",
    "cancel_run",
    "created",
    "diff_runs",
    "differences",
    "drive",
    "exact_value",
    "export_run",
    "find_step",
    "find_task",
    "follow",
    "forked",
    "is_shared",
    "journal_exists",
    "list_runs",
    "listing",
    "open_journal",
    "prune_runs",
    "read_record",
    "replay_run",
    "resume",
    "run",
    "status_of",
    "taken_over",
    "taken_over_in_turn",
    "task_detail",
    "tries_of",
    "troubled_fields",
    "workflow_of",
]
