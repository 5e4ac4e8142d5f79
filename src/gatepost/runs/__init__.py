"""A run's life: start, resume, fork, answer, cancel, replay, prune."""

from typing import TYPE_CHECKING

from gatepost.runs.answers import Question
from gatepost.runs.options import RunOptions
from gatepost.runs.ownership import Owner, workflow_of
from gatepost.runs.reconcile import has_changed
from gatepost.runs.resuming import own_run
from gatepost.runs.start import accepted_inputs, own_new_run, run_to_end
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.runs.api import aresume, arun, resume, run
    from gatepost.runs.cancel import cancel_run
    from gatepost.runs.fork import own_fork
    from gatepost.runs.prune import prune_runs
    from gatepost.runs.replay import Replay, replay_run
    from gatepost.runs.reviews import list_reviews, review_task, reviews_as_cases, reviews_of
    from gatepost.runs.supervisor import Supervisor
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "api": ["aresume", "arun", "resume", "run"],
            "cancel": ["cancel_run"],
            "fork": ["own_fork"],
            "prune": ["prune_runs"],
            "replay": ["Replay", "replay_run"],
            "reviews": ["list_reviews", "review_task", "reviews_as_cases", "reviews_of"],
            "supervisor": ["Supervisor"],
        },
    )

__all__ = [
    "Owner",
    "Question",
    "Replay",
    "RunOptions",
    "Supervisor",
    "accepted_inputs",
    "aresume",
    "arun",
    "cancel_run",
    "has_changed",
    "list_reviews",
    "own_fork",
    "own_new_run",
    "own_run",
    "prune_runs",
    "replay_run",
    "resume",
    "review_task",
    "reviews_as_cases",
    "reviews_of",
    "run",
    "run_to_end",
    "workflow_of",
]
