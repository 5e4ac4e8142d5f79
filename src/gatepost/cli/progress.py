"""A run's progress, counted by step and told in plain lines."""

import time
from dataclasses import dataclass

from gatepost.cli.output import counted, note
from gatepost.engine import Observer
from gatepost.journal import FINISHED, Event, TaskPath, TaskState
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
    """Counts a run's events by step, and prints a line for each that matters."""

    def __init__(self) -> None:
        self.steps: dict[str, StepProgress] = {}
        self.run: tuple[str, Workflow] | None = None
        """Its id and its workflow, once it has begun."""
        self.on_event = self._on_event

    def say(self, line: str) -> None:
        note(line)

    def show_step(self, step_id: str) -> None:
        step = self.steps[step_id]
        step.told = time.monotonic()
        details = step.details() if step.status != "running" or step.items or step.rounds else ""
        self.say(f"{step_id}: {step.status}" + (f" ({details})" if details else ""))

    def on_start(self, run_id: str, workflow: Workflow, recorded: list[TaskState]) -> None:
        self.run = run_id, workflow
        self.steps = {step_id: StepProgress() for step_id in workflow.steps}
        for state in recorded:
            self._count(state.path, state.status, state.items)
        kept = sum(state.role == "task" and state.status in FINISHED for state in recorded)
        keeping = f", keeping {counted(kept, 'finished task')}" if kept else ""
        self.say(f"run {run_id} of {workflow.name}{keeping}")

    def _on_event(self, event: Event) -> None:
        if event.kind == "task":
            self.on_task(event)
        elif event.model:
            self.on_try(event)

    def on_task(self, event: Event) -> None:
        assert event.path
        if event.status == "tolerated":
            self.say(f"{event.path} failed, and the run goes on: {event.message}")
        if not (step := self._count(event.path, event.status, event.items)):
            return
        if event.status != "skipped":
            step.started = step.started or event.at
        path = TaskPath.parse(event.path)
        if is_step := path == path.whole_step:
            step.finished = None if event.status in ("running", "waiting") else event.at
        is_due = (
            event.status != "running" and time.monotonic() - step.told > _SECONDS_BETWEEN_COUNTS
        )
        if is_step or is_due:
            self.show_step(path.step)

    def on_try(self, event: Event) -> None:
        assert event.path
        if event.status == "waiting":
            self.say(f"{event.path}: {event.message}")
            return
        step = self.steps[TaskPath.parse(event.path).step_ids[0]]
        step.started = step.started or event.at
        if event.status == "unfinished":
            step.calls += 1
            step.repairs += event.repair
        step.tokens += event.tokens
        if event.status == "doubted":
            measured = "unknown" if event.confidence is None else f"{event.confidence:.2g}"
            self.say(
                f"{event.path}: the answer of {event.model} is doubted (confidence {measured})"
            )
        if event.violations:
            more = f" (and {event.violations - 1} more)" if event.violations > 1 else ""
            outcome = _WORDS.get(event.status, event.status)
            self.say(f"{event.path}: reply {outcome}: {event.message}{more}")

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def _count(self, name: str, status: str, items: int | None) -> StepProgress | None:
        path = TaskPath.parse(name)
        if path.scope or not (step := self.steps.get(path.step)):
            return None
        if path == path.whole_step:
            step.status, step.items = _WORDS.get(status, status), items
        elif path.item is None:
            step.rounds += status in FINISHED
        elif path.round is None:
            step.items_done += status in FINISHED
            step.items_failed += status in ("failed", "tolerated")
        return step
