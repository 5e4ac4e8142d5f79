"""Turn rows into records, writing none."""

from gatepost.reports.details import find_task, list_runs, task_detail, tries_of
from gatepost.reports.diff import diff_runs, differences
from gatepost.reports.events import follow
from gatepost.reports.export import export_run
from gatepost.reports.pages import PartFilter, RunPages
from gatepost.reports.record import RunRecord, read_record
from gatepost.reports.rejected_fields import most_rejected_fields
from gatepost.reports.status import status_of

__all__ = [
    "PartFilter",
    "RunPages",
    "RunRecord",
    "diff_runs",
    "differences",
    "export_run",
    "find_task",
    "follow",
    "list_runs",
    "most_rejected_fields",
    "read_record",
    "status_of",
    "task_detail",
    "tries_of",
]
