"""A run's progress, counted by step and told in plain lines."""

import time
from dataclasses import dataclass

from gatepost.cli.output import counted, note
from gatepost.data.json import loads
from gatepost.engine import Observer
from gatepost.journal import FINISHED, TaskPath, TaskRow, TaskState, TryRow
from gatepost.workflows import Workflow

_SECONDS_BETWEEN_COUNTS = 2
_WORDS = {"accepted": "done", "tolerated": "failed", "cut_off": "cut off"}


@dataclass
class StepProgress:
    status: str = "pending"
    items: int | None = None
    items_done: int = 0
    items_failed: int = 0
    rounds: int = 0
    calls: int = 0
    repairs: int = 0
    tokens: int = 0
    started: float | None = None
    finished: float | None = None
    told: float = 0

    def details(self) -> str:
        parts = [
            self.items is not None and f"{self.items_done:,}/{counted(self.items, 'item')}",
            self.items_failed and f"{self.items_failed:,} failed",
            self.rounds and counted(self.rounds, "round"),
            self.calls and counted(self.calls, "call"),
            self.repairs and counted(self.repairs, "repair"),
            self.tokens and counted(self.tokens, "token"),
            self.started and f"{(self.finished or time.time()) - self.started:.1f} s",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


class Progress(Observer):
    def __init__(self) -> None:
        self.steps: dict[str, StepProgress] = {}
        self._began = time.time()
        self._being_repaired: set[str] = set()

    def say(self, line: str) -> None:
        note(line)

    def show_step(self, step_id: str) -> None:
        step = self.steps[step_id]
        step.told = time.monotonic()
        details = step.details() if step.status != "running" or step.items or step.rounds else ""
        self.say(f"{step_id}: {step.status}" + (f" ({details})" if details else ""))

    def began(self, run_id: str, workflow: Workflow, recorded: list[TaskState]) -> None:
        self.steps = {step_id: StepProgress() for step_id in workflow.steps}
        for state in recorded:
            self._count(state)
        kept = sum(state.role == "task" and state.status in FINISHED for state in recorded)
        keeping = f", keeping {counted(kept, 'finished task')}" if kept else ""
        self.say(f"run {run_id} of {workflow.name}{keeping}")

    def wrote(self, row: TaskRow) -> None:
        self._being_repaired.discard(row.path)
        if row.status == "tolerated":
            self.say(f"{row.path} failed, and the run goes on: {row.error}")
        if not (step := self._count(row)):
            return
        if row.status != "skipped":
            step.started = step.started or max(row.started, self._began)
        is_step = row.path == str(TaskPath(step=row.step))
        if is_step:
            step.finished = row.finished
        if is_step or time.monotonic() - step.told > _SECONDS_BETWEEN_COUNTS:
            self.show_step(row.step)

    def tried(self, row: TryRow) -> None:
        if row.model is None:
            return
        step = self.steps[row.top_step]
        step.started = step.started or row.started
        step.calls += 1
        step.repairs += row.path in self._being_repaired
        step.tokens += row.input_tokens + row.output_tokens
        if faults := loads(row.violations):
            self._being_repaired.add(row.path)
            first = ": ".join(filter(None, (faults[0]["path"], faults[0]["message"])))
            more = f" (and {len(faults) - 1} more)" if faults[1:] else ""
            self.say(f"{row.path}: reply {_WORDS.get(row.outcome, row.outcome)}: {first}{more}")

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def _count(self, row: TaskRow | TaskState) -> StepProgress | None:
        path = TaskPath.parse(row.path)
        if path.scope or not (step := self.steps.get(path.step)):
            return None
        if path == path.whole_step:
            step.status, step.items = _WORDS.get(row.status, row.status), row.items
        elif path.item is None:
            step.rounds += row.status in FINISHED
        elif path.round is None:
            step.items_done += row.status in FINISHED
            step.items_failed += row.status in ("failed", "tolerated")
        return step
