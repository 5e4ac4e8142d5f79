"""Turn rows into records, writing none."""

from typing import TYPE_CHECKING

from gatepost.reports.details import (
    RunSummary,
    TaskDetail,
    TryDetail,
    best_doubted,
    find_task,
    list_runs,
    moment,
    task_detail,
    tries_of,
)
from gatepost.reports.diff import diff_runs, differences
from gatepost.reports.record import (
    RunRecord,
    Usage,
    joint_confidence,
    read_record,
    record_of_no_run,
    run_confidence,
    usage_of,
)
from gatepost.reports.status import status_of
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.reports.events import follow, task_events
    from gatepost.reports.export import export_run
    from gatepost.reports.pages import Overview, PartFilter, PartsPage, RunPages, TaskPage
    from gatepost.reports.rejected_fields import RejectedFields, most_rejected_fields
    from gatepost.reports.trends import Trends, trends_of
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "events": ["follow", "task_events"],
            "export": ["export_run"],
            "pages": ["Overview", "PartFilter", "PartsPage", "RunPages", "TaskPage"],
            "rejected_fields": ["RejectedFields", "most_rejected_fields"],
            "trends": ["Trends", "trends_of"],
        },
    )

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
    "Trends",
    "TryDetail",
    "Usage",
    "best_doubted",
    "diff_runs",
    "differences",
    "export_run",
    "find_task",
    "follow",
    "joint_confidence",
    "list_runs",
    "moment",
    "most_rejected_fields",
    "read_record",
    "record_of_no_run",
    "run_confidence",
    "status_of",
    "task_detail",
    "task_events",
    "trends_of",
    "tries_of",
    "usage_of",
]
