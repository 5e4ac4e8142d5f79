"""A run's life: start, resume, fork, answer, cancel, replay, prune."""

from gatepost.runs.answers import Question
from gatepost.runs.api import aresume, arun, resume, run
from gatepost.runs.cancel import cancel_run
from gatepost.runs.driver import drive
from gatepost.runs.fork import own_fork
from gatepost.runs.ownership import (
    RunOptions,
    accepted_inputs,
    own_new_run,
    own_run,
    taken_over_in_turn,
    workflow_of,
)
from gatepost.runs.prune import prune_runs
from gatepost.runs.replay import replay_run
from gatepost.runs.supervisor import Supervisor

__all__ = [
    "Question",
    "RunOptions",
    "Supervisor",
    "accepted_inputs",
    "aresume",
    "arun",
    "cancel_run",
    "drive",
    "own_fork",
    "own_new_run",
    "own_run",
    "prune_runs",
    "replay_run",
    "resume",
    "run",
    "taken_over_in_turn",
    "workflow_of",
]
