"""A run's life: start, resume, fork, answer, cancel, replay, prune."""

from typing import TYPE_CHECKING

from gatepost.runs.answers import Question
from gatepost.runs.dependence import steps_after
from gatepost.runs.options import RunOptions
from gatepost.runs.ownership import Owner, workflow_of
from gatepost.runs.reconcile import has_changed, run_fingerprint
from gatepost.runs.resuming import own_run
from gatepost.runs.series import Series
from gatepost.runs.start import accepted_inputs, new_run, own_new_run, own_prepared_run, run_to_end
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.runs.api import aresume, arun, resume, run
    from gatepost.runs.cancel import cancel_run
    from gatepost.runs.fork import own_fork, own_remade_run
    from gatepost.runs.prune import prune_runs
    from gatepost.runs.replay import Replay, replay_run
    from gatepost.runs.reviews import (
        list_reviews,
        names_seen,
        require_version,
        review_task,
        reviews_as_cases,
        reviews_of,
        version_of,
        withdraw_review,
    )
    from gatepost.runs.showing import ShownTask, diff_of, form_for, show_task, source_file
    from gatepost.runs.supervisor import Launcher, Supervisor
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "api": ["aresume", "arun", "resume", "run"],
            "cancel": ["cancel_run"],
            "fork": ["own_fork", "own_remade_run"],
            "prune": ["prune_runs"],
            "replay": ["Replay", "replay_run"],
            "reviews": [
                "list_reviews",
                "names_seen",
                "review_task",
                "reviews_as_cases",
                "reviews_of",
                "require_version",
                "version_of",
                "withdraw_review",
            ],
            "showing": ["ShownTask", "diff_of", "form_for", "show_task", "source_file"],
            "supervisor": ["Launcher", "Supervisor"],
        },
    )

__all__ = [
    "Launcher",
    "Owner",
    "Question",
    "Replay",
    "RunOptions",
    "Series",
    "ShownTask",
    "Supervisor",
    "accepted_inputs",
    "aresume",
    "arun",
    "cancel_run",
    "diff_of",
    "form_for",
    "has_changed",
    "list_reviews",
    "names_seen",
    "new_run",
    "own_fork",
    "own_new_run",
    "own_prepared_run",
    "own_remade_run",
    "own_run",
    "prune_runs",
    "replay_run",
    "require_version",
    "resume",
    "review_task",
    "reviews_as_cases",
    "reviews_of",
    "run",
    "run_fingerprint",
    "run_to_end",
    "show_task",
    "source_file",
    "steps_after",
    "version_of",
    "withdraw_review",
    "workflow_of",
]
