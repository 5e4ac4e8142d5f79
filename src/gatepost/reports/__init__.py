"""Turn rows into records, writing none."""

from gatepost.reports.details import (
    RunSummary,
    TaskDetail,
    TryDetail,
    find_task,
    list_runs,
    moment,
    task_detail,
    tries_of,
)
from gatepost.reports.diff import diff_runs, differences
from gatepost.reports.events import follow
from gatepost.reports.export import export_run
from gatepost.reports.pages import Overview, PartFilter, PartsPage, RunPages, TaskPage
from gatepost.reports.record import RunRecord, read_record, record_of_no_run, run_confidence
from gatepost.reports.rejected_fields import RejectedFields, most_rejected_fields
from gatepost.reports.status import status_of

__all__ = [
    "Overview",
    "PartFilter",
    "PartsPage",
    "RejectedFields",
    "RunPages",
    "RunRecord",
    "RunSummary",
    "TaskDetail",
    "TaskPage",
    "TryDetail",
    "diff_runs",
    "differences",
    "export_run",
    "find_task",
    "follow",
    "list_runs",
    "moment",
    "most_rejected_fields",
    "read_record",
    "record_of_no_run",
    "run_confidence",
    "status_of",
    "task_detail",
    "tries_of",
]
