"""Watching a run as it goes."""

import logging

from gatepost.journal import TaskRow, TaskState, TryRow
from gatepost.workflows import Workflow


class Observer:
    """Rows are reported once they are on disk. By default, only warnings go anywhere."""

    def began(self, run_id: str, workflow: Workflow, recorded: list[TaskState]) -> None:
        """This process owns the run, and goes on from these rows."""

    def wrote(self, row: TaskRow) -> None:
        """A task has started, settled or begun to wait."""

    def tried(self, row: TryRow) -> None:
        """A model call, a script or a function has ended."""

    def ended(self) -> None:
        """Nothing more will happen here, for whatever reason."""

    def warn(self, message: str) -> None:
        logging.getLogger("gatepost").warning(message)
